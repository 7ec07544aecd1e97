"""Finds the effects of code in other languages: one-liners, heredocs and SQL."""
