"""The actions that a visit took, kept so that another visit can repeat them."""

import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from foreclick.browser.clipboard import Content
from foreclick.browser.forking.items import Identity, Namesakes, counterparts, namesakes_in
from foreclick.browser.observation.view import View
from foreclick.core.actions import Action


class ElementLocator(NamedTuple):
    """An element as one of its namesakes, each of which is known by its item."""

    role: str
    namesakes: list[Identity]
    own: int

    def find(self, view: View, ignored: Sequence[re.Pattern[str]]) -> int:
        """Its id there, or 0."""
        positions = namesakes_in(view, self.role, self.namesakes[self.own].name, ignored)
        pairs = counterparts(self.namesakes, Namesakes(view, positions).identities(), ignored)
        return view.ids[positions[pairs[self.own]]] if self.own in pairs else 0


@dataclass(frozen=True, slots=True)
class RecordedAction:
    """An action as it was taken, with enough of its view to find its elements in another."""

    action: Action
    digest: str
    ids: Sequence[int]
    next_id: int
    targets: dict[str, ElementLocator | None]  # None for an id that named nothing.
    clipboard: Content  # As the action found it.
    was_too_early: bool = False  # It failed on a page that had not settled.

    @classmethod
    def of(cls, action: Action, view: View, next_id: int, clipboard: Content) -> Self:
        targets = {key: _locate(str(value), view) for key, value in action.arguments if key.endswith("bid")}
        return cls(action, view.digest, array("I", view.ids), next_id, targets, clipboard)

    def action_in(self, view: View, ignored: Sequence[re.Pattern[str]]) -> Action | None:
        """Return the action with the ids of a view that differs. None if an element is missing there."""
        ids = {key: locator.find(view, ignored) if locator else 0 for key, locator in self.targets.items()}
        if any(locator and not ids[key] for key, locator in self.targets.items()):
            return None
        arguments = ((key, str(ids[key]) if key in ids else value) for key, value in self.action.arguments)
        return replace(self.action, arguments=tuple(arguments))


def _locate(element_id: str, view: View) -> ElementLocator | None:
    if (position := view.line_of(element_id)) is None:
        return None
    line = view.lines[position]
    positions = namesakes_in(view, line.role, line.name)
    return ElementLocator(line.role, Namesakes(view, positions).identities(), positions.index(position))
