"""The roles. Anything with these methods can play one. Each raises `Unscored` when it has no result."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol, Self, runtime_checkable

from foreclick.core.actions import Action
from foreclick.core.types import (
    Candidate,
    Context,
    Decision,
    Message,
    Observation,
    Prediction,
    Ranking,
    Reply,
    Verdict,
)

COPY_COOKIE = "foreclick-copy"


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


@runtime_checkable
class Proposer(Protocol):
    async def propose(self, context: Context, count: int) -> Sequence[Candidate]:
        """At least one candidate and at most `count`, the likeliest first."""


@runtime_checkable
class Ranker(Protocol):
    async def rank(self, context: Context, candidates: Sequence[Candidate]) -> Ranking:
        """Either every candidate has a prediction or none has. Their order must not sway the scores."""


@runtime_checkable
class Policy(Protocol):
    async def act(self, context: Context) -> Action | str:
        """The next action. `stop`, `send_msg_to_user` and `report_infeasible` end the episode."""


@runtime_checkable
class Deliberator(Policy, Protocol):
    """A policy whose reasons are stored. It may fork the environment, and must not step it."""

    @property
    def vision(self) -> bool: ...

    async def decide(self, context: Context, environment: "Environment | None" = None) -> Decision: ...


class Environment(Protocol):
    async def observe(self) -> Observation: ...

    async def step(self, action: Action | str) -> Observation:
        """An action that fails raises nothing. The observation has its error."""

    def fork(self) -> AbstractAsyncContextManager[Self]:
        """The same state, where nothing that happens reaches this one."""


@runtime_checkable
class Site(Protocol):
    """A server with private copies of its state. Each request names one in the cookie `foreclick-copy`."""

    async def fork(self, copy: str | None) -> str:
        """Name a new copy of `copy` as it is now or, given None, of the state that episodes start from."""

    async def fingerprint(self, copy: str) -> str:
        """Equal for two copies that the same requests were made to."""

    async def discard(self, copy: str) -> None: ...
