"""The steps of a session. Each is a function of the session's context and its own row, and returns a result."""
