"""One model for each program: a function that emits its effects and returns what it would print."""
