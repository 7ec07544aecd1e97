"""What the disk and git say about a path. Nothing here changes a project."""
