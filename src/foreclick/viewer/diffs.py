"""What an action really changed, and which of a prediction's quotations came true."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from foreclick.core.changes import Effect, effect_of, phrase
from foreclick.core.text import legible
from foreclick.core.tree import Node, Tree

_QUOTATION = re.compile(r'("[^"\n]{1,200}"|“[^”\n]{1,200}”)')


@dataclass(frozen=True)
class Diff:
    before: Tree
    after: Tree

    @property
    def effect(self) -> Effect:
        return effect_of(self.before, self.after)

    @cached_property
    def added(self) -> list[Node]:
        """A new page's links often differ only by address, so there its new words come first."""
        known = {node.name for node in self.before.nodes} if self.effect == "opens" else set()
        return sorted(_only_in(self.after, self.before), key=lambda node: node.name in known)

    @cached_property
    def removed(self) -> list[Node]:
        return _only_in(self.before, self.after)

    def checked(self, prediction: str) -> Iterator[tuple[str, bool | None]]:
        """The text in pieces. Beside each quotation stands whether the page then had those words."""
        for at, piece in enumerate(_QUOTATION.split(prediction)):
            yield piece, legible(piece[1:-1].removesuffix("…")).casefold() in self._shown if at % 2 else None

    @cached_property
    def _shown(self) -> str:
        return "\n".join(f"{node.name}\n{node.value}" for node in self.after.nodes).casefold()


def _only_in(tree: Tree, other: Tree) -> list[Node]:
    """In page order. Lines without words are left out, unless nothing else differs."""
    spare, found = Counter(other.nodes), []
    for node in tree.nodes:
        spare[node] -= 1
        if spare[node] < 0 and node is not tree.root:
            found.append(node)
    return list(filter(phrase, found)) or found
