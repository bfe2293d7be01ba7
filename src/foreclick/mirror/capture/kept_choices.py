"""Finding the choices that a session keeps, such as a tab or a filter, and would show on later pages."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

from foreclick.mirror.evidence import Capture, Gap, UsualChoice
from foreclick.safety.addresses import Address
from foreclick.sites.mirror.addresses import POSTED, pairs_of, path_of, route_of, with_values, without
from foreclick.sites.mirror.documents import HttpReply, anchors_in, texts_of, tree_of, value_of

_VALUES_TRIED, _VALUES_OFFERED = 2, 12
_TEXTS_THAT_VARY = 2  # Both readings of one, such as the time that a page took.

Fetch = Callable[[str], HttpReply | None]


class KeptChoices:
    """After a new key, it asks for the page without that key again.

    If the choice shows there, it looks for the value that gives the page as it first was. The source is then
    sent that `usual` value with each request that has none.
    """

    def __init__(self, capture: Capture, usual: list[UsualChoice], fetch: Fetch) -> None:
        self._capture, self._usual, self._fetch = capture, usual, fetch
        self._tried = Counter({each.key: _VALUES_TRIED for each in usual})
        self._lock = threading.Lock()

    def read(self, address: str) -> HttpReply | None:
        if trials := list(self._trials_for(address)):
            with self._lock:
                if (reply := self._fetch(address)) and reply.is_page:
                    for name, before in trials:
                        self._try(address, name, before, reply)
            return reply
        known, reply = len(self._usual), self._fetch(address)
        with self._lock:  # A choice that another thread has just made may show in this page.
            return reply if len(self._usual) == known else self._fetch(address)

    def _trials_for(self, address: str) -> Iterator[tuple[str, HttpReply]]:
        for name in dict(pairs_of(address)) if POSTED not in address else ():
            plain = without(address, name)
            is_due = self._tried[f"{route_of(plain)} {name}"] < _VALUES_TRIED
            # What stays on a record's page may be a change to it, which must not be repeated on others.
            is_due = is_due and not Address.of(plain).names_record
            if is_due and (before := self._capture.reply(plain)) and before.is_page:
                yield name, before

    def _try(self, address: str, name: str, before: HttpReply, chosen: HttpReply) -> None:
        plain, (first, own) = without(address, name), map(_texts, (before, chosen))
        if (
            self._tried[key := f"{route_of(plain)} {name}"] >= _VALUES_TRIED
            or len(first ^ own) <= _TEXTS_THAT_VARY
        ):
            return
        self._tried[key] += 1
        now = _texts(self._fetch(plain))
        if not now or len(now ^ own) >= len(now ^ first):
            return
        self._tried[key] = _VALUES_TRIED
        offered = dict.fromkeys(e for page in (chosen, before) for e in _values(name, page, plain))
        for value in islice(offered, _VALUES_OFFERED):
            if len(_texts(self._fetch(with_values(plain, {name: value}))) ^ first) <= _TEXTS_THAT_VARY:
                self._usual.append(UsualChoice(key=key, route=route_of(plain), name=name, value=value))
                self._capture.note(self._usual[-1])
                return
        reason = f"the session keeps `{name}`, and nothing puts it back, so later pages may show it"
        self._capture.note(Gap(key=f"choices of {route_of(plain)}", reason=reason))


def _texts(reply: HttpReply | None) -> set[str]:
    return set(texts_of(tree_of(reply))) if reply and reply.is_page else set()


def _values(name: str, reply: HttpReply, address: str) -> Iterator[str]:
    """Those that a page's lists and links offer for a key."""
    root = tree_of(reply)
    yield from filter(None, map(value_of, root.xpath("//select[@name=$name]//option", name=name)))
    own = (to for to, _ in anchors_in(root, address) if path_of(to) == path_of(address))
    yield from (value for to in own for key, value in pairs_of(to) if key == name)
