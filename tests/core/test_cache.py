import gc
import tracemalloc

import pytest

from foreclick import predict
from foreclick.core.cache import LINES, PAGES, ByteBudget, cached


def counting(budget):
    calls = []

    @cached(budget)
    def doubled(text):
        calls.append(text)
        return text * 2

    return doubled, calls


def test_a_result_is_kept_until_the_bytes_that_caches_share_are_used_up():
    budget = ByteBudget(1)
    (first, calls), (second, _) = counting(budget), counting(budget)
    assert (first("a"), first("a"), calls) == ("aa", "aa", ["a"])
    for number in range(10):
        second(f"{number}" * 50_000)
    assert (first("a"), calls) == ("aa", ["a", "a"])


def test_a_huge_result_is_not_kept_and_pushes_nothing_out():
    doubled, calls = counting(ByteBudget(1))
    for text in ("a", "b" * 2**20, "b" * 2**20, "a"):
        doubled(text)
    assert list(map(len, calls)) == [1, 2**20, 2**20]


@pytest.mark.parametrize(("lines", "width"), [(1, 40_000), (200, 100)], ids=["long lines", "many lines"])
def test_predicting_on_ever_new_trees_keeps_no_more_than_the_budgets(monkeypatch, lines, width):
    def ask(number):
        rest = (f"\t[{at + 2}] link '{f'{number} {at} '.ljust(width, 'x')}'" for at in range(lines))
        predict("rules", "\n".join(("RootWebArea 'A'\n\t[1] link 'Help'", *rest)), "click('1')")

    ask(-1)
    for budget in (PAGES, LINES):
        monkeypatch.setattr(budget, "limit", 500_000)
    tracemalloc.start()
    try:
        for number in range(60):
            ask(number)
        gc.collect()
        kept = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert kept < 1_000_000
