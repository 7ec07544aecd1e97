"""A diff to read and to comment on."""
