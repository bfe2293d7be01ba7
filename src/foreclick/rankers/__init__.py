"""Rankers: each scores the candidate actions at one state, with or without their predicted states."""
