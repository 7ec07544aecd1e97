"""A piece of work: what was asked, where it is made, and what the human decides."""
