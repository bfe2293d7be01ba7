"""The other addresses that may answer for one that was never recorded."""

from collections.abc import Iterator
from functools import cached_property

from foreclick.sites.mirror.addresses import (
    POSTED,
    address_of,
    is_likely_aside,
    join_query,
    pairs_of,
    path_of,
    route_of,
    without_asides,
)
from foreclick.sites.mirror.folder import Recording
from foreclick.sites.mirror.http import QUIET
from foreclick.sites.mirror.rules import MirrorRules


class OtherSpellings:
    def __init__(self, rules: MirrorRules, recorded: Recording) -> None:
        self._rules, self._recorded = rules, recorded
        self._idle = {key for keys in rules.ignored.values() for key in keys}
        self._echoes = {key for each in rules.searches for key in each.echoes}
        self._echoes -= {each.box for each in rules.searches}

    def of(self, address: str) -> Iterator[str]:
        """Yield the address, then what it is without its asides, and then one recorded with others."""
        if not address:
            return
        yield address
        for bare in dict.fromkeys((self._rules.plain(without_asides(address)), self._barest(address))):
            others = bare, self._by_bare.get(bare, bare)
            yield from (each for each in dict.fromkeys(others) if each != address)
        if stream := self._streams.get(route_of(address)):
            yield stream

    def _barest(self, address: str) -> str:
        """A key that says where the visitor came from on one route is taken to do so on all."""
        pairs = pairs_of(self._rules.plain(without_asides(address)))
        kept = [
            (k, v) for k, v in pairs if not (k in self._echoes or (k in self._idle and is_likely_aside(k, v)))
        ]
        return join_query(path_of(address), kept)

    @cached_property
    def _by_bare(self) -> dict[str, str]:
        addresses = [address for address, _ in reversed(self._recorded.kinds()) if "?" in address]
        return {self._rules.plain(without_asides(address_of(each))): each for each in addresses}

    @cached_property
    def _streams(self) -> dict[str, str]:
        """A long poll's query says how far it has come. A route that also has pages is no stream."""
        kinds = self._recorded.kinds()
        pages = {route_of(address) for address, type in kinds if "html" in type}
        streams = (address for address, type in kinds if type == QUIET.type and POSTED not in address)
        return {route_of(each): each for each in streams if route_of(each) not in pages}
