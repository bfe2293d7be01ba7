"""Real web apps, each in a process of its own, with a private copy of its state for each episode."""
