"""The arena's tasks, and a solution for each that sees only what an agent sees."""
