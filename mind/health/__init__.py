"""Health: a light for each part, from evidence, and incidents that follow the red ones."""
