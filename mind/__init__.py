"""The faculties. Rules are plain functions that are given the clock and the random source."""
