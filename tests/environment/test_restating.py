"""Every surface tells the form of an answer, and asks once for one that is not bare."""

import importlib
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from support.scripted import ScriptedModel

from foreclick import Task
from foreclick.agents.agent import Agent
from foreclick.agents.llm import LanguageModelProposer
from foreclick.agents.llm.conversation import ConversationView, build_turns
from foreclick.agents.train.conversations import find_trainable_steps
from foreclick.arena.suite import arena_task
from foreclick.core.checks import Exact, Fuzzy, Impossible, MustInclude, StringMatch, Url, Verified
from foreclick.core.grammar import parse_action
from foreclick.core.revisions import Constraint, Milestone, Revision
from foreclick.core.tasks import ANSWER_FORM, RESTATE, Evidence
from foreclick.core.types import Context, Observation, Step, Trajectory
from foreclick.environment.episode import Episode
from foreclick.environment.settings import EpisodeSettings
from foreclick.graders.grade import Graders
from foreclick.llm.roles import Roles
from foreclick.rollout.replay import is_same_end, retrace
from foreclick.servers.mcp.limits import McpLimits
from foreclick.servers.mcp.session import McpSession

pytestmark = pytest.mark.anyio
SENTENCE = "stop('There are 12 open tickets (of 40 in all).')"
ARENA_TASK = "dev.count-open-tickets.0"


@pytest.fixture
async def begin(browser, web):
    """Make episodes that share one page."""
    web.serve("<button onclick=\"this.textContent += '!'\">Go</button>", "/")
    async with browser.browse(f"{web.url}/") as page:
        seen = await page.observe()

        def begin(*checks, **fields):
            checks = checks or (Exact(value="12"),)
            task = Task(id="t", goal="How many are open?", start=(f"{web.url}/",), checks=checks, **fields)
            return Episode(task, seen, page, EpisodeSettings(browser.arena))

        yield begin


async def passes(episode):
    return (await episode.grade()).passed


async def test_the_form_and_the_request_are_the_same_whatever_the_check(begin):
    for check in (Exact(value="12"), Exact(value="7"), Impossible(), Fuzzy(value="12"), Url(any_of=("/",))):
        episode = begin(check)
        assert (episode.context.goal, episode.context.answer_form) == ("How many are open?", ANSWER_FORM)
        assert ((await episode.step(SENTENCE)).error, episode.done) == (RESTATE, False)
        for action in ("stop('12')", "stop()", "stop('N/A')", "report_infeasible('There are none. Sorry.')"):
            episode = begin(check)
            assert ((await episode.step(action)).error, episode.done) == ("", True)
    own_form = begin(Verified(task_id=1, revision=1, sites={}))
    await own_form.step("""stop('{"status": "SUCCESS"}')""")
    assert (own_form.context.answer_form, own_form.done) == ("", True)


async def test_the_second_answer_is_final_even_after_the_last_step(begin):
    seconds = {"stop('12')": True, "stop('7')": False, "stop()": False, "stop('12 are closed.')": False}
    for second, is_right in (seconds | {"noop(0)": False}).items():
        episode = begin(max_steps=1)
        await episode.step(SENTENCE)
        assert not episode.done
        await episode.step(second)
        assert (episode.done, await passes(episode)) == (True, is_right)
    assert (await episode.evidence()).answer == parse_action(SENTENCE).text


async def test_an_answer_that_a_revision_holds_back_does_not_use_up_the_request(begin):
    more = Revision(type="additive", text="And the owner?", when=Milestone(typed="never"))
    wish = Constraint(text="The owner.", round=1, checks=(MustInclude(values=("Ada",)),))
    episode = begin(MustInclude(values=("12",)), revisions=(more,), constraints=(wish,))
    assert "has been updated" in (await episode.step(SENTENCE)).error
    assert (await episode.step(SENTENCE)).error == RESTATE
    await episode.step("stop('12; Ada')")
    assert await passes(episode)


async def test_an_episode_replays_to_its_end_and_only_the_restated_answer_is_taught(begin):
    played = begin()
    await played.step(SENTENCE)
    await played.step("stop('12')")
    whole = played.trajectory()
    assert find_trainable_steps(whole) == [1]
    never_asked = Trajectory("", "", whole.goal, whole.steps[:1])
    end = await played.evidence()
    for trajectory, answer in ((whole, "12"), (never_asked, end.first_answer)):
        again = begin()
        assert len([step async for step in retrace(again, trajectory)]) == len(trajectory.steps)
        assert is_same_end(await again.evidence(), end.model_copy(update={"answer": answer}), again.task)


async def test_the_error_says_that_only_one_of_two_actions_is_taken(begin):
    episode = begin()
    click = f"click({episode.context.observation.parsed.ids[-1]!r})"
    seen = await episode.step(f"{click}\n{click}")
    assert "Only one action is taken" in seen.error and "'Go!'" in seen.tree
    for text in (click, f"<think>noop(1) or noop(2)?</think>{click}", f"Not noop(1).\nAction: {click}"):
        assert (await episode.step(text)).error == ""
    assert "by itself" in (await episode.step(f"stop('3'); {click}")).error
    assert episode.answer is None


async def test_our_agents_are_told_the_form_and_restate_even_after_many_steps_on_one_page():
    page, asked = Observation("RootWebArea 'A'"), Observation("RootWebArea 'A'", error=RESTATE)
    past = tuple(Step(at, page, parse_action(text)) for at, text in enumerate(["noop()"] * 9 + [SENTENCE]))
    context = Context("How many?", tuple(step.action for step in past), asked, past)
    model = ScriptedModel("Action: stop('12')")
    assert (await Agent(LanguageModelProposer(model)).act(context)).text == "12"
    for messages in (model.calls[0], build_turns(context, ConversationView())):
        assert ANSWER_FORM in messages[0].text and RESTATE in messages[-1].text
        assert "failed" not in messages[-1].text and "led nowhere" not in messages[-1].text


async def test_webarenas_own_mode_grades_the_first_answer_and_strict_the_second():
    task = Task(id="t", goal="How many?", start=("http://a.test",), checks=(StringMatch(exact_match="12"),))
    end, none = Evidence(answer="12", first_answer="It is 12."), Trajectory("", "", "", ())
    grades = [await Graders(Roles(), mode).grade(task, end, none) for mode in ("webarena", "strict")]
    assert [each.passed for each in grades] == [False, True]


async def test_an_mcp_client_is_told_and_asked(browser):
    seat = McpSession(browser, None, McpLimits())
    try:
        assert f"Answer form: {ANSWER_FORM}\nMost actions: 40\n" in await seat.open(ARENA_TASK)
        assert f"Error: {RESTATE}\n" in (await seat.act(SENTENCE)).text
        value = arena_task(ARENA_TASK).checks[0].value
        assert (await seat.act(f"stop({value!r})")).text == "The task passed."
    finally:
        await seat.close()


def test_a_browsergym_agent_is_told_and_asked(monkeypatch):
    base = type("AbstractBrowserTask", (), {"__init__": lambda self, seed: None})
    stand_in = SimpleNamespace(AbstractBrowserTask=base, register_task=lambda *_, **__: None)
    for name in ("browsergym", "browsergym.core", "browsergym.core.registration", "browsergym.core.task"):
        monkeypatch.setitem(sys.modules, name, stand_in)
    module = importlib.import_module("foreclick.browsergym")
    task, page = module.ArenaTask(0, ARENA_TASK), MagicMock(url="about:blank", inner_text=lambda _: "")
    value = task.task.checks[0].value
    try:
        assert task.setup(page) == (task.task.goal, {"answer_form": ANSWER_FORM})
        assert [task.validate(page, [])[2] for _ in range(2)] == [ANSWER_FORM, ""]
        chat = [{"role": "assistant", "message": f"There are {value} of them."}]
        assert task.validate(page, chat) == (0, False, RESTATE, {})
        assert task.validate(page, [*chat, {"role": "assistant", "message": value}])[:2] == (1, True)
    finally:
        task.teardown()
        module._arena.close()
        del sys.modules[module.__name__]


async def test_an_agent_that_fails_to_restate_loses_nothing_where_no_check_reads_the_answer(begin):
    class Once:
        async def act(self, context):
            return [SENTENCE][len(context.past)]

    unread = begin(Url(any_of=("/",)))
    await unread.play(Once())
    assert unread.answer == parse_action(SENTENCE).text
    await (read := begin()).play(Once())
    assert "IndexError" in (await read.grade()).failures[0]
