"""At the deciding step of a foresight task, the right way passes and the others fail."""

import os
from collections import Counter

import pytest

from foreclick.arena.foresight import TEMPLATES
from foreclick.arena.reference import Guess
from foreclick.arena.suite import splits, template_of

IS_THOROUGH = bool(os.environ.get("FORECLICK_TEST_ALL_WAYS"))  # Every way of every task takes minutes.
MOST_WAYS = 8
TASKS = [(each, number) for each in TEMPLATES for number in range(each.count if IS_THOROUGH else 1)]


def test_the_split_has_its_size():
    sizes = Counter(template_of(each) for each, split in splits().items() if split == "foresight")
    assert sizes.total() >= 150 and len(sizes) >= 25
    assert sizes == {each.name: len(each.tasks()) for each in TEMPLATES}


async def play_until_they_part(episode, guesses):
    """Return the first actions that differ."""
    while len(set(actions := [await each.act(episode.context) for each in guesses])) == 1:
        await episode.step(actions[0])
        assert not episode.done, "every way ended alike"
    return actions


async def finish(episode, action, guess):
    await episode.step(action)
    await episode.play(guess)
    assert guess.lost == []
    return await episode.grade()


@pytest.mark.anyio
@pytest.mark.parametrize(("template", "number"), TASKS, ids=[f"{e.name}.{number}" for e, number in TASKS])
async def test_only_the_right_way_passes(browser, template, number):
    task = template.tasks()[number]
    guesses = [Guess(template, task, browser.arena, way) for way in range(MOST_WAYS if IS_THOROUGH else 2)]
    async with browser.episode(task) as episode:
        actions = await play_until_they_part(episode, guesses)
        for way in range(1, len(guesses)):
            if way > 1 and way >= guesses[1].ways:
                break
            async with episode.fork() as fork:
                assert not (await finish(fork, actions[way], guesses[way])).passed, f"way {way} passed"
                assert await browser.arena.site(task.start[0]).changes(fork.page.site_copy), (
                    f"way {way} did nothing"
                )
        assert (await finish(episode, actions[0], guesses[0])).failures == ()
    assert 3 <= guesses[0].ways <= MOST_WAYS
