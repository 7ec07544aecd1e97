"""One paid sitting, from its admission to its closing."""
