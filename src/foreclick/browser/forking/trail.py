"""The actions that a visit took, kept so that another visit can repeat them."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from foreclick.browser.clipboard import Content
from foreclick.browser.forking.patterns import outline
from foreclick.browser.observation.view import View
from foreclick.core.actions import Action


class ElementLocator(NamedTuple):
    """An element as the n-th of its role and name or, if its name varies, by its line."""

    role: str
    name: str
    earlier: int
    line: int

    def find(self, view: View) -> int:
        """Its id there, or 0."""
        alike = [index for index, line in enumerate(view.lines) if (line.role, line.name) == self[:2]]
        line = alike[self.earlier] if self.earlier < len(alike) else self._line_without_name(view)
        return view.ids[line] if line < len(view.lines) and view.lines[line].role == self.role else 0

    def _line_without_name(self, view: View) -> int:
        """Lines may have shifted, so the only one that differs from it in numbers alone is preferred."""
        shape = outline(self.name)
        alike = [
            at for at, line in enumerate(view.lines) if line.role == self.role and outline(line.name) == shape
        ]
        return alike[0] if len(alike) == 1 else self.line


@dataclass(frozen=True, slots=True)
class RecordedAction:
    """An action as it was taken, with enough of its view to find its elements in another."""

    action: Action
    digest: str
    ids: Sequence[int]
    next_id: int
    targets: dict[str, ElementLocator | None]  # None for an id that named nothing.
    clipboard: Content  # As the action found it.

    @classmethod
    def of(cls, action: Action, view: View, next_id: int, clipboard: Content) -> Self:
        targets = {key: _locate(str(value), view) for key, value in action.arguments if key.endswith("bid")}
        return cls(action, view.digest, array("I", view.ids), next_id, targets, clipboard)

    def action_in(self, view: View) -> Action | None:
        """Return the action with the ids of a view that differs. None if an element is missing there."""
        ids = {key: locator.find(view) if locator else 0 for key, locator in self.targets.items()}
        if any(locator and not ids[key] for key, locator in self.targets.items()):
            return None
        arguments = ((key, str(ids[key]) if key in ids else value) for key, value in self.action.arguments)
        return replace(self.action, arguments=tuple(arguments))


def _locate(element_id: str, view: View) -> ElementLocator | None:
    if (position := view.line_of(element_id)) is None:
        return None
    line = view.lines[position]
    earlier = sum(other.name == line.name and other.role == line.role for other in view.lines[:position])
    return ElementLocator(line.role, line.name, earlier, position)
