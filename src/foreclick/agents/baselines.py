"""The policies that every other one should beat."""

from random import Random

from foreclick.core.text import words
from foreclick.core.types import Context

_CLICKED = frozenset({"button", "checkbox", "link", "menuitem", "radio", "tab"})
_FILLED = frozenset({"searchbox", "spinbutton", "textbox"})
_CHANCE_OF_STOPPING = 0.1


class Idle:
    """Stops at once."""

    async def act(self, context: Context) -> str:
        return "stop()"


class AtRandom:
    """It clicks anything, types a word of the goal, and answers with a line of the page."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    async def act(self, context: Context) -> str:
        chance = Random(f"{self._seed} {context.goal} {len(context.history)}")
        tree = context.observation.parsed
        word = chance.choice(words(context.goal) or ["a"])
        actions = [
            f"fill({element!r}, {word!r})" if node.role in _FILLED else f"click({element!r})"
            for element, node in zip(tree.ids, tree.nodes, strict=True)
            if element and (node.role in _CLICKED | _FILLED or "clickable" in dict(node.properties))
        ]
        if not actions or chance.random() < _CHANCE_OF_STOPPING:
            return f"stop({chance.choice(tree.nodes).name!r})"
        return chance.choice(actions)
