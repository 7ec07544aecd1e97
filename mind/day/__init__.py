"""The shape of a day: its ritual, mood, plan and the odds of each thought."""
