"""A mirror's task file. Rows that the user has added, edited or deleted stay so."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from foreclick.core.errors import ForeclickError
from foreclick.core.files import atomic_path
from foreclick.core.tasks import Task
from foreclick.core.text import digest
from foreclick.mirror.evidence import Capture, TaskRow

_FIELDS = {"id", "goal", "checks", "template", "skill"}


def adopt_rows(file: Path, evidence: Capture, tried: Iterable[Task]) -> None:
    """Where no rows were ever noted, those that are just as the `tried` tasks are `mirror`'s own."""
    if not evidence.notes(TaskRow):
        for line in set(_lines_in(file)) & set(map(_row_of, tried)):
            evidence.note(TaskRow(key=digest(line)))


def write_rows(file: Path, evidence: Capture, tasks: Sequence[Task]) -> None:
    """Put `tasks` in the place of the unedited rows that were written before."""
    lines, written = _lines_in(file), {each.key for each in evidence.notes(TaskRow)}
    theirs = [each for each in lines if digest(each) not in written]
    taken, present = set(map(_id_in, theirs)), set(map(digest, lines))
    dropped = written - present if lines else set()
    rows = [row for e in tasks if e.id not in taken and digest(row := _row_of(e)) not in dropped]
    for row in rows:
        evidence.note(TaskRow(key=digest(row)))
    with atomic_path(file.resolve()) as scratch:
        scratch.write_bytes(
            "".join(f"{each}\n" for each in (*rows, *theirs)).encode(errors="surrogateescape")
        )
    for key in written - dropped - set(map(digest, rows)):
        evidence.forget(TaskRow, key)


def _row_of(task: Task) -> str:
    return json.dumps({**task.model_dump(mode="json", include=_FIELDS), "start": "."})


def _lines_in(file: Path) -> list[str]:
    content = file.read_bytes() if file.exists() else b""
    if b"\0" in content:
        raise ForeclickError(f"{file} is not UTF-8 text, so no row can be added to it. Save it as UTF-8.")
    lines = (each.decode("utf-8-sig", "surrogateescape") for each in content.splitlines())
    return [each for each in lines if each.strip()]


def _id_in(line: str) -> str | None:
    try:
        return str(json.loads(line)["id"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
