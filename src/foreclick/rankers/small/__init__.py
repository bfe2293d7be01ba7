"""The default ranker: a linear score for each candidate. It needs no torch and no GPU.

reading.py    the goal, the page and the past, as words
features.py   what is noticed about a candidate, with and without its predicted state
head.py       the weights, and the score that they give
fitting.py    the pairwise and listwise objectives, and the one grid that every head is tuned on
model.py      two heads in one folder
"""

from foreclick.rankers.small.model import SmallRanker

__all__ = ["SmallRanker"]
