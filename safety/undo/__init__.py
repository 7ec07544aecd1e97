"""Saves what a tool call may destroy, and gives it back."""
