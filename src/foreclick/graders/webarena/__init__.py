"""WebArena's evaluators. Mode `webarena` gives their verdicts, and mode `strict` mends the wrong ones."""
