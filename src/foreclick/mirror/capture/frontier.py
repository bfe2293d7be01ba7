"""Which page to read next: one of each kind and each menu item, then those that a visitor likely opens."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import count
from math import inf, log2
from typing import NamedTuple, Self

from foreclick.core.text import words
from foreclick.sites.mirror.addresses import (
    PAGING_KEY,
    RECORD_KEY,
    is_same_page,
    is_sibling,
    pairs_of,
    path_of,
    route_pairs,
    shape_of,
    without_asides,
)
from foreclick.sites.mirror.documents import Element, text_of

_MENU = re.compile(
    r"(?<![a-z])(?:nav\w*|\w*menu\w*|tabs?|tablist|sidebar|breadcrumbs?|toolbar)\b", re.IGNORECASE
)
_SIDE_WORDS = re.compile(
    r"(?<![a-z])(?:history|revisions?|rev|oldid|diff\w*|compare|blame|annotate|commits?|changelog|feeds?|rss|atom"
    r"|export\w*|csv|pdf|xml|json|ics|raw|download|print\w*|calendar|backlinks?|permalink|zip|gz|bundle|patch"
    r"|(?:set|use)?lang|locale|(?:use)?skin|theme)(?![a-z])"
)
# So many links that differ in one part name records. A menu has more such links than other places do.
_FAMILY, _FAMILY_IN_A_MENU, _MOST_NAMES, _PARTS_OF_A_KIND = 4, 15, 30, 5
# Distances are in clicks, and a click that a visitor is less likely to make counts for more.
_MENU_CLICK, _TURN, _CHOICES, _SIDE_CLICK = 0.5, 0.5, (2, 3, 5), 4.5
_CROWDING = 0.35, 0.5, 0.8, 1  # By the number of choices, how much farther twice as many pages put a kind.
_CROWDING_OF_RECORDS, _WORDS_OF_A_TITLE = 0.15, 3
_NEAR, _FAR, _DULLEST, _FIRST_PAGES = 8, 16, 3, 60
_RECORD_CLICK, _LIKELY = 0.25, 7


class OfferedLink(NamedTuple):
    """`place` is what the links of one list or menu have in common. `field` is a form's that was changed."""

    address: str
    label: str = ""
    place: str = ""
    is_in_menu: bool = False
    field: str = ""

    @classmethod
    def of(cls, address: str, element: Element) -> Self:
        holders = list(element.iterancestors())
        around = holders[: min(5, len(holders) - 2)]  # The body's class may say that the page has a sidebar.
        names = " ".join(
            f"{e.tag} {e.get('role', '')} {e.get('class', '')} {e.get('id', '')}" for e in around
        )
        return cls(
            address, text_of(element), " ".join(each.tag for each in holders), bool(_MENU.search(names))
        )


class _Way(NamedTuple):
    """How an address is reached. `choices` has the keys of each filter or order chosen on the way."""

    distance: float = 0
    depth: int = 0
    choices: tuple[frozenset[str], ...] = ()


class _Kind(NamedTuple):
    """A list's queries are of one kind for each number of `choices`. Their `keys` take turns."""

    name: str
    choices: int = 0
    keys: str = ""


class PageQueue:
    """The addresses that wait to be read. Unless it `is_thorough`, the farthest are never taken."""

    def __init__(self, wanted: Collection[str] | None, is_thorough: bool) -> None:
        self._wanted, self._farthest = wanted, inf if is_thorough else _FAR
        self._waiting: dict[_Kind, list[tuple[float, int, str]]] = {}  # A heap for each kind.
        self._ways: dict[str, _Way] = {}  # Here and below, addresses are without their asides.
        self._taken: set[str] = set()
        self._menu: set[str] = set()
        self._of_records: set[_Kind] = set()  # The kinds that a title or an "Edit" leads to.
        self._shunned: set[_Kind] = set()
        self._offers: Counter[str] = Counter()
        self._visits: Counter[_Kind] = Counter()
        self._dullness: Counter[_Kind] = Counter()
        self._records: dict[str, set[str]] = defaultdict(set)  # By what precedes them, parts that are names.
        self._words: dict[str, set[str]] = defaultdict(set)  # The same for all other parts.
        self._order, self._pages, self._turn = count(), 0, 0

    @property
    def left(self) -> int:
        return len(self._ways.keys() - self._taken)

    @property
    def has_likely_pages(self) -> bool:
        return any(self._rank(kind)[1] < _LIKELY for kind in self._waiting)

    def _kind_of(self, address: str) -> _Kind:
        keys = {key for key, _ in set(pairs_of(without_asides(address))) - set(route_pairs(address))}
        return _Kind(" ".join((self.route_of(address), *sorted(keys))))

    def offer(self, address: str, label: str, depth: int) -> None:
        self._add(address, label, _Way(depth, depth), self._kind_of(address) if depth else _Kind(address))

    def offer_redirect(self, address: str, to: str) -> None:
        way = self._ways[without_asides(address)]
        if _leads_back(address, to):  # It may have acted, so it is not opened for the other records.
            self._shunned |= {self._kind_of(address)} - {self._kind_of(to)}
        self._add(to, "", way._replace(depth=0), self._kind_of(to) if way.distance else _Kind(to))

    def offer_links(self, page: str, links: Sequence[OfferedLink]) -> None:
        came, sizes = self._ways.get(without_asides(page), _Way(2, 2)), self._learn_families(links)
        self._pages += 1
        titles = {e.address for e in links if _is_titled(e) and not is_same_page(page, e.address)}
        # A list in the site's menu, or one of many records, is the likeliest to be filtered.
        is_main = came.distance <= _MENU_CLICK or (len(titles) >= _FAMILY and not came.choices)
        self._offers.update({without_asides(each.address) for each in links})
        is_editable = sum(_edits(each) for each in links) in range(1, _FAMILY * 2)
        for link in links:
            plain, changed = without_asides(link.address), _changed_keys(page, link.address)
            is_everywhere = self._offers[plain] > max(1, self._pages / 2)
            is_item = (link.is_in_menu and not came.distance) or (is_everywhere and not changed)
            if is_item and link.place and sizes[link.address] < _FAMILY_IN_A_MENU and plain not in self._menu:
                self._menu.add(plain)
                self._ways.pop(plain, None)
                self._add(link.address, link.label, _Way(_MENU_CLICK, came.depth + 1), _Kind(plain))
            elif plain not in self._taken:
                self._follow(page, link, came, changed, is_main)
                if is_editable and not (changed or came.choices):
                    self._follow_record(page, link, came)

    def note_news(self, page: str, has_news: bool) -> None:
        """A kind waits longer while its pages say nothing new, as when its key only names the page before."""
        if (way := self._ways.get(without_asides(page))) and not way.choices and "?" in page:
            kind = self._kind_of(page)
            self._dullness[kind] = 0 if has_news else min(self._dullness[kind] + 1, _DULLEST)

    def take(self, plain: Callable[[str], str]) -> str:
        """Return the next address, or nothing. Addresses that `plain` makes equal are one page."""
        while self._waiting:
            ranked = [(self._rank(kind), kind) for kind in self._waiting]
            due = [each for each in ranked if self._has_turn(each[1]) and each[0][1] <= _FAR]
            rank, kind = min(due or ranked)
            if rank[1] > self._farthest:
                break
            *_, address = heapq.heappop(self._waiting[kind])
            if not self._waiting[kind]:
                del self._waiting[kind]
            is_new = self._taken.isdisjoint(names := {without_asides(address), plain(address)})
            self._taken |= names
            if is_new and self._kind_of(address) not in self._shunned:
                self._turn += 1
                self._visits.update({kind, kind._replace(keys=""), self._kind_of(address)})
                return address
        return ""

    def _has_turn(self, kind: _Kind) -> bool:
        """A site may have hundreds of kinds. They then take turns with records, known kinds and filters."""
        is_known = bool(self._visits[kind]) and not kind.choices
        is_a_record = kind in self._of_records
        turns = True, is_a_record, is_known, is_a_record, kind.choices == 1
        return self._turn < _FIRST_PAGES or turns[self._turn % len(turns)]

    def _rank(self, kind: _Kind) -> tuple[bool, float, int]:
        distance, order, _ = self._waiting[kind][0]
        visits, own = self._visits[kind._replace(keys="")], self._visits[kind]
        is_first = not visits and kind.choices < 2 and distance <= _NEAR
        steepness = _CROWDING_OF_RECORDS if kind in self._of_records else _CROWDING[kind.choices]
        crowding = steepness * (log2(1 + visits) + log2(1 + own))
        return not is_first, distance + self._dullness[kind] + crowding, order

    def _follow(
        self, page: str, link: OfferedLink, came: _Way, changed: frozenset[str], is_main: bool
    ) -> None:
        chosen = frozenset(key for key in changed if not PAGING_KEY.search(key))
        click, kind = _MENU_CLICK if link.is_in_menu else 1.0, self._kind_of(link.address)
        choices = came.choices if changed else ()
        if chosen and chosen not in choices:
            if len(choices) == len(_CHOICES):
                return
            click = _CHOICES[len(choices)] / (2 if is_main else 1)
            choices = (*choices, chosen)
        elif changed:
            click = _CHOICES[0] if chosen else _TURN
        if changed:
            kind = _Kind(
                f"{self.route_of(link.address)}?", len(choices), link.field or " ".join(sorted(changed))
            )
        if side := _side_words(link.address):
            is_a_tab = link.is_in_menu and not changed and side <= {"history", "revisions"}
            click += 1 if is_a_tab else _SIDE_CLICK if side - _side_words(page) else _CHOICES[0]
            keys = (key for key, _ in route_pairs(link.address))
            kind = _Kind(" ".join((*sorted(side), str(path_of(link.address).count("/")), *keys)))
            self._of_records |= {kind} if is_a_tab else set()
        elif not changed and _is_of_a_record(link):
            self._of_records.add(kind)
        self._add(link.address, link.label, _Way(came.distance + click, came.depth + 1, choices), kind)

    def _follow_record(self, page: str, link: OfferedLink, came: _Way) -> None:
        """From a page that can be edited, its form and the like pages in its text are nearest."""
        if _edits(link) or (not link.is_in_menu and is_sibling(page, link.address)):
            self._of_records.add(kind := self._kind_of(link.address))
            self._add(link.address, link.label, _Way(came.distance + _RECORD_CLICK, came.depth + 1), kind)

    def _add(self, address: str, label: str, way: _Way, kind: _Kind) -> None:
        known = self._ways.get(plain := without_asides(address))
        if known and known.distance <= way.distance:
            return
        if self._wanted is not None and way.depth:
            is_named = bool(own := {e for e in words(label) if len(e) > 2}) and own <= set(self._wanted)
            is_new = kind not in self._waiting and not self._visits[kind]
            is_plain = pairs_of(plain) == route_pairs(plain)
            if not (is_named or (way.depth == 1 and is_new and is_plain)):
                return
        self._ways[plain] = way
        heapq.heappush(self._waiting.setdefault(kind, []), (way.distance, next(self._order), address))

    def route_of(self, address: str) -> str:
        """Return its route, with a star for each part that is known to name a record."""
        route = ""
        for part in _parts(address)[:_PARTS_OF_A_KIND]:
            others = self._words[route]
            is_name = part in self._records[route] or (part not in others and len(others) >= _MOST_NAMES)
            others.update([part] * (not is_name))
            route += "/*" if is_name else f"/{part}"
        return route

    def _learn_families(self, links: Sequence[OfferedLink]) -> Counter[str]:
        """Learn the parts that name records. Return how many links of its place each link is one of."""
        families: dict[tuple[int, str], dict[str, OfferedLink]] = defaultdict(dict)
        for link in {(each.address, each.place): each for each in links if each.place}.values():
            for at, part in enumerate(parts := _parts(link.address, shaped=False)):
                families[at, " ".join((link.place, *parts[:at], *parts[at + 1 :]))][part] = link
        sizes: Counter[str] = Counter()
        for (at, _), family in sorted(families.items(), key=lambda each: each[0]):
            for part, link in family.items():
                sizes[link.address] = max(sizes[link.address], len(family))
                if len(family) >= (_FAMILY_IN_A_MENU if link.is_in_menu or "=" in part else _FAMILY):
                    above = "/".join(self.route_of(link.address).split("/")[: at + 1])
                    self._records[above].add(part)
        return sizes


def _leads_back(address: str, to: str) -> bool:
    """Whether it is a record's address with one more word, and only leads to that record."""
    record = path_of(to).rstrip("/")
    rest = address.removeprefix(record)
    return "*" in shape_of(record)[-1:] and bool(re.fullmatch(r"/[a-z_-]+/?|/?\?[a-z_-]+", rest))


def _is_of_a_record(link: OfferedLink) -> bool:
    return _edits(link) or _is_titled(link)


def _edits(link: OfferedLink) -> bool:
    return link.label.split(" ", 1)[0].lower() == "edit"


def _is_titled(link: OfferedLink) -> bool:
    return not link.is_in_menu and len(link.label.split()) >= _WORDS_OF_A_TITLE


def _parts(address: str, shaped: bool = True) -> list[str]:
    path = shape_of(address) if shaped else path_of(address)
    return [*path.strip("/").split("/"), *map("=".join, route_pairs(address))]


def _changed_keys(page: str, address: str) -> frozenset[str]:
    """The keys by which a link filters, sorts or turns its own page. There are none if it leads elsewhere."""
    old, new = (set(pairs_of(without_asides(each))) for each in (page, address))
    return frozenset(key for key, _ in new - old if is_same_page(page, address))


def _side_words(address: str) -> set[str]:
    """The words that say that it is a history, a feed, an export or the like. A title has none."""
    pairs = pairs_of(without_asides(address))
    parts = (
        *re.split("[/.]", path_of(address)),
        *(key for key, _ in pairs),
        *(v for k, v in pairs if not RECORD_KEY.fullmatch(k)),
    )
    return {word for part in parts if len(words(part)) < 3 for word in _SIDE_WORDS.findall(part.lower())}
