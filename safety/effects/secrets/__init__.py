"""Knows secrets by their content, and follows them through a call to where they would be shown or published."""
