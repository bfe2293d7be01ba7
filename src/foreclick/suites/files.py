"""Tasks from a file: Foreclick's own form, or a benchmark's, recognised by the shape of its rows."""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from foreclick.arena.catalogue import SITES, site_in
from foreclick.arena.host.events import PAGES
from foreclick.arena.host.seeds import seed_rows
from foreclick.core.checks import Database, NoSideEffects, PageContent, Url, Visited, WholeTrajectory
from foreclick.core.errors import ForeclickError
from foreclick.core.files import site_file_in, written_path
from foreclick.core.tasks import Task
from foreclick.core.urls import origin_of
from foreclick.datasets.rows import Damage, Row, read_rows
from foreclick.environment.apps import PLACE as APP_PLACE
from foreclick.environment.known_apps import app_in
from foreclick.environment.sites import is_local
from foreclick.graders.webarena.settings import read_settings
from foreclick.safety.task_secrets import missing_secret
from foreclick.sites.command.settings import read_site_file
from foreclick.sites.mirror.folder import PLACE, RULES, is_mirror, read_json
from foreclick.sites.mirror.rules import MirrorRules
from foreclick.suites.dynarev import dynarev_task
from foreclick.suites.webarena import check_evaluators, missing_setup, verified_task, webarena_task

log = logging.getLogger(__name__)

_VERIFIED_FILE = "webarena-verified.json"
_WEBVOYAGER_STEPS = 15
_IN_JSON = {
    "tuple_type": "Write a list, in square brackets",
    "string_type": "Write text, in double quotes",
    "model_type": "Write an object, in braces",
}
_FORM = "See docs/tasks.md for the form"


class _WebVoyagerRow(BaseModel):
    id: str
    ques: str
    web: str


class _Subset(BaseModel):
    task_ids: list[int]


def read_tasks(path: str | Path) -> list[Task]:
    """Read every task, whether or not its site is set up. `runnable` keeps those whose site is."""
    file, settings = Path(path).expanduser(), cache(read_settings)
    tasks: dict[str, Task] = {}
    for row in _task_rows(file):
        try:
            _check_characters(row.data)
            match row.data:
                case {"intent": _, "start_urls": _}:
                    task = verified_task(row.data, settings())
                case {"intent": _, "eval": _}:
                    task = webarena_task(row.data, settings())
                case {"instruction_timeline": _}:
                    task = dynarev_task(row.data)
                case {"ques": _}:
                    task = _webvoyager_task(_WebVoyagerRow.model_validate(row.data))
                case dict(fields):
                    task = _own_task(fields, file.parent)
                case _:
                    raise ValueError(f"is not a JSON object. {_FORM}.")
            _check_places(task)
            _check_own_checks(task)
            check_names(task)
            check_evaluators(task)
            if tasks.setdefault(task.id, task) is not task:
                raise ValueError(f"the id {task.id!r} is taken. Give each task its own.")
        except ValueError as error:
            raise ForeclickError(f"{row.file}, {row.place}: {problem_in(error)}") from None
    if not tasks:
        raise ForeclickError(f"{file} holds no task. {_FORM}.")
    return list(tasks.values())


def runnable(tasks: Sequence[Task]) -> list[Task]:
    """Those that lack no address, login or secret. A warning names each fix, or an error if none is left."""
    problems = [missing_setup(task) or missing_secret(task) for task in tasks]
    if tasks and all(problems):
        raise ForeclickError(f"No task can run. {Counter(problems).most_common(1)[0][0]}")
    for problem, count in Counter(filter(None, problems)).most_common():
        log.warning("%s of %s tasks are left out. %s", count, len(tasks), problem)
    return [task for task, problem in zip(tasks, problems, strict=True) if not problem]


def _task_rows(file: Path) -> Iterator[Row]:
    if not file.is_file():
        raise ForeclickError(f"{file} is not a file. Give a task file, as docs/tasks.md describes.")
    for row in read_rows(file):
        if isinstance(row, Damage):
            raise ForeclickError(str(row))
        if isinstance(row.data, dict) and "task_ids" in row.data:
            yield from _subset_rows(row, file.with_name(_VERIFIED_FILE))
        else:
            yield row


def _subset_rows(subset: Row, full: Path) -> list[Row]:
    try:
        wanted = _Subset.model_validate(subset.data).task_ids
    except ValidationError as error:
        raise ForeclickError(f"{subset.file}, {subset.place}: {problem_in(error)}") from None
    if not full.is_file() or full == Path(subset.file):
        raise ForeclickError(f"{subset.file} lists only ids. Put WebArena-Verified's {full.name} beside it.")
    rows = {str(row.data.get("task_id")): row for row in _task_rows(full) if isinstance(row.data, dict)}
    if unknown := [number for number in wanted if str(number) not in rows]:
        raise ForeclickError(
            f"{subset.file} lists task {unknown[0]}, which {full} lacks. Use one release's files."
        )
    return [rows[str(number)] for number in wanted]


def _own_task(fields: dict[str, Any], folder: Path) -> Task:
    task = Task.model_validate(fields)
    start = tuple(_place_from(folder, each) for each in task.start)
    login = None if task.login is None else str(written_path(task.login, folder))
    task = task.model_copy(update={"start": start, "login": login})
    named = {round for each in task.constraints for round in (each.round, each.until)}
    if idle := [round for round in range(1, len(task.revisions) + 1) if round not in named]:
        log.warning("In %r, nothing grades revision %s. Give a constraint that `round`.", task.id, idle[0])
    return task


def _place_from(folder: Path, place: str) -> str:
    """A `site.toml` and a mirror's folder are named from the task file's folder, as a login is."""
    if app := app_in(place, folder):
        read_site_file(app[0])
        return f"{app[0].resolve()}{app[1]}"
    is_folder = place and not site_in(place) and is_mirror(folder / place)
    return str((folder / place).resolve()) if is_folder else place


def _webvoyager_task(row: _WebVoyagerRow) -> Task:
    checks = (WholeTrajectory(),)
    return Task(
        id=row.id, goal=row.ques, start=(row.web,), checks=checks, max_steps=_WEBVOYAGER_STEPS, allow=("*",)
    )


def _check_characters(data: object) -> None:
    """JSON can spell half an emoji, and the store cannot keep one."""
    try:
        json.dumps(data, ensure_ascii=False, default=str).encode()
    except UnicodeEncodeError as error:
        half = error.object[error.start]
        raise ValueError(f"holds {half!a}, which is half of a character. Remove it.") from None


def _check_places(task: Task) -> None:
    for start in task.start:
        if not (origin_of(start) or is_local(start) or start.startswith("__")):
            raise ValueError(
                "a `start` must begin with http:// or https:// and hold no password, be a site.toml or "
                f"a mirror's folder, or begin with one of the arena's sites: {', '.join(SITES)}."
                + " A password belongs in `http_credentials`."
                * ("@" in start)
            )


def _check_own_checks(task: Task) -> None:
    """Each of these would give one verdict, whatever the agent did."""
    for check in (*task.all_checks, *task.sources):
        if isinstance(check, Database | NoSideEffects | Visited) and not any(map(is_local, task.start)):
            raise ValueError(
                f"a `{check.kind}` check needs a `start` on the arena, such as shop/basket/, or a site.toml."
            )
        if isinstance(check, PageContent) and not (check.shows or check.hides):
            raise ValueError("a `page` check needs `shows` or `hides`.")
        if isinstance(check, Url) and not all(
            origin_of(each) or site_in(each) or each.partition("/")[0] in (PLACE, APP_PLACE)
            for each in check.any_of
        ):
            raise ValueError(
                "each of `any_of` must be a whole address or arena place, "
                "such as http://localhost:8000/basket/ or shop/basket/."
            )


def problem_in(error: ValueError) -> str:
    """Say in words why a task is not valid."""
    if not isinstance(error, ValidationError):
        return str(error)
    problems = error.errors()
    # A list whose only item is wrong is also reported as too short.
    causes = [each for each in problems if each["type"] != "too_short"] or problems
    said = (
        (f"`{'.'.join(map(str, each['loc']))}`: " if each["loc"] else "")
        + _IN_JSON.get(each["type"], each["msg"]).removeprefix("Value error, ")
        for each in causes[:3]
    )
    return f"{'; '.join(said)}. {_FORM}."


def check_names(task: Task) -> None:
    """Raise for a page, table or column that the site lacks. Such a check would ignore what an agent did."""
    # The tables and files of a `site.toml` app are not known until it runs, and it may add some.
    named = [] if any(map(site_file_in, task.start)) else task.all_rows
    pages = [page for site in filter(None, map(site_in, task.start)) for page in PAGES[site]]
    for check in (*task.all_checks, *task.sources):
        if isinstance(check, Visited) and check.page not in ("", *pages):
            raise ValueError(f"its sites have no page {check.page!r}. These are: {', '.join(pages)}.")
    known = _tables(task) if named else {}
    for rows in named:
        if rows.file:
            raise ValueError("a check on a `file` needs a `start` that is a site.toml.")
        if (table := rows.table) not in known:
            raise ValueError(f"no table {table!r} is counted on its sites. These are: {', '.join(known)}.")
        if unknown := {*rows.where, *(rows.columns or ())} - {*known[table]}:
            raise ValueError(f"{table} has no counted {min(unknown)!r}. It has: {', '.join(known[table])}.")


def _tables(task: Task) -> dict[str, list[str]]:
    known = {name: each for site in filter(None, map(site_in, task.start)) for name, each in _counted(site)}
    for folder in filter(is_mirror, task.start):
        known |= {each.name: each.columns for each in read_json(Path(folder) / RULES, MirrorRules).writes}
    return known


@cache
def _counted(site: str) -> list[tuple[str, list[str]]]:
    return [(table, json.loads(columns)) for table, columns in seed_rows(site, "SELECT * FROM arena_counted")]
