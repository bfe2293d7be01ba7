"""A site's recorded pages as another deployment would show them: at another host, and with other records.

This is a simulation. A word counts as a record's if tables and lists have it, and no label or menu does.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Self

from foreclick.core.actions import Action
from foreclick.core.cache import LINES, cached
from foreclick.core.grammar import make_action
from foreclick.core.tree import FIELD_ROLES, Node, Tree, lines_within, page_origin
from foreclick.core.types import Observation
from foreclick.core.urls import origin_of
from foreclick.store import Edge, StoreFolder

_ORIGIN = "https://elsewhere.example"
_PAGES_READ = 60
_WORD = re.compile(r"%[0-9A-F]{2}|[A-Za-z]+|\d+")
_LETTERS = ascii_lowercase + ascii_uppercase + digits
_OTHER_LETTERS = str.maketrans(
    _LETTERS, "".join(e[3:] + e[:3] for e in (ascii_lowercase, ascii_uppercase, digits))
)
_RECORDS = ("row", "article", "listitem", "combobox")
_MENUS = ("navigation", "banner", "contentinfo", "menu", "menubar", "tablist", "columnheader")
_LABELS = FIELD_ROLES | {"button", "tab", "menuitem", "columnheader", "LabelText"}
_WORDS_OF_A_LABEL = 3


def moved(seen: Observation) -> Observation:
    """The same page at another host."""
    origin = page_origin(seen.tree, seen.url)
    return (
        replace(seen, tree=seen.tree.replace(origin, _ORIGIN), url=seen.url.replace(origin, _ORIGIN))
        if origin
        else seen
    )


def moved_action(action: Action) -> Action:
    url = action.text
    return (
        make_action("goto", _ORIGIN + url.removeprefix(origin_of(url))) if action.name == "goto" else action
    )


class Redeployment:
    """Respells every number, and the `record_words`, in the same way on every page."""

    def __init__(self, record_words: set[str]) -> None:
        self._record_words = record_words
        self._line = cached(LINES)(self._respelled_line)

    @classmethod
    def of(cls, store: StoreFolder, edges: Sequence[Edge]) -> Self:
        """Find the words of records on a sample of one site's pages."""
        pages = list({edge.page: edge for edge in edges}.values())
        trees = [store.observation(edge.after).parsed for edge in pages[:: 1 + len(pages) // _PAGES_READ]]
        on_pages = Counter(name for tree in trees for name in {node.name for node in tree.nodes})
        found: dict[bool, set[str]] = {True: set(), False: set()}
        for tree in trees:
            for name, is_record in _sorted_names(tree):
                found[is_record and on_pages[name] <= len(trees) / 4].update(_WORD.findall(name.lower()))
        return cls(found[True] - found[False])

    def page(self, seen: Observation) -> Observation:
        """The page has its own address, but its links have none."""
        tree = seen.parsed
        lines = zip(tree.depths, tree.ids, map(self._line, tree.nodes), strict=True)
        text = "\n".join(
            "\t" * depth + f"[{element}] " * bool(element) + line for depth, element, line in lines
        )
        return replace(seen, tree=text, url=tree.address and _ORIGIN + self._respelled(tree.address))

    def action(self, action: Action) -> Action:
        arguments, text = dict(action.arguments), action.text
        if "url" in arguments:
            arguments["url"] = _ORIGIN + self._respelled(text.removeprefix(origin_of(text)))
        arguments |= {key: self._respelled(text) for key in ("value", "options") if key in arguments}
        return Action(action.name, tuple(arguments.items()))

    def _respelled_line(self, node: Node) -> str:
        return str(node._replace(name=self._respelled(node.name), value=self._respelled(node.value), url=""))

    def _respelled(self, text: str) -> str:
        def other(found: re.Match[str]) -> str:
            is_records = found[0].isdecimal() or found[0].lower() in self._record_words
            return found[0].translate(_OTHER_LETTERS) if is_records else found[0]

        return _WORD.sub(other, text)


def _sorted_names(tree: Tree) -> Iterator[tuple[str, bool]]:
    """Yield the names that are surely labels or likely records, each with whether it is a record's."""
    in_records, in_menus = lines_within(tree, _RECORDS), lines_within(tree, _MENUS)
    for line, node in enumerate(tree.nodes):
        if len(node.name.split()) <= _WORDS_OF_A_LABEL and (node.role in _LABELS or line in in_menus):
            yield node.name, False
        elif line in in_records:
            yield node.name, True
