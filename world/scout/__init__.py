"""Finds leads in a project, with no language model. Nothing here knows of the database."""
