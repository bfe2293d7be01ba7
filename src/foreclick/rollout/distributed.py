"""Episodes and predictions on a cluster. Each worker makes its own agents, browser and sites."""

import asyncio
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from foreclick.cluster.bundle import FileBundle
from foreclick.cluster.distribution import spread
from foreclick.core.actions import Action
from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import WorldModel
from foreclick.core.tasks import Task
from foreclick.core.types import Context, Prediction
from foreclick.environment.browser import Browser
from foreclick.exploration.walks import pack_place, unpack_place
from foreclick.graders.grade import Graders, Mode
from foreclick.llm.cache import cached_for, current_run
from foreclick.llm.roles import Roles
from foreclick.llm.settings import SETTINGS_FILE, Role, is_role_configured
from foreclick.rollout.playing import Cast, EpisodeRecord, Keep
from foreclick.rollout.policies import AnyPolicy, open_policy
from foreclick.rollout.setup import Setup
from foreclick.safety.consent import Consent
from foreclick.store.writes import EpisodeWrites
from foreclick.suites import suite_of
from foreclick.world_models.load import open_world_model

Play = Callable[[Task, Keep, EpisodeWrites], Awaitable[None]]
_Ending = tuple[list[EpisodeRecord], list[str], ForeclickError | None]
_Query = tuple[str, Context, Action]

_PREDICTIONS_AT_ONCE = 32


@dataclass(frozen=True)
class Tour:
    """A cast, by the names that it was made from."""

    cluster: str
    policy: AnyPolicy
    label_with: AnyPolicy | None
    model: str | None
    base_url: str | None

    @contextmanager
    def stage(self, cast: Cast, tasks: Sequence[Task], concurrency: int) -> Iterator[tuple[Play, int]]:
        """How to play an episode there, and how many to play at once."""
        luggage = _with_settings_and_modules(Roles(self.model, self.base_url))
        packed = {task.id: _packed_task(task, luggage) for task in tasks}
        job = _Episodes(
            replace(
                self,
                policy=_packed(self.policy, luggage),
                label_with=self.label_with and _packed(self.label_with, luggage),
            ),
            tuple({task.start: task for task in tasks}.values()),
            cast.seed,
            cast.contender.strategy,
            cast.graders.roles.unopened(),
            cast.graders.mode,
            cast.screenshots,
            cast.suite.consent,
            cast.policy_timeout,
            current_run(),
        )
        with spread(self.cluster, job, luggage, concurrency) as pool:

            async def play(task: Task, keep: Keep, writes: EpisodeWrites) -> None:
                if may_write := cast.suite.writes_to_live_site(task):
                    writes.expect()
                kept, sent, error = await pool.do(packed[task.id], once=may_write)
                if may_write:
                    writes.settle(sent)
                for each in kept:
                    keep(each)
                if error:
                    raise error

            yield play, pool.capacity


@dataclass(frozen=True)
class _Episodes:
    tour: Tour
    samples: Sequence[Task]  # One for each start.
    seed: int
    strategy: str
    grader: Roles
    mode: Mode
    screenshots: bool
    consent: Consent
    policy_timeout: float | None
    run: tuple[object, ...]  # Whose cached replies these are.

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Callable[[Task], Awaitable[_Ending]]]:
        tour = self.tour
        contender = open_policy(tour.policy, self.seed, tour.model, tour.base_url).under(self.strategy)
        finisher = (
            open_policy(tour.label_with, self.seed, tour.model, tour.base_url) if tour.label_with else None
        )
        with suite_of(self.samples, self.consent) as suite:
            cast = Cast(
                suite,
                contender,
                self.seed,
                Graders(self.grader, self.mode),
                finisher,
                self.screenshots,
                self.policy_timeout,
            )
            async with Browser() as browser:

                async def play(task: Task) -> _Ending:
                    kept: list[EpisodeRecord] = []
                    sent: list[str] = []
                    here = task.model_copy(update={"start": tuple(map(unpack_place, task.start))})
                    try:
                        with cached_for(*self.run):
                            await cast.play(browser, here, kept.append, sent.append)
                    except ForeclickError as error:
                        return kept, sent, error
                    return kept, sent, None

                yield play


@contextmanager
def predicting_on(cluster: str | None, folders: Mapping[str, str | Path]) -> Iterator[dict[str, WorldModel]]:
    """Trained world models, by label. An endpoint's model gains nothing from workers, and stays here."""
    if cluster is None:
        yield {}
        return
    if not folders:
        raise ForeclickError(
            "--cluster spreads a trained world model's predictions. Name one, or leave it out."
        )
    luggage = FileBundle()
    job = _Predictions({label: luggage.carry(folder) for label, folder in folders.items()})
    with spread(cluster, job, luggage, _PREDICTIONS_AT_ONCE) as pool:
        yield {label: _FarModel(label, pool.do) for label in folders}


@dataclass(frozen=True)
class _Predictions:
    folders: Mapping[str, str]

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Callable[[_Query], Awaitable[Prediction]]]:
        models = {
            e: await asyncio.to_thread(open_world_model, self.folders[e], Roles()) for e in self.folders
        }
        yield lambda query: models[query[0]].predict(*query[1:])


@dataclass(frozen=True)
class _FarModel:
    label: str
    ask: Callable[[_Query], Awaitable[Prediction]]

    async def predict(self, context: Context, action: Action) -> Prediction:
        return await self.ask((self.label, context, action))


def _with_settings_and_modules(roles: Roles) -> FileBundle:
    """The settings file, its prompts, and the modules that were imported from the working folder."""
    luggage, home = FileBundle(), Path.cwd()
    for role in filter(is_role_configured, get_args(Role)):
        settings = roles.settings(role)
        if settings.cap_dollars is not None or settings.cap_tokens is not None:
            raise ForeclickError(
                f"{SETTINGS_FILE}, [models.{role}]: each worker would spend the whole cap. "
                "Remove it, and set a limit at the provider."
            )
        if settings.prompt:
            luggage.carry(settings.prompt)
    luggage.carry(SETTINGS_FILE)
    for name, module in list(sys.modules.items()):
        file, top = vars(module).get("__file__"), name.partition(".")[0]
        if (
            file
            and Path(file).is_relative_to(home)
            and Path(Path(file).relative_to(home).parts[0]).stem == top
        ):
            luggage.carry(file)
    return luggage


def _packed(policy: AnyPolicy, luggage: FileBundle) -> AnyPolicy:
    def there(name: str | Path) -> str | Path:
        return luggage.carry(name) if Path(name).is_dir() else name

    if not isinstance(policy, str | Path | Setup):
        return policy
    setup = policy if isinstance(policy, Setup) else Setup(policy)
    ranker, world_model = (each and there(each) for each in (setup.ranker, setup.world_model))
    return replace(setup, policy=there(setup.policy), ranker=ranker, world_model=world_model)


def _packed_task(task: Task, luggage: FileBundle) -> Task:
    start = tuple(pack_place(place, luggage) for place in task.start)
    return task.model_copy(update={"start": start, "login": task.login and luggage.carry(task.login)})
