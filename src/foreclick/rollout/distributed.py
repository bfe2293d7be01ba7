"""Episodes on a cluster. Each worker makes its own agents, browser and sites."""

import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from foreclick.cluster.bundle import FileBundle
from foreclick.cluster.distribution import spread
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.tasks import Task
from foreclick.environment.browser import Browser
from foreclick.environment.record import EpisodeRecord, Keep, unplayed
from foreclick.environment.sites import pack_place, unpack_place
from foreclick.graders.grade import Graders
from foreclick.llm.cache import cached_for, current_run
from foreclick.llm.roles import Roles
from foreclick.llm.settings import SETTINGS_FILE, Role, is_role_configured
from foreclick.rollout.load import AnyPolicy, NamedPolicy
from foreclick.rollout.runner import Runner
from foreclick.rollout.setup import Setup
from foreclick.rollout.spec import RunSpec
from foreclick.store.writes import EpisodeWrites

Play = Callable[[Task, Keep, EpisodeWrites], Awaitable[None]]
_Ending = tuple[list[EpisodeRecord], list[str], ForeclickError | None]


@asynccontextmanager
async def on_cluster(runner: Runner, tasks: Sequence[Task]) -> AsyncIterator[tuple[Play, int]]:
    """Yield how to play an episode on the spec's cluster, and how many to play at once."""
    spec = runner.spec
    assert spec.cluster and not isinstance(spec.policy, NamedPolicy)
    bundle = _with_settings_and_modules(Roles(spec.model, spec.base_url))
    packed = {task.id: _packed_task(task, bundle) for task in tasks}
    finisher = spec.label_with and _packed(spec.label_with, bundle)
    there = replace(spec, policy=_packed(spec.policy, bundle), label_with=finisher)
    job = _Episodes(there, runner.graders.roles.unopened(), current_run())
    with spread(spec.cluster, job, bundle, spec.concurrency) as pool:

        async def play(task: Task, keep: Keep, writes: EpisodeWrites) -> None:
            if may_write := spec.consent.writes_to_live_site(task):
                writes.expect()
            try:
                records, sent, error = await pool.do(packed[task.id], once=may_write)
            except Unscored as failure:  # The worker was lost.
                keep(unplayed(task, str(failure)))
                return
            if may_write:
                writes.settle(sent)
            for record in records:
                keep(record)
            if error:
                raise error

        yield play, pool.capacity


@dataclass(frozen=True)
class _Episodes:
    spec: RunSpec
    grader: Roles
    run: tuple[object, ...]  # Whose cached replies these are.

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Callable[[Task], Awaitable[_Ending]]]:
        runner = Runner.open(self.spec, Graders(self.grader, self.spec.mode))
        async with Browser() as browser:

            async def play(task: Task) -> _Ending:
                records: list[EpisodeRecord] = []
                sent: list[str] = []
                here = task.model_copy(update={"start": tuple(map(unpack_place, task.start))})
                try:
                    with cached_for(*self.run):
                        await runner.run_task(browser, here, records.append, sent.append)
                except ForeclickError as error:
                    return records, sent, error
                return records, sent, None

            yield play


def _with_settings_and_modules(roles: Roles) -> FileBundle:
    """The settings file, its prompts, and the modules that were imported from the working folder."""
    bundle, home = FileBundle(), Path.cwd()
    for role in filter(is_role_configured, get_args(Role)):
        settings = roles.settings(role)
        if settings.cap_dollars is not None or settings.cap_tokens is not None:
            raise ForeclickError(
                f"{SETTINGS_FILE}, [models.{role}]: each worker would spend the whole cap. "
                "Remove it, and set a limit at the provider."
            )
        if settings.prompt:
            bundle.carry(settings.prompt)
    bundle.carry(SETTINGS_FILE)
    for name, module in list(sys.modules.items()):
        file, top = vars(module).get("__file__"), name.partition(".")[0]
        if (
            file
            and Path(file).is_relative_to(home)
            and Path(Path(file).relative_to(home).parts[0]).stem == top
        ):
            bundle.carry(file)
    return bundle


def _packed(policy: AnyPolicy, bundle: FileBundle) -> AnyPolicy:
    def there(name: str | Path) -> str | Path:
        return bundle.carry(name) if Path(name).is_dir() else name

    if not isinstance(policy, str | Path | Setup):
        return policy
    setup = policy if isinstance(policy, Setup) else Setup(policy)
    ranker, world_model = (each and there(each) for each in (setup.ranker, setup.world_model))
    return replace(setup, policy=there(setup.policy), ranker=ranker, world_model=world_model)


def _packed_task(task: Task, bundle: FileBundle) -> Task:
    start = tuple(pack_place(place, bundle) for place in task.start)
    return task.model_copy(update={"start": start, "login": task.login and bundle.carry(task.login)})
