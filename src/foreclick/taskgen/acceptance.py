"""Running each candidate in a browser, by a script that knows the way and never sees the checks."""

from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from foreclick.browser.page import markup_of
from foreclick.core.errors import Unscored
from foreclick.core.grammar import make_action
from foreclick.core.progress import progress
from foreclick.core.tasks import Task
from foreclick.core.text import digest
from foreclick.core.tree import Tree
from foreclick.datasets.export import export_parquet
from foreclick.environment.browser import Browser
from foreclick.environment.episode import Episode
from foreclick.graders.grade import Graders
from foreclick.llm.roles import Roles
from foreclick.mirror.evidence import Capture
from foreclick.mirror.tasks import Generator, Way, adopt_rows, write_rows
from foreclick.sites.mirror.addresses import address_of, path_of
from foreclick.store import StoreFolder

FILE, STORE, EXPORT = "tasks.jsonl", "store", "export"
POLICY = "scripted"
_MENUS = 8


@dataclass(frozen=True)
class TaskCounts:
    """`trajectories` are the stored runs, failed ones too. `exported_rows` are their steps."""

    generated: int = 0
    accepted: int = 0
    trajectories: int = 0
    exported_rows: int = 0


async def accept_tasks(
    folder: Path, evidence: Capture, generator: Generator, wanted: int, candidate: str
) -> TaskCounts:
    """A run that the store has for this task and `candidate` is not repeated."""
    accepted, generated, graders = list[Task](), 0, Graders(Roles())
    with StoreFolder(folder / STORE, create=True) as store:
        rewards = {each.name: each.reward for each in store.headings().values()}
        adopt_rows(folder / FILE, evidence, (each.task for each in store.episode_headings()))
        async with Browser() as browser:
            for task, way in progress(islice(generator.tasks(), 2 * wanted), "Trying tasks", wanted):
                if len(accepted) == wanted:
                    break
                generated, name = generated + 1, f"{task.id}/{digest(candidate, task.goal)[:8]}"
                reward = (
                    rewards[name] if name in rewards else await _run(browser, task, way, graders, store, name)
                )
                accepted += [task] * bool(reward)
        stored = len(store.headings())
    write_rows(folder / FILE, evidence, accepted)
    exported = export_parquet(folder / STORE, folder / EXPORT).steps if stored else 0
    return TaskCounts(generated, len(accepted), stored, exported)


async def _run(
    browser: Browser, task: Task, way: Way, graders: Graders, store: StoreFolder, name: str
) -> float:
    try:
        async with browser.episode(task) as attempt:
            untouched = (await attempt.evidence()).model_copy(update={"answer": ""})
            if (await graders.grade(task, untouched, attempt.trajectory())).passed:
                return 0
            await attempt.step(make_action("stop", text=await _Solver(attempt).follow(way)))
            evidence = await attempt.evidence()
    except Unscored:
        return 0
    grade = await graders.grade(task, evidence, trajectory := replace(attempt.trajectory(), name=name))
    store.add_episode(replace(trajectory, reward=float(grade.passed)), POLICY, 0, task, evidence, grade)
    return grade.passed


@dataclass(frozen=True)
class _Solver:
    attempt: Episode

    @property
    def _tree(self) -> Tree:
        return self.attempt.context.observation.parsed

    async def follow(self, way: Way) -> str:
        """The answer."""
        for address in way.route:
            if not await self._open(address):
                return ""
        for move in way.moves:
            if action := move.action_in(self._tree):
                await self.attempt.step(action)
        if way.submits_to:
            await self._submit(way)
        cells = [
            each.name
            for each in self._tree.nodes
            if each.role in ("cell", "rowheader", "gridcell", "LayoutTableCell")
        ]
        return "".join(cells[cells.index(way.label) + 1 :][:1]) if way.label and way.label in cells else ""

    async def _open(self, address: str) -> bool:
        """The link may be in a closed menu."""
        opened: set[str] = set()
        for _ in range(_MENUS):
            lines = [(id, node) for id, node in zip(self._tree.ids, self._tree.nodes, strict=True) if id]
            links = (
                id
                for id, e in lines
                if e.role == "link" and e.url.startswith("/") and address_of(e.url) == address
            )
            menus = (id for id, node in lines if "collapsed" in node.states and id not in opened)
            if not (target := (link := next(links, None)) or next(menus, None)):
                break
            opened.add(target)
            if not (await self.attempt.step(make_action("click", target))).error and link:
                return True
        return False

    async def _submit(self, way: Way) -> None:
        here, names = self._tree.address, dict(zip(self._tree.ids, self._tree.nodes, strict=True))
        controls = markup_of(self.attempt.page).items()
        own = {
            id: e
            for id, e in controls
            if e.form and path_of(address_of(e.submits_to or here, here)) == way.submits_to
        }
        last = None
        for name, value in way.fields.items():
            for id, control in [each for each in own.items() if each[1].attributes.get("name") == name][:1]:
                if control.type in ("radio", "checkbox"):
                    await self.attempt.step(make_action("check", id))
                else:
                    await self.attempt.step(
                        make_action("select_option" if control.tag == "SELECT" else "fill", last := id, value)
                    )
        buttons = [id for id, each in own.items() if each.type == "submit" and way.button in names[id].name]
        if way.button and buttons:
            await self.attempt.step(make_action("click", buttons[0]))
        elif last:
            await self.attempt.step(make_action("press", last, "Enter"))
