"""Scripts on disk: finding and reading them, and the commands that package.json, make and just would run."""
