"""The POSTs that are known only to read. No other is sent for an address that has the key `POSTED`."""

import json
from typing import Any, NamedTuple

from foreclick.mirror.secrets import Scrubber
from foreclick.sites.mirror.addresses import FLAG, POSTED, join_query, pairs_of, path_of, route_of
from foreclick.sites.mirror.http import Encoding, body_for


class PostedRead(NamedTuple):
    """How a POST is sent: the keys of its action's query, and the names of its fields."""

    query: frozenset[str]
    fields: frozenset[str] = frozenset()
    encoding: Encoding = "form"
    blanks: tuple[str, ...] = ()  # The fields that are sent even if they are empty.
    json: frozenset[str] = frozenset()  # The bodies that it may have.


class PostedReads:
    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber = scrubber
        self._reads: dict[str, PostedRead] = {}  # By route.

    def allow(self, address: str, read: PostedRead) -> None:
        """Allow a `posted_address`, and others with the same route and fields."""
        if earlier := self._reads.get(route_of(address)):
            query, fields = read.query | earlier.query, read.fields | earlier.fields
            read = read._replace(query=query, fields=fields, json=read.json | earlier.json)
        self._reads[route_of(address)] = read

    def request_for(self, address: str) -> tuple[str, dict[str, Any]] | None:
        """Return the action and httpx's arguments for the body, or None if the address is not allowed."""
        read, pairs = self._reads.get(route_of(address)), pairs_of(address)
        text, keys = dict(pairs)[POSTED], {key for key, _ in pairs} - {POSTED}
        if not (read and keys <= read.query | read.fields and text in (read.json or {FLAG})):
            return None
        action = join_query(path_of(address), [pair for pair in pairs if pair[0] in read.query])
        if text != FLAG:
            return action, {"json": json.loads(text)}
        fields: dict[str, Any] = dict.fromkeys(read.blanks, "")
        for name in keys & read.fields:
            values = [self._scrubber.restored(name, value) for key, value in pairs if key == name]
            fields[name] = values if len(values) > 1 and read.encoding == "form" else values[-1]
        return action, body_for(fields, read.encoding)
