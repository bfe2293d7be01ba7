"""Exploring by tree search, with an episode for each branch."""

import asyncio
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

from support.catalogues import Catalogue, play

from foreclick import Candidate, Grade, Task, parse_action
from foreclick.agents.train.recipes import POLICY_RECIPES
from foreclick.core.checks import Exact
from foreclick.improvement.branches import TaskSearch
from foreclick.improvement.exploration import Exploration
from foreclick.improvement.move_record import MoveRecord
from foreclick.improvement.report import GradedEpisode
from foreclick.rollout.outcomes import Effort, Outcome
from foreclick.safety.masker import bullets


class Undecided:
    """It finds the record, and then likes the first button best, whatever the goal is."""

    async def propose(self, context, count):
        tree = context.observation.tree
        if "button" in tree:
            priors = {"click('20')": 0.4, "stop('')": 0.3, "click('21')": 0.2, "click('22')": 0.1}
            priors |= {"stop('')": 5} if context.observation.changes else {}
        else:
            priors = {"click('10')" if "[10]" in tree else "fill('1', 'Red Rain', press_enter=True)": 1}
        return [Candidate(parse_action(e), prior=p / sum(priors.values())) for e, p in priors.items()]


def graded(world, wanted):
    done = [verb for verb, _ in world.pressed]
    unmet = [f"No {verb}." for verb in wanted if verb not in done]
    return Grade(failures=(*unmet, *["Too much."] * (sorted(done) != sorted(set(done) & set(wanted)))))


def branches(wanted, unmet, told=(), moves=None, proposer=None, graded=graded):
    async def explore():
        search, found = TaskSearch(proposer or Undecided(), unmet, 8, moves or MoveRecord()), list(told)
        for each in told:
            await search.learn(*each)
        while not (found and found[-1][1].passed) and len(found) < 60 and not search.is_exhausted:
            episode = await play(search.next_branch().act, world := Catalogue("kitchen"), "Cook.")
            found.append((episode, graded(world, wanted)))
            await search.learn(*found[-1])
        return found

    return asyncio.run(explore())


def actions(found):
    return [tuple(str(step.action) for step in episode.steps) for episode, _ in found]


def test_no_branch_is_played_twice_and_stored_ones_rebuild_the_tree():
    found = branches(["Freeze", "Serve"], 2)
    assert found[-1][1].passed and len(set(actions(found))) == len(found) > 3
    assert actions(branches(["Freeze", "Serve"], 2, found[:3])) == actions(found)


def test_a_write_that_meets_a_check_is_built_on():
    with_credit, without = (branches(["Freeze", "Serve"], unmet) for unmet in (2, 0))
    assert with_credit[-1][1].passed and len(with_credit) < len(without)


def test_a_control_that_helped_in_one_task_is_pressed_first_in_the_next():
    moves = MoveRecord()
    first, second = (branches(["Serve"], 1, moves=moves) for _ in range(2))
    assert len(first) > 1 and len(second) == 1 and second[0][1].passed


class Guessing:
    """It can answer on two pages, and would never give up."""

    async def propose(self, context, count):
        priors = {"stop('red')": 0.5, "stop('blue')": 0.2}
        priors |= {} if context.history else {"fill('1', 'Red Rain', press_enter=True)": 0.3}
        return [Candidate(parse_action(each), prior=prior) for each, prior in priors.items()]


def test_a_wrong_answer_is_not_given_twice_and_giving_up_is_tried_once():
    found = branches([], 1, proposer=Guessing(), graded=lambda *_: Grade(failures=("No.",)))
    ends = Counter(each[-1] for each in actions(found) if each[-1] != "stop('')")
    assert sorted(ends.values()) == [1, 1, 1]
    assert actions(found)[1] == ("report_infeasible('The page does not say.')",)


def test_a_branch_whose_text_was_stored_masked_is_still_found():
    def masked(step):
        return replace(step, action=parse_action(str(step.action).replace("Red Rain", bullets("Red Rain"))))

    async def explore():
        search, found = TaskSearch(Undecided(), 1, 8, MoveRecord()), []
        for _ in range(4):
            episode = await play(search.next_branch().act, Catalogue("kitchen"), "Cook.")
            found.append((episode, Grade(failures=("No.",))))
            await search.learn(replace(episode, steps=tuple(map(masked, episode.steps))), found[-1][1])
        return found

    unmasked = branches([], 1, graded=lambda *_: Grade(failures=("No.",)))
    assert actions(asyncio.run(explore())) == actions(unmasked[:4])


def explored(budget, is_live):
    stored = []

    def run(policy, tasks, seed):
        for task in tasks:
            world = Catalogue("kitchen")
            stored.append(episode := asyncio.run(play(policy.for_task(task, None).act, world, task.goal)))
            writes = ("POST /",) * bool(is_live and world.pressed)
            effort, grade = Effort(len(episode.steps), 0, 0, 0, 0), graded(world, [task.template])
            yield GradedEpisode(len(stored) - 1, Outcome(task, "p", grade, effort, (), (), True, writes))

    episodes = SimpleNamespace(
        run=lambda *given: list(run(*given)),
        store=SimpleNamespace(trajectory=stored.__getitem__),
        consent=SimpleNamespace(writes_to_live_site=lambda task: is_live),
    )
    tasks = [
        Task(id=f"{verb}.{at}", template=verb, goal="Cook.", start=("shop",), checks=(Exact(value="1"),))
        for verb in ("Bake", "Serve")
        for at in range(2)
    ]
    return Exploration(episodes, Undecided(), POLICY_RECIPES["small"], 1, budget).run(tasks, [])


def test_each_task_is_searched_until_it_passes_and_within_the_budget():
    assert Counter(e.task.id for e in explored(1000, False) if e.has_passed).total() == 4
    assert 0 < sum(each.steps for each in explored(30, False)) <= 30


def test_a_task_is_not_tried_again_after_it_wrote_to_a_live_site():
    assert set(Counter(e.task.id for e in explored(1000, True) if e.outcome.writes).values()) == {1}


def test_no_try_is_spent_on_an_action_that_the_steps_do_not_reach():
    async def explore():
        search, found = TaskSearch(Undecided(), 1, max_steps=2, moves=MoveRecord()), []
        while not search.is_exhausted and len(found) < 5:
            found.append(await play(search.next_branch().act, Catalogue("kitchen"), "Cook.", most=2))
            await search.learn(found[-1], Grade(failures=("No.",)))
        return found

    assert len(asyncio.run(explore())) == 1
