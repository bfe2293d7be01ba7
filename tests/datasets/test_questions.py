from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.site import sample_store, write_lines

from foreclick.core.changes import outcome_kind
from foreclick.datasets.graph import DecisionPoint, decision_points
from foreclick.datasets.importers import import_jsonl
from foreclick.datasets.questions import questions, strip_urls
from foreclick.store import StoreFolder

quick = settings(derandomize=True, max_examples=15, deadline=None, database=None)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with sample_store(tmp_path_factory.mktemp("walks"), 100) as opened:
        yield opened


def asked(store, **options):
    return list(questions(store, decision_points(store.edges()), **options))


def one_state(folder, outcomes):
    """A store in which the nth action leads to the nth outcome."""
    trajectories = [
        {"steps": [{"axtree": "RootWebArea 'Start'", "action": f"goto('/{move}')"}, {"axtree": str(outcome)}]}
        for move, outcome in enumerate(outcomes)
    ]
    import_jsonl(write_lines(folder / "moves.jsonl", trajectories), folder)
    return StoreFolder(folder)


@quick
@given(st.integers(0, 999), st.integers(1, 15), st.booleans())
def test_a_question_offers_the_truth_among_distinct_outcomes_of_its_state(store, seed, cap, all_outcomes):
    reached = {(edge.state, edge.outcome) for edge in store.edges()}
    found = asked(store, seed=seed, per_state=cap, all_outcomes=all_outcomes)
    assert 0 < max(Counter(question.state for question in found).values()) <= cap
    for question in found:
        keys = [candidate.parsed.key for candidate in question.candidates]
        assert question.candidates[question.answer] == question.transition.after
        assert question.transition.before.parsed.key == question.state
        assert len(set(keys)) == (max(len(keys), 2) if all_outcomes else 2)
        assert {(question.state, key) for key in keys} <= reached


def test_actions_with_the_same_outcome_are_never_paired(tmp_path):
    pairs = [
        (question.transition.action.text, question.candidates[1 - question.answer].tree)
        for question in asked(one_state(tmp_path, "AAB"))
    ]
    assert sorted(pairs) == [("/0", "B"), ("/1", "B"), ("/2", "A")]


def test_a_busy_state_is_capped_at_twelve_pairs_of_twelve_actions(tmp_path):
    found = asked(one_state(tmp_path, range(40)))
    assert len(found) == len({question.transition.action for question in found}) == 12


@pytest.mark.parametrize(("outcomes", "offered"), [(5, 5), (40, 26)])
def test_all_outcomes_are_offered_up_to_one_for_each_letter(tmp_path, outcomes, offered):
    found = asked(one_state(tmp_path, range(outcomes)), all_outcomes=True)
    assert {len(question.candidates) for question in found} == {offered}


def test_the_order_of_a_and_b_is_seeded_and_even(store):
    answers = [question.answer for question in asked(store)]
    assert 0.4 < sum(answers) / len(answers) < 0.6
    assert asked(store) == asked(store, seed=0)
    assert answers != [question.answer for question in asked(store, seed=1)]


def test_a_states_questions_do_not_depend_on_the_other_states(store):
    points = decision_points(store.edges())
    assert [question for point in points for question in questions(store, [point])] == asked(store)


def test_a_question_is_labelled_with_the_kind_of_its_true_outcome(store):
    kinds = {
        (each.transition.before.target_of(each.transition.action).name, each.kind)
        for each in asked(store)
        if each.transition.before.parsed.title == "Home"
    }
    assert {(name, kind) for name, kind in kinds if name in ("Help", "Go", "Account", "Print")} == {
        ("Help", "link"),
        ("Go", "submit"),
        ("Account", "in-page"),
        ("Print", "no change"),
    }


@pytest.mark.parametrize(("which", "urls_left"), [("links", 1), ("all", 0)])
def test_urls_are_hidden_in_every_tree_of_a_question(store, which, urls_left):
    question = strip_urls(asked(store)[0], which)
    trees = (question.transition.before, *question.candidates)
    assert {seen.tree.count("url=") for seen in trees} == {urls_left}
    assert question.transition.after == question.candidates[question.answer]


def test_the_kind_from_keys_and_first_lines_is_that_of_the_whole_trees(store, tmp_path):
    start = "RootWebArea 'Start'"
    odd = [
        "",
        "plain",
        start,
        f"{start}, focused",
        f"  \n{start}\n\tlink 'New'",
        f"Tab 0: Start\n{start}\n\tx",
    ]
    for question in [*asked(store), *asked(one_state(tmp_path, odd))]:
        assert question.kind == outcome_kind(question.transition)


def test_a_hub_lists_alternatives_only_for_the_actions_that_get_a_pair(tmp_path, monkeypatch):
    hub, listed, alternatives = one_state(tmp_path, range(300)), [], DecisionPoint.alternatives
    monkeypatch.setattr(DecisionPoint, "alternatives", lambda *both: listed.append(1) or alternatives(*both))
    assert len(asked(hub)) == 12
    assert len(listed) <= 13


def test_edges_from_one_state_share_its_key(tmp_path):
    first, second = one_state(tmp_path, range(2)).edges()
    assert first.state is second.state
