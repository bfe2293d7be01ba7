"""A model turns a task's goal into a conversation that arrives at the same goal.

So the task's own checks still hold at the end. A draft is parsed as data, and checked as a task file is.
"""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import TextIO, get_args

from pydantic import BaseModel, Field

from foreclick.core.checks import NoSideEffects
from foreclick.core.concurrency import run_sync
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.progress import progress
from foreclick.core.protocols import Model
from foreclick.core.replies import tagged
from foreclick.core.revisions import Condition, Constraint, Revision, RevisionType
from foreclick.core.tasks import Task
from foreclick.core.text import clip
from foreclick.core.types import Message
from foreclick.graders.verdicts import MAX_CHARS
from foreclick.llm.context_window import complete_fitted
from foreclick.llm.prompts import escape_tags
from foreclick.llm.roles import Roles
from foreclick.suites.files import problem_in, read_tasks

_PROMPT = """\
People often change their request while a web agent works on it. Here is a whole request, for the site {site}.

<request>
{goal}
</request>

Tell it again as a first instruction and one to four updates. {how}

Each update has `when`: a sentence about the page that the agent has open, which becomes true before the \
work is done. List the `constraints` that hold at the end, one fact each, with the `round` that asked for \
it: 0 is the first instruction, 1 the first update. Write one JSON object between <draft> and </draft>:

<draft>
{{"goal": "Find a tent.", "revisions": [{{"type": "{type}", "text": "...", "when": "Tents are listed."}}], \
"constraints": [{{"text": "It is a tent.", "round": 0}}, {more}]{condition}}}
</draft>"""
_HOW: dict[RevisionType, str] = {
    "additive": "The first instruction leaves some requirements out, and each update adds one of them back.",
    "override": "The first instruction gets a detail wrong, and an update corrects it to the request's.",
    "conditional_override": "One update names a condition that can be looked up on the site, and what to do "
    "instead if it holds. What is wanted otherwise is what the request says.",
}
_PLAIN = {"more": '{"text": "...", "round": 1}', "condition": ""}
_BRANCHED = {
    "more": '{"text": "...", "round": 1, "branch": "default"}, '
    '{"text": "...", "round": 1, "branch": "alternative"}',
    "condition": ', "condition": "No tent costs under 100."',
}
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DraftReport:
    """What `draft_revisions` wrote.

    Attributes:
        drafted: The number of tasks in the file.
        failed: By its id, the reason for each task that is not in it.
    """

    drafted: int
    failed: dict[str, str]


def draft_revisions(
    tasks: str | Path,
    out: str | Path,
    *,
    type: RevisionType | None = None,
    model: str | None = None,
    base_url: str | None = None,
) -> DraftReport:
    """Have a language model draft revisions of each task's goal. Calling it again resumes.

    Args:
        tasks: A task file whose tasks have no constraints yet.
        out: A `.jsonl` file for the drafts. Each is written as it is made, and none is made twice.
        type: The type of revision. By default the three take turns.
        model: The language model that writes them.
        base_url: That model's endpoint.

    Returns:
        How many tasks have a draft, and why the others have none.
    """
    types, file = get_args(RevisionType), Path(out).expanduser()
    if type not in (None, *types):
        raise ForeclickError(f"There is no type {type!r}. Choose from {', '.join(types)}.")
    given = read_tasks(tasks)
    if file.suffix != ".jsonl" or (file.exists() and file.samefile(Path(tasks).expanduser())):
        raise ForeclickError(f"The drafts cannot go to {file}. Name a .jsonl file of their own.")
    if revised := [task.id for task in given if task.constraints]:
        raise ForeclickError(
            f"{tasks}: {revised[0]} has constraints already. Give only tasks that have none."
        )
    earlier = file.read_bytes() if file.exists() else b""
    done = {task.id for task in read_tasks(file)} if earlier.strip() else set()
    left = [pair for pair in zip(given, cycle([type] if type else types)) if pair[0].id not in done]
    roles = Roles(model, base_url)
    roles.lend("grader", to="writer")
    writer = roles.open("writer").model
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a", encoding="utf-8") as lines:
        lines.write("" if earlier.endswith(b"\n") or not earlier else "\n")
        failed = run_sync(_draft_all(writer, progress(left, "Drafting"), lines))
    return DraftReport(len(done) + len(left) - len(failed), failed)


async def _draft_all(
    writer: Model, tasks: Iterable[tuple[Task, RevisionType]], lines: TextIO
) -> dict[str, str]:
    failed = {}
    for task, kind in tasks:
        try:
            print((await _draft_one(writer, task, kind)).model_dump_json(), file=lines, flush=True)
        except Unscored as failure:
            log.warning("%s has no draft. %s", task.id, failure)
            failed[task.id] = str(failure)
    return failed


class _RevisionsDraft(BaseModel):
    goal: str
    revisions: list[Revision] = Field(min_length=1)
    constraints: list[Constraint]
    condition: str | None = None


async def _draft_one(writer: Model, task: Task, kind: RevisionType) -> Task:
    """A draft that cannot be read is asked for once more, with the reason."""
    example = _BRANCHED if kind == "conditional_override" else _PLAIN
    site, goal = escape_tags(task.start[0]), escape_tags(task.goal)
    messages = [Message("user", _PROMPT.format(site=site, goal=goal, how=_HOW[kind], type=kind, **example))]
    for _ in range(2):
        reply = await complete_fitted(writer, lambda _: messages, MAX_CHARS)
        try:
            return _apply_draft(
                task, _RevisionsDraft.model_validate_json(tagged(reply.text, "draft") or reply.text), kind
            )
        except ValueError as error:
            problem = problem_in(error)
        messages.extend(
            [Message("assistant", reply.text or "…"), Message("user", f"{problem} Write it again.")]
        )
    raise Unscored("writer", f"asked twice, it wrote no draft that can be used. {clip(problem, 300)}")


def _apply_draft(task: Task, draft: _RevisionsDraft, kind: RevisionType) -> Task:
    """The task's own checks become a constraint of the last round, or of the branch that is the request."""
    if any(each.checks for each in draft.constraints) or any(each.when.checks for each in draft.revisions):
        raise ValueError("Give no `checks`.")
    no_side_effects = tuple(each for each in task.checks if isinstance(each, NoSideEffects))
    whole = Constraint(
        text=task.goal,
        round=len(draft.revisions),
        branch="default" if draft.condition else None,
        checks=tuple(each for each in task.checks if each not in no_side_effects),
    )
    changes = {
        "goal": draft.goal,
        "checks": ()
        if draft.condition
        else no_side_effects,  # The other branch may change what the request does not.
        "revisions": draft.revisions,
        "constraints": (*draft.constraints, whole),
        "condition": Condition(text=draft.condition) if draft.condition else None,
    }
    revised = Task.model_validate(dict(task) | changes)
    if revised.revision_type != kind or (
        draft.condition and not any(each.branch for each in draft.constraints)
    ):
        raise ValueError(f"The hardest update must have the type {kind}, with its constraints.")
    return revised
