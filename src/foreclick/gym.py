"""The arena as a Gymnasium environment: `gymnasium.make("foreclick.gym:foreclick/Arena-v0")`."""

import asyncio
import threading
from collections.abc import Coroutine, Sequence
from contextlib import AsyncExitStack
from typing import Any, TypeVar

import gymnasium

from foreclick.core.errors import ForeclickError
from foreclick.environment.browser import Browser
from foreclick.environment.episode import Episode
from foreclick.graders.grade import Graders
from foreclick.llm.roles import Roles
from foreclick.revisions import AtMilestones
from foreclick.safety.consent import Consent
from foreclick.suites import open_suite

_Result = TypeVar("_Result")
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
    ) -> None:
        self.action_space = AnyText()
        self.observation_space = gymnasium.spaces.Dict(
            {key: AnyText() for key in ("goal", "answer_form", "tree", "url", "error")}
        )
        self._open, self._episode = AsyncExitStack(), AsyncExitStack()
        consent = Consent(allow_writes, reset, accept_dialogs)
        self._suite = self._open.enter_context(open_suite(tasks, consent))
        self._tasks = self._suite.choose(split, only, None, 0)
        self._browser, self._graders = Browser(), Graders(Roles())
        self._open.push_async_exit(self._browser)
        self._open.push_async_exit(self._episode)
        self._attempt: Episode | None = None
        # A loop of its own keeps the browser answered between steps, and works inside a caller's loop.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_Seen, dict[str, Any]]:
        super().reset(seed=seed)
        task = self._tasks[self.np_random.integers(len(self._tasks))]
        if options and "task" in options:
            [task] = self._suite.choose(None, [options["task"]], 1, 0)
        self._attempt = None
        self._wait(self._episode.aclose())
        reviser = AtMilestones(roles=self._graders.roles)
        beginning = self._suite.begin(self._browser, task, int(self.np_random.integers(2**31)), reviser)
        self._attempt = self._wait(self._episode.enter_async_context(beginning))
        return _seen(self._attempt), {"task": task.id}

    def step(self, action: str) -> tuple[_Seen, float, bool, bool, dict[str, Any]]:
        if not (attempt := self._attempt) or attempt.is_over:
            raise ForeclickError("No episode is under way. Call reset first.")
        self._wait(attempt.step(action))
        if not attempt.is_over:
            return _seen(attempt), 0.0, False, False, {}
        evidence = self._wait(attempt.evidence_for(self._graders))
        grade = self._wait(self._graders.grade(attempt.task, evidence, attempt.trajectory()))
        cut_off = attempt.is_out_of_steps
        return _seen(attempt), float(grade.passed), not cut_off, cut_off, {"failures": grade.failures}

    def close(self) -> None:
        if not self._loop.is_closed():
            self._wait(self._open.aclose())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _wait(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


def _seen(attempt: Episode) -> _Seen:
    context = attempt.context
    seen = context.observation
    return {
        "goal": context.goal,
        "answer_form": context.answer_form,
        "tree": seen.tree,
        "url": seen.url,
        "error": seen.error,
    }


gymnasium.register("foreclick/Arena-v0", f"{__name__}:ArenaEnv")
