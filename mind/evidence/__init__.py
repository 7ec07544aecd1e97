"""Claims about a change, established by running the project's commands. It knows of no session and no database."""
