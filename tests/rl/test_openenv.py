"""OpenEnv's own client against `foreclick openenv`. `make test-openenv` runs it where that is installed."""

import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

pytest.importorskip("openenv")

from openenv.core.generic_client import GenericEnvClient

from foreclick import ForeclickError
from foreclick.openenv import serve

TOKEN = "a token for these tests"
HEADERS = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def server(task_file):
    """At the end it gets Ctrl-C in the middle of an episode, and must leave no process."""
    command = [sys.executable, "-m", "foreclick", "openenv", task_file, "--port", "0", "--sessions", "4"]
    settings = os.environ | {"FORECLICK_API_TOKEN": TOKEN}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=settings) as program:
        try:
            program.url = program.stdout.readline().strip()
            yield program
            with client_of(program) as client:
                client.reset(task="add")
                children = psutil.Process(program.pid).children(recursive=True)
                program.send_signal(signal.SIGINT)
                assert program.wait(60) == 0
        finally:
            program.kill()
    assert [each for each in psutil.wait_procs(children, 1)[1] if each.status() != psutil.STATUS_ZOMBIE] == []


@contextmanager
def client_of(server):
    with GenericEnvClient(base_url=server.url, headers=HEADERS).sync() as client:
        yield client


def id_of(name, result):
    return re.search(rf"\[(\d+)\] \w+ '{name}'", result.observation["text"])[1]


def test_sessions_start_from_one_state_at_once_and_are_graded_apart(server):
    with client_of(server) as client:
        row = {"task": "add", "actions": [f"fill('{id_of('Note', client.reset(task='add'))}', 'plum')"]}

    def play(adds):
        with client_of(server) as client:
            first = client.reset(**row)
            for _ in range(adds):
                step = client.step({"action": f"click('{id_of('Add', first)}')"})
                assert (step.reward, step.done) == (0, False)
            last = client.step({"action": "stop()"})
            return first.observation["text"], last.done, last.reward, client.state()["step_count"]

    with ThreadPoolExecutor() as threads:
        texts, *ends = zip(*threads.map(play, [1, 0, 1]), strict=True)
    assert len(set(texts)) == 1 and "value='plum'" in texts[0]
    assert ends == [(True, True, True), (1, 0, 1), (2, 1, 2)]


def test_a_seed_draws_a_task_and_an_episode_can_end_with_no_answer(server):
    with client_of(server) as client:
        assert client.reset(seed=3).observation == client.reset(seed=3).observation
        first = client.reset(task="add")
        client.step({"action": f"fill('{id_of('Note', first)}', 'fig', press_enter=True)"})
        assert "fig from" in client.step({"tool": "observe", "find": "fig"}).observation["text"]
        assert client.step({"tool": "end"}).reward == 1
        with pytest.raises(RuntimeError, match="no argument 'task_id'"):
            client.reset(task_id="add")


def test_a_dead_browser_gives_no_reward_and_the_next_episode_works(server):
    with client_of(server) as client:
        client.reset(task="word")
        [keeper] = [e for e in psutil.Process(server.pid).children() if "chrom" in " ".join(e.cmdline())]
        os.killpg(keeper.pid, signal.SIGKILL)
        lost = client.step({"action": "go_back()"})
        assert (lost.done, lost.reward, lost.observation["unscored"]) == (True, None, "browser")
        client.reset(task="word")
        assert client.step({"action": "stop('quince')"}).reward == 1


def test_it_is_on_loopback_and_refuses_other_pages_and_callers(server, task_file, monkeypatch):
    assert server.url.startswith("http://127.0.0.1:")
    for headers in ({}, HEADERS | {"Origin": "http://other.example"}):
        with (
            pytest.raises(InvalidStatus, match="403"),
            connect(f"ws{server.url[4:]}/ws", additional_headers=headers),
        ):
            pass
    plain = httpx.post(f"{server.url}/step", json={"action": {"action": "stop()"}}, headers=HEADERS)
    assert plain.status_code == 400 and "/ws" in plain.json()["error"]
    monkeypatch.delenv("FORECLICK_API_TOKEN", raising=False)
    with pytest.raises(ForeclickError, match="a token is needed"):
        serve(task_file, host="0.0.0.0")
