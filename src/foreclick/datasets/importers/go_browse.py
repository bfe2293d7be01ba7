"""Go-Browse, in its three published shapes. Each has one row a step."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from foreclick.core.grammar import recorded_action
from foreclick.core.text import digest
from foreclick.core.types import Observation, Step, Trajectory
from foreclick.datasets.fields import (
    UNKNOWN_SITE,
    OptionalText,
    Reward,
    TreeText,
    checked_step,
    first_host,
    site_name,
)
from foreclick.datasets.rows import Damage, Row, validated

log = logging.getLogger(__name__)

_TREE_SECTION = "Current page Accessibility Tree"
_ERROR_SECTION = "Error message from last action"
_TITLES = ("Goal", _TREE_SECTION, "Action Space", "History of past actions", _ERROR_SECTION, "Next action")
_SECTION = re.compile(rf"^[ \t]*# ({'|'.join(_TITLES)})[ \r]*$", re.MULTILINE)

_PREFIX = Trajectory("", "", "", ())

_Identity = tuple[str, str]  # A trajectory's name and goal.
_Index = Annotated[int, Field(ge=0, lt=1 << 53)]
_OptionalRecord = Annotated[dict[str, object], BeforeValidator(lambda value: value or {})]


def _decoded(value: object) -> object:
    """Some exports keep a nested record as JSON text."""
    return json.loads(value) if isinstance(value, str | bytes) else value


def _message_text(message: object) -> object:
    match message:
        case {"content": content} | {"text": content}:
            return _message_text(content)
        case [*parts]:
            return "\n\n".join(text for text in map(_message_text, parts) if isinstance(text, str))
    return message


class _Chat(BaseModel):
    prompt: Annotated[list[Annotated[str, BeforeValidator(_message_text)]], Field(min_length=1)]
    completion: Annotated[str, BeforeValidator(_message_text)]


class _StepData(BaseModel):
    goal: str
    axtree_txt: TreeText
    action: str
    thought: OptionalText = ""
    last_action_error: OptionalText = ""


def _from_chat(value: object) -> object:
    """The second shape holds the same fields as a rendered prompt and its completion."""
    value = _decoded(value)
    if not isinstance(value, dict) or value.get("prompt") is None:
        return value
    chat = _Chat.model_validate(value)
    pieces = _SECTION.split(chat.prompt[-1])[1:]
    sections = {title: body.strip() for title, body in zip(pieces[::2], pieces[1::2], strict=True)}
    if "Goal" not in sections or _TREE_SECTION not in sections:
        raise ValueError(f"the prompt needs the sections `# Goal` and `# {_TREE_SECTION}`")
    return _thought_and_action(chat.completion) | {
        "goal": sections["Goal"],
        "axtree_txt": sections[_TREE_SECTION],
        "last_action_error": sections.get(_ERROR_SECTION),
    }


def _thought_and_action(completion: str) -> dict[str, Any]:
    try:
        return dict(json.loads(completion[completion.index("{") : completion.rindex("}") + 1], strict=False))
    except ValueError:
        return {"action": completion.rpartition('"action"')[2]}  # The agent wrote broken JSON.


class _IndexedRow(BaseModel):
    step_idx: _Index
    step_number: _Index
    step_data: Annotated[_StepData, BeforeValidator(_from_chat)]
    traj_reward: Reward = None

    def as_trajectory(self) -> Trajectory:
        data = self.step_data
        seen = Observation(data.axtree_txt, error=data.last_action_error)
        step = checked_step(Step(self.step_number, seen, recorded_action(data.action), data.thought))
        name = f"go-browse/{self.step_idx - self.step_number}"
        return Trajectory(name, "", data.goal, (step,), self.traj_reward)


class _RawObservation(BaseModel):
    axtree_txt: TreeText
    url: OptionalText = ""
    last_action_error: OptionalText = ""


class _Misc(BaseModel):
    is_prefix_step: bool | None = None


class _RawStep(BaseModel):
    step_number: _Index
    obs: _RawObservation
    action: OptionalText = ""
    parsed_action: OptionalText = ""
    thought: OptionalText = ""
    misc: Annotated[_Misc | None, BeforeValidator(lambda value: _decoded(value or None))] = None


class _RawTrajectory(BaseModel):
    goal: str
    traj_num: int
    traj_length: int | None = None
    reward: Reward = None


class _RawRow(BaseModel):
    step_data: _RawStep
    traj_data: _RawTrajectory
    node_data: _OptionalRecord = {}
    graph_data: _OptionalRecord = {}

    def as_trajectory(self) -> Trajectory:
        """A prefix step gives none. It is from another episode, with its own goal, and a reset follows."""
        data, whole = self.step_data, self.traj_data
        if data.misc and data.misc.is_prefix_step:
            return _PREFIX
        action = data.parsed_action or str(_thought_and_action(data.action).get("action") or "")
        seen = Observation(data.obs.axtree_txt, data.obs.url, data.obs.last_action_error)
        taken = recorded_action(action) if action else None
        step = checked_step(Step(data.step_number, seen, taken, data.thought))
        name = digest(self.node_data.get("node_url"), whole.traj_num, whole.traj_length, whole.reward)
        site = str(self.graph_data.get("domain") or "")
        return Trajectory(f"go-browse-raw/{name}", site, whole.goal, (step,), whole.reward)


def read_go_browse(rows: Iterable[Row | Damage]) -> Iterator[Trajectory | Damage]:
    """Join neighbouring rows. The store joins the parts of a trajectory that lie further apart.

    It joins only parts of one site, and a later step may be on an error page or another host. So a part
    waits until its trajectory's first step has told the site.
    """
    sites: dict[_Identity, str] = {}
    waiting: dict[_Identity, list[Trajectory]] = defaultdict(list)
    for part in _runs(rows):
        if isinstance(part, Damage):
            yield part
            continue
        identity = part.name, part.goal
        waiting[identity].append(part)
        if part.steps[0].number == 0 or part.site:
            sites[identity] = _site([part])
        if identity in sites:
            yield from (replace(each, site=sites[identity]) for each in waiting.pop(identity))
    for parts in waiting.values():
        site = _site(parts)
        yield from (replace(each, site=site) for each in parts)


def _runs(rows: Iterable[Row | Damage]) -> Iterator[Trajectory | Damage]:
    run: list[Trajectory] = []
    prefixes = 0
    for part in validated(rows, _one_step):
        if part is _PREFIX:
            prefixes += 1
        elif isinstance(part, Damage):
            yield part
        elif run and not _follows(run[-1], part):
            yield _joined(run)
            run = [part]
        else:
            run.append(part)
    if run:
        yield _joined(run)
    if prefixes:
        log.info("Prefix steps, which belong to other episodes and are left out: %s.", f"{prefixes:,}")


def _one_step(row: Row) -> Trajectory:
    match row.data:
        case {"json": record} | ({"traj_data": _} as record):
            return _RawRow.model_validate(_decoded(record)).as_trajectory()
        case {"steps": _}:
            raise ValueError("is a whole trajectory, not a Go-Browse step. Use `foreclick import jsonl`.")
    return _IndexedRow.model_validate(row.data).as_trajectory()


def _follows(last: Trajectory, part: Trajectory) -> bool:
    return (last.name, last.goal) == (part.name, part.goal) and last.steps[0].number < part.steps[0].number


def _joined(run: list[Trajectory]) -> Trajectory:
    return replace(run[0], steps=tuple(part.steps[0] for part in run))


def _site(parts: list[Trajectory]) -> str:
    host = first_host(sorted((step for part in parts for step in part.steps), key=lambda step: step.number))
    return parts[0].site or site_name(host) or UNKNOWN_SITE
