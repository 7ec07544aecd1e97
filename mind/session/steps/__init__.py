"""The steps of a session. Each is a plain function of the sitting and of its own row."""
