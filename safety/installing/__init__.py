"""Puts the guard into a host's settings, and checks that it is in force. It knows no host by name."""
