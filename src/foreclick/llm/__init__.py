"""Language models, on a chat endpoint or in this process.

A command asks `roles.Roles` for the model of a role, which `settings.py` describes and `load.py` opens. A new
back end is a class with the `Model` protocol's `complete`, and a branch in `load.open_model`.
"""
