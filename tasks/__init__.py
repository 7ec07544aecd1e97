"""Thin Prefect tasks: retries, timeouts and artifacts."""
