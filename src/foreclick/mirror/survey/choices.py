"""What a page offers to read: its menus, its lists of records, and the controls that query those."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from foreclick.core.actions import Action
from foreclick.core.grammar import make_action
from foreclick.core.text import words
from foreclick.core.tree import Tree
from foreclick.mirror.likeness import holders_in, is_same, parts_of, place_of
from foreclick.safety.actions import Markup
from foreclick.safety.addresses import Address
from foreclick.safety.words import is_removing, is_search, is_title, plain
from foreclick.sites.mirror.addresses import is_same_page, route_of, shape_of

Plan = tuple[Action, ...]

_LANDMARKS = frozenset({"navigation", "banner", "menu", "menubar", "tablist", "toolbar"})
_ONWARD = re.compile(r"\W*(?:next(?: page)?|older|page 2|2|weiter|suivante?|siguiente)\W*|[»›>→]+", re.I)  # noqa: RUF001
_SELECTS = re.compile(
    r"\?.*(?:sort|order|dir|filter|status|state|tag|label|categor|type|search|query).*|\?\W?[oqs]", re.I
)
_ASIDE = re.compile(
    r"export|download|feed|\b(?:rss|atom|csv|pdf|zip|json|xml|ics|raw|print|copy|duplicate|clone)\b", re.I
)
# A session would remember these, and show every later page in another way.
_PREFERENCE = re.compile(r"\b(?:lang|languages?|locale|theme|dark|mobile|switch)\b", re.IGNORECASE)
_CREATES = re.compile(
    r"(?:add(?! to)|create|new|write|compose|(?:submit|start|open|report) (?:an? )?(?:new|issue|ticket)"
    r"|(?:\w+ )?(?:hinzufügen|erstellen)|neu\w?|ajouter|créer|nouve\w+|añadir|crear|nuev[oa])\b"
)
_EDITS = re.compile(r"(?:edit|modify|rename|update|bearbeiten|modifier|editar)\b")
_LEAST_BY_NUMBER, _LEAST_BY_WORD, _TITLE_CHARS, _WORDS_OF_AN_ITEM = 2, 3, 40, 3


class ShownLink(NamedTuple):
    id: str
    name: str
    place: str
    roles: frozenset[str]  # Of what holds it.

    @property
    def plan(self) -> Plan:
        return (make_action("click", self.id),)

    @property
    def is_in_a_menu(self) -> bool:
        return bool(self.roles & _LANDMARKS)

    @property
    def weight(self) -> int:
        """The title of a main record is longer than a tag, a date or a user's name."""
        return min(sum(map(str.isalpha, self.name)), _TITLE_CHARS)


@dataclass(frozen=True)
class Choices:
    """The choices on one page. `common` has the places that most pages link to."""

    tree: Tree
    markup: Mapping[str, Markup]
    common: Collection[str] = ()

    @cached_property
    def place(self) -> str:
        return place_of(self.tree.root.url)

    @cached_property
    def links(self) -> list[ShownLink]:
        """Those that stay on the site, in the page's order."""
        tree = self.tree
        return [
            ShownLink(id, node.name, place, frozenset(tree.nodes[each].role for each in tree.ancestors(line)))
            for line, (id, node) in enumerate(zip(tree.ids, tree.nodes, strict=True))
            if id and node.url and (place := place_of(node.url)) and not is_same(place, self.place)
            if not _sets_preference(node.name, place)
        ]

    @cached_property
    def records(self) -> dict[str, list[ShownLink]]:
        """The links to records, by a pattern that their places share. Those differ in a number or a word."""
        named = {e.place: e for e in sorted(self._plain, key=lambda e: e.weight) if e.weight > 2}
        uses, series = Counter(each.name for each in named.values()), defaultdict(list)
        for link in self._plain:
            is_own = named.get(link.place) is link and uses[link.name] < _LEAST_BY_WORD
            if is_own and link.place not in self.common and not link.is_in_a_menu:
                for pattern in _patterns(link.place):
                    series[pattern].append(link)
        found, taken = {}, set[ShownLink]()
        for pattern, links in sorted(series.items(), key=lambda each: (-len(each[1]), "…" in each[0])):
            left = [each for each in links if each not in taken]
            if len(left) >= (_LEAST_BY_WORD if "…" in pattern else _LEAST_BY_NUMBER):
                found[pattern] = left
                taken.update(left)
        return found

    @cached_property
    def menu(self) -> list[ShownLink]:
        """The links with a short name that lead to no record of a list."""
        listed = {link.place for links in self.records.values() for link in links}
        uses = Counter(each.name for each in self._plain)
        short = (e for e in self._plain if 0 < len(words(e.name)) <= _WORDS_OF_AN_ITEM and e.weight > 1)
        items: dict[str, ShownLink] = {}
        for link in (e for e in short if e.place not in listed and uses[e.name] < _LEAST_BY_WORD):
            items.setdefault(link.place, link)
        return list(items.values())

    def closed_menus(self) -> list[Plan]:
        nodes = zip(self.tree.ids, self.tree.nodes, strict=True)
        closed = (
            id
            for id, e in nodes
            if id and "collapsed" in e.states and e.role != "combobox" and not _PREFERENCE.search(e.name)
        )
        return [(make_action("click", each),) for each in closed]

    def next_pages(self) -> list[Plan]:
        nodes = zip(self.tree.ids, self.tree.nodes, strict=True)
        buttons = (id for id, e in nodes if id and e.role == "button" and _ONWARD.fullmatch(e.name))
        onward = (each for each in self.links if _ONWARD.fullmatch(each.name))
        links = (e.id for e in onward if is_same_page(self.place, e.place) or "page" in e.place)
        return [(make_action("click", each),) for each in [*links, *buttons][:1]]

    def filters(self) -> list[Plan]:
        """The links, column headers and choices that sort or narrow this page's list."""
        links = (each.plan for each in self.links if self._is_query(each) and not _ASIDE.search(each.name))
        return [*links, *self._choices()]

    def search_boxes(self) -> list[str]:
        return [
            id
            for id, node in zip(self.tree.ids, self.tree.nodes, strict=True)
            if id and (own := self.markup.get(id)) and own.tag == "INPUT"
            if own.type in ("", "text", "search") and self._searches(node.role, node.name, own)
        ]

    @cached_property
    def _plain(self) -> list[ShownLink]:
        """The links that lead to another page, and to no form."""
        return [
            each
            for each in self.links
            if not (self._is_query(each) or _ONWARD.fullmatch(each.name) or "contentinfo" in each.roles)
            and (is_title(each.name) or not (_is_command(each.name) or _ASIDE.search(each.name)))
        ]

    def _is_query(self, link: ShownLink) -> bool:
        if _ONWARD.fullmatch(link.name) or link.name.isdecimal():
            return False
        own = parts_of(self.place)
        changed = [key for key, part in parts_of(link.place).items() if own.get(key) != part]
        is_here = is_same_page(self.place, link.place) or route_of(link.place) == route_of(self.place)
        return "columnheader" in link.roles or (is_here and any(map(_SELECTS.fullmatch, changed)))

    def _choices(self) -> Iterator[Plan]:
        for id, own in self.markup.items():
            if own.tag == "SELECT" and own.method == "GET" and (line := self.tree.find(id)) is not None:
                options = (self.tree.nodes[each] for each in self.tree.descendants(line))
                names = [
                    e.name for e in options if e.role == "option" and e.name[:1].isalnum() and not e.states
                ]
                buttons = [other for other, e in self.markup.items() if e.form == own.form and e.submits]
                sending = [make_action("click", each) for each in buttons[:1]]
                yield from ((make_action("select_option", id, name), *sending) for name in names[:2])

    @staticmethod
    def _searches(role: str, name: str, markup: Markup) -> bool:
        named = (markup.attributes.get(each, "") for each in ("name", "placeholder", "id"))
        if markup.method == "POST" and Address.of(markup.submits_to).names_record:
            return False  # It picks a value for a form.
        is_short = markup.attributes.get("name") == "q"
        return role == "searchbox" or is_short or is_search(name, *named, markup.submits_to.partition("?")[0])


def is_creating(name: str) -> bool:
    return bool(_CREATES.match(plain(name)))


def is_editing(name: str) -> bool:
    return bool(_EDITS.match(plain(name)))


def _sets_preference(name: str, place: str) -> bool:
    keys = (each[1:] if each[0] == "?" else part for each, part in parts_of(place).items())
    return any(map(_PREFERENCE.fullmatch, keys)) or (not is_title(name) and bool(_PREFERENCE.match(name)))


def _is_command(name: str) -> bool:
    return is_creating(name) or is_removing(name) or is_editing(name)


def _patterns(place: str) -> Iterator[str]:
    """Its parts with a star for each number, and then with an ellipsis for each word that may be a slug."""
    parts = {key: shape_of(f"/{part}")[1:] for key, part in parts_of(place).items()}
    if "*" in "".join(parts.values()):
        yield str(parts | dict.fromkeys(holders_in(place), "*"))
    last = [key for key in parts if key[0] != "?"][-1:]
    for key in (*last, *(key for key in parts if key[0] == "?")):
        if f"{key[1:]}=" not in route_of(place):
            yield str(parts | {key: "…"})
