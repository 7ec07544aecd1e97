"""What holds the agent back: the budget, trust, the machine and a pause."""
