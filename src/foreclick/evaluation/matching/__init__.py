"""Predicted-state matching: does a prediction tell one action's outcome from another's?"""
