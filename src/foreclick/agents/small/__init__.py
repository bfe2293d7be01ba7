"""The policy that needs no language model. It sees the goal, the page and its own past, and nothing else.

goals.py     the wordings that goals share, and the values that differ
pages.py     what a line of the page is called, and what it says
scene.py     how the page and the past stand to the goal's values
moves.py     every verb and element that could come next, with its traits
texts.py     what could be typed or answered, with its traits
chooser.py   a linear model that weighs traits in a situation
policy.py    the likeliest moves, each with its likeliest texts
progress.py  which of the goal's values have been searched for, opened or entered
hunches.py   what to try on a site that the policy knows nothing of
"""

from foreclick.agents.small.policy import SmallPolicy

__all__ = ["SmallPolicy"]
