"""The scout: surveys each project for leads, so that a thought starts from evidence."""
