from hypothesis import given, settings
from hypothesis import strategies as st

from foreclick.core.excerpts import CUT
from foreclick.core.tree import parse_tree
from foreclick.judges.llm import around_differences

ROWS = [f"Order {row}" for row in range(3000)]


def page(names):
    lines = (f"\t[{line}] link '{name}'" for line, name in enumerate(names))
    return parse_tree("\n".join(["RootWebArea 'Shop'", *lines]))


def test_a_short_tree_is_whole_without_ids_focus_or_host():
    tree = parse_tree(
        "RootWebArea 'Shop', focused, url='http://shop.test:81/a'\n\t[7] link 'B', url='http://shop.test:81/b'"
    )
    assert around_differences([tree], 100) == ["RootWebArea 'Shop', url='/a'\n\tlink 'B', url='/b'"]


def test_a_deep_difference_is_kept_with_its_neighbours_and_cuts_are_marked():
    without, changed = around_differences([page(ROWS), page([*ROWS[:2000], "Saved", *ROWS[2000:]])], 300)
    assert changed.startswith("RootWebArea 'Shop'\n") and changed.endswith(f"\n{CUT}")
    assert f"{CUT}\n\tlink 'Order 1998'\n\tlink 'Order 1999'\n\tlink 'Saved'\n\tlink 'Order 2000'" in changed
    assert "\tlink 'Order 1999'\n\tlink 'Order 2000'" in without


def test_a_change_of_order_alone_is_shown():
    swapped = [*ROWS[:2000], ROWS[2001], ROWS[2000], *ROWS[2002:]]
    first, second = around_differences([page(ROWS), page(swapped)], 300)
    assert "'Order 2000'\n\tlink 'Order 2001'" in first
    assert "'Order 2001'\n\tlink 'Order 2000'" in second


def test_a_line_of_one_state_comes_before_lines_that_several_have():
    excerpts = around_differences([page([*ROWS, "Saved"]), page([*ROWS, "Failed"]), page(["Gone"])], 200)
    assert "Saved" in excerpts[0] and "Failed" in excerpts[1]


def test_a_difference_longer_than_the_budget_is_clipped_and_not_lost():
    assert "Terms Terms" in around_differences([page(["Terms " * 500]), page([])], 200)[0]


@settings(deadline=None, max_examples=60)
@given(
    st.lists(st.lists(st.sampled_from(ROWS[:12]), max_size=30), min_size=2, max_size=4), st.integers(40, 400)
)
def test_an_excerpt_is_whole_lines_within_the_budget_with_a_mark_for_what_is_missing(pages, budget):
    for names, excerpt in zip(
        pages, around_differences([page(names) for names in pages], budget), strict=True
    ):
        root, *lines = excerpt.split("\n")
        assert len(excerpt) <= budget and root == "RootWebArea 'Shop'"
        assert set(lines) <= {CUT, *(f"\tlink '{name}'" for name in names)}
        assert (CUT in lines) == (len(lines) - lines.count(CUT) < len(names))
