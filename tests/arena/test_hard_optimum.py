"""A hard task's checks and its solution rest on the same solvers, so neither would show their mistakes."""

from itertools import pairwise, permutations, product
from random import Random

from foreclick.arena.hard.knapsack import Knapsack, Packable
from foreclick.arena.hard.optimum import best_visits, evenest_shares, far_from_greedy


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


def test_the_two_best_visits_agree_with_trying_every_order():
    for chance in map(Random, range(40)):
        legs = [[chance.randint(1, 9) for _ in range(6)] for _ in range(6)]

        def advance(cost, visited, here, there, legs=legs):
            is_too_soon = there == 2 and not visited & 1 << 4
            return None if is_too_soon else cost + legs[here][there]

        orders = [(0, *each) for each in permutations(range(1, 6)) if each.index(4) < each.index(2)]
        costs = {order: sum(legs[here][there] for here, there in pairwise(order)) for order in orders}
        found = sorted(best_visits(5, advance)[0b111110])[:2]
        assert [cost for cost, _ in found] == sorted(costs.values())[:2]
        assert all(costs[order] == cost for cost, order in found)


def test_a_knapsack_is_hard_only_if_greed_misses_its_one_best_choice():
    def packing(most, **grams):
        options = [Packable(name, name, each, {"grams": each}) for name, each in grams.items()]
        return Knapsack(options, {"grams": most})

    assert far_from_greedy(packing(15, a=14, b=6, c=5, d=4)) == ("b", "c", "d")
    assert far_from_greedy(packing(14, a=14, b=6, c=5, d=4)) == ()  # Greed finds it.
    assert far_from_greedy(packing(15, a=14, b=6, c=5, d=4, e=4)) == ()  # A tie.
