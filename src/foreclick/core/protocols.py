"""The roles. Anything with these methods can play one. Each raises `Unscored` when it has no result."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from foreclick.core.actions import Action
from foreclick.core.types import Context, Message, Observation, Prediction, Reply, Verdict


@runtime_checkable
class Model(Protocol):
    """A language model. Call it as concurrently as you like: it sets its own bounds."""

    async def complete(self, messages: Sequence[Message]) -> Reply: ...


@runtime_checkable
class WorldModel(Protocol):
    async def predict(self, context: Context, action: Action) -> Prediction: ...


@runtime_checkable
class Judge(Protocol):
    """It takes no `Context`, so it cannot see the action: the prediction must carry the difference."""

    async def choose(self, prediction: str, states: Sequence[Observation]) -> Verdict: ...
