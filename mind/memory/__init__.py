"""Memory that decays: remembering, recall, and the nightly consolidation."""
