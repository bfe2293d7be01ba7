"""Asking a policy, ranker or world model that the user wrote: its deadline, and whose fault a failure is."""

import asyncio
import os
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from inspect import isawaitable
from typing import Any, TypeVar

from foreclick.core.deadlines import Overdue, call_within
from foreclick.core.errors import ForeclickError, Unscored

Result = TypeVar("Result")

DEFAULT_TIMEOUT = 300.0
TIMEOUT_VARIABLE = "FORECLICK_POLICY_TIMEOUT"

# What the clients of OpenAI and Anthropic, and those modelled on them, raise when an endpoint fails.
_ENDPOINT_ERRORS = {"APIConnectionError", "AuthenticationError", "InternalServerError", "RateLimitError"}
_WRONG_THREAD = ("can only be used in that same thread", "only works in main thread")  # SQLite, signals

_EPISODE_TIMEOUT: ContextVar[float] = ContextVar("episode timeout")


class CodeFailure(Unscored):
    """The user's code crashed or was late. Its own episode fails, and any other work has no result."""

    def __reduce__(self) -> tuple[type["CodeFailure"], tuple[str, str]]:
        return CodeFailure, (self.boundary, self.reason)

    @property
    def sentence(self) -> str:
        return f"The {self.boundary} failed: {self.reason}"


def resolve_timeout(seconds: float | None = None) -> float:
    """The seconds for one call: those given, or else the environment's, or else the default."""
    given = (os.environ.get(TIMEOUT_VARIABLE) or DEFAULT_TIMEOUT) if seconds is None else seconds
    try:
        if float(given) > 0:
            return float(given)
    except ValueError:
        pass
    name = TIMEOUT_VARIABLE if seconds is None else "--policy-timeout"
    raise ForeclickError(f"{name} is {given!r}. Give a number of seconds above 0, such as 600.")


def timeout_flag(seconds: float) -> str:
    """Return the flag that ends an agent's name, so that a late episode is played again with more time."""
    return "" if seconds == DEFAULT_TIMEOUT else f" --policy-timeout {seconds:g}"


@contextmanager
def in_episode(seconds: float | None = None) -> Iterator[None]:
    """Within it, `ask` keeps the user's code off this event loop, and its crash is a `CodeFailure`."""
    token = _EPISODE_TIMEOUT.set(resolve_timeout(seconds or _EPISODE_TIMEOUT.get(None)))
    try:
        yield
    finally:
        _EPISODE_TIMEOUT.reset(token)


async def ask(role: str, method: Callable[..., Awaitable[Result]], *arguments: Any) -> Result:
    """Call a part of an agent. Outside an episode the event loop is the user's, so the call stays on it."""
    if is_built_in(method) or _EPISODE_TIMEOUT.get(None) is None:
        return await ask_here(role, method, *arguments)
    with catch_crash(role):
        return await ask_apart(role, method, *arguments)


async def ask_apart(role: str, method: Callable[..., Awaitable[Result]], *arguments: Any) -> Result:
    """Call it on the thread for the user's code, where the deadline also ends a call that blocks."""
    if is_built_in(method):
        return await method(*arguments)
    seconds = resolve_timeout(_EPISODE_TIMEOUT.get(None))
    try:
        return await call_within(seconds, lambda: _start(role, method, *arguments))
    except Overdue as overdue:
        if any(name.startswith("foreclick.llm.") for name in overdue.modules):
            raise Unscored("model", f"the {role} was waiting for it, and {_late(seconds)}") from None
        raise CodeFailure(role, _late(seconds)) from None


async def ask_here(role: str, method: Callable[..., Awaitable[Result]], *arguments: Any) -> Result:
    """Call it on this event loop, as code must be that uses the page."""
    if is_built_in(method):
        return await method(*arguments)
    seconds = resolve_timeout(_EPISODE_TIMEOUT.get(None))
    try:
        async with asyncio.timeout(seconds) as deadline:
            return await _start(role, method, *arguments)
    except TimeoutError:
        if deadline.expired():
            raise CodeFailure(role, _late(seconds)) from None
        raise


def _start(role: str, method: Callable[..., Awaitable[Result]], *arguments: Any) -> Awaitable[Result]:
    if not isawaitable(work := method(*arguments)):
        name = getattr(method, "__name__", "method")
        raise ForeclickError(f"The {role}'s `{name}` is a plain function. Write `async def {name}`.")
    return work


def check_type(role: str, method: str, result: object, kind: Any, wanted: str) -> None:
    if not isinstance(result, kind):
        raise CodeFailure(role, f"`{method}` returned a {type(result).__name__}. Return {wanted}.")


def is_built_in(code: object) -> bool:
    """Whether it is Foreclick's own, which waits only on models and browsers that have deadlines."""
    return str(getattr(code, "__module__", "")).partition(".")[0] == "foreclick"


@contextmanager
def catch_crash(role: str) -> Iterator[None]:
    """Turn a crash into a `CodeFailure`. An error that stops the command, or is `Unscored`, passes."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, Unscored) or _stops_the_command(error):
            raise
        if isinstance(error, ExceptionGroup) and not error.split(Unscored)[1]:  # From a task group.
            with catch_crash(role):
                raise error.exceptions[0] from None
        if any(kind.__name__ in _ENDPOINT_ERRORS for kind in type(error).__mro__):
            raise Unscored("model", f"the {role}'s own client raised {type(error).__name__}.") from error
        if any(words in str(error) for words in _WRONG_THREAD):
            raise ForeclickError(
                f"The {role} runs on a thread of its own, and uses something that belongs to another. "
                f"Open that at its first call. It raised {describe_crash(error)}"
            ) from error
        raise CodeFailure(role, describe_crash(error)) from error


def _stops_the_command(error: BaseException) -> bool:
    """Whether it is about the setup, as a spending cap or a missing extra is, and not about this episode."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    is_from_a_model = any(name.startswith("foreclick.llm.") for name in modules)
    is_about_setup = is_from_a_model or modules[-1] in (__name__, "foreclick.core.errors")
    return isinstance(error, ForeclickError) and is_about_setup


def describe_crash(error: BaseException) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{error!r} at {place.filename}, line {place.lineno}."


def _late(seconds: float) -> str:
    fix = f"If it needs longer, give --policy-timeout or set {TIMEOUT_VARIABLE}"
    return f"it gave no answer in {seconds:g} seconds. {fix}."
