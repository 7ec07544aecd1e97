"""The pages. Each answers one question."""
