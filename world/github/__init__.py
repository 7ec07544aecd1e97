"""GitHub, through the user's own `gh` and its login."""
