"""Asking a user's policy for an action. Whatever it raises or returns, only its own episode suffers."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import isawaitable

from foreclick.core.actions import Action
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.protocols import Policy
from foreclick.core.types import Context


@contextmanager
def blaming_the_policy() -> Iterator[None]:
    try:
        yield
    except ForeclickError:
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise Unscored("policy", f"{error!r} at {place.filename}, line {place.lineno}.") from error


async def choice_of(policy: Policy, context: Context) -> Action | str:
    with blaming_the_policy():
        if not isawaitable(acting := policy.act(context)):
            raise ForeclickError("The policy's `act` is a plain function. Write `async def act`.")
        choice = await acting
    if not isinstance(choice, Action | str):
        raise Unscored("policy", f"`act` returned a {type(choice).__name__}. Return an action, or its text.")
    return choice
