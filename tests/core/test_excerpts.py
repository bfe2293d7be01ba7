import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreclick.core.excerpts import CUT, MIN_CHARS, around_target, around_targets, from_top
from foreclick.core.grammar import parse_action
from foreclick.core.types import Observation

ROOT = "RootWebArea 'Orders', url='/orders'"


def row(number):
    return f"\t[{number}] link 'Order {number}', url='/order/{number}'"


def page(rows):
    text = "\n".join([ROOT, *map(row, range(rows))])
    return Observation(text.replace("url='/", "url='http://shop.test:8000/"))


def excerpt(observation, action, max_chars):
    return around_target(observation, parse_action(action), max_chars).split("\n")


def test_a_tree_that_fits_is_whole_and_without_its_own_host():
    assert excerpt(page(3), "click('1')", 1000) == [ROOT, row(0), row(1), row(2)]


def test_another_host_is_kept():
    seen = Observation(page(1).tree + "\n\t[9] link 'Map', url='https://maps.test/here'")
    assert excerpt(seen, "click('9')", 1000)[-1].endswith("url='https://maps.test/here'")


def test_3000_rows_keep_the_root_and_whole_lines_around_the_target():
    lines = excerpt(page(3000), "click('2000')", 280)
    assert lines == [ROOT, CUT, *map(row, range(1998, 2003)), CUT]


def test_only_real_cuts_are_marked_and_one_side_takes_what_the_other_leaves():
    assert excerpt(page(3000), "click('2999')", 280) == [ROOT, CUT, *map(row, range(2995, 3000))]
    assert excerpt(page(3000), "click('0')", 200) == [ROOT, *map(row, range(4)), CUT]


@pytest.mark.parametrize("action", ["go_back()", "click('gone')"])
def test_without_a_target_it_is_the_top_of_the_page(action):
    assert excerpt(page(3000), action, 200) == from_top(page(3000), 200).split("\n")
    assert excerpt(page(3000), action, 200)[:2] == [ROOT, row(0)]


def test_a_target_longer_than_the_budget_is_shortened_and_keeps_its_id():
    seen = Observation(f"{ROOT}\n\t[7] button '{'very ' * 500}long'")
    root, target = excerpt(seen, "click('7')", 120)
    assert root == ROOT
    assert target.startswith("[7] button 'very")
    assert target.endswith(CUT)


def test_an_empty_tree_is_an_empty_excerpt():
    assert excerpt(Observation(""), "click('1')", 100) == [""]


def test_a_budget_too_small_for_two_lines_is_refused():
    with pytest.raises(ValueError, match="at least"):
        from_top(page(3), 5)


@settings(deadline=None)
@given(st.lists(st.text(max_size=200), min_size=1), st.integers(0, 50), st.integers(MIN_CHARS, 600))
def test_any_tree_stays_within_its_budget_and_keeps_the_target(names, place, budget):
    lines = [f"{chr(9) * (number % 7)}[{number}] link {name!r}" for number, name in enumerate(names)]
    target = place % len(names)
    text = around_target(Observation("\n".join(lines)), parse_action(f"click('{target}')"), budget)
    assert len(text) <= budget
    assert f"[{target}]" in text


@given(st.lists(st.integers(0, 320), min_size=1, max_size=5), st.integers(MIN_CHARS, 3000))
def test_several_targets_are_all_kept_within_the_budget_in_any_order(targets, max_chars):
    actions = [parse_action(f"click('{target}')") for target in targets]
    text = around_targets(page(300), actions, max_chars)
    assert len(text) <= max_chars
    assert text == around_targets(page(300), reversed(actions), max_chars)
    assert max_chars < 300 or all(f"[{target}] link" in text for target in targets if target < 300)
