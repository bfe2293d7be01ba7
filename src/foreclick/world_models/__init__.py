"""World models, each of which says what an action will do before it is taken.

A new one is a class with the `WorldModel` protocol's `predict`, in a module beside `baselines.py`, `memory/`
and `llm/`. Give it a name in `load.py`, and put its training in `train/`.
"""
