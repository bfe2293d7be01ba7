"""A page of results that was never recorded: the selected records, in the frame of a page that was."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple, Self

from foreclick.sites.mirror.addresses import (
    address_of,
    is_same_page,
    join_query,
    pairs_of,
    path_of,
    with_values,
    without,
)
from foreclick.sites.mirror.documents import (
    Chunk,
    Element,
    anchors_in,
    children,
    element_from,
    fill_in,
    own_chunks,
    select,
    text_of,
    texts_of,
    walk,
    writable,
)
from foreclick.sites.mirror.effects import NUMBER, number_in
from foreclick.sites.mirror.rules import Filter, Listing, Match, Order, PageFrame

_WORD = re.compile(r"\w+")
_OWN_TOKEN = re.compile(r"~(\d{1,9})")
_ECHO, _CONTEXT_CHARS = "…", 80


class ListItem(NamedTuple):
    element: Element
    heading: str = ""
    more: str = ""

    def field(self, xpath: str) -> str:
        if xpath == ".":
            return " ".join(texts_of(self.element))
        return " ".join(map(text_of, select(self.element, xpath)[:1]))


@dataclass(frozen=True)
class ListQuery:
    """The filters, orders and page that an address asks of a listing."""

    listing: Listing
    address: str
    filters: Mapping[str, str]
    orders: tuple[str, ...]
    offset: int

    @classmethod
    def of(cls, listing: Listing, address: str, offset: int | None = None) -> Self | None:
        """None if the address asks for anything that the listing does not explain."""
        pairs, base, paging = pairs_of(address), pairs_of(listing.address), listing.paging
        filters = {key: value for key, value in pairs if key in listing.filters and (key, value) not in base}
        orders = [pair for pair in pairs if "=".join(pair) in listing.orders]
        taken = {*filters, *(key for key, _ in orders), *([paging.key] if paging else ())}
        asked, wanted = (
            {pair for pair in each if pair[0] not in taken and "=".join(pair) not in listing.neutral}
            for each in (pairs, base)
        )
        is_repeated = len(filters) < sum(key in filters for key, _ in pairs)
        if path_of(address) != path_of(listing.address) or asked != wanted or is_repeated:
            return None
        labelled = ((value, listing.filters[key].labels) for key, value in filters.items())
        if any(known and value not in known for value, known in labelled):
            return None
        offset = _offset(listing, address) if offset is None else offset
        if offset is None or (listing.needs_filter and not filters):
            return None
        return cls(listing, address, filters, tuple(map("=".join, orders)), offset)

    @property
    def typed(self) -> dict[str, str]:
        """The filters whose values a page may repeat."""
        return {key: value for key, value in self.filters.items() if not self.listing.filters[key].labels}

    def selected(self, items: Iterable[ListItem]) -> list[ListItem]:
        filters = [(self.listing.filters[key], value) for key, value in self.filters.items()]
        kept = [item for item in items if all(_passes(item, *each) for each in filters)]
        if self.listing.usual_order and not self.orders:
            kept = sort_items(kept, self.listing.usual_order)
        for name in reversed(self.orders):
            kept = sort_items(kept, self.listing.orders[name])
        return kept

    def counts(self, total: int) -> dict[str, int]:
        size = self.listing.paging.size if self.listing.paging else max(total, 1)
        return {
            "total": total,
            "last": min(self.offset + size, total),
            "first": self.offset + 1,
            "pages": max(ceil(total / size), 1),
            "page": self.offset // size + 1,
        }

    def frame(self, total: int) -> PageFrame | None:
        """The one that is most alike. It must agree in being empty, and in having a page before and after."""
        mine = self.counts(total)

        def likeness(frame: PageFrame) -> tuple[int, ...] | None:
            if not (other := ListQuery.of(self.listing, frame.address, frame.offset)):
                return None
            if not (bool(total) == bool(frame.total) and set(other.filters) <= set(self.filters)):
                return None
            has_next = mine["last"] < total
            if has_next and not frame.next:
                return None
            return (
                len(other.filters),
                has_next == bool(frame.next),
                bool(self.offset) == bool(frame.offset),
                (total == 1) == (frame.total == 1),
                other.orders == self.orders,
                -len(dict(pairs_of(frame.address)).keys() ^ dict(pairs_of(self.address)).keys()),
                -abs(other.counts(frame.total)["pages"] - mine["pages"]),
                self.offset == frame.offset,
            )

        alike = [(score, -at) for at, frame in enumerate(self.listing.frames) if (score := likeness(frame))]
        return self.listing.frames[-max(alike)[1]] if alike else None

    def present(self, root: Element, frame: PageFrame, items: Sequence[ListItem]) -> None:
        """`root` is the frame's tree, and `items` are all that were selected."""
        counts, holders = self.counts(len(items)), select(root, self.listing.container)[:1]
        gap = next((take_out_records(holder, frame) for holder in holders if frame.rows), None)
        self._relink(root, frame, counts)
        self._reword(root, frame, counts)
        if gap is None:
            return
        heading = ""
        for item in items[self.offset : counts["last"]]:
            if item.heading and item.heading != heading:
                gap.addprevious(element_from(heading := item.heading))
            gap.addprevious(item.element)
        gap.drop_tree()

    def _reword(self, root: Element, frame: PageFrame, counts: Mapping[str, int]) -> None:
        old = dict(pairs_of(frame.address))
        echoes = {old[key]: value for key, value in self.typed.items() if key in old}
        for chunk, context in texts_with_context(root, frame.address, echoes):
            numbers = [counts.get(name) for name in self.listing.counts.get(context, ())]
            chunk.write(_reworded(chunk.text, echoes, numbers))
        for control in root.iter("input"):
            if control.get("value") in echoes and control.get("type") not in ("submit", "checkbox", "radio"):
                control.set("value", writable(echoes[control.get("value")]))
        chosen = dict(name.partition("=")[::2] for name in self.orders)
        for form in root.iter("form"):
            fill_in(form, chosen | ({} if form.get("method", "").lower() == "post" else dict(self.filters)))

    def _relink(self, root: Element, frame: PageFrame, counts: Mapping[str, int]) -> None:
        """A link to this listing changes in the query asked what it changed in the frame's."""
        key, old = self.listing.paging.key if self.listing.paging else "", pairs_of(frame.address)
        filtered = {pair for pair in old if pair[0] in self.filters}
        for link in list(root.iter("a")):
            to = address_of(link.get("href", "#"), frame.address)
            if link.get("href", "#").startswith("#") or not is_same_page(frame.address, to):
                continue
            if to in frame.turns:
                label = text_of(link)
                page = int(label) if label.isdecimal() else counts["page"] + frame.turns[to]
                if 1 <= page <= counts["pages"]:
                    link.set("href", self._page(page - 1))
                else:
                    link.drop_tree()
            elif not filtered or filtered.intersection(pairs_of(to)):
                link.set("href", self._moved(without(frame.address, key), to))

    def _moved(self, origin: str, to: str) -> str:
        old, new = pairs_of(origin), pairs_of(to)
        changed = {key for key, _ in set(old) ^ set(new)}
        if any("=".join(pair) in self.listing.orders and pair not in old for pair in new):
            changed |= {name.partition("=")[0] for name in self.orders}
        paging = [self.listing.paging.key] if self.listing.paging else []
        kept = pairs_of(without(self.address, *changed, *paging))
        return join_query(path_of(to), [*kept, *(pair for pair in new if pair[0] in changed)])

    def _page(self, index: int) -> str:
        if not (paging := self.listing.paging):
            return self.address
        value = str(paging.first + index * paging.step) if paging.step else f"~{index * paging.size}"
        return with_values(self.address, {paging.key: value if index or paging.step else ""})


def _passes(item: ListItem, filter: Filter, value: str) -> bool:
    text = item.field(filter.field) + f" {item.more}" * filter.deep
    return matches(text, filter.match, filter.labels.get(value, value))


def matches(text: str, match: Match, value: str) -> bool:
    text, value = text.casefold(), " ".join(value.casefold().split())
    match match:
        case "equals":
            return text == value
        case "contains":
            return value in text
        case "words":
            return bool(wanted := _stems(value)) and wanted <= _stems(text)
        case "prefixes":
            return all(re.search(rf"\b{re.escape(word)}", text) for word in value.split())
    number, bounds = number_in(text), [number_in(each) or 0 for each in NUMBER.findall(value)]
    if number is None or not bounds:
        return False
    if match == "between":
        return bounds[0] <= number and all(number <= each for each in bounds[1:])
    return number > bounds[0] if match == "above" else number < bounds[0]


def sort_key(item: ListItem, order: Order) -> tuple[float, str]:
    text = item.field(order.field)
    return (number_in(text) or 0, "") if order.numeric else (0, text.casefold())


def sort_items(items: Sequence[ListItem], order: Order) -> list[ListItem]:
    return sorted(items, key=lambda item: sort_key(item, order), reverse=order.descending)


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in _WORD.findall(text)}


def take_out_records(holder: Element, frame: PageFrame) -> Element:
    """Takes out the frame's records, and returns a placeholder that stands where they did."""
    rows = children(holder)[frame.rows[0] : frame.rows[-1] + 1]
    gap = element_from("<wbr>")
    if rows:
        rows[0].addprevious(gap)
    else:
        holder.append(gap)
    for row in rows:
        holder.remove(row)
    return gap


def texts_with_context(root: Element, address: str, echoes: Collection[str]) -> Iterator[tuple[Chunk, str]]:
    """Each text that is no link to another page, with what stays the same of it for another query."""

    def context_of(text: str) -> str:
        return " ".join(NUMBER.sub("#", _ECHO.join(split_at(text, echoes)[::2])).split())[:_CONTEXT_CHARS]

    away = {e for to, a in anchors_in(root, address) if not is_same_page(address, to) for e in a.iter()}
    for element in (each for each in walk(root) if each not in away):
        for chunk in own_chunks(element):
            if (context := context_of(chunk.text)) == "#" and (holder := element.getparent()) is not None:
                around = " ".join(each.text for each in own_chunks(holder))
                context = f"{holder.index(element)} of {context_of(around)}"
            yield chunk, context


def split_at(text: str, echoes: Iterable[str]) -> list[str]:
    """Every second piece is a repetition of what was asked."""
    pattern = "|".join(map(re.escape, sorted(echoes, key=len, reverse=True)))
    return re.split(rf"(?<!\w)({pattern})(?!\w)", text) if pattern else [text]


def _reworded(text: str, echoes: Mapping[str, str], numbers: Iterable[int | None]) -> str:
    left = iter(numbers)

    def renumbered(old: re.Match[str]) -> str:
        return old[0] if (new := next(left, None)) is None else str(new)

    pieces = enumerate(split_at(text, echoes))
    return "".join(echoes[each] if at % 2 else NUMBER.sub(renumbered, each) for at, each in pieces)


def _offset(listing: Listing, address: str) -> int | None:
    if not (paging := listing.paging) or not (value := dict(pairs_of(address)).get(paging.key)):
        return 0
    for frame in listing.frames:
        if address == frame.next:
            return frame.offset + paging.size
    if own := _OWN_TOKEN.fullmatch(value):
        return int(own[1])
    if not (paging.step and re.fullmatch(r"[0-9]{1,9}", value)):
        return None
    index, rest = divmod(int(value) - paging.first, paging.step)
    return None if rest or index < 0 else index * paging.size
