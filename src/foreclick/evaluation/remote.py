"""Trained world models whose predictions are made on a cluster's workers."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from foreclick.cluster.bundle import FileBundle
from foreclick.cluster.distribution import spread
from foreclick.core.actions import Action
from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import WorldModel
from foreclick.core.types import Context, Prediction
from foreclick.llm.roles import Roles
from foreclick.world_models.load import open_world_model

_Query = tuple[str, Context, Action]
_PREDICTIONS_AT_ONCE = 32


@contextmanager
def predicting_on(cluster: str | None, folders: Mapping[str, str | Path]) -> Iterator[dict[str, WorldModel]]:
    """Yield trained world models that predict on workers, by label. An endpoint's would gain nothing."""
    if cluster is None:
        yield {}
        return
    if not folders:
        raise ForeclickError(
            "--cluster spreads a trained world model's predictions. Name one, or leave it out."
        )
    bundle = FileBundle()
    job = _Predictions({label: bundle.carry(folder) for label, folder in folders.items()})
    with spread(cluster, job, bundle, _PREDICTIONS_AT_ONCE) as pool:
        yield {label: _RemoteModel(label, pool.do) for label in folders}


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
class _RemoteModel:
    label: str
    ask: Callable[[_Query], Awaitable[Prediction]]

    async def predict(self, context: Context, action: Action) -> Prediction:
        return await self.ask((self.label, context, action))
