"""Self-evolution: learns which thoughts, moods and hours pay off. It changes weights, and nothing else."""
