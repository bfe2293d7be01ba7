"""Bringing a second profile to the state of a first, and verifying that it is there."""
