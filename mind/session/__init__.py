"""A session, from its admission to its closing."""
