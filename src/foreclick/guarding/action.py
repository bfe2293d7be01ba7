"""One thing that the agent did, for as long as a request may be put down to it."""

from dataclasses import replace
from functools import cached_property
from itertools import count
from time import monotonic
from typing import NamedTuple

from foreclick.browser.observation.markup import MarkupById
from foreclick.browser.observation.view import View
from foreclick.browser.secrets import Secrets
from foreclick.core.actions import Action
from foreclick.core.grammar import make_action
from foreclick.core.types import Context, Observation, Step
from foreclick.guarding.controls import SKETCH_ID, ReportedControl
from foreclick.guarding.kinds import NO_EFFECT
from foreclick.guarding.write import DELAY_SECONDS, Cause
from foreclick.safety.actions import effect_of_link
from foreclick.safety.controls import Effect
from foreclick.safety.masker import hide_typed
from foreclick.safety.secret_labels import is_secret_input

_GETS_SECONDS = 3
_NUMBERS = count(1)


class PageReading(NamedTuple):
    """A whole tab at one moment. `seen` is masked."""

    view: View
    seen: Observation


class NoAction:
    """What `acts_by_get` is told of a request that no action sent."""

    effect = NO_EFFECT

    def opens_command(self, url: str) -> bool:
        return False


class AgentAction:
    """`before` is the tab just before it, if that was read. An address that is opened may have no control."""

    def __init__(
        self,
        name: str,
        value: str,
        control: ReportedControl | None,
        frame_id: str,
        before: PageReading | None,
    ) -> None:
        self.number = next(_NUMBERS)
        self.name, self.value, self.control, self.frame_id, self.before = (
            name,
            value,
            control,
            frame_id,
            before,
        )
        self.past: tuple[Step, ...] = ()
        self.question = ""  # A `confirm()` that it raised, and that was accepted.
        self.earlier: AgentAction | None = None  # The action before it, in the same document.
        self._has_written = self._is_answered = False
        self._active_at = monotonic()

    @property
    def is_recent(self) -> bool:
        return monotonic() - self._active_at < DELAY_SECONDS

    def goes_on_editing(self, earlier: "AgentAction | None") -> bool:
        if not (earlier and earlier.control and self.control and self.name in ("fill", "select_option")):
            return False
        return (earlier.name, earlier.control.place) == (self.name, self.control.place)

    def accept(self, question: str) -> None:
        self.question, self._active_at = question, monotonic()
        self.__dict__.pop("cause", None)

    def note_write(self) -> None:
        self._has_written = True

    def note_answer(self, *, is_approved: bool) -> None:
        """Its time begins again after its first answer alone, or a page that polls would keep it for ever."""
        self._has_written |= is_approved
        if not self._is_answered:
            self._is_answered, self._active_at = True, monotonic()

    def describe_earlier(self) -> str:
        earlier = self.earlier
        if not earlier or earlier._has_written or earlier._is_answered or not earlier.is_recent:
            return ""
        return self.cause.describe_earlier(earlier.cause)

    def teach(self, secrets: Secrets) -> None:
        if self.control:
            for password, parameter in self.control.passwords:
                secrets.add(password, parameter)
            if self._types_secret:
                secrets.add_typed(self.value, self.control.attributes.get("name", ""))

    @property
    def effect(self) -> Effect:
        """A GET that follows its write only reads, as when a list is loaded again.

        So does a poll that comes some time after a button whose form was not sent.
        """
        if self._has_written:
            return NO_EFFECT
        is_late = monotonic() - self._active_at > _GETS_SECONDS
        is_link = self.control is not None and bool(self.control.link)
        return NO_EFFECT if is_late and not (is_link or self.cause.effect.irreversible) else self.cause.effect

    def opens_command(self, url: str) -> bool:
        return effect_of_link(self.cause.context.observation, url, self.cause.markup) is not None

    def is_link_to(self, url: str) -> bool:
        link = self.control.link if self.control else ""
        return bool(link) and link.partition("#")[0] == url.partition("#")[0]

    @cached_property
    def in_tree(self) -> Action | None:
        """The action with its id in `before`, or None if that has no such element."""
        if not self.before:
            return None
        if self.name == "goto" or not self.control:
            return self.on(None)
        target = self.control.id_in(self.before.view, self.frame_id)
        return self.on(target) if target else None

    @cached_property
    def cause(self) -> Cause:
        beside = self.control.beside if self.control else ""
        history = tuple(step.action for step in self.past if step.action)
        if self.before and self.in_tree and self.name != "goto":
            context = Context("", history, self.before.seen, self.past)
            return Cause(context, self.in_tree, MarkupById(self.before.view), self.question, beside)
        if not self.control:
            return Cause(Context("", (), Observation("RootWebArea ''")), self.on(None), {})
        # To open a link's address is to press it.
        action = make_action("click", SKETCH_ID) if self.name == "goto" else self.on(SKETCH_ID)
        markup = {SKETCH_ID: self.control.markup}
        return Cause(Context("", (), self.control.sketch), action, markup, self.question, beside)

    def masked_cause(self, secrets: Secrets) -> Cause:
        """For a world model, which may be on another machine."""
        cause = self.cause
        context = replace(cause.context, observation=secrets.value(cause.context.observation))
        return replace(cause, context=context, action=secrets.value(cause.action))

    @property
    def _types_secret(self) -> bool:
        control = self.control
        return (
            self.name == "fill" and control is not None and is_secret_input(control.attributes, control.name)
        )

    def on(self, target: str | None) -> Action:
        takes_value = self.name not in ("click", "check", "uncheck")
        action = make_action(self.name, *filter(None, [target]), *[self.value] * takes_value)
        return hide_typed(action) if self._types_secret else action
