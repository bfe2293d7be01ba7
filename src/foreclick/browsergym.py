"""Importing this registers each arena task with BrowserGym, as "browsergym/foreclick.<task id>"."""

import atexit
from typing import Any

from browsergym.core.registration import register_task
from browsergym.core.task import AbstractBrowserTask

from foreclick.arena.suite import arena_task, splits
from foreclick.core.concurrency import run_sync
from foreclick.core.grammar import make_action
from foreclick.core.protocols import COPY_COOKIE
from foreclick.core.types import Observation
from foreclick.environment.episode import Episode, show
from foreclick.environment.settings import EpisodeSettings
from foreclick.environment.sites import Arena

_arena = Arena()  # BrowserGym makes a task object for each episode, and gives them nothing to share.
atexit.register(_arena.close)


class ArenaTask(AbstractBrowserTask):  # type: ignore[misc]
    """An `Episode` whose page BrowserGym drives. It is graded when the agent answers in the chat.

    BrowserGym's observation has no field for the answer's form, so it is in `task_info` and in the chat.
    """

    def __init__(self, seed: int, task_id: str) -> None:
        super().__init__(seed)
        self.slow_mo = 0
        self.task = arena_task(task_id)
        self._site, self._copy = _arena.site(*self.task.start), ""
        self._has_told_form = False

    def setup(self, page: Any) -> tuple[str, dict[str, Any]]:
        self._copy = run_sync(self._site.fork(None))
        first, *others = map(_arena.url, self.task.start)
        page.context.add_cookies(
            [{"name": COPY_COOKIE, "value": self._copy, "domain": "127.0.0.1", "path": "/"}]
        )
        for address in others:
            page.context.new_page().goto(address)
        page.goto(first)
        page.bring_to_front()
        settings = EpisodeSettings(_arena, site=self._site, site_copy=self._copy)
        self._episode, self._has_told_form = Episode(self.task, Observation("", first), None, settings), False
        return self.task.goal, {"answer_form": self.task.answer_form}

    def validate(self, page: Any, chat: list[dict[str, Any]]) -> tuple[float, bool, str, dict[str, Any]]:
        has_told_form, self._has_told_form = self._has_told_form, True
        if not chat or chat[-1]["role"] not in ("assistant", "infeasible"):
            return 0.0, False, "" if has_told_form else self.task.answer_form, {}
        verb = "report_infeasible" if chat[-1]["role"] == "infeasible" else "send_msg_to_user"
        show(self._episode, Observation(page.inner_text("body"), page.url))
        if not self._episode.done:
            seen = run_sync(self._episode.step(make_action(verb, chat[-1]["message"])))
            if not self._episode.done:
                return 0.0, False, seen.error, {}
        grade = run_sync(self._episode.grade())
        return float(grade.passed), True, "", {"failures": grade.failures}

    def teardown(self) -> None:
        if self._copy:
            run_sync(self._site.discard(self._copy))


for _identifier in splits():
    register_task(f"foreclick.{_identifier}", ArenaTask, task_kwargs={"task_id": _identifier})
