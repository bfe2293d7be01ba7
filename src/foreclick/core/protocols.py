"""The roles. Anything with these methods can play one. Each raises `Unscored` when it has no result."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol, Self, runtime_checkable

from foreclick.core.actions import Action
from foreclick.core.tasks import Change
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
UNPROMPTED_HEADER = "foreclick-unprompted"  # A page has sent the request by itself, before any action.


@runtime_checkable
class Model(Protocol):
    """A language model. Call it as concurrently as you like: it sets its own bounds."""

    async def complete(self, messages: Sequence[Message]) -> Reply:
        """Return the model's reply to a chat, whose `messages` come oldest first."""


@runtime_checkable
class WorldModel(Protocol):
    """Says what an action will do, without taking it."""

    async def predict(self, context: Context, action: Action) -> Prediction:
        """Return what `action` is expected to do on the page of `context`.

        Args:
            context: The goal, the past and the page.
            action: The action, which has not been taken.
        """


@runtime_checkable
class Judge(Protocol):
    """Matches a prediction to a page. It cannot see the action, so the prediction must tell them apart."""

    async def choose(self, prediction: str, states: Sequence[Observation]) -> Verdict:
        """Return which of the `states` the text `prediction` describes best.

        Args:
            prediction: What a world model said would happen.
            states: The states that may have followed.
        """


@runtime_checkable
class Proposer(Protocol):
    """Suggests actions for an agent to choose from."""

    async def propose(self, context: Context, count: int) -> Sequence[Candidate]:
        """Return from one to `count` candidates for this `context`, the likeliest first.

        Args:
            context: The goal, the past and the page.
            count: The most candidates to return.
        """


@runtime_checkable
class Ranker(Protocol):
    """Scores candidates by how well they serve the goal. Their order must not sway it."""

    async def rank(self, context: Context, candidates: Sequence[Candidate]) -> Ranking:
        """Return a score for each of the `candidates` in `context`. All have a prediction, or none has.

        Args:
            context: The goal, the past and the page.
            candidates: The actions to score.
        """


@runtime_checkable
class Policy(Protocol):
    """Chooses each action of an episode."""

    async def act(self, context: Context) -> Action | str:
        """Return the next action in `context`. An answer, such as `stop`, ends the episode.

        Args:
            context: The goal, the past and the page.
        """


@runtime_checkable
class Deliberator(Policy, Protocol):
    """A policy whose reasons are stored. It may fork the environment, and must not step it."""

    @property
    def vision(self) -> bool: ...

    async def decide(self, context: Context, environment: "Environment | None" = None) -> Decision: ...


class Environment(Protocol):
    """Something to observe, act on and fork, such as a page."""

    async def observe(self) -> Observation:
        """Return what an agent sees now. It changes nothing."""

    async def step(self, action: Action | str) -> Observation:
        """Take `action` and return what follows. If it fails, the observation has its error.

        Args:
            action: The action, or its text.
        """

    def fork(self) -> AbstractAsyncContextManager[Self]:
        """Return a context manager for a copy of this state. Nothing that happens there reaches this one."""


@runtime_checkable
class Site(Protocol):
    """A server with private copies of its state. Each request names one in the cookie `foreclick-copy`."""

    async def fork(self, copy: str | None) -> str:
        """Return the name of a new copy of `copy` or, given None, of the state that episodes start from.

        Args:
            copy: The name of the copy to start from, or None.
        """

    async def fingerprint(self, copy: str) -> str:
        """Return a digest of the state of `copy`. It is equal for two copies that got the same requests.

        Args:
            copy: The name that `fork` gave it.
        """

    async def discard(self, copy: str) -> None:
        """Forget `copy`, and free what it holds.

        Args:
            copy: The name that `fork` gave it.
        """


@runtime_checkable
class ReportsChanges(Protocol):
    """A `Site` that also says what was done to its data. Each step's observation then has `changes`."""

    async def take_changes(self, copy: str) -> Sequence[Change]:
        """Return what has changed in `copy` since this was last asked, or since the copy was made.

        Args:
            copy: The name that `fork` gave it.
        """
