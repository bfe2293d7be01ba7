"""What this very command did to the data before, with the same options chosen.

Pages that are alike in all else may differ in one radio button, so likeness alone recalls the wrong write.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from foreclick.core.records import name_without_record, path_without_records
from foreclick.core.text import clip, words
from foreclick.world_models.general.cues import Cue
from foreclick.world_models.general.facts import Fact, data_facts
from foreclick.world_models.memory.entries import TICKED_ROW, DataOutcome
from foreclick.world_models.memory.recall import Neighbour

CANDIDATES = 60
_MARGIN = 3.0  # How much less alike than the nearest a counted one may be.
# How far they are believed: with the same choices, with others, and where a choice is known to matter.
_SAME, _OTHER, _DOUBTFUL = 0.95, 0.75, 0.5
_MOST_NAMED = 3
_WORDS_THAT_TELL = 3  # "Add to basket" does the same on every page.


class Precedents(NamedTuple):
    """`steps` has the nearest first. `then` and `now` are the choices in which it and this page differ."""

    steps: Sequence[Neighbour]
    trust: float
    then: Sequence[str]
    now: Sequence[str]

    @property
    def outcomes(self) -> list[DataOutcome]:
        return [each.entry.outcome.data for each in self.steps if each.entry.outcome.data]

    def chances(self, state: str) -> dict[Fact, float]:
        """The chance of each change to a table. What happened to only some records has a lower one."""
        seen, chances = defaultdict(list), dict[Fact, float]()
        for data in self.outcomes:
            for at, (verb, table, count) in enumerate(data.changes):
                seen[verb, table].append((count, data.cells[at] if data.cells else ""))
        nearest = self.steps[0].entry
        for (verb, table), times in seen.items():
            (count, cells), chance = times[0], self.trust * (1 + len(times) / len(self.steps)) / 2
            anything, rows, counted = data_facts(verb, table, count)
            # Another record has another number of rows.
            is_one = all(each == 1 for each, _ in times) and TICKED_ROW not in (nearest.choices or ())
            is_counted = is_one or nearest.state == state
            note = f"{f'{count:,} ' * (not is_counted)}when last seen{f': {cells}' * bool(cells)}"
            text = counted.text + f" ({note})" * bool(cells) if is_counted else f"{rows.text} ({note})"
            chances[Fact("data", text)] = chance
            chances[anything] = max(chance, chances.get(anything, 0))
        return chances

    @property
    def caveat(self) -> str:
        then, now = (
            ", ".join(repr(clip(e, 60)) for e in each[:_MOST_NAMED]) for each in (self.then, self.now)
        )
        differences = [f"with {then}"] * bool(then) + [f"without {now}"] * bool(now)
        return f" That was {', and '.join(differences)}, which may matter." if differences else ""


def precedents_of(cue: Cue, choices: Sequence[str], found: Sequence[Neighbour]) -> Precedents | None:
    """None unless the command was seen to write. `found` has the most alike first."""
    same = [each for each in found if _is_same_command(cue, each)]
    wrote = [each for each in same if _changes(each)]
    if not wrote:
        return None
    # A form that was refused says nothing of one that is filled in well, unless it is filled in alike.
    same = [e for e in same if e in wrote or e.entry.cue.fields == cue.fields or not _was_turned_down(e)]

    def distance(each: Neighbour) -> int:
        return len(set(choices).symmetric_difference(each.entry.choices or ()))

    least = min(map(distance, same))
    closest = [each for each in same if distance(each) == least]
    nearest = closest[0].entry.choices or ()
    steps = [e for e in closest if e.entry.choices == nearest and e.likeness >= closest[0].likeness - _MARGIN]
    if not _changes(steps[0]):
        return None
    trust = _SAME if not least else _OTHER if len(set(map(_changes, closest))) == 1 else _DOUBTFUL
    then, now = (
        [e for e in one if e not in other] for one, other in ((nearest, choices), (choices, nearest))
    )
    return Precedents(list(filter(_changes, steps)), trust, then, now)


def is_only_known_elsewhere(cue: Cue, found: Sequence[Neighbour]) -> bool:
    """Whether a button was seen to write only in other forms. Each form's "Save" has tables of its own."""
    wrote = [each for each in found if _changes(each)]
    near = (e.is_on_a_like_page or _route(cue.address) == _route(e.entry.cue.address) for e in wrote)
    is_telling = cue.link or len(words(cue.name)) >= _WORDS_THAT_TELL
    return bool(wrote) and not is_telling and not any(near)


def _is_same_command(cue: Cue, found: Neighbour) -> bool:
    entry, other = found.entry, found.entry.cue
    is_named_alike = (
        name_without_record(other.name) == name_without_record(cue.name) and other.text == cue.text
    )
    if entry.choices is None or entry.outcome.data is None or not is_named_alike:
        return False
    if cue.link.partition("#")[0] not in ("", cue.address):
        return _route(cue.link) == _route(other.link)
    return found.is_on_a_like_page or _route(cue.address) == _route(other.address)


def _route(address: str) -> str:
    return path_without_records(address.partition("#")[0].partition("?")[0])


def _changes(found: Neighbour) -> frozenset[tuple[str, str]]:
    data = found.entry.outcome.data
    return frozenset((verb, table) for verb, table, _ in data.changes) if data else frozenset()


def _was_turned_down(found: Neighbour) -> bool:
    return "refused" in found.entry.outcome.events or found.entry.outcome.effect != "opens"
