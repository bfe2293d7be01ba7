"""What a page shows, asked in the words of a prediction. None means that the page cannot tell."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain
from urllib.parse import unquote_plus

from foreclick.core.cache import LINES, cached
from foreclick.core.text import legible, words
from foreclick.core.tree import FIELD_ROLES, Node
from foreclick.core.types import Observation

# For each state that a prediction may name: the tree's states that confirm it, and those that refute it.
# Where none refutes it, it is false whenever none confirms it.
STATES: dict[str, tuple[set[str], set[str]]] = {
    "checked": ({"checked"}, {"unchecked"}),
    "unchecked": ({"unchecked"}, {"checked"}),
    "ticked": ({"checked"}, {"unchecked"}),
    "unticked": ({"unchecked"}, {"checked"}),
    "expanded": ({"expanded"}, {"collapsed"}),
    "collapsed": ({"collapsed"}, {"expanded"}),
    "selected": ({"selected", "checked"}, set()),
    "pressed": ({"pressed"}, set()),
    "disabled": ({"disabled"}, set()),
}
_ELLIPSIS = re.compile(r" ?(?:…|\.\.\.) ?")
_URL = re.compile(r"(?:https?://([^/:?#]+)(?::\d+)?)?([^#]*)")
# What makes a match a part of a longer word or number, such as "T-shirt", "can't" or "1,400".
_JOINED_BEFORE = re.compile(r"(?:[^\W_][-'\u2019]?|\d[.,])\Z")
_JOINED_AFTER = re.compile(r"[-'\u2019]?[^\W_]|(?<=\d)[.,]\d")
_BULLET = "•"
_LAST_MARKS = "/.,;)"
_LONGEST_NUMBER = 20


class PageFacts:
    def __init__(self, seen: Observation) -> None:
        self.tree, self._url = seen.parsed, seen.url

    def count(self, quotation: str) -> int:
        """The lines that have these whole words."""
        return sum(1 for _ in self._texts_with(_parts(quotation)))

    def shows(self, quotation: str) -> bool | None:
        if not any(map(str.isalnum, quotation)):
            return True if _fold(quotation) in self._texts else None
        parts = _parts(quotation)
        if max(parts, key=len) not in self._all_text:
            return False
        if any(self._texts_with(parts)):
            return True
        # Words that run over several lines may be one sentence, or may only be neighbours.
        return None if _contains(self._all_text, parts) else False

    def is_titled(self, quotation: str) -> bool | None:
        """Whether the title or the first heading has these words."""
        if any(_contains(each, _parts(quotation)) for each in self._titles):
            return True
        return False if self.tree.title and words(quotation) else None

    def is_at(self, address: str) -> bool | None:
        """An address without a query fits the page with any query."""
        if not self.tree.address:
            return None
        claimed, real = _URL.match(address), _URL.match(self._url)
        assert claimed
        if real and claimed[1] and real[1] and claimed[1].lower() != real[1].lower():
            return False
        return _is_same_path(claimed[2], self.tree.address)

    def has_address(self, address: str) -> bool:
        """Whether it is the page's own address, a link's, or a text on the page."""
        urls = {node.url for node in self.tree.nodes}
        return any(is_same_address(address, url) for url in urls) or self.count(address) > 0

    def has_words(self, quotation: str) -> bool:
        """Whether the page has these words in a row, whatever marks or ends of lines are among them."""
        return _has_words(self._all_words, quotation)

    def find_named(self, name: str) -> list[int]:
        """The lines of the elements with this name. Plain text, such as a field's label, is left out."""
        if len(parts := _ELLIPSIS.split(_fold(name))) == 1:
            return list(self._lines_by_name.get(parts[0].removesuffix(":"), ()))
        if max(parts, key=len) not in self._all_text:
            return []
        named = chain.from_iterable(self._lines_by_name.values())
        return sorted(at for at in named if _is_same_text(name, self.tree.nodes[at].name))

    def has_value(self, line: int, value: str) -> bool | None:
        node = self.tree.nodes[line]
        if not (node.value or node.role in FIELD_ROLES):
            return None
        # Some trees give a field's value only as the text inside it.
        inside = (self.tree.nodes[at] for at in self.tree.descendants(line))
        real = node.value or next((each.name for each in inside if each.role == "StaticText"), "")
        return None if real and not real.strip(_BULLET) else _is_same_text(value, real)

    def has_state(self, line: int, state: str) -> bool | None:
        node, (confirming, refuting) = self.tree.nodes[line], STATES[state]
        if confirming.intersection(node.states) or (state == "selected" and self._is_chosen(node, line)):
            return True
        if not refuting or refuting.intersection(node.states):
            return False
        # Some trees say nothing of a box that is not checked.
        is_box = node.role in ("checkbox", "radio", "switch") and "checked" not in dict(node.properties)
        return "unchecked" in confirming if is_box and "checked" in confirming | refuting else None

    def _is_chosen(self, option: Node, line: int) -> bool:
        return any(self.tree.nodes[at].value == option.name != "" for at in self.tree.ancestors(line))

    def _texts_with(self, parts: Sequence[str]) -> Iterator[str]:
        """One search of the whole page leads to the few lines that may have the words."""
        longest, start = max(parts, key=len), 0
        while longest and (found := self._all_text.find(longest, start)) >= 0:
            at = bisect_right(self._ends, found)
            if _contains(self._texts[at], parts):
                yield self._texts[at]
            start = self._ends[at]

    @cached_property
    def _texts(self) -> list[str]:
        return [_fold(text) for node in self.tree.nodes for text in (node.name, node.value) if text]

    @cached_property
    def _all_text(self) -> str:
        return " ".join(self._texts)

    @cached_property
    def _all_words(self) -> str:
        return _spaced(self._all_text)

    @cached_property
    def _ends(self) -> list[int]:
        """Where each text ends in `_all_text`, with its space."""
        return list(accumulate(len(text) + 1 for text in self._texts))

    @cached_property
    def _titles(self) -> tuple[str, str]:
        heading = next((node.name for node in self.tree.nodes if node.role == "heading"), "")
        return _fold(self.tree.title), _fold(heading)

    @cached_property
    def _lines_by_name(self) -> dict[str, list[int]]:
        lines = defaultdict(list)
        for at, node in enumerate(self.tree.nodes):
            if node.role != "StaticText":
                lines[_fold(node.name).removesuffix(":")].append(at)
        return lines


def has_words(text: str, quotation: str) -> bool:
    """As `PageFacts.has_words`, for any text."""
    return _has_words(_spaced(text), quotation)


def is_same_address(address: str, url: str) -> bool:
    """Whether it names the URL's path and query, on any host."""
    claimed, real = _URL.match(address), _URL.match(url)
    return bool(url and claimed and real and _is_same_path(claimed[2], real[2]))


def _is_same_path(claimed: str, real: str) -> bool:
    """A sentence may have taken the path's last mark for its own, and an ellipsis may cut an escape."""
    for said, here in ((claimed, real), (unquote_plus(claimed), unquote_plus(real))):
        start, *rest = _ELLIPSIS.split(said.rstrip(",;)"))
        whole, path = (each.rstrip(_LAST_MARKS) for each in (here, here.partition("?")[0]))
        if not rest and start.rstrip(_LAST_MARKS) in (whole, path):
            return True
        if rest and here.startswith(start) and whole.endswith(rest[-1].rstrip(_LAST_MARKS)):
            return True
    return False


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "


def _has_words(spaced: str, quotation: str) -> bool:
    """A word beside an ellipsis may be cut. Every text has a quotation that is only marks."""
    parts = list(map(_spaced, _parts(quotation)))
    for at in range(1, len(parts)):
        parts[at - 1], parts[at] = parts[at - 1].rstrip(), parts[at].lstrip()
    return all(part in spaced for part in parts if part.strip())


def _is_same_text(quotation: str, text: str) -> bool:
    """Whether it quotes the whole text, apart from what an ellipsis leaves out."""
    quotation, text = _fold(quotation), _fold(text)
    first, *rest = parts = _ELLIPSIS.split(quotation)
    if not rest or quotation == text:
        return quotation.removesuffix(":") == text.removesuffix(":")
    starts = not first or not words(text.partition(first)[0])  # A quotation mark may stand before it.
    return starts and text.endswith(rest[-1]) and _contains(text, parts)


@cached(LINES)
def _fold(text: str) -> str:
    return legible(text).casefold().replace("\u2019", "'")


@cached(LINES)
def _parts(quotation: str) -> tuple[str, ...]:
    """What stands between its ellipses, without the comma or full stop that a sentence put inside it."""
    *earlier, last = _ELLIPSIS.split(_fold(quotation))
    return *earlier, last.rstrip(".,") or last


def _contains(text: str, parts: Sequence[str]) -> bool:
    """Whether the parts occur in order. An ellipsis may cut a word, but not a number that stands alone."""
    end = 0
    for at, part in enumerate(parts):
        may_cut = not part.isdecimal() or len(part) > _LONGEST_NUMBER
        cut_before, cut_after = may_cut and at > 0, may_cut and at < len(parts) - 1
        start = text.find(part, end)
        while start >= 0 and not _is_whole(text, start, start + len(part), cut_before, cut_after):
            start = text.find(part, start + 1)
        if start < 0:
            return False
        end = start + len(part)
    return any(parts)


def _is_whole(text: str, start: int, end: int, cut_before: bool, cut_after: bool) -> bool:
    def is_spaced(char: str) -> bool:
        """In scripts without spaces, any character may begin or end a word."""
        return len(words(char * 2)) == 1

    def is_joined(edge: str, found: re.Match[str] | None) -> bool:
        return bool(found and is_spaced(edge) and any(map(is_spaced, found[0])))

    before = _JOINED_BEFORE.search(text, max(0, start - 2), start)
    if before and before[0][-1] in ".," and not text[start : start + 1].isdecimal():
        before = None
    return start == end or not (
        (not cut_before and is_joined(text[start], before))
        or (not cut_after and is_joined(text[end - 1], _JOINED_AFTER.match(text, end)))
    )
