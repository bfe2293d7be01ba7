"""Judges, each of which sees a prediction and some states, never the action, and says which state is meant.

A new one is a class with the `Judge` protocol's `choose`, in a module of its own. Name it in `load.py`.
"""
