"""One result for each query of a batch. The models have a thread to themselves."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

from anyio.from_thread import start_blocking_portal
from pydantic import BaseModel, ValidationError

from foreclick.core.actions import Action
from foreclick.core.concurrency import gather
from foreclick.core.errors import ActionError, ForeclickError
from foreclick.core.protocols import Ranker, WorldModel
from foreclick.core.tree_forms import action_on
from foreclick.core.types import Candidate, Context, Prediction
from foreclick.core.user_code import ask_here
from foreclick.previews import preview_with_model
from foreclick.safety.masker import mask_query
from foreclick.servers.schemas import PredictQuery, PredictResult, RankAnswer, RankedAction, RankQuery

log = logging.getLogger(__name__)

_Form = TypeVar("_Form", bound=BaseModel)
_AT_ONCE = 16  # Of one batch, so that a small request does not wait for the whole of a large one.


@dataclass(frozen=True)
class BatchAnswerer:
    """Answers queries on the models' `loop`. With `ranks_with_states`, the ranker sees the predictions."""

    loop: asyncio.AbstractEventLoop
    world_model: WorldModel
    ranker: Ranker | None
    ranks_with_states: bool

    async def predict(self, queries: Sequence[object]) -> list[PredictResult]:
        return await self._all(self._predict_one, queries, PredictResult)

    async def rank(self, queries: Sequence[object]) -> list[RankAnswer]:
        return await self._all(self._rank_one, queries, RankAnswer)

    async def _predict_one(self, fields: object) -> PredictResult:
        query = _read(PredictQuery, fields)
        context = query.context()
        action = action_on(context.observation, query.action)
        preview = await preview_with_model(self.world_model, *mask_query(context, action))
        return PredictResult.model_validate(asdict(preview))

    async def _rank_one(self, fields: object) -> RankAnswer:
        assert self.ranker
        query = _read(RankQuery, fields)
        context = query.context()
        actions: list[Action] = []
        try:
            actions.extend(action_on(context.observation, each) for each in query.actions)
        except ActionError as error:
            raise ActionError(f"`actions.{len(actions)}`: {error}") from None
        context, actions = _masked(context, actions)
        previews = await gather(preview_with_model(self.world_model, context, each) for each in actions)
        states = (Prediction(each.prediction, each.confidence) for each in previews)
        candidates = [
            Candidate(action, prediction=state if self.ranks_with_states else None)
            for action, state in zip(actions, states, strict=True)
        ]
        ranking = await ask_here("ranker", self.ranker.rank, context, candidates)
        scored = zip(previews, ranking.scores, strict=True)
        ranked = [RankedAction.model_validate(asdict(each) | {"score": score}) for each, score in scored]
        return RankAnswer(best=ranking.best, candidates=ranked)

    async def _all(
        self, answer: Callable[[object], Awaitable[_Form]], queries: Sequence[object], form: type[_Form]
    ) -> list[_Form]:
        turns = asyncio.Semaphore(_AT_ONCE)

        async def one(query: object) -> _Form:
            async with turns:
                await asyncio.sleep(0)  # A model that never awaits would run the whole batch in one go.
                try:
                    return await answer(query)
                except ForeclickError as error:
                    return form(error=str(error))
                except Exception as error:
                    log.warning("A query failed with %r.", error)
                    return form(error=f"The model failed with {type(error).__name__}. See the server's log.")

        batch = gather(map(one, queries))
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(batch, self.loop))


@contextmanager
def start_model_loop() -> Iterator[asyncio.AbstractEventLoop]:
    """Run an event loop for the models on a thread. One that computes would block the server's."""
    stack = ExitStack()
    try:
        # Work goes to the loop itself, since the portal's own calls wait for as long as a model computes.
        yield stack.enter_context(start_blocking_portal()).call(asyncio.get_running_loop)
    finally:
        threading.Thread(target=stack.close, daemon=True).start()


def describe_problem(error: Mapping[str, Any], whole: str) -> str:
    """Put one of pydantic's errors into words, without the input that it would repeat."""
    field = ".".join(str(part) for part in error["loc"] if part != "body")
    problem = "Input should be a JSON object" if "model_" in error["type"] else error["msg"]
    return f"{f'`{field}`' if field else whole}: {problem.removeprefix('Value error, ')}. /docs has the form."


def _masked(context: Context, actions: list[Action]) -> tuple[Context, list[Action]]:
    """A ranker sees all the candidates, so a secret that one of them types is masked in all."""
    count = len(context.history)
    masked, last = mask_query(replace(context, history=(*context.history, *actions[:-1])), actions[-1])
    return replace(masked, history=masked.history[:count]), [*masked.history[count:], last]


def _read(form: type[_Form], fields: object) -> _Form:
    try:
        return form.model_validate(fields)
    except ValidationError as error:
        raise ForeclickError(describe_problem(error.errors()[0], "The query")) from None
