"""The pages on which other tools fail."""

import json
import re

import pytest
from browser.driving import PAGES, id_of, sample

from foreclick.core.excerpts import CUT, around_target
from foreclick.core.grammar import make_action

pytestmark = pytest.mark.anyio
CASES = json.loads((PAGES / "cases.json").read_text(encoding="utf-8"))
# One would take long and show nothing new. The other's message may go at any moment.
NOT_FORKED = ("huge_page", "message_waited_away")


def action_text(step, tree):
    """A step names its element by a pattern for its role, and by its name."""

    def find(role, name):
        found = re.search(rf"\[(\d+)\] (?:{role}) {re.escape(repr(name))}", tree)
        assert found, f"no {role} {name!r} in\n{tree}"
        return found[1]

    if "raw" in step:
        return re.sub(r"\{(.+?)\|(.+?)\}", lambda named: repr(find(*named.groups())), step["raw"])
    values = find(step["role"], step["name"]), *([step["value"]] if "value" in step else [])
    return f"{step['action']}({', '.join(map(repr, values))})"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["page"])
async def test_a_case_passes_and_can_be_forked(show, case):
    options = {"accept_dialogs": True} if case["kind"] == "dialogs" else {}
    async with show(sample(case["page"]), **options) as page:
        seen = await page.observe()
        for step in case["steps"]:
            seen = await page.step(action_text(step, seen.tree))
            assert not seen.error
        trees = [seen.tree]
        if case["kind"] not in NOT_FORKED:
            async with page.fork() as fork:
                trees.append((await fork.observe()).tree)
                if "same" in case:
                    assert await fork.evaluate(case["same"]) == await page.evaluate(case["same"])
    for tree in trees:
        assert [text for text in case["expect"] if text not in tree] == []
        assert [text for text in case["reject"] if text in tree] == []


async def test_an_excerpt_of_three_thousand_rows_keeps_the_target_and_marks_the_cut(show):
    async with show(sample("huge_page.html")) as page:
        seen = await page.observe()
    target = id_of(seen, "Entry 2000", "link")
    excerpt = around_target(seen, make_action("click", target), 2000)
    assert f"[{target}] link 'Entry 2000'" in excerpt
    assert CUT in excerpt.split("\n")
