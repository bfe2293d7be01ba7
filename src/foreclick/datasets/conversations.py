"""Finished episodes as conversations, one row for each step, with their screenshots beside them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

from foreclick.agents.conversation import Spelling, View, reply_at, turns_for
from foreclick.core.actions import ANSWERS, INVALID, Action
from foreclick.core.errors import ForeclickError
from foreclick.core.files import replacing
from foreclick.core.progress import progress
from foreclick.core.tasks import IMPOSSIBLE
from foreclick.core.types import Message, Trajectory
from foreclick.datasets.goals import goal_key, reserved_goals
from foreclick.store import Store
from foreclick.store.screenshots import key_of

Format = Literal["chat", "openwebvoyager"]

FILE, IMAGES = "train.jsonl", "images"


@dataclass(frozen=True)
class ConversationReport:
    file: str
    trajectories: int
    rows: int
    images: int


def is_finished(trajectory: Trajectory) -> bool:
    return any(step.action and step.action.name in ANSWERS for step in trajectory.steps[-1:])


def teaching_positions(trajectory: Trajectory) -> list[int]:
    """A step that failed stays in later turns, as something to reflect on, and is not taught itself."""
    errors = [step.observation.error for step in trajectory.steps[1:]] + [""]
    steps = enumerate(zip(trajectory.steps, errors, strict=True))
    return [at for at, (step, error) in steps if step.action and step.action.name != INVALID and not error]


def lesson_at(
    store: Store, identifier: int, trajectory: Trajectory, position: int, view: View, spell: Spelling = str
) -> list[Message]:
    """The turns up to that step, and the agent's reply. Only the screenshots that are shown are read."""
    pictured = partial(store.screenshots.put_into, identifier)
    steps = [
        pictured(e) if 0 <= position - at < view.screenshots else e for at, e in enumerate(trajectory.steps)
    ]
    turns = turns_for(replace(trajectory, steps=tuple(steps)).context(position), view, spell)
    return [*turns, Message("assistant", reply_at(steps[position], spell))]


def export_conversations(
    store: str | Path, out: str | Path, *, format: Format = "chat", successes: bool = False
) -> ConversationReport:
    """Episodes that ended with an answer, right or wrong unless `successes`. Held-out tasks are left out."""
    if format not in get_args(Format):
        raise ForeclickError(f"No format is named {format!r}. Choose from {', '.join(get_args(Format))}.")
    folder, rows, images = Path(out), 0, set[str]()
    spell, row_of = (str, _chat_row) if format == "chat" else (_in_webvoyagers_words, _voyager_row)
    with (
        Store(store) as source,
        replacing(folder / FILE) as scratch,
        scratch.open("w", encoding="utf-8") as file,
    ):
        episodes = 0
        for identifier, trajectory in _finished(source, successes):
            episodes += 1
            for position in teaching_positions(trajectory):
                turns = lesson_at(source, identifier, trajectory, position, View(), spell)
                names = [_saved(png, folder) for turn in turns for png in turn.images]
                row = {"id": f"{identifier}-{position}", "images": names, **row_of(turns)}
                file.write(f"{json.dumps(row)}\n")
                rows += 1
                images.update(names)
        if not rows:
            raise ForeclickError(
                f"{store} has no {'successful' if successes else 'finished'} episode of a training task. "
                "Record some with `foreclick run --screenshots`."
            )
    return ConversationReport(str(folder / FILE), episodes, rows, len(images))


def _finished(store: Store, successes: bool) -> Iterator[tuple[int, Trajectory]]:
    reserved = reserved_goals(store)
    for identifier, heading in progress(store.headings().items(), "Exporting"):
        is_wanted = (
            heading.goal
            and goal_key(heading.goal) not in reserved
            and ((heading.reward or 0) > 0 or not successes)
        )
        if is_wanted and is_finished(trajectory := store.trajectory(identifier)):
            yield identifier, trajectory


def _saved(png: bytes, folder: Path) -> str:
    name = f"{IMAGES}/{key_of(png)}.png"
    if not (folder / name).exists():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(png)
    return name


def _chat_row(turns: Sequence[Message]) -> dict[str, Any]:
    """As a prompt and a completion, so that TRL puts the loss on the last turn alone."""
    messages = [
        {"role": e.role, "content": [*[{"type": "image"}] * len(e.images), {"type": "text", "text": e.text}]}
        for e in turns
    ]
    return {"prompt": messages[:-1], "completion": messages[-1:]}


def _voyager_row(turns: Sequence[Message]) -> dict[str, Any]:
    speakers = {"user": "human", "assistant": "gpt"}
    return {
        "conversations": [
            {"from": speakers[e.role], "value": "<image>\n" * len(e.images) + e.text} for e in turns
        ]
    }


def _in_webvoyagers_words(action: Action) -> str:
    """An action that it has no word for keeps ours. Its Type always presses Enter."""
    match action.name:
        case "click" if len(action.arguments) == 1:
            return f"Click [{action.target}]"
        case "fill" if action.get("press_enter"):
            return f"Type [{action.target}]; {action.text}"
        case "scroll" if action.get("delta_y"):
            way = "up" if str(action.get("delta_y")).startswith("-") else "down"
            return f"Scroll [{action.target or 'WINDOW'}]; {way}"
        case "stop" | "send_msg_to_user":
            return f"ANSWER; {action.text}"
        case "report_infeasible":
            return f"ANSWER; {IMPOSSIBLE}"
    return {"noop": "Wait", "go_back": "GoBack", "restart": "Restart"}.get(action.name, str(action))
