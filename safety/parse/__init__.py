"""Turns text into syntax trees, options and tokens. It knows nothing of effects or rules."""
