import asyncio
from collections import Counter
from types import SimpleNamespace

import pytest

import foreclick
from foreclick.agents.llm.conversation import ConversationView, build_turns
from foreclick.agents.train.recipes import POLICY_RECIPES
from foreclick.core.checks import Database, Exact, Rows
from foreclick.core.tasks import Grade, Task
from foreclick.core.types import Candidate, Context, Observation, Step
from foreclick.improvement.curriculum import Curriculum
from foreclick.improvement.exploration import Exploration
from foreclick.improvement.learners import Sampling
from foreclick.improvement.report import GradedEpisode, judge_quality, summarise_sampling
from foreclick.rollout.outcomes import Effort, Outcome
from foreclick.suites import load_suite

CLICK = foreclick.parse_action("click('1')")


def task(name, goal="Do it.", site="shop", **fields):
    return Task(id=name, goal=goal, start=(site,), **{"checks": (Exact(value="1"),), **fields})


def tried(task, passes, steps=10, answers=True):
    grade = Grade(failures=() if passes else ("No.",))
    return GradedEpisode(1, Outcome(task, "p", grade, Effort(steps, 0, 0, 0, 0), has_answered=answers))


def test_the_recipes_have_what_their_papers_state():
    own = POLICY_RECIPES["openwebvoyager"]
    assert (own.model, own.screenshots, own.temperature, own.tries) == (
        "HuggingFaceM4/idefics2-8b",
        3,
        1.2,
        5,
    )
    assert (own.written_tasks, own.feedback) == (10, "judge")
    other = POLICY_RECIPES["webanything"]
    assert (other.model, other.sft.steps, other.sft.batch_size) == ("Qwen/Qwen3.5-9B", 473, 256)
    assert other.sft.learning_rate == 5e-6


def test_a_draw_follows_the_priors_at_its_temperature():
    async def propose(context, count):
        return [Candidate(CLICK, "likely", prior=0.9), Candidate(CLICK, "rare", prior=0.1)]

    async def draws():
        context, fixed = Context("Go.", (), Observation("")), SimpleNamespace(propose=propose)
        return [(await Sampling(fixed, 2, seed).propose(context, 1))[0].thought for seed in range(2000)]

    assert Counter(asyncio.run(draws()))["rare"] / 2000 == pytest.approx(0.25, abs=0.03)


def test_only_the_last_pages_are_pictured_and_an_error_asks_for_reflection():
    past = tuple(
        Step(at, Observation(f"RootWebArea 'P{at}'", screenshot=bytes([at + 1])), CLICK) for at in range(4)
    )
    now = Observation("RootWebArea 'Now'", error="It is hidden.", screenshot=b"now")
    turns = build_turns(Context("Go.", (CLICK,) * 4, now, past), ConversationView())
    assert [each.images for each in turns[::2]] == [(), (), (b"\3",), (b"\4",), (b"now",)]
    assert "It is hidden. Work out why" in turns[-1].text


@pytest.mark.anyio
async def test_restart_goes_to_the_search_page(browser, towns):
    async with browser.browse(f"{towns.url}/town/10", search_page=f"{towns.other_url}/") as page:
        assert (await page.step("restart()")).url == f"{towns.other_url}/"


@pytest.mark.parametrize("budget", [1000, 95])
def test_tries_end_with_a_success_or_the_budget_and_hard_sites_get_more_tasks(budget):
    episodes = SimpleNamespace(
        run=lambda _, tasks, seed: [tried(each, each.start == ("shop",)) for each in tasks]
    )
    trained, recipe = SimpleNamespace(policy=lambda *_: None), POLICY_RECIPES["openwebvoyager"]
    first, spare = ([task(f"{each}.{name}", site=each) for each in ("shop", "map")] for name in "ab")
    tries = Exploration(episodes, trained, recipe, 1, budget).run(first, spare)
    assert sum(each.steps for each in tries) <= budget
    assert Counter(each.task.id for each in tries) == {
        "shop.a": 1,
        "map.a": 5,
        "map.b": 5 if budget > 95 else 3,
    }


def test_sampling_figures_and_the_judges():
    a, b = task("a"), task("b")
    found = summarise_sampling(
        [tried(a, False, answers=False), tried(b, False), tried(a, True), tried(b, False)]
    )
    assert (found.finished_at_first, found.success_within, found.steps) == (0.5, [0, 0.5], 40)
    quality = judge_quality([(True, True), (True, False), (True, False), (False, True)])
    assert (quality.precision, quality.recall) == (pytest.approx(1 / 3), 0.5)


def test_held_out_templates_are_known_by_their_wording_and_their_tables():
    vote = (Database(rows=Rows(table="votes")),)
    tasks = [
        task("a.1", 'Open the topic "Tents".', template="a", split="train"),
        task("a.2", "Open the topic Boots.", template="a", split="test"),
        task("b.1", 'Cast my vote for "Tea" in the poll "Drinks".', template="b", split="new", checks=vote),
    ]
    suite = load_suite(tasks)
    curriculum = Curriculum.of(suite, (), 0)
    goals = (
        'open the topic "Boots"',
        'Cast my vote for "Red" in the poll "Colours".',
        'Open the topic "Maps".',
    )
    assert (list(map(curriculum.is_held_out_goal, goals)), list(curriculum.tests)) == (
        [True, True, False],
        ["test", "new"],
    )
    assert [curriculum.has_held_out_writes(each) for each in (task("c", checks=vote), task("d"))] == [
        True,
        False,
    ]
