"""What is done to an agent's goal, history and browser when a revision arrives."""

from typing import NamedTuple

from foreclick.core.errors import ForeclickError

BASELINE = "baseline"


class Strategy(NamedTuple):
    rewrites: bool = False  # One instruction takes the place of the first and its updates.
    clears: bool = False  # The history is dropped.
    resets: bool = False  # The browser starts again.
    rewinds: bool = False  # Browser and history go back to the last step that still fits the goal.


STRATEGIES = {
    BASELINE: Strategy(),
    "rewrite": Strategy(rewrites=True),
    "clear": Strategy(clears=True),
    "clear-rewrite": Strategy(clears=True, rewrites=True),
    "reset": Strategy(clears=True, resets=True),
    "reset-rewrite": Strategy(clears=True, resets=True, rewrites=True),
    "rewind": Strategy(rewinds=True),
}


def strategy_named(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise ForeclickError(f"There is no strategy {name!r}. Choose from {', '.join(STRATEGIES)}.")
    return STRATEGIES[name]
