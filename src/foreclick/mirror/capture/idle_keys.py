"""Finding the query keys that change nothing: a reply is the same without one, and with another value."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from foreclick.core.progress import progress
from foreclick.mirror.capture.deadline import Deadline
from foreclick.mirror.evidence import Ignored
from foreclick.safety.addresses import Address
from foreclick.sites.mirror.addresses import (
    FLAG,
    PAGING_KEY,
    POSTED,
    is_likely_aside,
    pairs_of,
    route_pairs,
    scopes_of,
    with_values,
    without,
    without_asides,
)
from foreclick.sites.mirror.documents import HttpReply, texts_of, tree_of

if TYPE_CHECKING:
    from foreclick.mirror.capture.crawler import SourceReader

_SIZE_KEY = re.compile(r"size|limit|count|per", re.IGNORECASE)
_CHOICE_KEY = re.compile(r"sort|order|dir|filter|stat[eu]|search|^[qs]$", re.IGNORECASE)
_FIELDS = "//input[not(@type='hidden')]/@value | //textarea/text() | //option[@selected]/@value"
_VALUES_TRIED, _KEYS_TRIED = 3, 60


class IdleKeys:
    def __init__(self, reader: "SourceReader") -> None:
        self._reader = reader
        self._linked: dict[tuple[str, str], set[str]] = defaultdict(set)  # By route and key, its values.
        self._notes = {each.key: each for each in reader.capture.notes(Ignored)}

    def plain(self, address: str) -> str:
        """Return an address without the keys that are known to change nothing there."""
        known = (self._notes.get(f"{scopes_of(address)[1]} {key}") for key, _ in pairs_of(address))
        return without(without_asides(address), *(e.name for e in known if e and e.changes_nothing))

    def try_likely(self, address: str) -> None:
        """Try a key such as `from` when it is first met, so that its other values take no pages."""
        for name, value in pairs_of(without_asides(address)):
            if is_likely_aside(name, value):
                self._try(scopes_of(address)[1], name, [address])

    def try_others(self, linked: Iterable[str], deadline: Deadline) -> None:
        """`linked` has the addresses that links lead to, since a value that was not read may matter."""
        uses: dict[tuple[str, str], list[str]] = defaultdict(list)
        for address in self._reader.capture.addresses("page", "resource"):
            for name, value in set(pairs_of(without_asides(address))) - set(route_pairs(address)):
                is_choice = any(each.search(name) for each in (PAGING_KEY, _SIZE_KEY, _CHOICE_KEY))
                if not (is_choice or value == FLAG or POSTED in address):
                    uses[scopes_of(address)[1], name].append(address)
        for address in linked:
            for name, value in pairs_of(address):
                self._linked[scopes_of(address)[1], name].add(value)
        most_used = sorted(uses, key=lambda each: (-len(uses[each]), each))
        for scope, name in progress(most_used[:_KEYS_TRIED], "Trying queries"):
            if not deadline.has_passed:
                self._try(scope, name, uses[scope, name])

    def _try(self, scope: str, name: str, addresses: list[str]) -> None:
        if (key := f"{scope} {name}") in self._notes:
            return
        values = {dict(pairs_of(each))[name]: each for each in addresses}
        largest = sorted(values, key=lambda each: (len(each), each))[-_VALUES_TRIED:]
        companies = list({tuple(dict(pairs_of(each))): each for each in addresses}.values())
        tried = {*map(values.__getitem__, largest), *companies[:_VALUES_TRIED]}
        unread = sorted(self._linked[scope, name] - values.keys())[:_VALUES_TRIED]
        is_idle = all(self._is_idle(name, each, unread) for each in sorted(tried))
        self._notes[key] = Ignored(key=key, shape=scope, name=name, changes_nothing=is_idle)
        self._reader.capture.note(self._notes[key])

    def _is_idle(self, name: str, address: str, unread: list[str]) -> bool:
        reader = self._reader
        if not (own := reader.capture.reply(address)) or own.status != 200:
            return False
        value = dict(pairs_of(address))[name]
        if Address.of("", [(name, value)]).names_record and not Address.of(address).is_file:
            return False  # Its reply may be a fixed "Done", and another id would be another's record.
        other = str(int(value) + 1) if re.fullmatch(r"[0-9]{1,18}", value) else f"{value}x"
        variants = without(address, name), *(with_values(address, {name: each}) for each in (other, *unread))
        if any(map(reader.source.links.effect, (address, *variants))):
            return False
        replies = (reader.capture.reply(each) or reader.fresh(each) for each in variants)
        return all(each and _is_alike(each, own, is_likely_aside(name, value)) for each in replies)


def _is_alike(reply: HttpReply, other: HttpReply, roughly: bool) -> bool:
    """`roughly` allows for one text, such as "Back to the list", or the time that the page took."""
    if not (reply.is_page and other.is_page):
        return reply == other
    one, two = ([*texts_of(root := tree_of(each)), *root.xpath(_FIELDS)] for each in (reply, other))
    return one == two or (roughly and len(set(one) - set(two)) <= 1 and len(set(two) - set(one)) <= 1)
