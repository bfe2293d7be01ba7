"""The suite whose goals change, and the tracking of what actions meant, on the real sites."""

from collections import Counter

import pytest

from foreclick.arena.reference import Reference, Stale
from foreclick.arena.suite import REVISED_TEMPLATES
from foreclick.revisions.writer import is_spelled_out
from foreclick.suites import with_twins
from foreclick.suites.files import check_names

pytestmark = pytest.mark.anyio
# One for each site, and each type twice. `foreclick run arena-revisions` tries them all.
SAMPLE = [list(REVISED_TEMPLATES)[at] for at in range(1, len(REVISED_TEMPLATES), 5)]


async def played(browser, name, number, policy, strategy="baseline"):
    task = REVISED_TEMPLATES[name].tasks()[number]
    async with browser.episode(task, strategy=strategy) as episode:
        await episode.play(policy(REVISED_TEMPLATES[name], task, browser.arena))
        return await episode.grade(), episode.trajectory(), await episode.evidence()


def test_the_suite_has_every_type_length_and_branch_and_needs_no_model():
    tasks = [task for template in REVISED_TEMPLATES.values() for task in template.tasks()]
    assert len(REVISED_TEMPLATES) >= 30
    assert len({task.request(9) for task in tasks}) == len(tasks) >= 181
    assert len(set(Counter(task.revision_type for task in tasks).values())) == 1
    assert {len(task.revisions) + 1 for task in tasks} == {2, 3, 4, 5}
    for task in tasks:
        assert is_spelled_out(task)
        assert not any(each.when.says for each in task.revisions)
    for template in REVISED_TEMPLATES.values():
        check_names(template.tasks()[0])
        assert {task.condition and task.condition.holds for task in template.tasks()} in (
            {None},
            {True, False},
        )
    twins = {each.twin_of: each for each in with_twins(tasks) if each.twin_of}
    assert twins.keys() == {task.id for task in tasks if task.revision_type == "additive"}
    assert not any(each.revisions for each in twins.values())


@pytest.mark.parametrize("name", SAMPLE)
async def test_the_reference_meets_all_and_stale_fails_just_what_was_revised(browser, name):
    grade, trajectory, _ = await played(browser, name, 0, Reference)
    assert grade.failures == ()
    assert not any(turn.is_forced for turn in trajectory.turns)
    grade, *_ = await played(browser, name, 0, Stale)
    assert not grade.passed
    assert all(bool(each.failure) == (each.round > 0) for each in grade.findings)


@pytest.mark.parametrize(("strategy", "likes"), [("baseline", 3), ("reset-rewrite", 2), ("rewind", 2)])
async def test_going_back_takes_the_server_along(browser, strategy, likes):
    """Without that, the first like has to be taken back."""
    grade, _, evidence = await played(browser, "forum.like-moved", 0, Reference, strategy)
    assert grade.failures == ()
    assert [each.verb for each in evidence.events].count("committed") == likes


async def test_a_site_records_what_each_action_meant(browser):
    _, trajectory, evidence = await played(browser, "forum.reply-moved", 0, Reference)
    meanings = [(each.verb, each.page) for each in evidence.events if each.verb != "navigated"]
    assert meanings[:2] == [("searched", "search"), ("inspected", "topic")]
    [commit] = [each for each in evidence.events if each.verb == "committed" and each.changes]
    step = trajectory.steps[commit.step]
    assert step.observation.target_of(step.action).role == "button"
    assert not any("inspected" in step.observation.tree for step in trajectory.steps)
