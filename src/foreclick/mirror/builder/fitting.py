"""The filter or order that best explains what a list showed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from operator import is_
from statistics import fmean
from typing import NamedTuple

from foreclick.mirror.lists import steps_down
from foreclick.sites.mirrors.documents import own_chunks, shown
from foreclick.sites.mirrors.queries import ListItem, matches, ordered, sort_key
from foreclick.sites.mirrors.rules import Filter, Match, Order

SEARCHES: tuple[Match, ...] = ("words", "prefixes", "contains", "equals")
COMPARISONS: tuple[Match, ...] = ("equals", "contains", "between", "above", "below")
_ROWS_READ, _MOST_FIELDS = 20, 24

Items = Mapping[str, ListItem]  # By identity, in the list's order.


class Sample(NamedTuple):
    """What was asked, and the records that were shown: all that there are, if it `is_whole`."""

    value: str
    shown: Sequence[str]
    is_whole: bool


def best_filter(items: Items, samples: Sequence[Sample], kinds: Sequence[Match]) -> tuple[float, Filter]:
    """Its mean F1. Among equals, it is the one that selects least."""
    scored = []
    has_more = any(each.more for each in items.values()) and kinds == SEARCHES
    for field in (*_fields(items), "."):
        for deep in (False, True)[: 1 + has_more]:
            texts = {key: each.field(field) + f" {each.more}" * deep for key, each in items.items()}
            for match in kinds:
                chosen = [{key for key in texts if matches(texts[key], match, e.value)} for e in samples]
                score = fmean(map(_agreement, samples, chosen))
                scored.append((score, -sum(map(len, chosen)), Filter(field=field, match=match, deep=deep)))
    score, _, best = max(scored, key=lambda each: each[:2])
    return score, best


def by_label(items: Items, samples: Sequence[Sample]) -> Filter | None:
    """A choice that is sent as a code, and shown in each record as a word."""
    if not all(key in items for each in samples for key in each.shown):
        return None
    for field in _fields(items):
        labels = {each.value: items[each.shown[0]].field(field) for each in samples}
        chosen = [{key for key in items if items[key].field(field) == labels[e.value]} for e in samples]
        if all(
            _agreement(*each) == 1 and len(each[1]) < len(items) for each in zip(samples, chosen, strict=True)
        ):
            return Filter(field=field, match="equals", labels=labels)
    return None


def best_order(items: Items, shown: Sequence[str]) -> Order | None:
    """Records that tie may be in any order."""
    if len(shown) < 3 or not all(each in items for each in shown):
        return None
    seen, fitting = [items[each] for each in shown], []
    for field in _fields(items):
        for numeric, descending in product((True, False), (False, True)):
            order = Order(field=field, numeric=numeric, descending=descending)
            expected = ordered(list(items.values()), order)
            keys = [sort_key(each, order) for each in expected]
            same, kinds = sum(map(is_, seen, expected)), len(set(keys[: len(seen)]))
            is_sorted = keys[0] != keys[-1] and keys[: len(seen)] == [sort_key(each, order) for each in seen]
            if is_sorted and (kinds > 2 or 2 * same > len(seen)):
                fitting.append((same, kinds, order))
    return max(fitting, key=lambda each: each[:2])[2] if fitting else None


def _agreement(sample: Sample, chosen: set[str]) -> float:
    shared = len(chosen.intersection(sample.shown))
    if not sample.is_whole and sample.shown:
        return shared / len(sample.shown)
    return 2 * shared / (len(chosen) + len(sample.shown)) if chosen or sample.shown else 1


def _fields(items: Items) -> list[str]:
    rows = [each.element for each in list(items.values())[:_ROWS_READ]]
    uses = Counter(f".{steps_down(row, each)}" for row in rows for each in shown(row) if own_chunks(each))
    return [field for field, count in uses.items() if 2 * count > len(rows) and field != "."][:_MOST_FIELDS]
