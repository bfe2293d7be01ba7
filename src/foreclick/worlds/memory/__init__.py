"""The default world model. It needs no torch and no GPU.

cues.py            what is noticed about an action and its page
recollections.py   the remembered transitions, packed
recall.py          those with the most similar cues
analogy.py         their outcomes, carried over to this page; and what any page would do
evidence.py        the facts that those outcomes suggest, and the numbers that speak for each
model.py           two fitted forests pick the effect, and the facts worth stating
"""

from foreclick.worlds.memory.model import Memory

__all__ = ["Memory"]
