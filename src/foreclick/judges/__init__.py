"""Judges: each sees a prediction and some states, never the action, and says which state is meant."""
