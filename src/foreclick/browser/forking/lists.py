"""Parts of a page whose elements each load gives in another number or order."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple, Self

from foreclick.browser.forking.fingerprint import LOOK, TREE, ComparedLine, Fingerprint
from foreclick.browser.forking.patterns import TextPattern, outline, pattern_of, without_times

MOST_LINES = 40  # A larger part is the page itself, and has to match.


class VaryingList(NamedTuple):
    """The elements whose places begin with `start`."""

    start: str
    steady: frozenset[str]  # The lines that every load had there.
    numbered: list[tuple[TextPattern, list[str]]]  # And those that it had but for some numbers.
    kinds: frozenset[str]  # What the lines that are not steady were.

    @classmethod
    def of(cls, start: str, loads: Sequence[Fingerprint]) -> Self:
        insides = [[line for line in each.lines if line.place.startswith(start)] for each in loads]
        texts = [[_unfocused(line) for line in _named(lines)] for lines in insides]
        steady = frozenset(texts[0]).intersection(*texts)
        by_outline = [_unique((outline(text), text) for text in each if text not in steady) for each in texts]
        numbered = []
        for shape in set(by_outline[0]).intersection(*by_outline):
            pattern = pattern_of([each[shape] for each in by_outline], may_grow=False)
            if split := pattern.split(by_outline[0][shape]):
                numbered.append((pattern, split[0]))
        others = (line for lines in insides for line in lines if _unfocused(line) not in steady)
        return cls(start, steady, numbered, frozenset(map(_kind, others)))

    def items_in(self, side: Fingerprint) -> list[ComparedLine] | None:
        """Return the lines that vary, or None if the list is not as loading leaves it."""
        inside = [line for line in side.lines if line.place.startswith(self.start)]
        items = [line for line in inside if _kind(line) in self.kinds and _unfocused(line) not in self.steady]
        texts = _texts(items)
        if len(texts) > MOST_LINES or not self.steady.issubset(map(_unfocused, inside)):
            return None
        for pattern, steady in self.numbered:
            if not any(split and split[0] == steady for split in map(pattern.split, texts)):
                return None
        if side.on_arrival is side:
            return items
        loaded = self.items_in(side.on_arrival)
        return items if loaded is not None and _texts(loaded) == texts else None


def in_one_order(lines: Iterable[ComparedLine], start: str) -> list[ComparedLine]:
    """Sort the items of a list, each with its lines together. Markers and styles may go by position."""
    items: defaultdict[tuple[str, str], list[ComparedLine]] = defaultdict(list)
    for line in lines:
        kind = "marker" if "ListMarker" in line.what else line.kind
        items[kind, line.place.removeprefix(start).partition("/")[0]].append(line)
    return [
        line
        for item in sorted(items.values(), key=lambda item: [without_times(line.text) for line in item])
        for line in item
    ]


def starts_of_lists(loads: Sequence[Fingerprint]) -> set[str]:
    """The outermost elements that some load lacks or has elsewhere. Their places lose the last number."""
    keys = [{key for key in each.by_key if key[1] in (TREE, LOOK)} for each in loads]
    paths = set.intersection(*({path for key in each for path in _paths(key[0])} for each in keys))
    starts = {_start(key[0], paths) for key in set.union(*keys) - set.intersection(*keys)}
    places = [_unique((line.text, line.place) for line in _named(each.lines)) for each in loads]
    for text in set(places[0]).intersection(*places):
        if len(found := {each[text] for each in places}) > 1:
            starts.add(_start(min(found), set.intersection(*(set(_paths(each)) for each in found))))
    inner = {start for start in starts if start.count("/") >= 2 and not start.endswith("BODY 0/")}
    return {start for start in inner if not any(start != each and start.startswith(each) for each in inner)}


def _start(place: str, shared: set[str]) -> str:
    return next((path.rstrip("/0123456789") for path in _paths(place) if path not in shared), place)


def _paths(place: str) -> Iterable[str]:
    return accumulate(f"{step}/" for step in place.split("/")[:-1])


def _unique(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    pairs = list(pairs)
    counts = Counter(key for key, _ in pairs)
    return {key: value for key, value in pairs if counts[key] == 1}


def _named(lines: Iterable[ComparedLine]) -> list[ComparedLine]:
    return [line for line in lines if line.kind == TREE and line.name]


def _texts(lines: Iterable[ComparedLine]) -> list[str]:
    return [_unfocused(line) for line in lines if line.kind == TREE]


def _kind(line: ComparedLine) -> str:
    return outline(" ".join(line.parts[: 2 if line.kind == LOOK else 1]).replace(", focused", ""))


def _unfocused(line: ComparedLine) -> str:
    return line.text.replace(", focused", "")
