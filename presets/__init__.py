"""Data: the built-in moods, thoughts and archetypes."""

from pathlib import Path

FOLDER = Path(__file__).parent
