"""A user's policy, ranker or world model that crashes, hangs or blocks fails only its own episode."""

import asyncio
import pickle
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress

import pytest
from support.chat_server import ChatServer

from foreclick import Agent, Candidate, Context, ForeclickError, Observation, Ranking, Unscored, parse_action
from foreclick.core.types import Message, Prediction
from foreclick.core.user_code import TIMEOUT_VARIABLE, CodeFailure, resolve_timeout
from foreclick.environment.policies import act, crash_in, decide, make_policy
from foreclick.llm.load import open_model
from foreclick.llm.roles import Roles

pytestmark = pytest.mark.anyio

CONTEXT = Context("Buy tea", (), Observation("RootWebArea 'Shop'\n\t[1] link 'Tea'\n\t[2] link 'Milk'"))
SHORT, LONG = 0.2, 60


class Does:
    """It plays every role, and first does `work` in the one that is named."""

    def __init__(self, work=None, role="act"):
        self._work, self._role = work, role

    async def _do(self, role):
        if self._work and role == self._role:
            await self._work()

    async def act(self, context):
        await self._do("act")
        return "stop()"

    async def propose(self, context, count):
        await self._do("propose")
        return [Candidate(parse_action(f"click({each})")) for each in (1, 2)]

    async def rank(self, context, candidates):
        await self._do("rank")
        return Ranking((0, 1))

    async def predict(self, context, action):
        await self._do("predict")
        return Prediction("A page")


class APIConnectionError(Exception):
    """As OpenAI's and Anthropic's clients name it."""


class APITimeoutError(APIConnectionError):
    pass


def failure_of(policy, seconds=LONG):
    playing = decide(policy, CONTEXT, None) if isinstance(policy, Agent) else act(policy, CONTEXT)
    return crash_in(playing, seconds)


def raising(error):
    async def work():
        raise error

    return work


@pytest.fixture
def end():
    """An event that is set only when the test is over."""
    yield (event := threading.Event())
    event.set()


@pytest.fixture(params=["awaits", "blocks", "computes", "in a thread", "in a task", "stubborn"])
def hang(request, end):
    async def blocks():
        end.wait()

    async def computes():
        while not end.is_set():
            pass

    async def stubborn():
        while not end.is_set():
            with suppress(BaseException):
                await asyncio.sleep(0.05)

    return {
        "awaits": lambda: asyncio.Event().wait(),
        "blocks": blocks,
        "computes": computes,
        "in a thread": lambda: asyncio.to_thread(end.wait),
        "in a task": lambda: asyncio.gather(blocks()),
        "stubborn": stubborn,
    }[request.param]


async def test_a_policy_that_never_answers_fails_and_the_others_go_on(hang):
    stuck = asyncio.create_task(failure_of(Does(hang), SHORT))
    await asyncio.sleep(0.05)
    assert await failure_of(Does()) == ""
    assert (await stuck).startswith("The policy failed: it gave no answer in 0.2 seconds")
    assert await failure_of(Does()) == ""


@pytest.mark.parametrize(
    ("method", "role"), [("propose", "policy"), ("rank", "ranker"), ("predict", "world model")]
)
async def test_each_part_of_an_agent_fails_it_by_a_crash_or_by_being_late(method, role):
    def agent(work):
        return Agent(part := Does(work, method), 2, part, part)

    assert await failure_of(agent(None)) == ""
    assert f"The {role} failed: KeyError('tea') at {__file__}" in await failure_of(
        agent(raising(KeyError("tea")))
    )
    late = await failure_of(agent(lambda: asyncio.Event().wait()), SHORT)
    assert late.startswith(f"The {role} failed: it gave no answer")


async def test_an_agent_that_is_called_directly_stays_on_its_callers_loop_and_has_a_deadline(monkeypatch):
    loops = []

    async def work():
        loops.append(asyncio.get_running_loop())
        await asyncio.Event().wait()

    monkeypatch.setenv(TIMEOUT_VARIABLE, "0.01")
    with pytest.raises(CodeFailure, match="no answer") as failure:
        await Agent(Does(work, "propose")).decide(CONTEXT)
    assert loops == [asyncio.get_running_loop()]
    assert pickle.loads(pickle.dumps(failure.value)).sentence == failure.value.sentence


async def test_time_in_which_another_call_holds_the_thread_does_not_count(end):
    async def slow():
        end.wait(2)

    holder = asyncio.create_task(failure_of(Does(slow)))
    await asyncio.sleep(0.05)
    assert (await failure_of(Does(), 1), await holder) == ("", "")


async def test_a_call_that_is_lost_with_a_blocked_thread_is_no_failure(end):
    async def blocks():
        end.wait()

    waits = asyncio.create_task(failure_of(Does(lambda: asyncio.Event().wait())))
    await asyncio.sleep(0.05)
    assert await failure_of(Does(blocks), SHORT)
    with pytest.raises(Unscored, match="worker: another call"):
        await waits


async def test_episodes_share_one_loop_and_a_class_is_made_on_its_thread():
    turn = asyncio.Lock()

    class Mine:
        def __init__(self):
            self._db = sqlite3.connect(":memory:")

        async def act(self, context):
            async with turn:
                await asyncio.sleep(0.01)
                return self._db.execute("SELECT 'stop()'").fetchone()[0]

    choices = await asyncio.gather(*(act(make_policy(Mine), CONTEXT) for _ in range(3)))
    assert choices == ["stop()"] * 3


async def test_a_connection_of_another_thread_stops_the_command_and_is_no_failure():
    async def reads():
        db.execute("SELECT 1")

    with closing(sqlite3.connect(":memory:")) as db, pytest.raises(ForeclickError, match="at its first call"):
        await failure_of(Does(reads))


@pytest.mark.parametrize("error", [ValueError("x"), SystemExit(2), asyncio.CancelledError(), TimeoutError()])
async def test_whatever_the_policy_raises_is_its_failure(error):
    assert f"at {__file__}, line" in await failure_of(Does(raising(error)))


async def test_an_action_that_it_cannot_parse_or_that_is_none_is_its_failure():
    class Silent:
        async def act(self, context):
            pass

    async def parses():
        parse_action("nonsense")

    assert "ActionError" in await failure_of(Does(parses))
    assert "`act` returned a NoneType" in await failure_of(Silent())


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (Unscored("model", "HTTP 503"), Unscored),
        (APITimeoutError(), Unscored),
    ],
)
async def test_a_failed_endpoint_is_not_the_policys_failure(error, raised):
    with pytest.raises(ForeclickError) as failure:
        await failure_of(Does(raising(error)))
    assert type(failure.value) is raised


async def test_only_an_error_about_a_models_setup_stops_the_command():
    async def opens_a_model():
        Roles().open("judge")

    assert "no such tree" in await failure_of(Does(raising(ForeclickError("There is no such tree."))))
    with pytest.raises(ForeclickError, match="--model"):
        await failure_of(Does(opens_a_model))


async def test_a_policy_that_is_late_for_its_model_is_unscored(end):
    with ChatServer(lambda request: end.wait(LONG) and "late") as server:
        model = open_model(server.settings(retries=0))
        end.set()
        await model.complete(
            [Message("user", "Hi")]
        )  # The first imports much, which could outlast the limit.
        end.clear()
        with pytest.raises(Unscored, match="model: the policy was waiting for it"):
            await failure_of(Does(lambda: model.complete([Message("user", "Hello")])), SHORT)
        end.set()


@pytest.mark.parametrize("given", ["soon", "0", "-1", "nan"])
def test_a_timeout_that_is_no_time_is_refused(monkeypatch, given):
    monkeypatch.setenv(TIMEOUT_VARIABLE, given)
    with pytest.raises(ForeclickError, match=f"{TIMEOUT_VARIABLE} is '{given}'"):
        resolve_timeout()
    assert resolve_timeout(5) == 5


def test_code_that_never_returns_does_not_keep_the_process_alive():
    program = """
import asyncio, time
from foreclick.core.deadlines import Overdue, call_within
try:
    asyncio.run(call_within(0.2, lambda: asyncio.to_thread(time.sleep, 3600)))
except Overdue:
    print("late")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=LONG)
    assert (done.stdout, done.stderr) == ("late\n", "")
