"""Asking a policy for an action. Whatever it raises or returns, only its own episode suffers."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from random import Random

from foreclick.agents.baselines import AtRandom, Idle
from foreclick.arena.reference import Guess, Reference, Stale
from foreclick.arena.suite import ALL_TEMPLATES
from foreclick.core.actions import Action
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.protocols import Deliberator, Environment, Policy
from foreclick.core.tasks import Task
from foreclick.core.types import Context, Decision
from foreclick.core.user_code import (
    CodeFailure,
    ask,
    ask_here,
    catch_crash,
    check_type,
    describe_crash,
    in_episode,
    is_built_in,
)
from foreclick.environment.sites import Arena

ORACLES = ("reference", "stale", "guess")
BUILT_IN = (*ORACLES, "idle", "random")


def has_reference(task: Task) -> bool:
    return task.template in ALL_TEMPLATES


def built_in_policy(name: str, task: Task, arena: Arena, seed: int) -> Policy:
    """Make one episode's policy from one of the names in `BUILT_IN`."""
    if name not in BUILT_IN:
        raise ForeclickError(
            f"There is no policy {name!r}. Use {', '.join(BUILT_IN)}, or an agent from `load_agent`."
        )
    if name not in ORACLES:
        return Idle() if name == "idle" else AtRandom(seed)
    if not has_reference(task):
        raise ForeclickError(
            f"Only the arena's tasks have a reference, and {task.id} is none. Name another policy."
        )
    template = ALL_TEMPLATES[task.template]
    if name == "guess":
        return Guess(template, task, arena, Random(f"{seed} {task.id}").getrandbits(32))
    return (Stale if name == "stale" else Reference)(template, task, arena)


async def crash_in(playing: Awaitable[None], seconds: float | None = None) -> str:
    """Play an episode, and say how the user's code crashed or was late in it. Empty if it did not."""
    try:
        with in_episode(seconds):
            await playing
    except CodeFailure as failure:
        return failure.sentence
    return ""


async def act(policy: Policy, context: Context) -> Action | str:
    """Ask a policy for its next action, under the deadline for the user's code."""
    with in_episode(), catch_policy_errors():
        choice = await ask("policy", policy.act, context)
    check_type("policy", "act", choice, Action | str, "an action, or its text")
    return choice


async def decide(policy: Deliberator, context: Context, environment: Environment) -> Decision:
    """Ask a policy that gives its reasons. It may fork the page, so it stays on this event loop."""
    crashes = nullcontext() if is_built_in(policy.decide) else catch_crash("policy")
    with in_episode(), catch_policy_errors(), crashes:
        decision = await ask_here("policy", policy.decide, context, environment)
    check_type("policy", "decide", decision, Decision, "a Decision")
    return decision


def make_policy(kind: Callable[[], Policy]) -> Policy:
    """Make one episode's policy from its class. If that crashes, the episode fails."""
    if not isinstance(kind, Deliberator):
        return _MadeAtFirstStep(kind)
    with catch_crash("policy"):
        return kind()


class _MadeAtFirstStep:
    """So the class is called under the deadline, and on the thread that will use what it opens."""

    def __init__(self, kind: Callable[[], Policy]) -> None:
        self._kind = kind
        self._policy: Policy | None = None

    async def act(self, context: Context) -> Action | str:
        @wraps(self._kind, updated=())
        async def make() -> Policy:
            return self._kind()

        if self._policy is None:
            self._policy = await ask("policy", make)
        return await ask("policy", self._policy.act, context)


@contextmanager
def catch_policy_errors() -> Iterator[None]:
    """Turn a fault of a built-in part into `Unscored`, since it says nothing of the agent."""
    try:
        yield
    except ForeclickError:
        raise
    except Exception as error:
        raise Unscored("policy", describe_crash(error)) from error
