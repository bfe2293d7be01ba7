"""Finished episodes as conversations, one row for each step, with their screenshots beside them."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

from foreclick.agents.llm.conversation import ConversationView, Spelling, build_turns, write_reply
from foreclick.core.actions import ANSWERS, INVALID, Action
from foreclick.core.errors import ForeclickError
from foreclick.core.outputs import Output
from foreclick.core.progress import progress
from foreclick.core.tasks import IMPOSSIBLE
from foreclick.core.types import Message, Trajectory
from foreclick.datasets.export import finish_export, open_export
from foreclick.datasets.privacy import MaskedStore, Privacy
from foreclick.datasets.splits import goal_key, reserved_goals
from foreclick.safety.personal_data import MaskedKind
from foreclick.store import StoreFolder
from foreclick.store.attachments import image_key

Format = Literal["chat", "openwebvoyager"]

FILE, IMAGES = "train.jsonl", "images"
_IMAGE_NAMES = f"{IMAGES}/{'[0-9a-f]' * 24}.png"
_ROW_ID = re.compile(r"\d+-\d+")
_ROW_KEYS = (["id", "images", "prompt", "completion"], ["id", "images", "conversations"])


@dataclass(frozen=True)
class ConversationReport:
    """What `export_conversations` wrote.

    Attributes:
        file: The JSONL file, with the folder `images` beside it.
        trajectories, rows, images: How many episodes, steps and screenshots were written.
        withheld_images: How many screenshots were left out, since they may show what is masked.
        masked: Whether sensitive values were masked.
        findings: The kinds of sensitive value that were found.
    """

    file: str
    trajectories: int
    rows: int
    images: int
    withheld_images: int
    masked: bool
    findings: list[MaskedKind]


def export_conversations(
    store: str | Path, out: str | Path, *, format: Format = "chat", successes: bool = False, mask: bool = True
) -> ConversationReport:
    """Write a store's finished episodes as conversations for fine-tuning, one row for each step.

    Args:
        store: The store's folder. Episodes of held-out tasks, and those with no answer, are left out.
        out: The folder to write.
        format: "chat" has a prompt and a completion, as TRL reads them. "openwebvoyager" has that layout.
        successes: Whether to write only the episodes that succeeded.
        mask: Whether to mask secrets and personal data.

    Raises:
        ForeclickError: If no episode qualifies, or a file of the user's would be replaced.
    """
    if format not in get_args(Format):
        raise ForeclickError(f"No format is named {format!r}. Choose from {', '.join(get_args(Format))}.")
    folder, view, rows, images = Path(out), ConversationView(), 0, set[str]()
    spell, row_of = (str, _chat_row) if format == "chat" else (_in_webvoyagers_words, _voyager_row)
    output = open_export(folder, mask, _is_earlier)
    earlier = [file.relative_to(folder).as_posix() for file in folder.glob(_IMAGE_NAMES)]
    output.check(FILE, *earlier)
    with StoreFolder(store) as source:
        chosen = _choose_episodes(source, successes)
        privacy = Privacy.of(source, mask=mask)
        output.remove_leftovers(FILE)
        output.remove_leftovers(_IMAGE_NAMES)
        with (
            MaskedStore(store, privacy) if mask else StoreFolder(store) as pictures,
            output.replacing(FILE) as scratch,
            scratch.open("w", encoding="utf-8") as file,
        ):
            for identifier, number in progress(chosen.items(), "Exporting"):
                stored = source.trajectory(identifier)
                stored = privacy.without_secrets(stored, identifier) if mask else stored
                shown = privacy.scan.trajectory(stored, number)
                for position in find_trainable_steps(shown):
                    turns = build_conversation(pictures, identifier, shown, position, view, spell)
                    names = [_save_image(png, output, images) for turn in turns for png in turn.images]
                    row = {"id": f"{identifier}-{position}", "images": names, **row_of(turns)}
                    file.write(f"{json.dumps(row)}\n")
                    rows += 1
    output.remove(name for name in earlier if name not in images)
    finish_export(output)
    counts = len(chosen), rows, len(images), len(privacy.withheld_screenshots)
    return ConversationReport(str(folder / FILE), *counts, mask, privacy.scan.findings())


def find_trainable_steps(trajectory: Trajectory) -> list[int]:
    """Return the positions of the steps to learn. One that failed is only shown, in later turns."""
    errors = [step.observation.error for step in trajectory.steps[1:]] + [""]
    steps = enumerate(zip(trajectory.steps, errors, strict=True))
    return [at for at, (step, error) in steps if step.action and step.action.name != INVALID and not error]


def build_conversation(
    store: StoreFolder,
    identifier: int,
    trajectory: Trajectory,
    position: int,
    view: ConversationView,
    spell: Spelling = str,
) -> list[Message]:
    """Return the turns up to a step, and the agent's reply. Only the screenshots that are shown are read."""
    steps = [
        store.screenshots.put_into(identifier, step) if 0 <= position - at < view.screenshots else step
        for at, step in enumerate(trajectory.steps)
    ]
    turns = build_turns(replace(trajectory, steps=tuple(steps)).context(position), view, spell)
    return [*turns, Message("assistant", write_reply(steps[position], spell))]


def _choose_episodes(store: StoreFolder, successes: bool) -> dict[int, int]:
    """The id of each episode to export, and its position in the store."""
    reserved, void, chosen = reserved_goals(store), store.void_episodes(), {}
    for number, (identifier, heading) in enumerate(progress(store.headings().items(), "Choosing")):
        is_training = heading.goal and goal_key(heading.goal) not in reserved
        is_wanted = is_training and identifier not in void and ((heading.reward or 0) > 0 or not successes)
        if is_wanted and _is_finished(each := store.trajectory(identifier)) and find_trainable_steps(each):
            chosen[identifier] = number
    if not chosen:
        raise ForeclickError(
            f"{store.folder} has no {'successful' if successes else 'finished'} episode of a training task. "
            "Record some with `foreclick run --screenshots`."
        )
    return chosen


def _is_finished(trajectory: Trajectory) -> bool:
    return any(step.action and step.action.name in ANSWERS for step in trajectory.steps[-1:])


def _save_image(png: bytes, output: Output, saved: set[str]) -> str:
    if (name := f"{IMAGES}/{image_key(png)}.png") not in saved:
        output.write(name, png)
        saved.add(name)
    return name


def _is_earlier(file: Path) -> bool:
    """An image is named by its digest, and a row has exactly our keys and layout."""
    if file.suffix == ".png":
        return file.stem == image_key(file.read_bytes())
    with file.open("rb") as lines:
        try:
            return all(_is_our_row(line) for line in lines)
        except (ValueError, TypeError, RecursionError):
            return False


def _is_our_row(line: bytes) -> bool:
    row = json.loads(line)
    is_alike = list(row) in _ROW_KEYS and _ROW_ID.fullmatch(row["id"])
    return bool(is_alike) and f"{json.dumps(row)}\n".encode() == line


def _chat_row(turns: Sequence[Message]) -> dict[str, Any]:
    """As a prompt and a completion, so that TRL puts the loss on the last turn alone."""
    messages = [
        {"role": e.role, "content": [*[{"type": "image"}] * len(e.images), {"type": "text", "text": e.text}]}
        for e in turns
    ]
    return {"prompt": messages[:-1], "completion": messages[-1:]}


def _voyager_row(turns: Sequence[Message]) -> dict[str, Any]:
    speakers = {"user": "human", "assistant": "gpt"}
    said = [{"from": speakers[e.role], "value": "<image>\n" * len(e.images) + e.text} for e in turns]
    return {"conversations": said}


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
