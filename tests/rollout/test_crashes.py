"""Whose failure it is, through `run`: the agent's own code fails, and its model or ranker is unscored."""

import asyncio

import pytest
from support.chat_server import ChatServer
from support.web import Web

import foreclick
from foreclick.core.user_code import TIMEOUT_VARIABLE
from foreclick.store import StoreFolder


@pytest.fixture
def task():
    with Web() as web:
        web.serve("<a href=/price>Price</a> <a href=/help>Help</a>", "/")
        web.serve("<h1>3</h1>", "/price")
        # An episode meets this check by its first step, however it ends.
        checks = [{"kind": "page", "shows": ["3"]}]
        yield lambda goal: foreclick.Task(id=goal, goal=goal, start=[f"{web.url}/"], checks=checks)


class Moody:
    async def act(self, context):
        if not context.history:
            return f"click('{context.observation.parsed.ids[1]}')"
        if context.goal == "raise":
            raise KeyError("tea")
        if context.goal == "hang":
            await asyncio.Event().wait()
        if context.goal == "outage":
            raise foreclick.Unscored("search", "it is down")
        return None if context.goal == "none" else "stop()"


def test_a_policy_that_crashes_or_hangs_fails_and_is_stored_with_its_steps(task, tmp_path, monkeypatch):
    monkeypatch.setenv(TIMEOUT_VARIABLE, "2")
    tasks = list(map(task, ("solve", "raise", "hang", "none", "outage")))
    report = foreclick.run(tasks, tmp_path, policy=Moody)
    assert (report.success, report.unscored_reasons) == (0.25, {"search: it is down": 1})
    reasons = {each.task: each.reason for each in report.failures}
    assert reasons["raise"].startswith(f"The policy failed: KeyError('tea') at {__file__}")
    assert "no answer in 2 seconds" in reasons["hang"]
    assert "returned a NoneType" in reasons["none"]
    assert foreclick.score(tmp_path).failures == report.failures
    with StoreFolder(tmp_path) as store:
        stored = {each.goal: (each.reward, len(each.steps)) for each in store.trajectories()}
    assert stored == {"solve": (1, 2), "raise": (0, 2), "hang": (0, 2), "none": (0, 2), "outage": (None, 2)}


@pytest.mark.parametrize(("verdict", "unscored"), [("The first is best.", 1), ("<answer>A</answer>", 0)])
def test_best_of_two_is_scored_only_with_a_verdict(task, tmp_path, monkeypatch, verdict, unscored):
    monkeypatch.chdir(tmp_path)

    def reply(request):
        return verdict if "<option" in request.text else "Action: stop('1')\nAction: stop('2')"

    with ChatServer(reply) as server:
        agent = foreclick.Setup(best_of=2, model="m", base_url=server.url)
        assert foreclick.run([task("answer")], "S", policy=agent).unscored == unscored
