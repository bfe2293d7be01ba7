"""What the training of every language model shares: recipes, the run's folder and one supervised stage.

Each role's own examples, recipes and card are in the `train/` of `world_models`, `rankers` or `agents`.
"""
