"""Data: the built-in moods, thoughts, achievements and archetypes."""

from pathlib import Path

FOLDER = Path(__file__).parent
