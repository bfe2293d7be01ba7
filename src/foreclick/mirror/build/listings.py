"""A rule for each list that was queried, with the filters and orders that best explain what it showed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from operator import is_
from statistics import fmean
from typing import NamedTuple

from foreclick.mirror.build.records import ListRecords
from foreclick.mirror.evidence import Capture, ListCapture, ListPages
from foreclick.mirror.faults import left_out_on_fault
from foreclick.mirror.lists import next_page, steps_down
from foreclick.sites.mirror.addresses import pairs_of, without
from foreclick.sites.mirror.documents import anchors_in, own_chunks, select, walk
from foreclick.sites.mirror.effects import NUMBER, number_in
from foreclick.sites.mirror.listings import (
    ListItem,
    ListQuery,
    matches,
    sort_items,
    sort_key,
    split_at,
    take_out_records,
    texts_with_context,
)
from foreclick.sites.mirror.rules import Filter, Listing, Match, Order, PageFrame, Paging

_SEARCHES: tuple[Match, ...] = ("words", "prefixes", "contains", "equals")
_COMPARISONS: tuple[Match, ...] = ("equals", "contains", "between", "above", "below")
_ROWS_READ, _MOST_FIELDS = 20, 24

Items = Mapping[str, ListItem]  # By identity, in the list's order.
_EXPLAINS, _LEAST_FOR_A_SEARCH = 0.95, 0.6
_VOTES_FOR_A_COUNT = 0.75


class _Sample(NamedTuple):
    """What was asked, and the records that were shown: all that there are, if it `is_whole`."""

    value: str
    shown: Sequence[str]
    is_whole: bool


def derive_listings(capture: Capture) -> Iterator[tuple[Listing, Items]]:
    """Yield each list's rule and records. Searches come first, as the first rule that fits answers."""
    lists = [
        ListRecords(each, capture) for each in sorted(capture.notes(ListCapture), key=lambda e: not e.search)
    ]
    for records in lists:
        with left_out_on_fault(f"queries of {records.queried.key}"):
            if (items := records.items(lists)) and (listing := _ListingBuilder(records, items).listing()):
                yield listing, items


class _ListingBuilder:
    def __init__(self, records: ListRecords, items: Items) -> None:
        self._records, self._queried, self._items = records, records.queried, items
        self._neutral = list(self._queried.neutral)
        self._filters: dict[str, Filter] = {}
        self._orders: dict[str, Order] = {}
        self._paged_lists = [e for e in (self._queried.base, *self._queried.searches) if e and e.pages]

    def listing(self) -> Listing | None:
        queried, score = self._queried, self._fit_search()
        self._fit_variations()
        paged_lists = [*self._paged_lists, *(each for each in queried.variations if each.pages)]
        draft = Listing(
            name=queried.key,
            basis="observed" if score >= _EXPLAINS else "inferred",
            evidence=tuple(dict.fromkeys(each.pages[0] for each in paged_lists)),
            address=queried.key,
            container=queried.layout.container,
            tag=queried.layout.tag,
            neutral=tuple(self._neutral),
            filters=self._filters,
            orders=self._orders,
            usual_order=_best_order(self._items, list(self._items)) if queried.base else None,
            paging=self._paging(),
            needs_filter=not queried.base,
            frames=(PageFrame(address=queried.key, total=0),),
        )
        if not (frames := {e.address: e for paged in paged_lists for e in self._frames(draft, paged)}):
            return None
        draft = draft.model_copy(update={"frames": tuple(frames.values())})
        counts = self._counts(draft)
        draft = draft.model_copy(update={"frames": (*draft.frames, *self._other_spellings(draft))})
        turning = tuple(each.model_copy(update={"turns": self._turns(draft, each)}) for each in draft.frames)
        return draft.model_copy(update={"frames": turning, "counts": counts})

    def _sample(self, paged: ListPages, key: str) -> _Sample:
        return _Sample(
            dict(pairs_of(paged.pages[0])).get(key, ""), self._records.shown(paged.pages), paged.is_whole
        )

    def _fit_search(self) -> float:
        samples = [self._sample(each, self._queried.search) for each in self._queried.searches]
        if not any(each.shown and each.value for each in samples):
            return float(not samples)
        score, best = _best_filter(self._items, samples, _SEARCHES)
        if score >= _LEAST_FOR_A_SEARCH:
            self._filters[self._queried.search] = best
        return score

    def _fit_variations(self) -> None:
        """Each is the list, or its longest search, with one more key."""
        model = self._queried.base or max(self._paged_lists, key=lambda each: len(each.pages))
        usual, plain = self._records.shown(model.pages[:1]), pairs_of(model.pages[0])
        among = {key: self._items[key] for key in self._records.shown(model.pages) if key in self._items}
        samples: dict[str, list[_Sample]] = defaultdict(list)
        for paged in (each for each in self._queried.variations if each.pages):
            pairs = pairs_of(without(paged.pages[0], self._queried.paging))
            added = [each for each in pairs if each not in plain and "=".join(each) not in self._neutral]
            if len(added) != 1 or not (sample := self._sample(paged, added[0][0])).shown:
                continue
            if sample.shown == usual and paged.is_whole == (len(model.pages) == 1):
                self._neutral.append("=".join(added[0]))
            elif len(sample.shown) == len(usual) and (order := _best_order(among, sample.shown)):
                self._orders["=".join(added[0])] = order
            else:
                samples[added[0][0]].append(sample)
        for key in (
            samples.keys() - {name.partition("=")[0] for name in self._orders} - {self._queried.search}
        ):
            score, best = _best_filter(among, samples[key], _COMPARISONS)
            if fitted := best if score >= _EXPLAINS else _filter_by_label(among, samples[key]):
                self._filters[key] = fitted
        self._filters = dict(sorted(self._filters.items()))

    def _paging(self) -> Paging | None:
        key, longest = self._queried.paging, max(self._paged_lists, key=lambda each: len(each.pages))
        if not key or len(longest.pages) < 2 or not (size := len(self._records.rows(longest.pages[0]))):
            return None
        by_second_value = {str(size): (0, size), str(size + 1): (1, size), "1": (0, 1), "2": (1, 1)}
        first, step = by_second_value.get(dict(pairs_of(longest.pages[1])).get(key, ""), (0, 0))
        return Paging(key=key, size=size, first=first, step=step)

    def _frames(self, listing: Listing, paged: ListPages) -> Iterator[PageFrame]:
        if not (query := ListQuery.of(listing, paged.pages[0], 0)):
            return
        seen = len(self._records.shown(paged.pages))
        total, offset = (
            seen if paged.is_whole else max(len(query.selected(self._items.values())), seen + 1),
            0,
        )
        for at, page in enumerate(paged.pages):
            is_needed = at < 2 or at == len(paged.pages) - 1 or not (listing.paging and listing.paging.step)
            if is_needed and ListQuery.of(listing, page, offset):
                following = next_page(self._records.tree(page), page, at + 1)
                yield PageFrame(
                    address=page, total=total, offset=offset, rows=self._records.span(page), next=following
                )
            offset += len(self._records.rows(page))

    def _other_spellings(self, listing: Listing) -> Iterator[PageFrame]:
        """A link may add keys that leave the records alone and change the rest, such as a heading."""
        known = {each.address for each in listing.frames}
        for address in (each for each in self._records.linked if each not in known):
            query = ListQuery.of(listing, address)
            if query and not query.filters and (rows := self._records.span(address)):
                following = next_page(self._records.tree(address), address, query.counts(1)["page"])
                yield PageFrame(
                    address=address, total=len(self._items), offset=query.offset, rows=rows, next=following
                )

    def _turns(self, listing: Listing, frame: PageFrame) -> dict[str, int]:
        own, paging = ListQuery.of(listing, frame.address, frame.offset), listing.paging
        if not (own and paging):
            return {}
        turns = {frame.next: 1} if frame.next else {}
        for to, _ in anchors_in(self._records.tree(frame.address), frame.address):
            other = paging.key in dict(pairs_of(to)) and ListQuery.of(listing, to)
            if other and (other.filters, other.orders) == (own.filters, own.orders):
                turns.setdefault(to, (other.offset - own.offset) // paging.size)
        return turns

    def _counts(self, listing: Listing) -> dict[str, tuple[str, ...]]:
        """A number is a count if it equals that count in nearly all frames that have its text."""
        uses, votes = Counter[str](), defaultdict[str, Counter[tuple[int, str]]](Counter)
        sizes: dict[str, int] = {}
        for frame in listing.frames:
            for context, numbers, counts in self._numbers(listing, frame):
                uses[context] += 1
                sizes[context] = max(sizes.get(context, 0), len(numbers))
                votes[context].update(
                    (at, name) for at, e in enumerate(numbers) for name in counts if counts[name] == e
                )
        named = {
            context: tuple(_winner(votes[context], at, uses[context]) for at in range(size))
            for context, size in sizes.items()
        }
        return {context: names for context, names in named.items() if any(names)}

    def _numbers(
        self, listing: Listing, frame: PageFrame
    ) -> Iterator[tuple[str, Sequence[float | None], dict[str, int]]]:
        if not (query := ListQuery.of(listing, frame.address, frame.offset)):
            return
        root, echoes = self._records.tree(frame.address), list(query.typed.values())
        for holder in select(root, listing.container)[:1] if frame.rows else ():
            take_out_records(holder, frame)
        for chunk, context in texts_with_context(root, frame.address, echoes):
            if numbers := NUMBER.findall(" ".join(split_at(chunk.text, echoes)[::2])):
                yield context, list(map(number_in, numbers)), query.counts(frame.total)


def _winner(votes: Counter[tuple[int, str]], at: int, uses: int) -> str:
    counts = {name: votes[at, name] for name in ("total", "last", "first", "pages", "page")}
    return best if counts[best := max(counts, key=counts.__getitem__)] >= _VOTES_FOR_A_COUNT * uses else ""


def _best_filter(items: Items, samples: Sequence[_Sample], kinds: Sequence[Match]) -> tuple[float, Filter]:
    """Its mean F1. Among equals, it is the one that selects least."""
    scored = []
    has_more = any(each.more for each in items.values()) and kinds == _SEARCHES
    for field in (*_fields(items), "."):
        for deep in (False, True)[: 1 + has_more]:
            texts = {key: each.field(field) + f" {each.more}" * deep for key, each in items.items()}
            for match in kinds:
                chosen = [{key for key in texts if matches(texts[key], match, e.value)} for e in samples]
                score = fmean(map(_agreement, samples, chosen))
                scored.append((score, -sum(map(len, chosen)), Filter(field=field, match=match, deep=deep)))
    score, _, best = max(scored, key=lambda each: each[:2])
    return score, best


def _filter_by_label(items: Items, samples: Sequence[_Sample]) -> Filter | None:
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


def _best_order(items: Items, shown: Sequence[str]) -> Order | None:
    """Records that tie may be in any order."""
    if len(shown) < 3 or not all(each in items for each in shown):
        return None
    seen, fitting = [items[each] for each in shown], []
    for field in _fields(items):
        for numeric, descending in product((True, False), (False, True)):
            order = Order(field=field, numeric=numeric, descending=descending)
            expected = sort_items(list(items.values()), order)
            keys = [sort_key(each, order) for each in expected]
            same, kinds = sum(map(is_, seen, expected)), len(set(keys[: len(seen)]))
            is_sorted = keys[0] != keys[-1] and keys[: len(seen)] == [sort_key(each, order) for each in seen]
            if is_sorted and (kinds > 2 or 2 * same > len(seen)):
                fitting.append((same, kinds, order))
    return max(fitting, key=lambda each: each[:2])[2] if fitting else None


def _agreement(sample: _Sample, chosen: set[str]) -> float:
    shared = len(chosen.intersection(sample.shown))
    if not sample.is_whole and sample.shown:
        return shared / len(sample.shown)
    return 2 * shared / (len(chosen) + len(sample.shown)) if chosen or sample.shown else 1


def _fields(items: Items) -> list[str]:
    rows = [each.element for each in list(items.values())[:_ROWS_READ]]
    uses = Counter(f".{steps_down(row, each)}" for row in rows for each in walk(row) if own_chunks(each))
    return [field for field, count in uses.items() if 2 * count > len(rows) and field != "."][:_MOST_FIELDS]
