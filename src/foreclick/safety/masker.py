"""The masker: it learns what is secret, and writes bullets in its place.

Every page, store and result passes through it. docs/secrets.md says what it knows and what it cannot.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache
from itertools import zip_longest
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

from pydantic import BaseModel

from foreclick.core.actions import INVALID, Action
from foreclick.core.grammar import bundled_actions
from foreclick.core.tasks import Change
from foreclick.core.tree import FIELD_ROLES, QUOTED, Node, dequote, node_with
from foreclick.core.types import Context, Observation, Step, Trajectory
from foreclick.safety.actions import focused_in
from foreclick.safety.detectors import credential_spans
from foreclick.safety.secret_cells import secret_columns, secret_spans
from foreclick.safety.secret_labels import SECRET_LABEL, is_secret_name, labelled_secrets
from foreclick.safety.spellings import Spellings

Item = TypeVar("Item")
Edit = Callable[[str, str], str]
BULLET = "•"
TYPING = frozenset({"fill", "keyboard_type", "keyboard_insert_text"})
PLACEHOLDER = re.compile(r"\{\{(\w+)\}\}")  # What an agent types for one of its task's `secrets`.

_SHORTEST_DISTINCTIVE, _SHORTEST_IN_PROSE = 6, 3
_HIDDEN = re.compile(r"[•●∙]+|\*{3,}")
# What a user, an agent or a grader wrote. There a short secret is hardly a chance word, as it is on a page.
_PROSE = frozenset({
    "goal", "thought", "text", "reason", "answer", "first_answer", "note", "notes", "verdicts", "failures",
    "failure", "crash", "action", "prediction", "outcome",
})  # fmt: skip
_LOOK_BEHIND = 100
_BULLETS_IN_DATA = 8  # For any secret in a row or a file, so that they do not give its length.
_AFTER_ITS_LABEL = re.compile(
    rf"{SECRET_LABEL.pattern}(?:\W|\b(?:is|was|value|StaticText|cell|definition)\b|\[\w+\]){{1,24}}\Z"
    rf"|value=['\"]{BULLET}+['\"].*\n\s*(?:\[\w+\] )?StaticText ['\"]\Z",
    re.IGNORECASE,
)
_TYPES = re.compile(
    r"(?:\b|_)(?:fill|type|input|insert_?text|(?:send|press)_?(?:keys|sequentially))(?:\b|_)", re.I
)
_PARAMETER = re.compile(r"(?:\A|[?&#;])([^?&#;=\s]+)=\Z")
# The readers of other tools' pages mark a field as protected where its name would not show it to be secret.
_FILLED_FIELD = re.compile(
    rf"(?:textbox|spinbutton) ({QUOTED}) value=({QUOTED})((?:, \w++(?:='\w++')?)*?, protected\b)?"
)


class Masker:
    """Masks the secrets that it was told of, in all their spellings, and credentials of a known shape.

    A secret of under six characters also occurs by chance. So on a page it is masked only after a label
    such as "PIN", or as its field's parameter in an address. Masking a masked text changes nothing.
    """

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._distinctive: dict[str, Spellings] = {}
        self._short: dict[str, Spellings] = {}
        self._parameters: set[str] = set()
        self._has_typed = False
        for secret in secrets:
            self.add(secret)

    def __contains__(self, value: str) -> bool:
        return value in self._distinctive or value in self._short

    def add(self, secret: str, parameter: str = "") -> None:
        """Learn a secret. `parameter` is the name under which its form sends it."""
        secret = secret.strip()
        self._parameters.add(parameter)
        if not secret or secret in self or _HIDDEN.fullmatch(secret) or PLACEHOLDER.fullmatch(secret):
            return
        is_distinctive = len(secret) >= _SHORTEST_DISTINCTIVE and not SECRET_LABEL.fullmatch(secret)
        (self._distinctive if is_distinctive else self._short)[secret] = Spellings(secret)

    def add_typed(self, secret: str, parameter: str = "") -> None:
        """Learn what went into a secret field. From then on `trajectory` keeps no screenshot."""
        self.add(secret, parameter)
        self._has_typed |= secret.strip() in self

    def learn_goal(self, goal: str) -> None:
        """Learn the passwords, codes and card numbers that a goal labels."""
        for secret in labelled_secrets(goal):
            self.add(secret)

    def learn_trajectory(self, trajectory: Trajectory) -> None:
        """Learn what its goals label, and what its secret fields held, were given or were offered."""
        for goal in (trajectory.goal, *(turn.goal for turn in trajectory.turns)):
            self.learn_goal(goal)
        for step, after in zip_longest(trajectory.steps, trajectory.steps[1:]):
            for found in _secret_fields(step.observation.tree):
                self.add(dequote(found[2]))
            for action in (part for each in step.actions for part in (each, *bundled_actions(each))):
                if _types_secret(step, action, after):
                    for typed in _last_values(action) if action.name == INVALID else [action.text]:
                        self.add_typed(typed)

    def text(self, text: str) -> str:
        """Mask text from a page: a tree, an address, HTML or an error."""
        spans = [
            (start, end, len(secret))
            for secret, spellings in self._distinctive.items()
            for start, end in spellings.spans(text)
        ]
        spans += ((start, end, end - start) for start, end in credential_spans(text))
        for found in _secret_fields(text) if self._short else ():
            if (value := dequote(found[2]).strip()) in self._short:
                spans.append((found.start(2) + 1, found.end(2) - 1, len(value)))
        text = _replaced(text, spans)
        for secret, spellings in self._short.items():
            text = self._without_labelled(text, secret, spellings)
        return text

    def prose(self, text: str) -> str:
        """Mask a goal, a thought or an answer. Here a short secret is masked wherever it is a whole word."""
        text = self.text(text)
        for secret, spellings in self._short.items():
            if len(secret) >= _SHORTEST_IN_PROSE and not SECRET_LABEL.fullmatch(secret):
                text = _replaced(text, [(start, end, len(secret)) for start, end in spellings.spans(text)])
        return text

    def value(self, value: Item) -> Item:
        """Mask every text in an action, an observation, a record, JSON data or a container of them."""
        return map_texts(value, lambda text, field: self.prose(text) if field in _PROSE else self.text(text))

    def trajectory(self, trajectory: Trajectory) -> Trajectory:
        """Learn from a trajectory and mask it. A screenshot that may show a secret is left out."""
        self.learn_trajectory(trajectory)
        steps = tuple(self._step(*pair) for pair in zip_longest(trajectory.steps, trajectory.steps[1:]))
        turns = self.value(trajectory.turns)
        return replace(trajectory, goal=self.prose(trajectory.goal), steps=steps, turns=turns)

    def _step(self, step: Step, after: Step | None) -> Step:
        typed = {action: hide_typed(action) for action in step.actions if _types_secret(step, action, after)}
        if typed:
            decision = step.decision
            if decision:
                offered = (replace(e, action=typed.get(e.action, e.action)) for e in decision.candidates)
                decision = replace(decision, candidates=tuple(offered))
            action = step.action and typed.get(step.action, step.action)
            step = replace(step, action=action, decision=decision)
        masked = self.value(step)
        seen = masked.observation
        if seen.screenshot and (self._has_typed or seen.tree != step.observation.tree):
            return replace(masked, observation=replace(seen, screenshot=None))
        return masked

    def _without_labelled(self, text: str, secret: str, spellings: Spellings) -> str:
        pieces, before, position = [], "", 0
        for start, end in spellings.spans(text):
            if start < position:
                continue
            before = (before + text[max(position, start - _LOOK_BEHIND) : start])[-_LOOK_BEHIND:]
            shown = bullets(secret) if self._is_label(before, secret) else text[start:end]
            pieces += [text[position:start], shown]
            before, position = before + shown, end
        return "".join(pieces) + text[position:]

    def _is_label(self, before: str, secret: str) -> bool:
        if parameter := _PARAMETER.search(before):
            return parameter[1] in self._parameters or is_secret_name(parameter[1])
        return not SECRET_LABEL.fullmatch(secret) and _AFTER_ITS_LABEL.search(before) is not None


def mask_trajectory(trajectory: Trajectory) -> Trajectory:
    """Mask the secrets that a trajectory itself gives away."""
    return Masker().trajectory(trajectory)


def mask_query(context: Context, action: Action) -> tuple[Context, Action]:
    """Mask what a world model is asked, where the page comes from outside."""
    masker = Masker()
    # The page may still show the field that an earlier action typed into.
    actions = (*context.history, action)
    typing = ((at, each) for at, each in enumerate(actions) if each.name in (*TYPING, INVALID))
    typed = tuple(Step(at, context.observation, each) for at, each in typing)
    masker.learn_trajectory(Trajectory("", "", "", (Step(0, context.observation, None),)))
    steps = masker.trajectory(Trajectory("", "", context.goal, typed)).steps
    hidden = {step.number: step.action for step in steps}
    *history, asked = (hidden.get(at) or masker.value(each) for at, each in enumerate(actions))
    # Only our own pages have a past, and they have masked it.
    masked = masker.value(replace(context, past=()))
    return replace(masked, history=tuple(history), past=context.past), asked


def bullets(secret: str) -> str:
    return BULLET * len(secret)


def is_masked(text: str) -> bool:
    return bool(text) and text == bullets(text)


def has_mask(text: str) -> bool:
    """Whether a text has a row of bullets. A single one is more often a list's."""
    return BULLET * _SHORTEST_IN_PROSE in text


def map_texts(value: Item, change: Edit, field: str = "") -> Item:
    """Apply `change(text, name of its field)` through dataclasses, records, actions and containers.

    Keys, element ids and a record's fixed choices stay. A part with no change is returned itself.
    A row or a file of a site's data also loses what is secret by its name or its shape.
    """
    return cast(Item, _mapped(value, change, field))


def hide_typed(action: Action) -> Action:
    """Write bullets for what an action types, unless that is a placeholder."""
    if PLACEHOLDER.fullmatch(action.text.strip()):
        return action
    return map_texts(action, lambda text, _: bullets(text))


def _replaced(text: str, spans: list[tuple[int, int, int]]) -> str:
    """Each span is a start, an end and a number of bullets. Spans that overlap are masked whole."""
    pieces, position = [], 0
    for start, end, length in sorted(spans, key=lambda span: (span[0], -span[1])):
        if end > position:
            pieces += [text[position:start], BULLET * (length if start >= position else end - position)]
            position = end
    return "".join(pieces) + text[position:] if pieces else text


def _secret_fields(tree: str) -> Iterator[re.Match[str]]:
    return (found for found in _FILLED_FIELD.finditer(tree) if found[3] or is_secret_name(dequote(found[1])))


def _types_secret(step: Step, action: Action, after: Step | None) -> bool:
    """A tree does not give an input's type, so the field's name has to tell, or the bullets that it shows."""
    if action.name == INVALID:
        return _may_type_secret(step.observation, action)
    if action.name not in TYPING or not action.text:
        return False
    element_id = action.target or focused_in(step.observation.tree)
    if (field := node_with(step.observation.tree, element_id)) is None:
        return False
    later = after and node_with(after.observation.tree, element_id)
    is_protected = any("protected" in dict(each.properties) for each in (field, later) if each)
    if is_protected or is_secret_name(field.name) or _HIDDEN.fullmatch(field.value):
        return True
    return after is not None and any(map(_HIDDEN.fullmatch, _shown_in(after.observation, field, element_id)))


def _may_type_secret(seen: Observation, unread: Action) -> bool:
    """Which field an unread action fills is not known, so any secret field may be the one."""
    if not _TYPES.search(unread.text) or bundled_actions(unread):
        return False
    fields = (node for node in seen.parsed.nodes if node.role in FIELD_ROLES)
    return bool(SECRET_LABEL.search(unread.text)) or any(is_secret_name(each.name) for each in fields)


def _last_values(unread: Action) -> Iterator[str]:
    """Yield what each of its statements that names a secret ends with, which is what that types."""
    for statement in filter(SECRET_LABEL.search, re.split(r"\n|&&|(?<=\));", unread.text)):
        last = map(dequote, re.findall(QUOTED, statement)[-1:])
        yield from (each for each in last if not SECRET_LABEL.fullmatch(each.lstrip("#.")))


def _shown_in(seen: Observation, field: Node, element_id: str | None) -> Iterator[str]:
    """Yield what the same field holds on a later page, as its value or as text inside it."""
    tree = seen.parsed
    alike = [at for at, node in enumerate(tree.nodes) if node.role in FIELD_ROLES and node.name == field.name]
    for line in [at for at in alike if tree.ids[at] == element_id] or (alike if len(alike) == 1 else []):
        yield tree.nodes[line].value
        yield from (tree.nodes[inner].name for inner in tree.descendants(line))


def _mapped(value: Any, change: Edit, field: str) -> Any:
    if isinstance(value, str):
        return value if not value or (text := change(value, field)) == value else text
    if isinstance(value, Action):
        new = _changes({k: v for k, v in value.arguments if not _is_element_id(k, v)}, change)
        return Action(value.name, tuple((k, new.get(k, v)) for k, v in value.arguments)) if new else value
    if isinstance(value, Change):
        return _mapped_data(value, change)
    if isinstance(value, BaseModel):
        new = _changes({name: getattr(value, name) for name in _free_fields(type(value))}, change)
        return value.model_copy(update=new) if new else value
    if is_dataclass(value) and not isinstance(value, type):
        new = _changes({each.name: getattr(value, each.name) for each in fields(value) if each.init}, change)
        return replace(value, **new) if new else value
    if isinstance(value, Mapping):
        new = _changes(value, change)
        return {**value, **new} if new else value
    if hasattr(value, "_asdict"):
        new = _changes(value._asdict(), change)
        return value._replace(**new) if new else value
    if isinstance(value, tuple | list | set | frozenset):
        items = [_mapped(item, change, field) for item in value]
        return value if all(a is b for a, b in zip(items, value, strict=True)) else type(value)(items)
    return value


def _mapped_data(data: Change, change: Edit) -> Change:
    """Cells that differed still do afterwards, or a check on the changed columns would miss one."""
    rows = [row or {} for row in (data.before, data.after)]
    secret = {column for row in rows for column in secret_columns(row, data.table, data.file)}

    def masked(column: str, cell: Any) -> Any:
        if column in secret and cell not in (None, ""):
            return BULLET * _BULLETS_IN_DATA
        return (
            change(_without_data_secrets(cell, data.file * (column == "text")), column)
            if isinstance(cell, str)
            else cell
        )

    before, after = ({column: masked(column, cell) for column, cell in row.items()} for row in rows)
    for column in data.columns if data.kind == "update" else ():
        if before.get(column) == after.get(column):
            after[column] += BULLET
    new = {
        "table": _mapped(data.table, change, "table"),
        "file": _mapped(_without_data_secrets(data.file), change, "file"),
        "before": data.before and before,
        "after": data.after and after,
    }
    return data if new == vars(data) else data.model_copy(update=new)


def _without_data_secrets(text: str, file: str = "") -> str:
    return _replaced(text, [(start, end, _BULLETS_IN_DATA) for start, end in secret_spans(text, file)])


def _changes(parts: Mapping[Any, Any], change: Edit) -> dict[Any, Any]:
    return {name: new for name, old in parts.items() if (new := _mapped(old, change, str(name))) is not old}


def _is_element_id(parameter: str, value: object) -> bool:
    return parameter.endswith("bid") and str(value).replace("-", "").replace("_", "").isalnum()


@cache
def _free_fields(record: type[BaseModel]) -> list[str]:
    return [
        name
        for name, field in record.model_fields.items()
        if Literal not in map(get_origin, (field.annotation, *get_args(field.annotation)))
    ]
