"""The environment for TRL, called as its trainer calls it."""

import asyncio
import inspect
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import foreclick
from foreclick import Episode, ForeclickError, ForkError, Unscored
from foreclick.browser.cdp import Connection, chromium
from foreclick.browser.engine import Engine
from foreclick.core.concurrency import first_of
from foreclick.environment.browser import end_when_hung
from foreclick.graders.grade import Graders
from foreclick.rl import groups
from foreclick.rl.rollout import OVER
from foreclick.trl import WebEnvironment, environment_factory, make_rows

pytestmark = pytest.mark.usefixtures("with_kept_apps", "with_kept_chromium")


class Adds:
    """It strays and slips on its way to adding a note."""

    async def act(self, context):
        seen = context.observation
        plan = [f"goto('{seen.url}about')", "click('999')", "go_back()", "fill('{Note}', 'plum')"]
        plan += ["click('{Add}')", "stop('Done')"]
        return plan[len(context.past)].format_map(ids_in(seen.tree))


def ids_in(text):
    return {name: number for number, name in re.findall(r"\[(\d+)\] \w+ '(\w+)'", text)}


def act(environment, action):
    return asyncio.run(environment.act(action))


def group_of(factory, row, size):
    group = [factory() for _ in range(size)]
    return group, [each.reset(**row) for each in group]


def add(environment, prompt):
    return act(environment, f"click('{ids_in(prompt)['Add']}')")


@pytest.fixture(scope="module")
def factory(task_file):
    with environment_factory(task_file, max_chars=800) as factory:
        yield factory


@pytest.fixture(scope="module")
def rows(task_file):
    return json.loads(json.dumps(make_rows(task_file, only=["add"], policy=Adds)))


def test_a_policy_gives_a_row_for_each_step_that_leaves_something_to_do(rows):
    assert [len(each["actions"]) for each in rows] == [0, 1, 2, 3]  # The slip is left out.
    assert rows[1]["actions"] == ["goto('app/about')"]  # It has no port.


def test_a_group_plays_its_prefix_once_and_each_rollout_is_graded_apart(factory, rows, monkeypatch):
    played, play = [], groups.play_prefix
    monkeypatch.setattr(groups, "play_prefix", lambda *given: played.append(given) or play(*given))
    group, prompts = group_of(factory, rows[-1] | {"seed": 7, "other column": 1}, 3)
    assert (len(played), len(set(prompts))) == (1, 1)
    assert prompts[0].startswith("Goal: Add a note.") and "value='plum'" in prompts[0]
    assert "plum from stranger" in add(group[0], prompts[0])
    assert act(group[0], "stop()") == act(group[0], "go_back()") == OVER
    add(group[1], prompts[1])  # It gives no answer.
    assert "plum from" not in asyncio.run(group[2].observe())
    assert [each.get_reward() for each in group * 2] == [1, 1, 0] * 2


def test_a_row_finds_its_elements_under_other_ids(factory, rows):
    known = re.search(r"\d+", rows[-1]["actions"][-1])[0]
    moved = json.loads(json.dumps(rows[-1]).replace(f"'{known}'", "'77'").replace(f'"{known}\\"', '"77\\"'))
    assert "'77'" in moved["actions"][-1] and "value='plum'" in factory().reset(**moved)


def test_calls_of_one_turn_run_in_order_and_a_reply_has_only_the_change(factory):
    note = ids_in((environment := factory()).reset(task="add"))["Note"]

    async def turn():
        return await asyncio.gather(*(environment.act(f"fill('{note}', '{each}')") for each in "abc"))

    changes = [reply.partition("changed):\n")[2].split(maxsplit=1)[1] for reply in asyncio.run(turn())]
    assert changes == [f"[{note}] textbox 'Note' value='{each}'" for each in "abc"]


def test_bad_actions_are_the_models_own_and_use_up_its_steps(factory):
    (environment := factory()).reset(task="add")
    bad = ["click('999')", None, "\ud83d", f"keyboard_type('{'a' * 20_000}')\nnoop()", "goto('file:///')"]
    replies = [act(environment, each) for each in bad]
    replies += [asyncio.run(environment.observe(each)) for each in (999, "x")]
    assert all(each.startswith("Error: ") and len(each.encode()) < 300 for each in replies)
    assert (act(environment, "go_back()"), environment.get_reward()) == (OVER, 0)


def test_a_reset_that_fails_leaves_no_earlier_reward(factory):
    (environment := factory()).reset(task="add")
    with pytest.raises(foreclick.ForeclickError, match="nowhere"):
        environment.reset(task="nowhere")
    with pytest.raises(foreclick.ForeclickError, match="Call reset first"):
        environment.get_reward()


def test_a_long_page_is_cut_and_the_rest_can_be_found(factory):
    prompt = (environment := factory()).reset(task="add")
    reply = act(environment, f"fill('{ids_in(prompt)['Note']}', '{'long ' * 500}', press_enter=True)")
    assert len(reply) < 850 and "Cut at line" in reply and "Badge" not in reply
    assert "Badge" in asyncio.run(environment.observe(find="badge"))


@pytest.mark.parametrize(
    ("owner", "method", "failure"),
    [
        (Episode, "fork", ForkError("the pages differ.")),
        (Episode, "step", Unscored("browser", "it has gone.")),
        (Episode, "step", KeyError("a fault of ours")),
        (Graders, "grade", Unscored("grader", "it wanted quince.")),
    ],
)
def test_our_failure_has_no_reward_and_spares_the_siblings(factory, monkeypatch, owner, method, failure):
    def fail(*_):
        raise failure

    [sibling], prompts = group_of(factory, {"task": "word"}, 1)
    with monkeypatch.context() as patch:
        patch.setattr(owner, method, fail)
        told = [(failed := factory()).reset(task="word"), act(failed, "stop('pear')")]
    assert (failed.get_reward(), told[-1]) == (None, OVER)
    assert "quince" not in "".join(told + prompts)
    assert failed.reset(task="word") == prompts[0]
    act(failed, "stop('quince')")
    assert (failed.get_reward(), sibling.get_reward()) == (1, 0)


def test_a_server_that_dies_costs_only_its_own_rollout(factory, rows):
    group, prompts = group_of(factory, rows[-1], 2)
    add(group[0], prompts[0])
    servers = [each for each in psutil.Process().children(recursive=True) if "notes_app" in command_of(each)]
    written = [each for each in servers if Path(each.cmdline()[-1], "last.txt").exists()]
    max(written, key=lambda each: Path(each.cmdline()[-1], "last.txt").stat().st_mtime).kill()
    act(group[0], "goto('app/about')")
    assert [each.get_reward() for each in group] == [None, 0]


def command_of(process):
    try:
        return " ".join(process.cmdline()[:3])
    except psutil.Error:
        return ""


@pytest.mark.parametrize("action", ["click('999')", "stop()"])
def test_a_prefix_that_fails_or_ends_the_task_has_no_reward(factory, caplog, action):
    assert (environment := factory()).reset(task="word", actions=[action]) == OVER
    assert environment.get_reward() is None and "row: action 1" in caplog.text


def test_the_next_group_recovers_from_a_dead_browser_and_nothing_is_left(task_file, monkeypatch):
    started, start = [], chromium._start
    monkeypatch.setattr("foreclick.environment.browser.run_chromium", chromium.run_chromium)
    monkeypatch.setattr(chromium, "_start", lambda *given: started.append(start(*given)) or started[-1])
    with environment_factory(task_file) as factory:
        group, _ = group_of(factory, {"task": "add"}, 3)
        os.killpg(started[0].pid, signal.SIGKILL)
        assert (act(group[0], "go_back()"), group[0].get_reward()) == (OVER, None)
        assert group[2].get_reward() is None  # It has taken no step since.
        prompt = group[0].reset(task="add")  # Its group still has a member, and a dead parent.
        act(group[0], f"fill('{ids_in(prompt)['Note']}', 'fig', press_enter=True)")
        assert group[0].get_reward() == 1
        del group[1]  # It is dropped with its rollout open.
        monkeypatch.setattr(groups, "IDLE_GROUPS", 1)
        for seed in (1, 2):
            group[0].reset(task="add", seed=seed)
        host = factory._host
        assert [each.seed for each in host.groups._current] == [1, 2] and len(host.rollouts) <= 3
    assert (host.rollouts, host.groups._current) == (set(), {})
    assert [each.poll() is not None for each in started] == [True, True]
    with pytest.raises(ForeclickError, match="are closed"):
        factory().reset(task="add")


@pytest.mark.anyio
async def test_a_chromium_that_stops_answering_is_ended():
    connection = Connection(lambda message: None)
    (browser := foreclick.Browser())._engine = Engine(connection)
    await asyncio.wait_for(first_of(connection.closed.wait(), end_when_hung(browser, 0.01)), 60)
    assert browser._engine.session.ended


def test_rows_from_the_reference_and_from_a_store_start_in_the_middle_of_an_arena_task(tmp_path):
    chosen = {"only": ["map.phone-of.5"]}
    foreclick.run("arena", policy="reference", store=tmp_path / "store", **chosen)
    [row] = make_rows("arena", policy="reference", last=1, **chosen)
    assert make_rows("arena", store=tmp_path / "store", **chosen)[-1] == row
    assert len(row["actions"]) == 2 and "4026" not in json.dumps(row)
    with environment_factory("arena") as factory:
        environment = factory()
        assert "+358 9 694 4026" in environment.reset(**row)
        act(environment, "stop('+358 9 694 4026')")
        assert environment.get_reward() == 1


@pytest.mark.parametrize(
    "fields",
    [
        {"start": "http://127.0.0.1:9/"},
        {"start": ["map", "http://127.0.0.1:9/"]},
        {"allow": "*"},
        {"search_page": "http://127.0.0.1:9/"},
    ],
)
def test_a_live_site_is_refused(fields):
    task = foreclick.Task(
        **{"id": "a", "goal": "Go.", "start": "map", "checks": [{"kind": "impossible"}]} | fields
    )
    for tasks in ([task], "http://127.0.0.1:9/"):
        for function in (environment_factory, make_rows):
            with pytest.raises(ForeclickError, match=r"live site.*foreclick mirror"):
                function(tasks)


@pytest.mark.parametrize(
    ("row", "error"),
    [
        ({}, "`task` cannot be used"),
        ({"task": "ad"}, "no task 'ad'.*such as add"),
        ({"task": "add", "actions": "go_back()"}, "`actions` cannot be used"),
        ({"task": "add", "elements": ["{}"]}, "0 `actions` and 1 `elements`"),
    ],
)
def test_a_bad_row_is_the_users_error(factory, row, error):
    with pytest.raises(ForeclickError, match=error):
        factory().reset(**row)


def test_only_act_and_observe_become_tools():
    names = [name for name, _ in inspect.getmembers(WebEnvironment, inspect.isfunction) if name[0] != "_"]
    assert names == ["act", "get_reward", "observe", "reset"]


INTERRUPTED = """
import signal, sys, foreclick.trl
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits none.
environment = foreclick.trl.environment_factory(sys.argv[1])()
environment.reset(task="add")
print(*{"torch", "trl", "mcp", "openenv"} & set(sys.modules), "ready", flush=True)
while True:
    environment.reset(task="add")
"""


def test_ctrl_c_stops_everything_and_no_library_is_imported(task_file):
    command = [sys.executable, "-c", INTERRUPTED, task_file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as program:
        line, children = program.stdout.readline(), psutil.Process(program.pid).children(recursive=True)
        program.send_signal(signal.SIGINT)
        errors = program.communicate(timeout=60)[1]
    assert (line, errors.count("Traceback"), errors.split()[-1]) == ("ready\n", 1, "KeyboardInterrupt")
    alive = psutil.wait_procs(children, 0.2)[1]
    assert children and [each for each in alive if command_of(each)] == []
