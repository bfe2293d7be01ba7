"""The arena as a Gymnasium environment: `gymnasium.make("foreclick.gym:foreclick/Arena-v0")`."""

import atexit
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

import gymnasium
from anyio.from_thread import start_blocking_portal

from foreclick.core.access import GivenCredentials, GivenProxy, read_access
from foreclick.core.errors import ForeclickError
from foreclick.environment.browser import Browser
from foreclick.environment.episode import Episode
from foreclick.safety.consent import Consent
from foreclick.suites import load_suite

_Seen = dict[str, Any]


class AnyText(gymnasium.Space[str]):
    """Gymnasium's own `Text` has a fixed alphabet and length."""

    def contains(self, value: Any) -> bool:
        return isinstance(value, str)

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        return f"click('{self.np_random.integers(1, 50)}')"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AnyText)


class ArenaEnv(gymnasium.Env[_Seen, str]):
    """Each reset draws one of the chosen tasks. The reward is 1 at the end of an episode that passed."""

    def __init__(
        self,
        tasks: str = "arena",
        split: str | None = None,
        only: str | Sequence[str] = (),
        allow_writes: bool = False,
        reset: str | None = None,
        accept_dialogs: bool = False,
        http_credentials: GivenCredentials = None,
        proxy: GivenProxy = None,
        ignore_https_errors: bool = False,
    ) -> None:
        self.action_space = AnyText()
        self.observation_space = gymnasium.spaces.Dict(
            {key: AnyText() for key in ("goal", "answer_form", "tree", "url", "error")}
        )
        self._suite = load_suite(tasks)
        self._tasks = self._suite.choose(split, only, None, 0)
        access = read_access(http_credentials, proxy, ignore_https_errors)
        self._consent = Consent(allow_writes, reset, accept_dialogs, access)
        self._open, self._playing = ExitStack(), ExitStack()
        # A loop of its own keeps the browser answered between steps, and works inside a caller's loop.
        self._portal = self._open.enter_context(start_blocking_portal())
        self._browser = self._open.enter_context(self._portal.wrap_async_context_manager(Browser()))
        self._open.enter_context(self._playing)
        self._episode: Episode | None = None
        atexit.register(self._close_at_exit)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_Seen, dict[str, Any]]:
        super().reset(seed=seed)
        task = self._tasks[self.np_random.integers(len(self._tasks))]
        if options and "task" in options:
            [task] = self._suite.choose(None, [options["task"]], 1, 0)
        self._episode = None
        self._playing.close()
        opening = self._browser.episode(
            task, seed=int(self.np_random.integers(2**31)), **self._consent.arguments
        )
        self._episode = self._playing.enter_context(self._portal.wrap_async_context_manager(opening))
        return _seen(self._episode), {"task": task.id}

    def step(self, action: str) -> tuple[_Seen, float, bool, bool, dict[str, Any]]:
        if not (episode := self._episode) or episode.done:
            raise ForeclickError("No episode is under way. Call reset first.")
        self._portal.call(episode.step, action)
        if not episode.done:
            return _seen(episode), 0.0, False, False, {}
        grade, cut_off = self._portal.call(episode.grade), episode.is_out_of_steps
        return _seen(episode), float(grade.passed), not cut_off, cut_off, {"failures": grade.failures}

    def close(self) -> None:
        self._episode = None
        atexit.unregister(self._close_at_exit)
        self._open.close()

    def _close_at_exit(self) -> None:
        """An open portal would keep Python from ending. What cannot be closed now ends with it."""
        with suppress(RuntimeError):
            self._open.close()


def _seen(episode: Episode) -> _Seen:
    context = episode.context
    page = {name: getattr(context.observation, name) for name in ("tree", "url", "error")}
    return {"goal": context.goal, "answer_form": context.answer_form, **page}


gymnasium.register("foreclick/Arena-v0", f"{__name__}:ArenaEnv")
