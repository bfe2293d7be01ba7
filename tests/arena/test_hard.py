"""The hard split. FORECLICK_TEST_HARD=1 plays a task of every template, which takes minutes."""

import os
from collections import Counter
from itertools import combinations, product
from random import Random

import pytest

from foreclick.arena import hard
from foreclick.arena.hard.knapsack import Knapsack, Packable, Packing
from foreclick.arena.hard.outings import ForSale, least_cost
from foreclick.arena.reference import Reference
from foreclick.arena.suite import arena_task, splits, template_of

SAMPLE = ("forum.longest-season", "map.share-errands")
TEMPLATES = {each.name: each for each in hard.TEMPLATES}
PLAYED = tuple(TEMPLATES) if os.environ.get("FORECLICK_TEST_HARD") else SAMPLE


def test_the_split_has_its_size():
    sizes = Counter(template_of(name) for name, split in splits().items() if split == "hard")
    assert sizes.total() >= 150
    assert len(sizes) == len(hard.TEMPLATES) >= 15
    assert all(each.difficulty == "hard" and each.max_steps >= 100 for each in hard.TEMPLATES)


@pytest.mark.anyio
@pytest.mark.parametrize("name", PLAYED)
async def test_the_reference_solves_a_long_task(browser, name):
    task = arena_task(f"{name}.0")
    reference = Reference(TEMPLATES[name], task, browser.arena)
    async with browser.episode(task) as episode:
        await episode.play(reference)
        assert (await episode.grade()).failures == ()
        assert len(episode.context.history) >= 15
    assert reference.lost == []


def fits(chosen, problem):
    used = sum((Counter(each.uses) for each in chosen), Counter())
    return (
        len({each.group for each in chosen}) == len(chosen)
        and problem.size in (None, len(chosen))
        and all(amount <= problem.limits.get(name, 1) for name, amount in used.items())
    )


def test_a_knapsack_agrees_with_trying_every_subset():
    """A task's checks and its solution both rest on it, so neither would show its mistake."""
    for chance in map(Random, range(100)):
        options = [
            Packable(
                str(number),
                chance.choice("abcde"),
                chance.randint(-5, 20),
                {"grams": chance.randint(0, 9), chance.choice("wxyz"): 1},
            )
            for number in range(7)
        ]
        problem = Knapsack(options, {"grams": chance.randint(0, 25), "w": 2}, chance.choice((None, 1, 3, 4)))
        subsets = (each for size in range(8) for each in combinations(options, size) if fits(each, problem))
        worth = {tuple(e.name for e in subset): sum(e.value for e in subset) for subset in subsets}
        best, values = problem.best(), sorted(worth.values(), reverse=True)[:2]
        if values:
            assert (worth[best.names], best.value, best.lead) == (
                values[0],
                values[0],
                values[0] - values[-1],
            )
        else:
            assert best == Packing()


def test_the_greedy_choice_can_be_two_swaps_from_the_best():
    options = [
        Packable(name, name, grams, {"grams": grams}) for name, grams in zip("abc", (7, 5, 4), strict=True)
    ]
    problem = Knapsack(options, {"grams": 10})
    assert problem.greedy() == ("a",)
    assert problem.best() == Packing(("b", "c"), value=9, lead=2, swaps=2)
    assert problem.best().is_well_hidden


def test_the_least_cost_of_collecting_agrees_with_trying_every_way():
    for chance in map(Random, range(30)):
        things = [
            [
                ForSale(thing, town, chance.randint(10, 60), chance.random() < 0.3)
                for town in chance.sample("uvwxyz", 2)
            ]
            for thing in "abcd"
        ]
        ways = [
            [(e.euros, e.town) for e in offers] + [(e.euros + 9, None) for e in offers if e.can_be_posted]
            for offers in things
        ]
        costs = (
            sum(euros for euros, _ in way) + 30 * len({town for _, town in way} - {None})
            for way in product(*ways)
        )
        assert least_cost([each for offers in things for each in offers], 30, 9) == min(costs)
