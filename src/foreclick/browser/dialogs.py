"""Answering a page's dialogs. On a live site a question gets a no, until the agent says yes on purpose."""

from dataclasses import dataclass, field

from foreclick.core.actions import Action
from foreclick.core.errors import ActionError

QUESTIONS = ("confirm", "prompt")
ANSWERED_NO = "The page asked a question, which was answered no."
HOW_TO_ACCEPT = f"{ANSWERED_NO} To answer yes, use accept_dialog()."
_TOO_LATE = f"{ANSWERED_NO} A yes would send the action's write again, so only --accept-dialogs can give it."


@dataclass
class DialogAnswers:
    """Answers one visit's dialogs. A page cannot wait with one open, so a yes repeats the action."""

    accepts: bool | None  # None accepts all but questions.
    has_written: bool = False  # The last action has, to a live site.
    _action: Action | None = None
    _agreed: dict[str, str] = field(default_factory=dict)
    _declined: str | None = None

    @property
    def advice(self) -> str:
        """What to tell the agent about a question that was answered no for it."""
        if self.accepts is not None or self._declined is None:
            return ""
        return _TOO_LATE if self.has_written else HOW_TO_ACCEPT

    def begin(self, action: Action) -> Action:
        """Return the action to perform in this step."""
        declined, self._declined = self._declined, None
        if action.name != "accept_dialog":
            self._action, self._agreed, self.has_written = action, {}, False
            return action
        if declined is None or self._action is None:
            raise ActionError("The last action raised no question that is still to be answered.")
        if self.has_written:
            raise ActionError(_TOO_LATE)
        self._agreed[declined] = action.text
        return self._action

    def to(self, kind: str, text: str) -> str | None:
        """What to type into a dialog that is accepted, or None to dismiss it."""
        if text in self._agreed:
            return self._agreed[text]
        if self.accepts and kind == "prompt":  # It gets no text, which `accept_dialog` can then give.
            self._declined = self._declined or text
        if self.accepts or (self.accepts is None and kind not in QUESTIONS):
            return ""
        if kind != "alert" and self._declined is None:
            self._declined = text
        return None
