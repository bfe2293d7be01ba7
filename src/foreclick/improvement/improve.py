"""`improve`: from tasks to a folder with a better agent, and the figures that say so."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from foreclick.agents.train.recipes import POLICY_RECIPES, SMALL
from foreclick.core.access import GivenCredentials, GivenProxy, read_access
from foreclick.core.errors import ForeclickError
from foreclick.core.progress import progress
from foreclick.core.selection import several
from foreclick.core.tasks import Grade, Task
from foreclick.core.text import digest
from foreclick.core.types import Split
from foreclick.core.urls import origin_of
from foreclick.datasets.splits import goal_key
from foreclick.environment.known_apps import require_known_apps
from foreclick.environment.policies import has_reference
from foreclick.graders.grade import Graders
from foreclick.improvement.curriculum import Curriculum, pick_tasks
from foreclick.improvement.episodes import EpisodeStore
from foreclick.improvement.exploration import Feedback
from foreclick.improvement.loop import EVALUATION, EXPERIENCE, ImproveFolder, Loop, claim_folder
from foreclick.improvement.report import Cycle, GradedEpisode, ImproveReport
from foreclick.improvement.tasks import TaskFinder
from foreclick.llm.roles import Roles
from foreclick.llm.settings import Role, is_role_configured
from foreclick.llm.usage import shared_caps
from foreclick.mirror.tasks import FILE, STORE
from foreclick.rankers.card import RankerCard
from foreclick.rankers.train import train_ranker
from foreclick.reports.stored import keep_curve
from foreclick.rollout.live_sites import LiveSites
from foreclick.rollout.load import AnyPolicy, NamedPolicy, open_policy
from foreclick.rollout.run import check_sizes
from foreclick.rollout.setup import MULTIMODAL
from foreclick.safety.consent import Consent
from foreclick.sites.mirror.folder import is_mirror
from foreclick.store import EpisodeHeading, StoreFolder
from foreclick.store.schema import is_store
from foreclick.suites import load_suite
from foreclick.training.recipes import choose_recipe
from foreclick.world_models.card import WorldCard
from foreclick.world_models.train import train_world

log = logging.getLogger(__name__)
_TEACHER = "teacher"


@shared_caps()
def improve(
    tasks: str | Path | Sequence[Task],
    out: str | Path,
    *,
    cycles: int = 3,
    teacher: AnyPolicy | None = None,
    only: Sequence[str] = (),
    imitate: Sequence[str] = (),
    explore: Sequence[str] = (),
    limit: int | None = None,
    recipe: str | Path = SMALL,
    overrides: Sequence[str] = (),
    control: bool = False,
    search_page: str | None = None,
    concurrency: int = 4,
    allow_writes: bool = False,
    reset: str | None = None,
    accept_dialogs: bool = False,
    http_credentials: GivenCredentials = None,
    proxy: GivenProxy = None,
    ignore_https_errors: bool = False,
    model: str | None = None,
    base_url: str | None = None,
) -> ImproveReport:
    """Train an agent: imitate a teacher, then explore, judge and train in cycles.

    Calling it again resumes, also with more `cycles`.

    Args:
        tasks: "arena", a mirror's folder, a task file, or tasks.
        out: The folder for the agents, episodes and figures.
        cycles: The rounds of exploring and training that follow imitation.
        teacher: A policy, or a store of successes. By default the reference, a mirror's runs, or a model.
        only: Patterns for the ids of the tasks to use.
        imitate: Patterns for the ids of the training tasks to imitate.
        explore: Patterns for the ids of the training tasks to explore.
        limit: The most tasks at each stage.
        recipe: A recipe's name, or a TOML file.
        overrides: Changes to the recipe, each as "setting=value".
        control: Whether to also train an agent on as many episodes, chosen without feedback.
        search_page: Where `restart()` goes.
        concurrency: How many episodes run at once.
        allow_writes: Whether a live site may be written to.
        reset: A shell command that restores the site, which may then be written to and forked.
        accept_dialogs: Whether a live site's questions are answered yes before the agent sees them.
        http_credentials, proxy, ignore_https_errors: For a staging site, as for `browse`.
        model: The language model that plays teacher, writer and judge.
        base_url: That model's endpoint.

    Returns:
        The best agent's folder, and the figures of each cycle.

    Raises:
        ForeclickError: `out` was begun with other settings, or too many episodes are unscored.
    """
    check_sizes(limit, concurrency)
    access = read_access(http_credentials, proxy, ignore_https_errors)
    if cycles < 0 or (search_page and not origin_of(search_page)):
        raise ForeclickError(
            "The cycles must be at least 0, and a search page an http:// or https:// address."
        )
    chosen, path = choose_recipe(POLICY_RECIPES, recipe, overrides), Path(out).expanduser()
    roles, has_judge = Roles(model, base_url), bool(model or is_role_configured("grader"))
    needs: dict[Role, object] = {
        "writer": chosen.written_tasks,
        "grader": chosen.written_tasks or chosen.feedback == "judge",
    }
    for role in (each for each in needs if needs[each] and cycles):
        roles.settings(role)  # A model that is missing is named now, and not after imitation.
    source = Path(tasks).expanduser() / FILE if isinstance(tasks, str | Path) and is_mirror(tasks) else tasks
    suite, consent, live = (
        load_suite(source),
        Consent(allow_writes, reset, accept_dialogs, access),
        LiveSites(),
    )
    if source is not tasks:  # The user named the folder, and not its tasks.
        require_known_apps(place for task in suite.choose(None, (), None, 0) for place in task.start)
    if search_page:
        suite = replace(suite, task=partial(_with_search_page, suite.task, search_page))
    curriculum = Curriculum.of(suite, only, chosen.seed)
    imitated = pick_tasks(curriculum.train, several(imitate), "--imitate")[:limit]
    explored = pick_tasks(curriculum.train, several(explore), "--explore")
    teacher = teacher or _default_teacher(imitated)
    teaching = None if _is_recorded(teacher) else open_policy(teacher, model, base_url)
    settings = {
        "tasks": digest(*map(_goal_and_checks, (*imitated, *explored, *curriculum.held_out)))[:12],
        "teacher": teaching.name if teaching else f"the store {Path(str(teacher)).resolve().name}",
        "teacher_identity": teaching and digest(teaching.name)[:12],
        "judge": roles.settings("grader").model if has_judge else None,
        "limit": limit,
        "search_page": search_page,
        **chosen.binding(),
    }
    with (
        claim_folder(path, settings) as folder,
        StoreFolder(path / EXPERIENCE, create=True) as store,
        StoreFolder(path / EVALUATION, create=True) as evaluated,
    ):
        experience = EpisodeStore(
            suite, consent, live, store, Graders(roles), concurrency, bool(chosen.screenshots)
        )

        def teach() -> list[GradedEpisode]:
            if teaching:
                return _demonstrate(experience, teaching, imitated)
            return _copy_successes(experience, Path(str(teacher)), imitated)

        def feedback_in(cycle: int) -> Feedback:
            return Feedback(roles, folder.cycle(cycle) / "verdicts", has_judge, chosen.feedback == "judge")

        finder = TaskFinder(experience, curriculum, explored, chosen, roles, limit)
        evaluation = EpisodeStore(suite, consent, live, evaluated, Graders(roles), concurrency)
        loop = Loop(folder, chosen, curriculum, experience, evaluation, finder, feedback_in, limit)
        loop.imitate(teach)
        for number in range(1, cycles + 1):
            loop.improve(number)
            keep_curve(store.folder, path, list(map(_curve_point, loop.cycles)))
        return _finish(loop, control)


def _finish(loop: Loop, with_control: bool) -> ImproveReport:
    control = loop.control() if with_control else None
    loop.test_further()
    path, notes = loop.folder.path, list[str]()
    if loop.cycles[-1].validation is None:
        notes.append('No task has the split "validation", so every new agent was kept.')
    if len(loop.cycles) > 1 and loop.cycles[-1].trained_on == loop.cycles[0].trained_on:
        notes.append("No episode was accepted, so the cycles taught nothing new. Try more or easier tasks.")
    world_model, ranker = _refit(loop.folder, len(loop.cycles) - 1, notes)
    cycles = [replace(each, agent=str(path / each.agent)) for each in loop.cycles]
    steps = sum(each.steps for each in loop.found) + sum(each.sampled.steps for each in cycles[1:])
    return ImproveReport(str(path), cycles[-1].agent, cycles, steps, control, world_model, ranker, notes)


def _refit(folder: ImproveFolder, cycle: int, notes: list[str]) -> tuple[str | None, str | None]:
    """Fit a world model and a ranker on all experience. Exploration uses neither, so once is enough."""
    store = folder.path / EXPERIENCE
    world = folder.cycle(cycle) / "world"
    ranker = folder.cycle(cycle) / "ranker"
    has_world, has_ranker = (world / WorldCard.FILE_NAME).exists, (ranker / RankerCard.FILE_NAME).exists
    try:
        if not has_world():
            log.info("Refitting the world model and the ranker")
            train_world(store, world, split=Split("all"))
        if not has_ranker():
            train_ranker(store, ranker, world_model=world, split="all")
    except ForeclickError as error:
        notes.append(f"The {'ranker' if has_world() else 'world model'} was not refitted. {error}")
    return str(world) if has_world() else None, str(ranker) if has_ranker() else None


def _goal_and_checks(task: Task) -> str:
    """Return a task's goal and checks. Its start is left out, so that a mirror's folder may move."""
    return " ".join((task.goal, *(check.model_dump_json() for check in task.all_checks)))


def _curve_point(cycle: Cycle) -> dict[str, object]:
    shown = next(iter(cycle.test.values()))
    figures = {"success": cycle.success, "validation": cycle.validation, "finish_rate": shown.finish_rate}
    return {"stage": "cycles", "step": cycle.number, **figures}


def _with_search_page(task_named: Callable[[str], Task], address: str, identifier: str) -> Task:
    return task_named(identifier).model_copy(update={"search_page": address})


def _default_teacher(tasks: Sequence[Task]) -> AnyPolicy:
    """The arena's reference, the runs that accepted a mirror's tasks, or else a language model."""
    if all(map(has_reference, tasks)):
        return "reference"
    start = tasks[0].start[0]
    return Path(start) / STORE if is_mirror(start) and is_store(Path(start) / STORE) else MULTIMODAL


def _is_recorded(teacher: AnyPolicy) -> bool:
    return isinstance(teacher, str | Path) and is_store(teacher)


def _demonstrate(episodes: EpisodeStore, teacher: NamedPolicy, tasks: Sequence[Task]) -> list[GradedEpisode]:
    """A task that was left unfinished is sampled once more, unless it has written to a live site."""
    teacher = teacher._replace(name=_TEACHER)
    first = episodes.run(teacher, tasks)
    again = [each.task for each in first if not (each.outcome.has_answered or each.outcome.writes)]
    return [*first, *episodes.run(teacher, again, seed=1)]


def _copy_successes(episodes: EpisodeStore, folder: Path, tasks: Sequence[Task]) -> list[GradedEpisode]:
    """From another store, the shortest success for each of these tasks' goals."""
    wanted = {goal_key(task.goal): task for task in tasks}
    with StoreFolder(folder) as source:
        found: dict[str, tuple[Task, EpisodeHeading]] = {}
        for identifier, goal, _ in sorted(source.successes(), key=lambda each: (-each[2], each[0])):
            if (heading := source.episode_heading(identifier)) and (task := wanted.get(goal_key(goal))):
                found |= {task.id: (task, heading)} if heading.task.revisions == task.revisions else {}
        if not found:
            raise ForeclickError(
                f"{folder} has no success on any of these training tasks. Name another --teacher."
            )
        for task, heading in progress(found.values(), "Copying demonstrations"):
            trajectory = replace(source.with_screenshots(heading.trajectory), name=f"{_TEACHER}/{task.id}")
            grade = source.grade(heading.trajectory) or Grade()  # Its reward says that it passed.
            episodes.store.add_episode(trajectory, _TEACHER, 0, task, source.evidence(heading), grade)
    return [episodes.read(each) for each in episodes.store.episode_headings() if each.policy == _TEACHER]
