"""A run reuses only what the same agent stored or was told, and shares each cap and names its grader."""

import importlib
import shutil
import sys
from pathlib import Path

import pytest
from support.chat_server import ChatServer, completion
from support.web import Web

import foreclick
from foreclick import ForeclickError, Setup, Task
from foreclick.core.checks import Exact, WholeTrajectory
from foreclick.improvement.loop import claim_folder

pytestmark = pytest.mark.usefixtures("with_kept_chromium")
RIGHT, WRONG = "Action: stop('5')", "Action: stop('4')"


@pytest.fixture
def tasks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Web() as web:
        web.serve("<h1>5</h1>", "/")
        yield [Task(id="t", goal="Price?", start=(f"{web.url}/",), max_steps=3, checks=(Exact(value="5"),))]


@pytest.fixture
def server():
    """It says whatever `says` is now."""
    with ChatServer(lambda request: running.says) as running:
        running.says = RIGHT
        yield running


def run(tasks, server, store="S", **options):
    return foreclick.run(tasks, store, policy="llm", model="m", base_url=server.url, **options)


def test_an_episode_with_no_reply_is_unscored_and_played_by_the_next_run(tasks, server):
    server.says = completion("Action: stop('5", finish_reason="length")
    report = run(tasks, server)
    [reason] = report.unscored_reasons
    assert report.success is None and reason.startswith("model: ") and "max_tokens" in reason
    server.says = RIGHT
    assert run(tasks, server).success == 1


def test_new_weights_are_asked_by_a_new_run_and_by_one_whose_server_tells_of_them(tasks, server):
    assert run(tasks, server, name="x").success == 1
    server.says = WRONG
    assert (run(tasks, server, name="x").success, len(server.requests)) == (1, 1)
    shutil.rmtree("S")
    assert run(tasks, server, name="x").success == 0
    server.says, server.models = RIGHT, [{"id": "round-2.gguf"}]
    for _ in range(2):
        [name] = (report := run(tasks, server, name="x")).by["policy"]
        assert (report.success, name[:3], len(server.requests)) == (1, "x #", 3)


def test_a_run_that_a_cap_stopped_pays_for_no_reply_twice(tasks):
    with ChatServer([completion("Action: scroll(0, 9)", tokens=(450, 9)), RIGHT]) as server:
        Path("foreclick.toml").write_text("[models.policy]\ncap_tokens = 100")
        with pytest.raises(ForeclickError, match="cap_tokens"):
            run(tasks, server)
        Path("foreclick.toml").unlink()
        assert (run(tasks, server).success, len(server.requests)) == (1, 2)


def test_edited_code_runs_afresh(tasks, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    for answer, success in (("wrong", 0), ("5", 1)):
        Path("edited.py").write_text(f'class A:\n async def act(self, _):\n  return "stop({answer!r})"')
        importlib.invalidate_caches()
        assert foreclick.run(tasks, "S", policy="edited:A").success == success
        del sys.modules["edited"]


def test_compared_agents_share_one_cap(tasks, server):
    server.says = completion(RIGHT, tokens=(900, 50))
    Path("foreclick.toml").write_text("[models.policy]\ncap_tokens = 1000")
    agents = {str(chars): Setup(max_chars=chars) for chars in (2000, 3000, 4000, 5000)}
    with pytest.raises(ForeclickError, match="1,900 tokens"):
        foreclick.compare(tasks, "S", agents, model="m", base_url=server.url)
    assert len(server.requests) == 2


def test_an_episode_waits_for_a_grader_that_is_named_and_the_report_names_it(tasks, server):
    tasks = [tasks[0].model_copy(update={"checks": (WholeTrajectory(),)})]
    report = run(tasks, server)
    assert (report.unscored, report.grader, len(server.requests)) == (1, None, 1)
    with ChatServer(["<verdict>incorrect</verdict>"]) as grader:
        scored = foreclick.score("S", model="g", base_url=grader.url)
        Path("foreclick.toml").write_text(f'[models.grader]\nmodel = "h"\nbase_url = "{grader.url}"')
        reports = scored, run(tasks, server), foreclick.score("S")
    assert [(each.success, each.grader) for each in reports] == [(0, "g"), (0, "g"), (0, "h")]
    assert len(server.requests) == 1


def test_an_improve_folder_goes_on_only_with_its_teacher_as_far_as_it_recorded_one(tmp_path):
    def enter(folder, **settings):
        with claim_folder(tmp_path / folder, settings) as entered:
            return entered

    enter("earlier", teacher="mine:A")
    assert enter("earlier", teacher="mine:A #1", teacher_identity="1")
    enter("later", teacher="mine:A #1", teacher_identity="1")
    for folder, teacher in (("earlier", "mine:B #2"), ("later", "mine:A #2")):
        with pytest.raises(ForeclickError, match="teacher was"):
            enter(folder, teacher=teacher, teacher_identity="2")
