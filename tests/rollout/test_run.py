"""`run` and `score`, on a site that is no part of the arena."""

import json
import subprocess
import sys

import pytest
from support.web import Web

import foreclick
from foreclick.store import StoreFolder

pytestmark = pytest.mark.usefixtures("with_kept_chromium")


class Reader:
    """Follows the link, and answers with the heading there."""

    async def act(self, context):
        tree = context.observation.parsed
        if context.history:
            return f"stop({tree.nodes[1].name!r})"
        return f"click('{tree.ids[1]}')"


@pytest.fixture
def web():
    with Web() as server:
        for drink, price in (("tea", "3.50"), ("milk", "1.20")):
            server.serve(f"<a href=/{drink}/price>Price</a>", f"/{drink}")
            server.serve(f"<h1>{price}</h1>", f"/{drink}/price")
        yield server


def task_file(web, folder, tea="3.50"):
    rows = (
        {
            "id": drink,
            "goal": f"What does {drink} cost?",
            "start": [f"{web.url}/{drink}"],
            "checks": [{"kind": "exact", "value": price}],
        }
        for drink, price in (("tea", tea), ("milk", "9.99"))
    )
    (file := folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return file


def test_a_run_resumes_and_is_graded_again_without_its_site(web, tmp_path):
    file, store = task_file(web, tmp_path), tmp_path / "S"
    assert foreclick.run(file, store, policy=Reader, only="tea").success == 1
    report = foreclick.run(file, store, policy=Reader)
    assert (report.tasks, report.success, report.unscored) == (2, 0.5, 0)
    assert [failure.task for failure in report.failures] == ["milk"]
    assert len(web.asked("/tea")) == 1

    web.requests.clear()
    assert foreclick.score(store) == report
    assert foreclick.score(store, tasks=task_file(web, tmp_path, tea="4.00")).success == 0
    assert not web.requests
    with StoreFolder(store) as stored:
        assert [(each.reward, len(each.steps)) for each in stored.trajectories()] == [(1, 2), (0, 2)]


@pytest.mark.anyio
async def test_it_runs_inside_an_event_loop(web, tmp_path):
    assert foreclick.run(task_file(web, tmp_path), tmp_path / "S", policy=Reader, only="tea").success == 1
    assert foreclick.score(tmp_path / "S").success == 1


def test_an_edited_task_runs_again_and_counts_once(web, tmp_path):
    def task(kind, goal="Price?"):
        return foreclick.Task(id="a", goal=goal, start=[f"{web.url}/tea"], checks=[{"kind": kind}])

    assert foreclick.run([task("no_side_effects")], tmp_path, policy="idle").success == 1
    report = foreclick.run([task("impossible")], tmp_path, policy="idle")
    assert (report.tasks, report.success) == (1, 0)
    assert foreclick.score(tmp_path) == report
    other = foreclick.score(tmp_path, tasks=[task("impossible", "Weight?")])
    assert (other.tasks, other.success, other.not_run) == (0, None, 1)


def test_a_policy_that_cannot_be_made_or_is_not_async(web, tmp_path):
    class Keyless(Reader):
        def __init__(self):
            raise KeyError("API_KEY")

    class Plain:
        def act(self, context):
            return "stop()"

    file, store = task_file(web, tmp_path), tmp_path / "S"
    assert "API_KEY" in foreclick.run(file, store, policy=Keyless, limit=1).failures[0].reason
    with pytest.raises(foreclick.ForeclickError, match="async def act"):
        foreclick.run(file, store, policy=Plain, limit=1)


def test_an_episode_ends_at_its_limit(web, tmp_path):
    class Busy:
        async def act(self, context):
            return "not an action"

    checks = [{"kind": "exact", "value": "3.50"}]
    task = foreclick.Task(id="a", goal="Price?", start=[f"{web.url}/tea"], checks=checks, max_steps=2)
    assert foreclick.run([task], tmp_path, policy=Busy).success == 0
    with StoreFolder(tmp_path) as stored:
        [trajectory] = stored.trajectories()
    assert [bool(step.observation.error) for step in trajectory.steps] == [False, True, True]


def test_miniwob_is_graded_by_its_own_reward(tmp_path):
    class Clicker:
        async def act(self, context):
            tree = context.observation.parsed
            return f"click('{tree.ids[[node.role for node in tree.nodes].index('button')]}')"

    assert foreclick.run("miniwob", tmp_path, policy=Clicker, only="click-test").success == 1
    assert foreclick.run("miniwob", tmp_path, policy="idle", only="click-test").success == 0
    assert foreclick.run("miniwob", tmp_path, policy="random", limit=2).unscored == 0
    assert foreclick.score(tmp_path).by["policy"]["idle"].count == 1


LOGGING_POLICY = """
log = open("log", "w")

class Agent:
    async def act(self, context):
        log.write("acted ")
        return "stop('3.50')"
"""


def test_the_command_takes_a_policy_from_the_working_folder(web, tmp_path):
    (tmp_path / "mine.py").write_text(LOGGING_POLICY)
    command = ["run", task_file(web, tmp_path), "--policy", "mine:Agent", "--json"]
    done = subprocess.run([sys.executable, "-Pm", "foreclick", *command], cwd=tmp_path, capture_output=True)
    assert json.loads(done.stdout).items() >= {"tasks": 2, "success": 0.5, "unscored": 0}.items()
    assert (tmp_path / "log").read_text() == "acted " * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"policy": "best"}, "reference, stale, guess, idle, random or module:object"),
        ({"policy": "json:loads"}, "is no policy"),
        ({"policy": "mine.py:Agent"}, "Name its module"),
        ({"policy": "nowhere:Agent"}, "cannot be imported"),
        ({"policy": "idle", "split": "test"}, "unseen-instances"),
        ({"policy": "idle", "only": "shoe.*"}, "No task's id fits"),
    ],
)
def test_a_bad_request_names_the_fix_and_makes_no_store(tmp_path, options, message):
    with pytest.raises(foreclick.ForeclickError, match=message):
        foreclick.run("arena", tmp_path / "S", **options)
    assert not (tmp_path / "S").exists()
