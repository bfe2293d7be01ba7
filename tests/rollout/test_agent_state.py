"""Two objects are one agent only if they hold the same, and a run's own traces in one do not count."""

import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from foreclick import Agent
from foreclick.agents.baselines import Idle
from foreclick.rollout.identity import keep_identity, state_of


class Holds:
    def __init__(self, value):
        self.value, self.itself, self.lock = value, self, threading.Lock()

    async def propose(self, context, count): ...


class Slotted:
    __slots__ = ("value",)

    def __init__(self, value):
        self.value = value


def closing_over(value):
    class Local:
        async def act(self, context):
            return value

    return Local


@pytest.mark.parametrize(
    "make",
    [
        Holds,
        Slotted,
        closing_over,
        lambda value: closing_over(value)(),
        lambda value: type("Made", (), {"answer": value}),
        lambda value: Holds({"answers": [{value, 0}]}),
        lambda value: Holds(np.array([value])),
        lambda value: Holds(lambda: value),
        lambda value: Holds(partial(max, value)),
        lambda value: Holds(Path(str(value))),
        lambda value: Agent(Holds(value)),
    ],
)
def test_what_an_object_holds_tells_it_apart(make):
    first, again, other = (state_of(make(value)) for value in (42, 42, 7))
    assert first == again != other and not first.unread


def test_an_object_that_holds_nothing_has_no_digest():
    assert state_of(Idle()) == state_of("mine:Agent") == ("", "")


def test_the_digest_is_the_same_in_another_process():
    code = "from types import SimpleNamespace as N; from foreclick.rollout.identity import state_of"
    command = [sys.executable, "-c", f"{code}; print(state_of(N(words=set('abcdefgh'))).digest)"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.strip() == state_of(type(sys.implementation)(words=set("abcdefgh"))).digest


def test_an_object_that_cannot_be_read_is_like_no_other():
    with closing(sqlite3.connect(":memory:")) as db:
        one, other = Holds(db), Holds(db)
        assert state_of(one) == state_of(one) != state_of(other)


def test_only_a_change_outside_a_run_makes_another_agent():
    policy = Holds([])
    before = state_of(policy)
    for _ in range(2):
        with keep_identity(policy):
            policy.value.append("a call")
        assert state_of(policy) == before
    policy.value.append("a setting")
    assert state_of(policy) != before
