"""Follows a shell command as the shell would, without running it, and lists its effects."""
