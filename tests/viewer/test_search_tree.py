"""A search's tree in a real browser. The export must behave as the server."""

from dataclasses import replace
from random import Random

import pytest
from playwright.async_api import expect
from support.viewing import HOME, MARKUP, page_of, path, serving, stored

from foreclick import export_view
from foreclick.core.search_nodes import SearchNode
from foreclick.core.types import Candidate, Decision
from foreclick.viewer.search_tree import lay_out

pytestmark = pytest.mark.anyio

ADDRESS = "ines.varga@postbox.fi"
SMALL = (
    SearchNode(None, "click link “Help”", "tried", 0.5, "Help opens.", "It opens Questions."),
    SearchNode(0, MARKUP, "no effect", 0.2, MARKUP, MARKUP),
    SearchNode(
        None, "click link “Sandals”", "tried", 0.3, "Shoes open.", f"It opens Sandals. {ADDRESS}", True
    ),
    SearchNode(2, "answer “12”", "end", 0.9, is_chosen=True),
    SearchNode(None, "click link “Cart”", "pruned", 0.001, "Nothing changes."),
)


def large_tree():
    """The chosen branch is 40 deep, and so is another."""
    chance, nodes, depths = Random(0), [], {None: 0}
    for at in range(1500):
        parents = [e for e in depths if depths[e] < 40 and (e is None or nodes[e].status == "tried")]
        parent = chance.choice(parents) if at >= 80 else at - 1 if at % 40 else None
        status = chance.choice(["tried", "pruned", "untried", "untried"]) if at >= 80 else "tried"
        outcome = "It opens a page. " * 20 * (status == "tried")
        nodes.append(SearchNode(parent, f"click link “{at}”", status, 0.1, "W" * 400, outcome, at < 40))
        depths[at] = depths[parent] + 1
    return tuple(nodes)


def searched(goal, tree):
    walk = path(goal, HOME, "click('3')", page_of("Sandals"))
    decision = Decision((Candidate(walk.steps[0].action),), tree=tree, fork_steps=3)
    return replace(walk, steps=(replace(walk.steps[0], decision=decision), walk.steps[1]))


@pytest.fixture(scope="module", params=["live", "exported"])
def home(request, tmp_path_factory):
    store = stored(tmp_path_factory.mktemp("S"), searched("Small", SMALL), searched("Large", large_tree()))
    if request.param == "live":
        with serving(store) as url:
            yield url
    else:
        yield f"file://{export_view(store, tmp_path_factory.mktemp('copy')).index}"


async def open_tree(page, home, goal):
    await page.goto(home)
    await page.get_by_role("link", name="Episodes", exact=True).click()
    async with page.expect_navigation():
        await page.locator(".rows a", has_text=goal).click()
    return page.locator(".search-tree")


async def test_the_chosen_branch_is_open_and_the_keys_reach_the_rest(page, home):
    tree = await open_tree(page, home, "Small")
    shown, address = await tree.inner_text(), page.url
    assert all(
        each in shown for each in ("3 steps in forks", "30%", "Shoes open.", "It opens Sandals.", "end")
    )
    assert (ADDRESS in shown) != home.startswith("file:")  # An export is masked.
    assert not any(each in shown for each in ("Questions", "Cart"))
    assert await tree.locator(".chosen > summary b").all_inner_texts() == [SMALL[2].action, SMALL[3].action]
    for keys, focused in [
        ("s", "Sandals"),
        ("ArrowDown ArrowRight ArrowDown", MARKUP),
        ("ArrowDown", "1 pruned"),
        ("Enter ArrowDown", "Cart"),
        ("ArrowLeft ArrowLeft ArrowDown", "answer"),
        ("Home", "Sandals"),
    ]:
        for key in keys.split():
            await page.keyboard.press(key)
        await expect(page.locator(":focus")).to_contain_text(focused)
    assert (await tree.inner_text()).count(MARKUP) == 3
    assert (await page.locator(".injected").count(), page.url) == (0, address)
    await page.keyboard.press("Escape")
    async with page.expect_navigation():
        await page.keyboard.press("ArrowRight")
    assert await tree.count() == 0


async def test_a_large_and_deep_tree_is_whole_and_fits_its_column(page, home):
    tree = await open_tree(page, home, "Large")
    assert await tree.locator(".move").count() == 1500
    await page.keyboard.press("s")
    await page.keyboard.press("End")
    await expect(tree.locator(":scope > ol > li").nth(39).locator(":focus")).to_be_in_viewport()
    await tree.evaluate("tree => tree.querySelectorAll('details').forEach(each => each.open = true)")
    assert await tree.evaluate("tree => tree.scrollWidth <= tree.clientWidth")
    assert await tree.locator("summary").evaluate_all("rows => rows.every(row => row.offsetWidth > 300)")


def test_nesting_does_not_grow_with_depth():
    comb = [SearchNode(None, "first", "tried", 1)]
    for _ in range(2000):
        comb += [SearchNode(len(comb) - 1, name, "tried", 1) for name in ("side", "on")]
    levels = lay_out(comb)
    assert [each.depth for each in levels] == list(range(1, 2002))
    assert not any(other.rest for each in levels for other in each.others)
