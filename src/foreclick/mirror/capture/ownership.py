"""Which record a submission created, and which controls and requests are about it and no other."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from foreclick.mirror.capture.offers import Offer
from foreclick.mirror.evidence import Form, SourceRecord
from foreclick.mirror.markers import markers_in
from foreclick.safety.addresses import Address
from foreclick.sites.mirror.addresses import (
    FLAG,
    REMOVED,
    join_query,
    pairs_of,
    path_of,
    route_pairs,
    without_asides,
)
from foreclick.sites.mirror.documents import Element, links_in, select, text_of
from foreclick.sites.mirror.records import ids_held_by, row_around

_RANDOM = re.compile(r"[\da-f-]{16,}|(?=[^\W_]*\d[A-Za-z])[^\W_]{6,}")
_NUMBERED = re.compile(r"([A-Za-z]*|.*[_-])(\d{1,18})(?:\.\w+)?|()(\d{1,18})-.*")
_OF_THE_SITE = re.compile(r"admin\w*|profile|config\w*|settings|prefs|preferences|account|media|index|recent")
_DIGITS_OF_A_TIME, _MOST_ADDRESSES = 10, 60


class Id(NamedTuple):
    """An id in an address. Its `role` is what stands before it, which tells of what it is the id."""

    role: str
    value: str
    query_key: str = ""


def ids_in(address: str) -> list[Id]:
    parts, ids = path_of(address).split("/"), []
    for at, part in enumerate(parts):
        if _RANDOM.fullmatch(part) and not markers_in(part):
            ids.append(Id("/".join(parts[:at]), part))
        elif found := _NUMBERED.fullmatch(part):
            stem = found[1] if (found[1] or "").isalpha() else ""
            ids.append(Id("/".join((*parts[:at], stem)), found[2] or found[4]))
    route = join_query(path_of(address), route_pairs(address))
    return ids + [Id(f"{route} {k}", v, k) for k, v in pairs_of(without_asides(address)) if is_id(k, v)]


def is_id(name: str, value: str) -> bool:
    """A long number under another name is a time, which differs at each visit."""
    is_time = value.isdecimal() and len(value) >= _DIGITS_OF_A_TIME and not name.lower().endswith("id")
    is_shaped = (value.isdecimal() and value != "0") or bool(_RANDOM.fullmatch(value))
    return is_shaped and not is_time and Address.of("", [(name, value)]).names_record


def names_in_address(address: str) -> list[str]:
    """Return the parts of its path and the values of its query, less those that search or tell a message."""
    pairs = pairs_of(without_asides(address))
    named = (v for k, v in pairs if not Address.of("", [(k, v)]).is_search and len(v.split()) < 4)
    named = (each for each in named if each != FLAG)
    return [*filter(None, path_of(address).split("/")), *named]


def is_named(address: str, markers: set[str]) -> bool:
    """Whether it names a record by one of these. A wiki passes a page's name on to its settings too."""
    names = names_in_address(address)
    is_passed_on = not markers & markers_in(path_of(address)) and any(map(_OF_THE_SITE.fullmatch, names))
    return bool(markers & markers_in(" ".join(names))) and not is_passed_on


def hidden_values(form: Form) -> list[tuple[str, str]]:
    hidden = ((e.name, str(form.sends.get(e.name, ""))) for e in form.fields if e.type == "hidden")
    pressed = ((name, value or "") for name, value in form.buttons.items())
    return [(name, value) for name, value in (*hidden, *pressed) if value and value != REMOVED]


def target_of(form: Form) -> object:
    """What tells the forms of two records apart."""
    hidden = ((e.name, str(form.sends.get(e.name, ""))) for e in form.fields if e.type == "hidden")
    return form.action, form.label, *(each for each in hidden if is_id(*each) or markers_in(each[1]))


def as_address(form: Form) -> str:
    """Return its action with its hidden fields in the query, where they name a record just as well."""
    return join_query(path_of(form.action), [*pairs_of(form.action), *hidden_values(form)])


class Creation:
    """Finds the record that shows `markers` in the `pages` that were read after a form was sent.

    `known` has the addresses that were seen before. An id that one of them has is not the new record's.
    """

    def __init__(
        self,
        form: Form,
        markers: set[str],
        known: Collection[str],
        pages: Mapping[str, Element],
        lands_on: str,
    ) -> None:
        self._markers, self._known, self._pages, self._lands_on = markers, known, pages, lands_on
        self._old = {id for address in (*known, form.action, form.page) for id in ids_in(address)}
        self._sent = set(map(str, form.sends.values()))
        links = {to for address, root in pages.items() for to, _ in links_in(root, address)}
        self._uses = Counter(id.value for each in links if each not in known for id in ids_in(each))
        self.key, self.page = next(self._candidates(), ("", ""))

    def names_it(self, address: str) -> bool:
        if named := markers_in(self.key):
            return is_named(address, named)
        return any(
            id.value == self.key and id not in self._old for id in _own_ids(address, self.page, self.key)
        )

    def record(self, values: Mapping[str, str], pages: Mapping[str, Element]) -> SourceRecord:
        """`pages` may have the record's own by now."""
        links = (to for address, root in pages.items() for to in (address, *dict(links_in(root, address))))
        own = dict.fromkeys(filter(self.names_it, (self.page, *links)))
        showing = (each for each, root in pages.items() if each not in own and shows(root, self._markers))
        # The list with most of its links is the one in which it can be edited and deleted.
        lists = sorted(showing, key=lambda each: -len(own.keys() & dict(links_in(pages[each], each)).keys()))
        addresses = tuple(own)[:_MOST_ADDRESSES]
        return SourceRecord(
            key=self.key, page=self.page, addresses=addresses, lists=tuple(lists), values=values
        )

    def _candidates(self) -> Iterator[tuple[str, str]]:
        """A link that shows a marker says most, then the next page, and then what else is in its row."""
        named = Counter(
            to
            for address, root in self._pages.items()
            for to, link in links_in(root, address)
            if link.tag == "a" and to not in self._known and self._markers & markers_in(text_of(link))
        )
        landing = self._pages.get(self._lands_on)
        if landing is not None and self._lands_on not in self._known and shows(landing, self._markers):
            named[self._lands_on] += len(self._pages)
        keyed = [(key, each) for each, _ in named.most_common() if (key := self._key_in(each))]
        if keyed:  # The plainest of its addresses is its page.
            yield min((each for each in keyed if each[0] == keyed[0][0]), key=lambda each: len(each[1]))
        for address, root in self._pages.items():
            for row in rows_showing(root, self._markers):
                links = {to: self._key_in(to) for to, _ in links_in(row, address) if to not in self._known}
                elsewhere = Counter(ids_held_by(root)) - Counter(ids_held_by(row))
                held = (each for each in ids_held_by(row) if each not in elsewhere)
                keys = Counter(
                    e for e in (*links.values(), *held) if e and (markers_in(e) or e not in self._sent)
                )
                for key, _ in keys.most_common(1):
                    yield key, ""

    def _key_in(self, address: str) -> str:
        if new := [id for id in ids_in(address) if id not in self._old]:
            return max(reversed(new), key=lambda id: (not id.query_key, self._uses[id.value])).value
        if named := [each for each in names_in_address(address) if self._markers & markers_in(each)]:
            return named[-1]
        above, _, last = path_of(address).rstrip("/").rpartition("/")
        is_new = not any(is_under(each, f"{above}/{last}") for each in self._known)
        return last if is_new and re.fullmatch(r"(?=.*[a-z][A-Z].*[A-Z])[\w-]{6,}", last) else ""


class Ownership:
    """Tells what is about one `record` alone. `shared` are the addresses that any such record's page has."""

    def __init__(self, record: SourceRecord, shared: Collection[str] = ()) -> None:
        self.record, self._shared = record, shared
        self.markers = markers_in(" ".join((record.key, *record.values.values())))
        own = [id for each in record.addresses if each not in shared for id in ids_in(each)]
        self._ids = {id for id in own if id.value == record.key}
        self._rows: dict[Element, set[Element]] = {}  # Those that show it, on the page last asked about.

    def has_address(self, address: str) -> bool:
        key = self.record.key
        if not key or address in self._shared:
            return False
        if markers_in(key):
            return is_named(address, markers_in(key))
        if not self._ids:
            return not key.isdecimal() and key in names_in_address(address)
        return bool(self._ids.intersection(_own_ids(address, self.record.page, key)))

    def has_offer(self, offer: Offer) -> bool:
        """A script's request is not known yet, so that is judged when it is sent."""
        form, is_named = offer.form, self.has_address(offer.address)
        if form and _has_others_texts(form, self.markers, counts_numbers=not is_named):
            return False
        if is_named:
            return not form or form.method == "POST" or offer.deletes or offer.adds
        if not self._is_beside(offer):
            return False
        if offer.link:
            return self._has_key(offer.link)
        if form and offer.has_action:
            return form.method == "POST" and (self._has_key(as_address(form)) or self._holds_it(form))
        return not select(offer.control, "ancestor::*[self::nav or self::footer]")

    def has_request(self, sent: Form, offer: Offer) -> bool:
        """Whether a request from one of its controls names it, or comes from a form that holds it."""
        if self.has_address(sent.action) or self._has_key(as_address(sent)):
            return True
        form = offer.form
        return form is not None and path_of(form.action) == path_of(sent.action) and self._holds_it(form)

    def _has_key(self, address: str) -> bool:
        key = self.record.key
        if markers_in(key) or not key:
            return self.has_address(address)
        return address not in self._shared and any(
            e.value == key for e in _own_ids(address, self.record.page, key)
        )

    def _holds_it(self, form: Form) -> bool:
        """It opens with the record's texts and with no others, as the form that edits the record does."""
        texts = [str(form.sends.get(e.name, "")) for e in form.fields if e.type in ("text", "textarea")]
        is_one_of_many = any(re.search(r"(?<!\d)[1-9]\d*\W", each.name) for each in form.fields[:1])
        return bool(self.markers & markers_in(next(filter(None, texts), ""))) and not is_one_of_many

    def _is_beside(self, offer: Offer) -> bool:
        """It lies on the record's own page, or in its row of a list."""
        if (root := offer.control.getroottree().getroot()) not in self._rows:
            self._rows = {root: set(rows_showing(root, self.markers))}
        is_in_row = not self._rows[root].isdisjoint(offer.control.iterancestors())
        return is_in_row or self.has_address(offer.page) or bool(offer.form and self._holds_it(offer.form))


def _has_others_texts(form: Form, markers: set[str], counts_numbers: bool) -> bool:
    """Settings have many, and a record of ours has its own and a few defaults."""
    texts = [str(form.sends.get(e.name, "")) for e in form.fields if e.type in ("text", "textarea")]
    texts = [each for each in texts if counts_numbers or any(map(str.isalpha, each))]
    return sum(map(bool, texts)) > 1 and not markers & markers_in(" ".join(texts))


def _own_ids(address: str, page: str, key: str) -> list[Id]:
    """Its ids, unless its path names another record than the one at `page` and those that it lies under."""
    ids, parents = ids_in(address), ids_in(page)
    in_path = [id for id in ids if not id.query_key and not id.role.endswith("/v")]
    is_anothers = any(id not in parents for id in in_path) and all(id.value != key for id in in_path)
    return [] if is_anothers else ids


def shows(element: Element, markers: Collection[str]) -> bool:
    held = element.xpath(".//input/@value")
    return not markers_in(" ".join((text_of(element), *held))).isdisjoint(markers)


def rows_showing(root: Element, markers: Collection[str]) -> list[Element]:
    texts = root.xpath("//body//text()[contains(., 'zq') or contains(., 'Zq') or contains(., 'ZQ')]")
    holders = (
        each.getparent().getparent() if each.is_tail else each.getparent()
        for each in texts
        if not markers_in(each).isdisjoint(markers)
    )
    return list(dict.fromkeys(row for each in holders if (row := row_around(each)) is not None))


def key_of_existing(offer: Offer) -> str:
    """Return the id of the record that a control is about, or nothing."""
    hidden = ids_in(as_address(offer.form)) if offer.form else []
    named = (*reversed(ids_in(offer.address)), *hidden, *reversed(ids_in(offer.page)))
    return next((id.value for id in named), "")


def is_under(address: str, path: str) -> bool:
    return f"{path_of(address)}/".startswith(f"{path.rstrip('/')}/")
