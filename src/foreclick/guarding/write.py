"""A held write as its decider sees it: the request, the control that sent it, and a preview."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from foreclick.browser.network import short_address
from foreclick.core.actions import Action
from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import WorldModel
from foreclick.core.text import clip, legible
from foreclick.core.types import Context
from foreclick.guarding.fields import masked_address, masked_fields
from foreclick.guarding.kinds import Contents, Pressed, WriteKind
from foreclick.previews import Preview, preview_with_model
from foreclick.safety.actions import Markup, effect_of_action, target_of
from foreclick.safety.controls import Effect, FormField, effect_of_question
from foreclick.safety.masker import Masker
from foreclick.safety.words import sense_of

DELAY_SECONDS = 10  # How long after an action a page may send its write.

_SUBMITTING = ("saves", "begins", "agrees", "sends", "commits")
_NAME_CHARS, _ROW_CHARS = 80, 160
_CHOOSING, _CHOICES = ("select_option", "check", "uncheck"), ("checkbox", "radio", "option")
_ROWS = ("row", "listitem", "article", "alertdialog", "dialog")
_NO_CHANGE: dict[WriteKind, str] = {
    "search": "It looks like a search, or a request for something to show.",
    "statistics": "It looks like a report of how the page is used.",
    "draft": "It looks like a draft that the page saves by itself.",
    "upkeep": "It looks like a heartbeat, or the start of a connection.",
}


@dataclass(frozen=True)
class Write:
    """A request or a WebSocket message that is held until it is approved. Its secrets are masked.

    Attributes:
        method, url: Such as "POST", and its address. A message has the method "WEBSOCKET".
        fields: The names and values in its body and its query. JSON's are named by path, as "items.0.id".
        control: The name of the button, link or field that sent it. It is empty if none did.
        preview: What it is expected to do, and whether that can be undone.
        kind: "change", or else what it looks like: "search", "statistics", "draft" or "upkeep".
        near: The text of the control's row or dialog, and any question that the page asked first.
        earlier: An action just before, which has sent nothing yet. A page that delays may be sending for it.
        page: The address of the page that sent it.
        action: A number that all the writes of one action share. It is 0 if no action sent it.
        commands: The fields that say what is to be done, such as {"action": "delete"}.
        picture: The page as a PNG file, with the control outlined. Only a change has one.
    """

    method: str
    url: str
    fields: Mapping[str, str] = field(hash=False)
    control: str
    preview: Preview
    kind: WriteKind = "change"
    near: str = ""
    earlier: str = ""
    page: str = ""
    action: int = 0
    commands: Mapping[str, str] = field(default_factory=dict, hash=False, repr=False)
    picture: bytes | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"{self.method} {short_address(self.url)}" + f' from "{self.control}"' * bool(self.control)


@dataclass(frozen=True)
class Cause:
    """The action that sent a write, on the page as it was before.

    `question` is one that was accepted, and `beside` is the text around a control that is in no row.
    """

    context: Context
    action: Action
    markup: Mapping[str, Markup]
    question: str = ""
    beside: str = ""

    @cached_property
    def effect(self) -> Effect:
        own = effect_of_action(self.context.observation, self.action, self.markup)
        if not self.question:
            return own
        return own._replace(by_get=True) if own.irreversible else effect_of_question(self.question)

    @cached_property
    def pressed(self) -> Pressed:
        tree, line = self.context.observation.parsed, self._line
        if line is None:
            return Pressed("", self.effect)
        names = (tree.nodes[each].name for each in (line, *tree.descendants(line)[:3]))
        roles = {tree.nodes[each].role for each in (line, *tree.ancestors(line))}
        name = clip(legible(next(filter(None, names), "")), _NAME_CHARS)
        is_in_search = not roles.isdisjoint(("search", "searchbox"))
        if self.action.name in _CHOOSING or tree.nodes[line].role in _CHOICES:
            return Pressed(name, self.effect, "choice", is_in_search)
        is_typing = self.action.name in ("fill", "clear") and not self.action.get("press_enter")
        return Pressed(name, self.effect, "typing" if is_typing else "press", is_in_search)

    @property
    def near(self) -> str:
        tree, line = self.context.observation.parsed, self._line
        around = () if line is None else tree.ancestors(line)
        row = next((each for each in around if tree.nodes[each].role in _ROWS), None)
        inside = (
            tree.nodes[each]
            for each in (() if row is None else tree.descendants(row))
            if not tree.descendants(each)
        )
        said = dict.fromkeys(
            each.name for each in inside if each.role != "button" and each.name != self.pressed.name
        )
        texts = (" · ".join(filter(None, said)) or self.beside, self.question)
        return " · ".join(clip(legible(each), _ROW_CHARS) for each in texts if each)

    def describe_earlier(self, earlier: "Cause") -> str:
        """Name the action before it, which has sent nothing, if a page that delays may yet send for that."""
        own, other = self.pressed, earlier.pressed
        if other.how == "typing" and self.action.name == "click" and sense_of(own.name) not in _SUBMITTING:
            return f'typing in "{other.name}"' * (not (other.searches or self.form))
        if other.names_change or (other.may_write and other.name == own.name):
            return f'"{other.name}"' + f" beside {earlier.near}" * bool(earlier.near)
        return ""

    @property
    def form(self) -> Sequence[FormField]:
        return self.markup.get(self._target or "", Markup()).fields

    @cached_property
    def _target(self) -> str | None:
        return target_of(self.context.observation, self.action)

    @cached_property
    def _line(self) -> int | None:
        return self.context.observation.parsed.find(self._target)


async def describe_write(
    contents: Contents, cause: Cause | None, model: WorldModel, masker: Masker, start: str
) -> Write:
    """Describe a held request. `start` is the address of the site that is guarded."""
    request, kind = contents.request, contents.kind(cause.pressed if cause else None, start)
    page = cause.context.observation.url if cause else request.referrer
    return Write(
        request.method,
        masked_address(request.url.partition("#")[0], masker),
        masked_fields(contents.pairs, masker, cause.form if cause else ()),
        masker.text(cause.pressed.name) if cause else "",
        masker.value(await _preview(contents, kind, cause, model)),
        kind,
        masker.text(cause.near) if cause else "",
        page=masked_address(page, masker),
        commands=masked_fields(
            [*contents.commands, *(("mutation", each) for each in contents.mutations)], masker
        ),
    )


async def _preview(contents: Contents, kind: WriteKind, cause: Cause | None, model: WorldModel) -> Preview:
    if kind != "change":
        return Preview(_NO_CHANGE[kind], None, False, False, "Its address and its fields say so.")
    signs = [contents.effect, *([cause.effect] if cause else [])]
    gravest = next((each for each in signs if each.irreversible), contents.effect)
    unknown = Preview("What it does is not known.", None, True, gravest.irreversible, gravest.reason)
    if not cause:
        return replace(unknown, evidence="No control sent it: a script did.")
    try:
        guess = await preview_with_model(model, cause.context, cause.action, cause.markup)
    except ForeclickError as failure:  # The write can still be decided.
        return replace(unknown, evidence=str(failure))
    if guess.irreversible and not gravest.irreversible:
        return guess
    return replace(guess, writes=True, irreversible=gravest.irreversible, reason=gravest.reason)
