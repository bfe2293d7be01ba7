"""The pages on which other tools fail."""

import json

import pytest
from browser.driving import PAGES, id_of, sample

from foreclick.core.excerpts import CUT, around_target
from foreclick.core.grammar import make_action

pytestmark = pytest.mark.anyio
CASES = json.loads((PAGES / "cases.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["page"])
async def test_a_case_passes_and_can_be_forked(show, case):
    async with show(
        sample(case["page"]), **({"accept_dialogs": True} if "dialog" in case["page"] else {})
    ) as page:
        seen = await page.observe()
        for step in case["steps"]:
            values = id_of(seen, step["name"], step["role"]), *([step["value"]] if "value" in step else [])
            seen = await page.step(f"{step['action']}({', '.join(map(repr, values))})")
            assert not seen.error
        trees = [seen.tree]
        if case["kind"] != "huge_page":  # It would take long and show nothing new.
            async with page.fork() as fork:
                trees.append((await fork.observe()).tree)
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
