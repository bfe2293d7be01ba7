"""How far a branch's real outcomes bear out the goal, going by the goal's own words and values.

The weights were set by hand. They are in nats, as the policy's costs are, so a sure policy outweighs them.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from foreclick.agents.linear.goals import Goal, read_goal
from foreclick.agents.linear.pages import spaced
from foreclick.agents.linear.transfer.progress import asks, is_a_search, stems, with_codes
from foreclick.core.actions import Action
from foreclick.core.cache import PAGES, cached
from foreclick.core.types import Context

_SAVED_VALUE, _WORD_IN_TITLE, _MOST_IN_TITLE = 4.0, 1.0, 2.0
_COST_OF_A_WRITE, _COST_OF_A_STRAY_WRITE = 1.5, 3.0
_MOST_HOPE = 6.0


class _GoalWrite(NamedTuple):
    """`is_named` if the goal has a word of one of its tables. `values` are the goal's that it saved.

    `lost` are those that it overwrote or deleted.
    """

    is_named: bool
    values: set[str]
    lost: set[str]


@dataclass(frozen=True)
class GoalEvidence:
    goal: Goal

    def worth(self, context: Context) -> float:
        """Return the worth of the episode's writes, and of the page that it has come to."""
        title, writes = context.observation.parsed.title, list(self._writes(context))
        in_title = len(self._words.intersection(stems(title))) + bool(self._values_in(title))
        worth = min(_WORD_IN_TITLE * in_title, _MOST_IN_TITLE)
        return worth + _SAVED_VALUE * len(self._saved(writes)) - _cost_of(writes)

    def hope(self, context: Context) -> float:
        """Return how much a branch could still gain by saving the goal's other values."""
        if context.observation.changes is None or asks(self.goal):
            return 0
        unsaved = len(self._values - self._saved(self._writes(context)))
        return min((_SAVED_VALUE - _COST_OF_A_WRITE) * unsaved, _MOST_HOPE)

    def enters_a_new_value(self, context: Context, action: Action) -> bool:
        """Return whether it types a value that is still unused into a form whose title has a goal's word."""
        tree, field = context.observation.parsed, context.observation.target_of(action)
        if action.name != "fill" or action.text not in self._texts_to_type or not field or is_a_search(field):
            return False
        shown = self._values_in("\n".join((tree.title, *(node.value for node in tree.nodes))))
        is_new = action.text not in shown | self._saved(self._writes(context))
        return is_new and not (asks(self.goal) or self._words.isdisjoint(stems(tree.title)))

    @cached_property
    def _words(self) -> set[str]:
        """The stems of what the goal says besides its values."""
        return {stem for word in self.goal.words for stem in stems(word) if len(stem) > 2}

    @cached_property
    def _values(self) -> set[str]:
        return {each.text for each in self.goal.values if spaced(each.text)}

    @cached_property
    def _texts_to_type(self) -> set[str]:
        """Where a goal quotes some values, its other names are likely those of records that exist."""
        quoted = {each for each in self._values if re.search(f'["“]{re.escape(each)}["”]', self.goal.text)}
        return {each for each in self._values if each in quoted or not (quoted and each.istitle())}

    def _saved(self, writes: Iterable[_GoalWrite]) -> set[str]:
        saved = set[str]()
        for write in writes if not asks(self.goal) else ():
            saved = (saved | write.values if write.is_named else saved) - (saved & write.lost)
        return saved

    def _writes(self, context: Context) -> Iterator[_GoalWrite]:
        """A row may hold only a value's id, so the title, the control and what was typed count too."""
        typed, pages = set[str](), [*(step.observation for step in context.past), context.observation]
        for step, after in zip(context.past, pages[1:], strict=True):
            before, action = step.observation, step.action
            if action and action.name == "fill":
                typed |= self._values_in(action.text)
            if changes := after.changes:
                control = before.target_of(action) if action else None
                old = self._values_in(_cells_of(each.before for each in changes))
                new = self._values_in(_cells_of(each.after for each in changes))
                near = self._values_in(f"{before.parsed.title}\n{control.name if control else ''}")
                is_named = any(word in each.table.lower() for word in self._words for each in changes)
                yield _GoalWrite(
                    is_named, (typed | near | old | new) - (typed - self._texts_to_type), old - new
                )
            if changes or after.parsed.page != before.parsed.page:
                typed = set()

    def _values_in(self, text: str) -> set[str]:
        said = spaced(text)
        return {each for each in self._values if spaced(each) in said}


@cached(PAGES)
def evidence_for(goal: str) -> GoalEvidence:
    return GoalEvidence(with_codes(read_goal(goal, ())))


def _cost_of(writes: Sequence[_GoalWrite]) -> float:
    """A write that joins a new value to a saved one, as in adding to a list just made, costs nothing."""
    if not any(each.is_named for each in writes):  # Then the tables' names say nothing.
        return 0
    cost, saved = 0.0, set[str]()
    for is_named, values, _ in writes:
        if not is_named:
            cost += _COST_OF_A_STRAY_WRITE
            continue
        cost += 0 if values & saved and values - saved else _COST_OF_A_WRITE
        saved |= values
    return cost


def _cells_of(rows: Iterable[Mapping[str, object] | None]) -> str:
    return "\n".join(str(cell) for row in rows if row for cell in row.values())
