"""The dashboard. It shows and asks, and decides nothing."""
