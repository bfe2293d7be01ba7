"""What a site changes each time that it serves a page, as a session has learnt it from repeated loads."""

import re
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from foreclick.browser.forking.fingerprint import LOOK, Arrival, Fingerprint, Key
from foreclick.browser.forking.lists import VaryingList, starts_of_lists
from foreclick.browser.forking.patterns import (
    TextPattern,
    is_duration,
    is_measured_or_drawn,
    outline,
    pattern_of,
)
from foreclick.browser.forking.recents import RecentList

_RULES_FOR_A_TEXT = 8
_MOST_REMEMBERED = 2000
_MOST_IN_VAIN = 50

Difference = frozenset[tuple[str, str]]  # A parent's text and its fork's, for each line that differs.


class TextRule(NamedTuple):
    """How one part of one line varies. Without a `url` it holds on every page."""

    pattern: TextPattern
    url: str
    as_loaded: bool  # It says so little of the text that it holds only for what came with the page.


@dataclass
class KnownVariation:
    """What may differ between a fork and its parent."""

    patterns: list[re.Pattern[str]]  # The user's.
    texts: dict[tuple[Key, int], list[TextRule]] = field(default_factory=dict)  # By line and part.
    lists: dict[str, dict[str, VaryingList]] = field(default_factory=dict)  # By address and start.
    recents: list[RecentList] = field(default_factory=list)  # Those that the explorer has found.
    opened: dict[str, float] = field(default_factory=dict)  # When each address and title was last opened.
    rising: dict[tuple[str, str], list[str]] = field(default_factory=dict)  # Readings, by address and place.
    # Each page with the texts of a difference that more loads did not explain.
    in_vain: deque[tuple[str, Difference]] = field(default_factory=lambda: deque(maxlen=_MOST_IN_VAIN))

    def was_sampled_in_vain(self, page: str, difference: Difference) -> bool:
        return any(where == page and known <= difference for where, known in self.in_vain)

    def note_opened(self, arrival: Arrival) -> None:
        lines = arrival.view.lines
        heading = next((line.name for line in lines[:100] if line.role == "heading"), "")
        for name in filter(None, (arrival.url, lines[0].name, heading)):
            self.opened[name] = arrival.time
        for memory in (self.opened, self.texts, self.lists, self.rising):
            while len(memory) > _MOST_REMEMBERED:
                del memory[next(iter(memory))]  # type: ignore[arg-type]

    def learn_from_loads(self, url: str, loads: Sequence[Fingerprint], wanted: Collection[Key]) -> None:
        """`loads` had no action between them. Only what bears on the lines in `wanted` is learnt."""
        loads = [each for each in loads if not _are_two_pages(loads[0], each)]
        for start in (starts := tuple(starts_of_lists(loads))):
            if any(place.startswith(start) for place, *_ in wanted):
                self.lists.setdefault(url, {})[start] = VaryingList.of(start, loads)
        # In a list, one place has another line in each load.
        for key, part, readings in _varying_parts(
            loads, (key for key in wanted if not key[0].startswith(starts))
        ):
            pattern = pattern_of(readings, may_grow=key[1] == LOOK)
            is_plain = pattern.is_numeric and pattern.has_context
            self._add(key, part, TextRule(pattern, "" if is_plain else url, as_loaded=not is_plain))

    def learn_from_replays(
        self, url: str, replays: Sequence[Fingerprint], wanted: Collection[Key], results: Collection[str]
    ) -> None:
        """An action may add to what it did, so less is learnt. `results` are all that some action said."""
        for key, part, readings in _varying_parts(replays, wanted):
            pattern = pattern_of(readings, may_grow=key[1] == LOOK)
            is_result = readings[-1] in results and not is_duration(pattern, readings)
            if is_measured_or_drawn(pattern, readings) and not is_result:
                self._add(key, part, TextRule(pattern, url, as_loaded=False))

    def _add(self, key: Key, part: int, rule: TextRule) -> None:
        if rule not in (rules := self.texts.setdefault((key, part), [])):
            rules[:] = [rule, *rules[:_RULES_FOR_A_TEXT]]


def _varying_parts(
    samples: Sequence[Fingerprint], keys: Iterable[Key]
) -> Iterable[tuple[Key, int, list[str]]]:
    for key in keys:
        lines = [each.by_key[key] for each in samples if key in each.by_key]
        if len({line.what for line in lines}) == 1:
            for part, readings in enumerate(zip(*(line.parts for line in lines), strict=True)):
                if len(set(readings)) > 1:
                    yield key, part, list(readings)


def _are_two_pages(one: Fingerprint, other: Fingerprint) -> bool:
    """An error, a sign-in form or another article says nothing of how this page varies."""
    ours, theirs = ([(line.role, outline(line.name)) for line in side.view.lines] for side in (one, other))
    named = [[line for line in lines[1:] if line[1]] for lines in (ours, theirs)]
    shared = len(set(named[0]) & set(named[1])) / max(1, *(len(set(lines)) for lines in named))
    headings = {next((line for line in lines if line[0] == "heading"), None) for lines in named}
    return ours[0] != theirs[0] or (len(headings) > 1 and shared < 2 / 3) or (not shared and any(named))
