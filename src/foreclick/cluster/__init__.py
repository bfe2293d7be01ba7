"""Doing one job on many machines. Only items and results travel; the caller alone writes the store."""
