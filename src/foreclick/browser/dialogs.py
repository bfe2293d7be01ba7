"""Answering a page's dialogs. On a live site a question gets a no, until the agent says yes on purpose."""

from dataclasses import dataclass, field

from foreclick.core.actions import Action
from foreclick.core.errors import ActionError

QUESTIONS = ("confirm", "prompt")
HOW_TO_ACCEPT = "The page asked a question, which was answered no. To answer yes, use accept_dialog()."


@dataclass
class Answers:
    """A page cannot wait with its question open, so a yes takes the action again that raised it."""

    accepts: bool | None  # None accepts all but questions.
    _action: Action | None = None
    _agreed: dict[str, str] = field(default_factory=dict)
    _declined: str | None = None

    @property
    def awaits_yes(self) -> bool:
        return self.accepts is None and self._declined is not None

    def begin(self, action: Action) -> Action:
        """Return the action to perform in this step."""
        declined, self._declined = self._declined, None
        if action.name != "accept_dialog":
            self._action, self._agreed = action, {}
            return action
        if declined is None or self._action is None:
            raise ActionError("The last action raised no question that is still to be answered.")
        self._agreed[declined] = action.text
        return self._action

    def to(self, kind: str, text: str) -> str | None:
        """What to type into a dialog that is accepted, or None to dismiss it."""
        if text in self._agreed:
            return self._agreed[text]
        if self.accepts or (self.accepts is None and kind not in QUESTIONS):
            return ""
        if kind != "alert" and self._declined is None:
            self._declined = text
        return None
