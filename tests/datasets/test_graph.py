import time
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.site import Screen, write_lines

from foreclick.core.errors import ForeclickError
from foreclick.datasets.graph import branches, decision_points, require_decision_points
from foreclick.datasets.importers import import_jsonl
from foreclick.store import Edge, StoreFolder

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)


def edge(state, move, outcome):
    return Edge("shop", "/", state, move, outcome, 0, 0, 0)


graphs = st.lists(st.builds(edge, st.sampled_from("ABC"), st.sampled_from("xyz"), st.sampled_from("ABCD")))


def visit(name, host="http://shop.test", first_id=10):
    home = Screen()
    first = {"axtree": home.tree(host, first_id), "action": f"click({home.id_of(name, first_id)})"}
    return {"steps": [first, {"axtree": home.after(name).tree(host)}]}


def store_of(folder, trajectories):
    import_jsonl(write_lines(folder / "visits.jsonl", trajectories), folder)
    return StoreFolder(folder)


def test_visits_with_other_ids_and_hosts_merge_into_one_decision_point(tmp_path):
    store = store_of(
        tmp_path, [visit("Help"), visit("Help", first_id=9), visit("Go", "https://b.test:1", 50)]
    )
    [point] = decision_points(store.edges())
    titles = [store.transition(branch.edge).after.parsed.title for branch in point.branches]
    assert titles == ["Common questions", "Results for"]


def test_two_elements_of_one_name_are_two_actions(tmp_path):
    tree = "RootWebArea 'Orders'\n\t[1] link 'View'\n\t[2] link 'View'"
    views = [{"steps": [{"axtree": tree, "action": f"click({n})"}, {"axtree": f"Order {n}"}]} for n in (1, 2)]
    assert len(decision_points(store_of(tmp_path, views).edges())) == 1


def test_an_action_with_several_outcomes_stands_for_its_most_frequent():
    [branch] = branches([edge("A", "x", outcome) for outcome in "BCCD"])
    assert (branch.edge.outcome, branch.outcomes) == ("C", {"B", "C", "D"})


def test_one_unsteady_action_is_no_decision():
    assert decision_points([edge("A", "x", "B"), edge("A", "x", "C")]) == []


@quick
@given(graphs)
def test_an_alternative_is_a_distinct_outcome_that_the_action_never_had(edges):
    for point in decision_points(edges):
        for branch in point.branches:
            rivals = [rival.outcome for rival in point.alternatives(branch)]
            assert len(set(rivals)) == len(rivals)
            assert not any(branch.edge._replace(outcome=rival) in edges for rival in rivals)


@quick
@given(graphs)
def test_with_steady_actions_every_state_with_two_outcomes_is_a_decision_point(edges):
    steady = list({(each.state, each.move): each for each in edges}.values())
    forks = {a.state for a, b in product(steady, steady) if a.state == b.state and a.outcome != b.outcome}
    assert {point.origin.state for point in decision_points(steady)} == forks


@quick
@given(graphs, st.randoms())
def test_the_order_of_import_does_not_matter(edges, chance):
    assert decision_points(chance.sample(edges, len(edges))) == decision_points(edges)


def test_a_state_with_thousands_of_idle_actions_is_merged_quickly():
    edges = [edge("A", str(move), "A") for move in range(20_000)]
    start = time.process_time()
    assert decision_points(edges) == []
    assert time.process_time() - start < 3  # Comparing each action with every other takes over ten.


@pytest.mark.parametrize(
    ("trajectories", "why"),
    [
        ([{"steps": [{"axtree": "x", "action": "stop()"}]}], "it holds no transition"),
        ([visit("Help"), visit("Help", first_id=50)], "left by two different actions"),
        ([visit("Home"), visit("Print")], "led to the same state"),
    ],
)
def test_a_store_with_no_decision_point_says_why_and_what_to_do(tmp_path, trajectories, why):
    store = store_of(tmp_path, trajectories)
    with pytest.raises(ForeclickError, match=f"no decision point, because .*{why}.*Import more"):
        require_decision_points(store, store.edges())
