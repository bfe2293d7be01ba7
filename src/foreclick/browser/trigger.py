"""The action that set a request off, and what the safety rule says that it does."""

from dataclasses import dataclass, field
from functools import cached_property

from foreclick.browser.observation.markup import MarkupById
from foreclick.browser.observation.view import View
from foreclick.core.actions import Action
from foreclick.core.grammar import make_action
from foreclick.core.types import Observation
from foreclick.safety.actions import effect_of_action, effect_of_link
from foreclick.safety.controls import Effect, effect_of_question

_AT_A_POINT = ("mouse_click", "mouse_dblclick", "mouse_up")


@dataclass
class ActionTrigger:
    """An action, and the view that it was taken on. What it does is worked out only if a request asks."""

    action: Action
    view: View
    zoom: float
    question: str = ""  # A `confirm()` that it raised, and that was accepted.
    _commands: dict[str, bool] = field(default_factory=dict)

    @property
    def effect(self) -> Effect:
        return effect_of_question(self.question) if self.question else self._own_effect

    def opens_command(self, url: str) -> bool:
        if url not in self._commands:
            self._commands[url] = effect_of_link(self._seen, url, self.markup) is not None
        return self._commands[url]

    @cached_property
    def _own_effect(self) -> Effect:
        return effect_of_action(self._seen, self.on_element(), self.markup)

    @cached_property
    def _seen(self) -> Observation:
        return Observation(self.view.render())

    @cached_property
    def markup(self) -> MarkupById:
        return MarkupById(self.view)

    def on_element(self) -> Action:
        """A click at a point is one on the innermost control of the top frame that lies there."""
        if self.action.name not in _AT_A_POINT:
            return self.action
        x, y = (float(str(self.action.get(name))) / self.zoom for name in "xy")
        top = self.view.lines[0].frame
        for line, number in zip(reversed(self.view.lines), reversed(self.view.ids), strict=True):
            box = self.view.doms[top].box(line.node) if line.frame is top and line.is_control else None
            if box and 0 <= x - box.x <= box.width and 0 <= y - box.y <= box.height:
                return make_action("click", str(number))
        return self.action
