"""Graded web tasks as an environment for TRL's `GRPOTrainer`. docs/rl.md has a whole example."""

import asyncio
from collections.abc import Sequence
from typing import Any, Self

from foreclick.core.arguments import checking_arguments
from foreclick.rl.host import BOUNDS, MAX_CHARS, RolloutHost, RolloutSlot
from foreclick.rl.rows import make_rows
from foreclick.rl.starts import Start
from foreclick.rl.tasks import TaskSource, TrainingTasks

__all__ = ["EnvironmentFactory", "WebEnvironment", "environment_factory", "make_rows"]


class WebEnvironment:
    """One rollout at a time. TRL makes a tool of each public method but `reset` and `get_reward`."""

    def __init__(self, host: RolloutHost) -> None:
        self._slot = RolloutSlot(host)

    def reset(self, /, **row: Any) -> str:
        """Fork the state that a row of `make_rows` names, and return its goal and its page."""
        return self._slot.reset(Start.from_row(row)).text

    def get_reward(self) -> float | None:
        """End the rollout. Return 1 if it passed, 0 if it failed, and None if something of ours failed."""
        return self._slot.finish().reward

    # The model reads these two docstrings. They are async so that TRL runs a batch's calls together.
    async def act(self, action: str) -> str:
        """Take one action, and show what it changed.

        Args:
            action: Such as click('12'), fill('12', 'text'), fill('12', 'text', press_enter=True),
                select_option('12', 'label'), press('12', 'Enter'), hover('12'), goto('/path'), go_back()
                or tab_focus(1). End with stop('answer'), stop() or report_infeasible('why').
        """
        return (await asyncio.wrap_future(self._slot.act(action))).text

    async def observe(self, start: int = 1, find: str = "") -> str:
        """Show the page as it is now.

        Args:
            start: The line to begin at, for a page that was cut.
            find: Show only the lines with this text, and their neighbours.
        """
        return (await asyncio.wrap_future(self._slot.observe(start, find))).text


class EnvironmentFactory:
    """Makes environments that share one browser. It closes at exit, or at the end of a `with` block."""

    def __init__(self, host: RolloutHost) -> None:
        self._host = host

    def __call__(self) -> WebEnvironment:
        return WebEnvironment(self._host)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop Chromium and the sites."""
        self._host.close()


def environment_factory(
    tasks: TaskSource = "arena",
    *,
    split: str | None = None,
    only: Sequence[str] = (),
    max_chars: int = MAX_CHARS,
) -> EnvironmentFactory:
    """Return what `GRPOTrainer` takes as its `environment_factory`.

    Args:
        tasks: "arena", a task file or a list of tasks. None of them may reach a live site.
        split, only: The tasks that rows may name, as for `load_tasks`. By default they may name any.
        max_chars: The most characters of a page in one reply.
    """
    return EnvironmentFactory(RolloutHost(TrainingTasks(tasks, split, only), max_chars))


environment_factory = checking_arguments(environment_factory, BOUNDS)
