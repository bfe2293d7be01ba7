"""Measuring: world models by matching, rankers by ranking, and agents by `compare` and `blame`."""
