"""What the templates share whose deciding step is the last: one press among several buttons."""

from collections.abc import Callable
from functools import wraps

from foreclick.arena.screen import Screen, ScreenElement, stop
from foreclick.core.checks import Database


def press(screen: Screen, after: ScreenElement, right: str, *wrong: str) -> str:
    """Press the chosen one of the buttons that follow a line."""
    action = after.next("button", screen.choose(right, *wrong)).click()
    screen.notes["pressed"] = True
    return action


def until_pressed(solve: Callable[..., str]) -> Callable[..., str]:
    @wraps(solve)
    def solve_once(screen: Screen, **values: object) -> str:
        return stop() if screen.notes.get("pressed") else solve(screen, **values)

    return solve_once


def times(count: int, check: Database) -> Database:
    return Database(rows=check.rows, count=count)
