"""The command line. It shows and asks, and decides nothing."""
