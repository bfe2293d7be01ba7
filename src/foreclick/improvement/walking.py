"""New tasks with no model: each says what an explorer's path did, and is kept if that path passes it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from foreclick.browser.browser import Browser
from foreclick.core.actions import Action
from foreclick.core.checks import Cell, Check, Contains, Database, NoSideEffects, Rows, Url
from foreclick.core.elements import for_another_visit
from foreclick.core.errors import Unscored
from foreclick.core.grammar import make_action
from foreclick.core.progress import progress
from foreclick.core.tasks import Evidence, Grade, Task
from foreclick.core.text import digest
from foreclick.core.types import Context, Step
from foreclick.episodes.attempt import Attempt
from foreclick.graders.grading import Graders
from foreclick.improvement.curriculum import TRAIN, Curriculum, site
from foreclick.models.roles import Roles
from foreclick.sites.catalogue import is_local
from foreclick.store import Store

WALKER = "explorer"
_LONGEST = 8
_SETTING = ("fill", "select_option")

Path = Sequence[Step]


class Walker:
    """`like` is a task of the site, which says how to begin there."""

    def __init__(self, store: Store, like: Task, curriculum: Curriculum, name: str) -> None:
        self._store, self._like, self._curriculum, self._name = store, like, curriculum, name
        self._graders = Graders(Roles())
        self.steps = 0

    async def walk(self, count: int, screenshots: bool) -> None:
        """Stores up to `count` accepted paths under its name, with those that an earlier call stored."""
        attempts = [each for each in self._store.attempts() if site(each.task) == site(self._like)]
        taken, left = {e.task.goal for e in attempts}, count - sum(e.policy == self._name for e in attempts)
        paths = [(goal, path) for goal, path in self._described() if goal not in taken][: 2 * max(left, 0)]
        async with Browser() as browser:
            for goal, path in progress(paths, f"Walking {site(self._like)}"):
                try:
                    left -= left > 0 and await self._accept(browser, goal, path, screenshots)
                except Unscored:
                    continue

    def _described(self) -> list[tuple[str, Path]]:
        """The shortest path for each goal. Kinds of ending take turns, and forms come first."""
        paths = (e.steps for e in self._store.trajectories("explore/") if e.site == site(self._like))
        shortest: dict[str, Path] = {}
        path: Path
        for path in sorted((each for each in paths if _is_sound(each)), key=len):
            if (goal := _goal_of(path)) and not self._curriculum.gives_away(goal):
                shortest.setdefault(goal, path)
        kinds, turns = Counter[str](), {}
        for goal, path in shortest.items():
            kinds[
                kind := "".join(
                    filter(
                        str.isalpha, path[-2].observation.parsed.page.rpartition("?")[0] or _name(path[-2])
                    )
                )
            ] += 1
            turns[goal] = kinds[kind], not any(_settings(path))
        return sorted(shortest.items(), key=lambda each: turns[each[0]])

    async def _accept(self, browser: Browser, goal: str, path: Path, screenshots: bool) -> bool:
        place = self._like.model_dump(include={"start", "login", "allow", "search_page"})
        identifier, kind = f"{site(self._like)}.walked.{digest(goal)[:8]}", goal.split()[0].lower()
        task = Task(id=identifier, goal=goal, checks=(NoSideEffects(),), split=TRAIN, skill=kind, **place)
        async with Attempt.begin(browser, task) as attempt:
            untouched = await attempt.evidence()
            await attempt.play(_Retracing(path), screenshots=screenshots)
            evidence = await attempt.evidence()
        trajectory = attempt.trajectory(f"{self._name}/{identifier}", screenshots=True)
        self.steps += len(trajectory.steps)
        if len(trajectory.steps) < len(path) or any(step.observation.error for step in trajectory.steps):
            return False
        task = task.model_copy(update={"checks": _checks(task, path, evidence)})
        idle, walked = [await self._graders.grade(task, each, trajectory) for each in (untouched, evidence)]
        if is_accepted := walked.passed and not idle.passed:
            self._store.add_attempt(replace(trajectory, reward=1.0), self._name, 0, task, evidence, Grade())
        return is_accepted


class _Retracing:
    def __init__(self, path: Path) -> None:
        self._path = path

    async def act(self, context: Context) -> Action:
        step = self._path[len(context.history)]
        action = step.action and for_another_visit(
            step.action, step.observation.parsed, context.observation.parsed
        )
        return action or make_action("stop")


def _is_sound(path: Path) -> bool:
    is_whole = [step.number for step in path] == list(range(len(path))) and path[-1].action is None
    has_failed = any(step.observation.error or step.observation.blocked for step in path)
    return is_whole and 1 < len(path) <= _LONGEST and not has_failed


def _name(step: Step) -> str:
    target = step.action and step.observation.target_of(step.action)
    return target.name.strip() if target else ""


def _heading(step: Step) -> str:
    tree = step.observation.parsed
    headings = (
        node.name for node in tree.nodes if node.role == "heading" and node.name and node.name in tree.title
    )
    return max(headings, key=len, default=tree.title)


def _on_the_last_form(path: Path) -> list[Step]:
    page = path[-2].observation.parsed.page
    return list(takewhile(lambda step: step.observation.parsed.page == page, reversed(path[:-1])))[::-1]


def _settings(path: Path) -> Iterator[tuple[str, str]]:
    for step in _on_the_last_form(path):
        if step.action and step.action.name in _SETTING and step.action.text:
            yield _name(step) or "the field", step.action.text


def _goal_of(path: Path) -> str:
    """Empty for a path that ends amid something."""
    last, end = path[-2], path[-1]
    target = last.action and last.observation.target_of(last.action)
    if not (last.action and target) or end.observation.parsed.key == last.observation.parsed.key:
        return ""
    if target.role == "link":
        has_moved = end.observation.parsed.page != last.observation.parsed.page
        return f'Open the page "{_heading(end)}".' * (
            has_moved and not any(e.action and e.action.name == "fill" for e in path)
        )
    if not (target.role == "button" or last.action.name == "press" or last.action.get("press_enter")):
        return ""
    deeds = [f'set {name} to "{value}"' for name, value in dict(_settings(path)).items()]
    deeds.append(f'use "{target.name}"' if target.role == "button" and target.name else "submit")
    return f'On the page "{_heading(last)}", {" and ".join(deeds)}.'


def _checks(task: Task, path: Path, end: Evidence) -> tuple[Check, ...]:
    """The rows that it changed and, where it changed none, the page that it reached."""
    guard = (NoSideEffects(),) if is_local(task.start[0]) else ()
    if not end.changes:
        return Url(any_of=(end.url,)), *guard
    typed, checks = [value for _, value in _settings(path)], Counter[str]()
    for change in end.changes:
        row = change.after or change.before or {}
        where: dict[str, Cell | Contains] = {
            name: cell
            for name, cell in row.items()
            if cell in typed or name.startswith("path.") or name.endswith("_id")
        }
        checks[Rows(table=change.table, where=where).model_dump_json()] += 1
    return *(
        Database(rows=Rows.model_validate_json(rows), count=count) for rows, count in checks.items()
    ), *guard
