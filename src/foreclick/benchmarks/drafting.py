"""`draft`: a model turns a task's goal into a conversation that arrives at the same goal.

So the task's own checks still hold at the end. Each draft is written as it is made.
"""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import TextIO, get_args

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.progress import progress
from foreclick.core.protocols import Model
from foreclick.core.revisions import RevisionType
from foreclick.core.tasks import Task
from foreclick.core.waiting import run_sync
from foreclick.datasets.drafts import drafted
from foreclick.datasets.task_files import read_tasks
from foreclick.models.roles import Roles

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DraftReport:
    """`drafted` counts the tasks in the file. `failed` has the reason for each that is not."""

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
    """Without a `type`, the three take turns. A task that `out` has already is left as it is."""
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
    writer = roles.player("writer").model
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
            print((await drafted(writer, task, kind)).model_dump_json(), file=lines, flush=True)
        except Unscored as failure:
            log.warning("%s has no draft. %s", task.id, failure)
            failed[task.id] = str(failure)
    return failed
