"""Moving in from the original, and moving out and back with an export."""
