"""Prefect flows that read as a list of steps."""
