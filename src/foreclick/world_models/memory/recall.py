"""The search for the entries of this site whose cues are most like a new one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from sys import intern
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from foreclick.core.actions import Action
from foreclick.core.arrays import Arrays
from foreclick.core.records import path_without_records
from foreclick.core.text import words
from foreclick.core.tree import Tree
from foreclick.core.types import Context
from foreclick.world_models.general.cues import Cue, extract_cue
from foreclick.world_models.memory.entries import MemoryEntries, MemoryEntry, deployment_of, is_public
from foreclick.world_models.memory.placeholders import PlaceholderFinder, Placeholders, has_placeholder
from foreclick.world_models.memory.sites import KnownSites, Place, hash_of

Signature = NDArray[np.uint32]

NEIGHBOURS = 12
_LEAST_OF_A_PAGE = 0.25
_COMMANDS = ("button", "menuitem", "switch")
# A like situation has at least this much of the element's name or of its link, or stands beside it.
_ALIKE = {"name words": 0.5, "link parts": 0.5, "link shape": 1.0}


class Neighbour(NamedTuple):
    entry: MemoryEntry
    likeness: float
    agreement: list[float]  # With the new cue, from 0 to 1, for each trait.

    @property
    def shares(self) -> dict[str, float]:
        return dict(zip(TRAITS, self.agreement, strict=True))

    @property
    def is_on_a_like_page(self) -> bool:
        return max(self.shares["address shape"], self.shares["title words"]) == 1


class _Trait(NamedTuple):
    """Something that two cues can share. It is a set, compared by `width` MinHash values."""

    weight: float
    width: int
    members: Callable[[Cue, Tree], Iterable[object]]


def _shape(address: str) -> str:
    """An address without what varies between pages of one kind: numbers, long slugs and query values."""
    return re.sub(r"=[^&]*|\d+|(?<=/)[^/?]{25,}", "", address)


# Signatures are stored, so a change to a trait's width or members is a change of the model's format.
TRAITS = {
    "name": _Trait(3.0, 1, lambda cue, _: [cue.name]),
    "name words": _Trait(2.0, 8, lambda cue, _: words(cue.name)),
    "link": _Trait(4.0, 1, lambda cue, _: [cue.link]),
    "link parts": _Trait(2.0, 8, lambda cue, _: words(cue.link)),
    "link shape": _Trait(1.0, 1, lambda cue, _: [_shape(cue.link)]),
    "text": _Trait(1.0, 1, lambda cue, _: [cue.text]),
    "states": _Trait(2.0, 1, lambda cue, _: [cue.states]),
    "scope": _Trait(1.0, 1, lambda cue, _: [cue.scope]),
    "neighbours": _Trait(1.5, 8, lambda cue, _: words(cue.neighbours)),
    "position": _Trait(0.5, 1, lambda cue, _: [cue.position + 1]),
    "title words": _Trait(1.0, 8, lambda cue, _: words(cue.title)),
    "address": _Trait(0.5, 1, lambda cue, _: [cue.address]),
    "address shape": _Trait(1.0, 1, lambda cue, _: [_shape(cue.path)]),
    "fields": _Trait(1.0, 8, lambda cue, _: cue.fields or ["none"]),
    "switches": _Trait(0.5, 1, lambda cue, _: [cue.switches]),
    "last verb": _Trait(0.5, 1, lambda cue, _: [cue.last_verb or "none"]),
    "page text": _Trait(3.0, 32, lambda _, tree: {node.name for node in tree.nodes}),
}
_WEIGHTS = np.array([trait.weight for trait in TRAITS.values()], np.float32)
_WIDTHS = np.array([trait.width for trait in TRAITS.values()])
_STARTS = np.cumsum(_WIDTHS) - _WIDTHS
# Each weight over its width is a whole number of these points, and small integers add up fastest.
_POINTS_A_WEIGHT = 32
_COLUMN_POINTS = np.repeat(_WEIGHTS * _POINTS_A_WEIGHT / _WIDTHS, _WIDTHS).astype(np.uint8)
SIGNATURE_WIDTH = len(_COLUMN_POINTS)
_ODD_MULTIPLIERS = np.array([crc32(bytes([n])) | 1 for n in range(_WIDTHS.max())], np.uint32)
_IN_SIGNATURE = np.arange(_WIDTHS.max()) < _WIDTHS[:, None]
_ABSENT = 0


def signature(cue: Cue, tree: Tree) -> Signature:
    """Return the MinHash values by which a cue is compared with others."""
    hashes: list[int] = []
    starts = []
    for trait in TRAITS.values():
        starts.append(len(hashes))
        hashes += list(map(hash_of, filter(None, trait.members(cue, tree)))) or [_ABSENT]
    shuffled = np.array(hashes, np.uint32) * _ODD_MULTIPLIERS[:, None]
    lowest: Signature = np.minimum.reduceat(shuffled, starts, axis=1).T[_IN_SIGNATURE]
    return lowest


def names_in(signatures: Signature) -> Signature:
    """Return the hashes of a sample of each page's names. Multiplying by an odd number can be undone."""
    inverses = np.array([pow(int(each), -1, 2**32) for each in _ODD_MULTIPLIERS], np.uint32)
    return signatures[:, -len(inverses) :] * inverses


class Recall:
    """An index of entries by their signatures. Its attributes' names are part of an agent's stored name."""

    def __init__(self, entries: MemoryEntries, signatures: Signature) -> None:
        self.recollections, self.signatures = entries, signatures
        members: dict[str, list[int]] = defaultdict(list)
        places = []
        for position, each in enumerate(entries):
            members[each.cue.family].append(position)
            places.append(
                Place(intern(each.site), intern(each.deployment), hash(each.cue.path or each.cue.title))
            )
        self._sites = KnownSites(places, lambda positions: names_in(signatures[positions]))
        self._families = {
            family: (np.array(at), np.ascontiguousarray(signatures[at].T)) for family, at in members.items()
        }

    def as_arrays(self) -> Arrays:
        return {"recollections": self.recollections.packed, "signatures": self.signatures}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(MemoryEntries(arrays["recollections"]), arrays["signatures"])

    def look_up(
        self,
        context: Context,
        action: Action,
        finder: PlaceholderFinder | None,
        hidden: NDArray[np.bool_] | None = None,
        most: int = NEIGHBOURS,
    ) -> list[Neighbour]:
        """The like situations on the same site. `finder` is for a memory that holds placeholders."""
        if not len(self.recollections):
            return []
        seen = context.observation
        page = finder and Placeholders(finder, action, seen.parsed)
        action, tree = (page.action, page.tree) if page else (action, seen.parsed)
        names = np.array([hash_of(node.name) for node in tree.nodes if node.name], np.uint32)
        elsewhere = ~self._sites.entries_of(names, deployment_of(seen), is_public(seen))
        sought = signature(cue := extract_cue(context, action, tree), tree)
        found = self.neighbours(cue, sought, elsewhere if hidden is None else hidden | elsewhere, most)
        if cue.role in _COMMANDS or cue.verb == "press":
            # A form with few words is not enough to tell the site by, but may have been seen itself.
            strangers = self.neighbours(
                cue, sought, ~elsewhere if hidden is None else hidden | ~elsewhere, most
            )
            found += [each for each in strangers if _is_same_write(each, cue)]
            found = sorted(found, key=lambda each: -each.likeness)[:most]
        alike = (each for each in found if _is_alike(each, cue))
        return [each._replace(entry=_fill(page, each.entry)) if page else each for each in alike]

    def neighbours(
        self, cue: Cue, sought: Signature, hidden: NDArray[np.bool_] | None = None, most: int = NEIGHBOURS
    ) -> list[Neighbour]:
        """The most alike first. `hidden` marks the entries to do without."""
        if cue.family not in self._families:
            return []
        positions, columns = self._families[cue.family]
        present = sought != _ABSENT
        lacking = np.zeros(len(positions), np.int16)
        for column in np.flatnonzero(present):
            lacking += (columns[column] != sought[column]).view(np.uint8) * _COLUMN_POINTS[column]
        known = np.arange(len(positions)) if hidden is None else np.flatnonzero(~hidden[positions])
        best = known[np.argsort(lacking[known], kind="stable")[:most]]  # For 16 bits, a linear sort.
        equal = (sought == columns[:, best].T) & present
        agreements = np.add.reduceat(equal, _STARTS, axis=1, dtype=np.float32) / _WIDTHS
        # Likeness is 0 for a cue that shares all that this one has, and falls with each thing that it lacks.
        likenesses = [-int(lacking[at]) / _POINTS_A_WEIGHT for at in best]
        entries = [self.recollections[positions[at]] for at in best]
        return list(map(Neighbour, entries, likenesses, agreements.tolist()))


def _is_alike(neighbour: Neighbour, cue: Cue) -> bool:
    shares, other = neighbour.shares, neighbour.entry.cue
    if cue.link and other.link and cue.link.startswith("/") != other.link.startswith("/"):
        return False
    if not (cue.name or cue.link):  # Then only its surroundings tell an element, or a page for a scroll.
        return not other.name and (shares["neighbours"] >= 0.5 or neighbour.is_on_a_like_page)
    if cue.role in _COMMANDS and not cue.link:  # The next button does something else.
        return begin_alike(cue.name, other.name)
    is_beside = shares["scope"] == 1 and neighbour.is_on_a_like_page
    return is_beside or any(shares[name] >= least for name, least in _ALIKE.items())


def _is_same_write(neighbour: Neighbour, cue: Cue) -> bool:
    """Whether a control of this name wrote at this kind of address, on a page with a like title and words."""
    other, data, shares = neighbour.entry.cue, neighbour.entry.outcome.data, neighbour.shares
    is_same = other.name == cue.name and path_without_records(other.path) == path_without_records(cue.path)
    is_like_page = min(shares["page text"], shares["title words"]) >= _LEAST_OF_A_PAGE
    return bool(data and data.changes and cue.path) and is_same and is_like_page


def begin_alike(name: str, other: str) -> bool:
    """Whether two commands have one verb, as "Remove tent" and "Remove boots" do."""
    return bool(name) and (name == other or words(name)[:1] == words(other)[:1] != [])


def _fill(page: Placeholders, entry: MemoryEntry) -> MemoryEntry:
    """Most hold no placeholder, and looking is quicker than filling."""
    return page.fill(entry) if has_placeholder(repr(entry)) else entry
