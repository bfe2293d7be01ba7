"""How the memory does without personal data and tokens.

It numbers the values of each action and page in order, and remembers "the second address on the page" in
place of the address. When it recalls that on another page, that page's own values take their places.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from itertools import compress
from urllib.parse import quote_plus, unquote

from foreclick.core.actions import Action
from foreclick.core.cache import LINES, cached
from foreclick.core.tree import Node, Tree
from foreclick.safety.detectors import KINDS, Span
from foreclick.safety.masker import Item, map_texts
from foreclick.safety.personal_data import KnownValues, Scan

_PLACEHOLDER = re.compile(rf"\[({'|'.join(KINDS)})-\d+\]")
UNKNOWN_PHRASES = frozenset(f'"[{kind}]"' for kind in KINDS)  # They tell nothing of a page.
_ADDRESSES = ("url", "link", "address")


def has_placeholder(text: str) -> bool:
    return _PLACEHOLDER.search(text) is not None


class PlaceholderFinder:
    """Finds the values that a scan does, and the placeholders of a page that is masked already."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self.is_in: Callable[[Node], bool] = cached(LINES)(self._is_in)

    def spans(self, text: str) -> Iterable[Span]:
        if "[" not in text:
            return self._scan.spans(text)
        masked = (Span(*e.span(), KINDS[KINDS.index(e[1])], e[0]) for e in _PLACEHOLDER.finditer(text))
        return sorted((*self._scan.spans(text), *masked))

    def _is_in(self, node: Node) -> bool:
        texts = node.role, node.name, node.value, node.url, *dict(node.properties).values()
        return bool(self.spans(" | ".join(texts)))


@cache
def shape_finder() -> PlaceholderFinder:
    """For a new page, whose values only their shapes give away."""
    return PlaceholderFinder(Scan(KnownValues()))


class Placeholders:
    """Numbers the values of one action and page. `action` and `tree` are the given ones, so masked."""

    def __init__(self, finder: PlaceholderFinder, action: Action, tree: Tree) -> None:
        self._finder = finder
        self._counts = Counter[str]()
        self._of_value: dict[str, str] = {}
        self._spelled: dict[tuple[str, bool], str] = {}
        self._is_numbering = True
        self.action, self.tree = map_texts(action, self._mask_text), self.mask_tree(tree)
        self._is_numbering = False

    def mask_tree(self, tree: Tree) -> Tree:
        """On a later page, a value that the first did not show gets no number."""
        nodes = list(tree.nodes)
        lines = list(compress(range(len(nodes)), map(self._finder.is_in, nodes)))
        for line in lines:
            nodes[line] = map_texts(nodes[line], self._mask_text)
        return replace(tree, nodes=tuple(nodes)) if lines else tree

    def mask(self, value: Item) -> Item:
        return map_texts(value, self._mask_text)

    def fill(self, value: Item) -> Item:
        """Put this page's values into something that was remembered of another."""
        return map_texts(value, self._fill_text)

    def _mask_text(self, text: str, field: str) -> str:
        pieces, position, is_address = [], 0, field in _ADDRESSES
        for start, end, kind, value in self._finder.spans(text):
            if start < position:
                continue
            if value not in self._of_value and self._is_numbering:
                self._counts[kind] += 1
                self._of_value[value] = f"[{kind}-{self._counts[kind]}]"
            if (placeholder := self._of_value.get(value)) and self._is_numbering:
                self._spelled.setdefault((placeholder, is_address), text[start:end])
            pieces += [text[position:start], placeholder or f"[{kind}]"]
            position = end
        return "".join(pieces) + text[position:]

    def _fill_text(self, text: str, field: str) -> str:
        def spell(found: re.Match[str]) -> str:
            is_address = field in _ADDRESSES
            if same := self._spelled.get((found[0], is_address)):
                return same
            if other := self._spelled.get((found[0], not is_address)):
                return quote_plus(other) if is_address else unquote(other)
            return f"[{found[1]}]"

        return _PLACEHOLDER.sub(spell, text)
