import asyncio
import re

import pytest

import foreclick


def id_of(seen, role, name=None):
    lines = zip(seen.parsed.ids, seen.parsed.nodes, strict=True)
    return next(element for element, node in lines if node.role == role and name in (None, node.name))


def test_a_wrong_answer_in_a_fork_costs_the_parent_nothing():
    async def play(suite):
        async with foreclick.Browser() as browser, suite.browse(browser, "enter-text", seed=4) as page:
            goal, seen = await suite.goal(page), await page.observe()
            submit = f"click('{id_of(seen, 'button', 'Submit')}')"
            assert "Time left" not in seen.tree
            async with page.fork() as fork:
                await fork.step(submit)
                assert await suite.reward(fork) == -1
            assert await suite.reward(page) is None
            await page.step("noop(14000)")  # The task's own limit is ten seconds.
            word = re.search(r'"(.+)"', goal)[1]
            await page.step(f"fill('{id_of(seen, 'textbox')}', {word!r})")
            await page.step(submit)
            assert await suite.reward(page) == 1

            await page.reset()
            assert (await suite.goal(page), await suite.reward(page)) == (goal, None)
            async with suite.browse(browser, "enter-text", seed=5) as other:
                assert await suite.goal(other) != goal

    with foreclick.MiniWob() as suite:
        asyncio.run(play(suite))


def test_a_misspelt_task_gets_a_suggestion():
    with foreclick.MiniWob() as suite, pytest.raises(foreclick.ForeclickError, match="mean click-button"):
        suite.url("click_buton")
