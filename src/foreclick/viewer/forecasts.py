"""The viewer's world models. A page never waits long for one: a slow prediction goes on in the background."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from foreclick.core.actions import Action
from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import WorldModel
from foreclick.core.text import digest
from foreclick.core.types import Context, Prediction
from foreclick.core.user_code import ask_apart, catch_crash, check_type

_PAGE_WAIT_SECONDS = 0.5
_DEADLINE_SECONDS = 120.0
_MOST_LATE = 3  # After so many in a row, an export stops asking that model.
_MOST_KEPT = 1024


class ViewedModel(NamedTuple):
    """A world model, its fingerprint, and the keys of the states that it was trained on."""

    model: WorldModel
    fingerprint: str
    trained_states: frozenset[str]


class Forecast(NamedTuple):
    """Where the model `failed`, `text` says why. One that `is_pending` has no text yet."""

    model: str
    text: str
    confidence: float | None = None
    note: str = ""
    failed: bool = False
    is_pending: bool = False


class Forecaster:
    """It asks each model once for each action. Unless it `is_live`, it waits for every answer."""

    def __init__(self, models: Mapping[str, ViewedModel], *, is_live: bool) -> None:
        self.models, self._is_live = models, is_live
        self._asked: dict[tuple[str, str], asyncio.Task[Forecast]] = {}
        self._late: Counter[str] = Counter()

    async def predict(self, label: str, context: Context, action: Action, *, retry: bool) -> Forecast:
        """With `retry`, a model that failed on this action is asked again."""
        seen = context.observation
        key = label, digest(context.goal, context.history, seen.tree, seen.url, action)
        task = self._asked.pop(key, None)
        if not task or (retry and task.done() and task.result().failed):
            task = asyncio.create_task(self._ask(label, context, action))
        self._asked[key] = task
        if len(self._asked) > _MOST_KEPT:
            self._asked.pop(next(iter(self._asked))).cancel()
        await asyncio.wait([task], timeout=_PAGE_WAIT_SECONDS if self._is_live else None)
        return task.result() if task.done() else Forecast(label, "", is_pending=True)

    async def close(self) -> None:
        for task in self._asked.values():
            task.cancel()
        await asyncio.gather(*self._asked.values(), return_exceptions=True)

    async def _ask(self, label: str, context: Context, action: Action) -> Forecast:
        late = Forecast(label, f"The model gave no answer in {_DEADLINE_SECONDS:g} seconds.", failed=True)
        if not self._is_live and self._late[label] >= _MOST_LATE:
            return late._replace(text="The model had stopped answering, and was not asked.")
        try:
            async with asyncio.timeout(_DEADLINE_SECONDS):
                with catch_crash("world model"):
                    said = await ask_apart("world model", self.models[label].model.predict, context, action)
            check_type("world model", "predict", said, Prediction, "a Prediction")
        except TimeoutError:
            self._late[label] += 1
            return late
        except ForeclickError as error:
            return Forecast(label, str(error), failed=True)
        self._late[label] = 0
        return Forecast(label, said.text, said.confidence)
