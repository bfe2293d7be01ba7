"""Importing this registers each arena task with BrowserGym, as "browsergym/foreclick.<task id>"."""

import atexit
from typing import Any

from browsergym.core.registration import register_task
from browsergym.core.task import AbstractBrowserTask

from foreclick.arena.suite import arena_task, splits
from foreclick.core.concurrency import run_sync
from foreclick.core.protocols import COPY_COOKIE
from foreclick.core.tasks import IMPOSSIBLE, RESTATE, Evidence, site_of
from foreclick.core.types import Trajectory
from foreclick.environment.sites import Arena
from foreclick.graders.bare import is_bare
from foreclick.graders.grade import Graders
from foreclick.llm.roles import Roles

_arena = Arena()  # BrowserGym makes a task object for each episode, and gives them nothing to share.
atexit.register(_arena.close)


class ArenaTask(AbstractBrowserTask):  # type: ignore[misc]
    """The episode has a private copy of its sites. It is graded when the agent answers in the chat.

    BrowserGym's observation has no field for the answer's form, so it is in `task_info` and in the chat.
    """

    def __init__(self, seed: int, task_id: str) -> None:
        super().__init__(seed)
        self.slow_mo = 0
        self.task = arena_task(task_id)
        self._site, self._copy = _arena.site(*self.task.start), ""
        self._first_answer: str | None = None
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
        self._first_answer, self._has_told_form = None, False
        return self.task.goal, {"answer_form": self.task.answer_form}

    def validate(self, page: Any, chat: list[dict[str, Any]]) -> tuple[float, bool, str, dict[str, Any]]:
        has_told_form, self._has_told_form = self._has_told_form, True
        if not chat or chat[-1]["role"] not in ("assistant", "infeasible"):
            return 0.0, False, "" if has_told_form else self.task.answer_form, {}
        answer = IMPOSSIBLE if chat[-1]["role"] == "infeasible" else chat[-1]["message"]
        if self._first_answer is None and not is_bare(answer, self.task.goal):
            self._first_answer = answer
            return 0.0, False, RESTATE, {}
        evidence = Evidence(
            answer=answer,
            first_answer=self._first_answer,
            url=_arena.place(page.url),
            tree=page.inner_text("body"),
            changes=run_sync(self._site.changes(self._copy)),
        )
        unrecorded = Trajectory("", site_of(self.task.start[0]), self.task.goal, ())
        grade = run_sync(Graders(Roles()).grade(self.task, evidence, unrecorded))
        return float(grade.passed), True, "", {"failures": grade.failures}

    def teardown(self) -> None:
        if self._copy:
            run_sync(self._site.discard(self._copy))


for _identifier in splits():
    register_task(f"foreclick.{_identifier}", ArenaTask, task_kwargs={"task_id": _identifier})
