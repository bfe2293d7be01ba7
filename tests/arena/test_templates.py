"""Every template, on the real sites."""

import pytest

from foreclick.arena import foresight, hard
from foreclick.arena.reference import Reference
from foreclick.arena.suite import TEMPLATES
from foreclick.graders.grade import Graders
from foreclick.llm.roles import Roles
from foreclick.suites.files import check_names

pytestmark = pytest.mark.anyio
each_template = pytest.mark.parametrize("template", TEMPLATES.values(), ids=TEMPLATES)
EVERYDAY = [each for each in TEMPLATES.values() if each not in (*foresight.TEMPLATES, *hard.TEMPLATES)]


@each_template
def test_its_tasks_differ_and_tell_the_solution_only_what_the_goal_says(template):
    tasks = template.tasks()
    assert len({repr(task.values) for task in tasks}) == template.count
    assert all(str(value) in task.goal for task in tasks for value in task.values.values())
    assert tasks == template.tasks()
    check_names(tasks[0])


@pytest.mark.parametrize("template", EVERYDAY, ids=lambda each: each.name)
async def test_the_reference_solves_a_task_and_is_replaced_midway(browser, template):
    task, graders = template.tasks()[0], Graders(Roles())
    async with browser.episode(task) as episode:
        untouched = await graders.grade(task, await episode.evidence(), episode.trajectory())
        first = Reference(template, task, browser.arena)
        while not episode.done and len(episode.context.history) < 3:
            await episode.step(await first.act(episode.context))
        await episode.play(Reference(template, task, browser.arena))
        grade = await graders.grade(task, await episode.evidence(), episode.trajectory())
    assert not untouched.passed
    assert grade.failures == ()
