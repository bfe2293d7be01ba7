from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreclick.core.errors import ForeclickError
from foreclick.core.types import Split
from foreclick.datasets.graph import decision_points
from foreclick.datasets.splits import split_edges
from foreclick.store import Edge

quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)
seeds = st.integers(0, 999)


def site_of(site, states, actions=2, first=0, states_a_page=1):
    return [
        Edge(site, f"/{state // states_a_page}", f"{site} {state}", str(move), f"outcome {move}", 0, 0, 0)
        for state in range(first, first + states)
        for move in range(actions)
    ]


@st.composite
def graphs(draw):
    sites = ["forum", "map", "shop"][: draw(st.integers(2, 3))]
    sizes = st.tuples(st.integers(1, 30), st.integers(0, 10), st.integers(1, 4))
    edges = []
    for site in sites:
        deciding, other, states_a_page = draw(sizes)
        edges += site_of(site, deciding, 2, 0, states_a_page) + site_of(
            site, other, 1, deciding, states_a_page
        )
    return edges


def apart(parts, key):
    return all(
        set(map(key, one)).isdisjoint(map(key, other)) for one, other in combinations(parts.values(), 2)
    )


@quick
@given(graphs(), st.sampled_from(["state", "page", "site"]), seeds)
def test_each_edge_is_in_one_part_and_no_state_is_in_two_even_if_sites_share_it(edges, by, seed):
    edges += [Edge(site, "/404", "not found", site, site, 0, 0, 0) for site in ("forum", "map")]
    parts = split_edges(edges, Split(by, seed))
    assert sorted(edge for part in parts.values() for edge in part) == sorted(edges)
    assert apart(parts, lambda edge: edge.state)


@quick
@given(graphs(), seeds)
def test_by_page_no_page_of_a_site_is_in_two_parts(edges, seed):
    assert apart(split_edges(edges, Split("page", seed)), lambda edge: (edge.site, edge.page))


@quick
@given(graphs(), seeds)
def test_by_site_one_whole_site_is_the_test(edges, seed):
    parts = split_edges(edges, Split("site", seed))
    [held_out] = {edge.site for edge in parts["test"]}
    assert parts["test"] == [edge for edge in edges if edge.site == held_out]


@quick
@given(st.sampled_from(["state", "page"]), seeds)
def test_every_site_gives_each_part_its_share_of_decision_points(by, seed):
    edges = site_of("large", 100) + site_of("small", 10) + site_of("small", 50, actions=1, first=10)
    shares = {
        name: Counter(point.origin.site for point in decision_points(part))
        for name, part in split_edges(edges, Split(by, seed)).items()
    }
    assert shares == {
        "train": {"large": 70, "small": 7},
        "test": {"large": 20, "small": 2},
        "validation": {"large": 10, "small": 1},
    }


def test_the_seed_decides_and_neither_the_order_of_import_nor_another_site_does():
    shop = site_of("shop", 50)
    held_out = split_edges(shop, Split())["test"]
    assert set(split_edges(shop[::-1] + site_of("map", 9), Split())["test"]) > set(held_out)
    assert split_edges(shop, Split(seed=1))["test"] != held_out


@pytest.mark.parametrize("site", ["map", "shop"])
def test_the_held_out_site_can_be_named(site):
    parts = split_edges(site_of("shop", 5) + site_of("map", 5), Split("site", site=site))
    assert parts["test"] == site_of(site, 5)


def test_all_holds_nothing_out():
    assert split_edges(site_of("shop", 20), Split("all"))["train"] == site_of("shop", 20)


@pytest.mark.parametrize(
    ("actions_on_map", "split", "advice"),
    [
        (1, Split("site"), "two sites; this store has them on: shop"),
        (2, Split("site", site="shpo"), "Choose from: map, shop"),
        (2, Split("state", site="shop"), "Add `--split site`"),
    ],
)
def test_a_split_that_cannot_be_made_says_what_to_do(actions_on_map, split, advice):
    with pytest.raises(ForeclickError, match=advice):
        split_edges(site_of("shop", 5) + site_of("map", 5, actions_on_map), split)
