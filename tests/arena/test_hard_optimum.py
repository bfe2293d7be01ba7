"""A hard task's checks and its solution rest on the same solvers, so neither would show their mistakes."""

from itertools import combinations, permutations, product
from random import Random

import numpy as np

from foreclick.arena.hard.community import Meetup, _tours
from foreclick.arena.hard.groups import group_scores, lowest_total
from foreclick.arena.hard.knapsack import Knapsack, Packable
from foreclick.arena.hard.optimum import evenest_shares, far_from_greedy
from foreclick.arena.hard.rounds import Callout, Crate, Haul, Repair, after_moves
from foreclick.arena.hard.subsets import RANKED, Selection, fullest, stands_alone


def test_the_evenest_shares_agree_with_trying_every_way():
    for chance in map(Random, range(40)):
        loads, *costs = ([chance.randint(1, 15) for _ in range(3)] for _ in range(6))
        greatest = {}
        for way in product(range(3), repeat=len(costs)):
            totals = list(loads)
            for cost, person in zip(costs, way, strict=True):
                totals[person] += cost[person]
            greatest[way] = max(totals)
        least = min(greatest.values())
        assert evenest_shares(loads, costs) == [way for way in greatest if greatest[way] == least][:2]


def subsets(items):
    return [each for size in range(len(items) + 1) for each in combinations(items, size)]


def test_the_fullest_choices_agree_with_trying_every_subset():
    for chance in map(Random, range(40)):
        options = {
            name: {"cents": chance.randint(1, 12), "grams": -chance.randint(1, 30), chance.choice("xy"): 1}
            for name in "abcdefg"
        }
        limits = {"x": 2, "grams": -chance.randint(0, 90), "cents": chance.randint(0, 50)}
        fitting = {}
        for names in subsets(options):
            used = {row: sum(options[name].get(row, 0) for name in names) for row in limits}
            if all(used[row] <= limits[row] for row in limits):
                fitting[frozenset(names)] = (used["cents"], used["grams"])
        ranked = fullest(options, limits, ["cents", "grams"])
        assert [each.totals for each in ranked] == sorted(fitting.values(), reverse=True)[:RANKED]
        assert all(fitting[each.names] == each.totals for each in ranked)


def test_a_choice_stands_alone_only_without_a_tie_or_a_near_runner_up():
    best, far = Selection((9,), frozenset("abc")), [Selection((8,), frozenset("xyz"))] * (RANKED - 2)
    assert stands_alone([best, far[0], *far])
    assert not stands_alone([best, Selection((9,), frozenset("xyz")), *far])
    assert not stands_alone([best, *far, Selection((7,), frozenset("ayz"))])


def test_the_best_tours_agree_with_trying_every_set_of_meetups():
    for chance in map(Random, range(20)):
        spent = {name: chance.randint(1, 900) for name in "abcdefghijkl"}
        meetups = [Meetup(n // 5, str(n), frozenset(chance.sample(sorted(spent), 2))) for n in range(7)]
        worth = {
            frozenset(each.title for each in tour): sum(
                70 + spent[n] for n in {n for e in tour for n in e.people}
            )
            for tour in subsets(meetups)
            if sum(each.day == 0 for each in tour) <= 3
        }
        ranked, fitting = (
            _tours(meetups, spent, 70, 3000),
            sorted(each for each in worth.values() if each <= 3000),
        )
        assert [each.totals[0] for each in ranked] == fitting[::-1][:RANKED]
        assert all((worth[each.names],) == each.totals for each in ranked)


def some_legs(chance, count):
    lengths = {pair: chance.randint(1, 20) for pair in combinations(range(count), 2)}
    return [[lengths.get((min(a, b), max(a, b)), 0) for b in range(count)] for a in range(count)]


def test_the_lowest_total_of_groups_agrees_with_trying_every_split():
    for chance, size in product(map(Random, range(5)), (2, 3)):
        pairs = some_legs(chance, 6)
        splits = {
            frozenset(frozenset(order[at : at + size]) for at in range(0, 6, size))
            for order in permutations(range(6))
        }
        totals = [sum(pairs[a][b] for group in each for a, b in combinations(group, 2)) for each in splits]
        assert lowest_total(group_scores(pairs), size) == (min(totals), totals.count(min(totals)))


def test_the_least_effort_agrees_with_trying_every_order():
    orders = np.array(sorted(set(permutations([0, 1, 2, 3] * 2))))
    for chance in map(Random, range(20)):
        crates = [Crate(chance.randint(3, 9), *chance.sample(range(1, 5), 2)) for _ in range(4)]
        haul = Haul(some_legs(chance, 5), crates, chance.randint(2, 20), chance.randint(9, 20))
        assert haul.least_effort() == haul.efforts(orders).min() <= after_moves(orders[0], haul.efforts)
    there_and_back = Haul([[0, 1, 4], [1, 0, 2], [4, 2, 0]], [Crate(5, 1, 2)], cart=10, most=5)
    assert there_and_back.least_effort() == 10 * 1 + 15 * 2 + 10 * 4


def test_the_least_loss_agrees_with_trying_every_plan():
    orders = np.array(list(permutations([*range(5), -1, -1])))
    for chance in map(Random, range(20)):
        repairs = [Repair(chance.randint(1, 9), chance.randint(1, 3), chance.randint(1, 9)) for _ in range(5)]
        callout = Callout(some_legs(chance, 4), repairs)
        assert callout.least_loss() == callout.losses(orders).min() <= after_moves(orders[0], callout.losses)
    assert Callout([[0, 2], [2, 0]], [Repair(3, 1, 10)] * 4).least_loss() == 3 * 50 + 80


def test_a_knapsack_is_hard_only_if_greed_misses_its_one_best_choice():
    def packing(most, **grams):
        options = [Packable(name, name, each, {"grams": each}) for name, each in grams.items()]
        return Knapsack(options, {"grams": most})

    assert far_from_greedy(packing(15, a=14, b=6, c=5, d=4)) == ("b", "c", "d")
    assert far_from_greedy(packing(14, a=14, b=6, c=5, d=4)) == ()  # Greed finds it.
    assert far_from_greedy(packing(15, a=14, b=6, c=5, d=4, e=4)) == ()  # A tie.
