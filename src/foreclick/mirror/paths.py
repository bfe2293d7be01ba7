"""The pattern of a write's path: which of its parts name a record, or the parent that it lies under."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from foreclick.mirror.markers import MARKER
from foreclick.safety.words import is_adding, is_altering, is_removing
from foreclick.sites.mirror.addresses import shape_of

_MOST_PARENTS = 2


class PathPatterns:
    """A word is a parent's name where other `addresses` differ from one only there, as projects' lists do."""

    def __init__(self, addresses: Iterable[str]) -> None:
        self._shapes: dict[int, set[tuple[str, ...]]] = defaultdict(set)
        self._parents = cache(self._find_parents)
        for parts in map(_parts, addresses):
            self._shapes[len(parts)].add(parts)

    def of(self, address: str, *related: str) -> str:
        """Return its path with stars. A parent that a `related` address shows counts too."""
        parents = {each for one in (address, *related) for each in self._parents(_parts(one))}
        return "/".join("*" if each in parents else each[1] for each in enumerate(_parts(address)))

    def _find_parents(self, parts: tuple[str, ...]) -> set[tuple[int, str]]:
        free = {at for at in range(1, len(parts) - 1) if parts[at + 1] and not _says_what(parts, at)}
        found = set()
        for other in self._shapes[len(parts)]:
            differing = {at for at, part in enumerate(parts) if part not in (other[at], "*")}
            if len(differing) <= _MOST_PARENTS and differing <= free:
                found |= {(at, parts[at]) for at in differing}
        return found


def _parts(address: str) -> tuple[str, ...]:
    return tuple("*" if MARKER.search(each) else each for each in shape_of(address).split("/"))


def _says_what(parts: tuple[str, ...], at: int) -> bool:
    """The word before an id or a verb is the kind of record, as in "/issues/5" and "/issues/new"."""
    after = parts[at + 1]
    return "*" in after or is_adding(after, is_verb=False) or is_altering(after) or is_removing(after)
