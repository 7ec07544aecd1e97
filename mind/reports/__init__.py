"""What the faces show. Nothing here changes a record."""
