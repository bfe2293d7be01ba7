"""Rankers, each of which scores the candidate actions at one state, with or without their predicted states.

A new one is a class with the `Ranker` protocol's `rank`, in a module beside `linear/` and `llm/`. Give it a
name in `load.py`. It learns in `train/`, from the data in `preferences/`.
"""
