"""What keeps a home running: the stack, upkeep and retention."""
