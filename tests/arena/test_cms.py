"""The magazine, on the real Wagtail."""

import pytest

from foreclick.arena.cms.tasks import TEMPLATES, steps
from foreclick.arena.reference import Reference
from foreclick.arena.screen import Screen
from foreclick.arena.templates import Content
from foreclick.graders.grade import Graders
from foreclick.llm.roles import Roles

pytestmark = pytest.mark.anyio


def count(rows):
    return Content("").rows("cms", f"SELECT count(*) FROM {rows}")[0][0]


def test_the_magazine_is_well_stocked():
    assert count("wagtailcore_page WHERE depth = 4 AND live") >= 100
    assert count("wagtailcore_page WHERE NOT live") >= 10
    assert count("wagtailcore_page WHERE live AND has_unpublished_changes") >= 5
    assert count("wagtailcore_revision") >= 2 * count("wagtailcore_page")
    assert min(map(count, ["wagtailimages_image", "wagtailredirects_redirect", "magazine_author"])) >= 10


async def test_a_new_page_is_found_in_its_own_fork_only(browser, visitor):
    async def write(page, text):
        await visitor.do(
            page,
            f"goto({browser.arena.url('cms/admin/events/choose_parent/')!r})",
            steps.filling({"Title": text}),
            lambda screen: screen.get("button", "Save draft").click(),
        )

    async def read(page, word):
        return (await visitor.do(page, lambda screen: steps.search(screen, word))).tree

    assert await visitor.problems("cms", write, read) == []


async def test_browsing_changes_nothing(browser, visitor):
    titles = {
        "admin/pages/20/edit/": "Editing Article",
        "admin/images/1/": "Editing: Shore at dawn",
        "admin/account/": "Account",
        "events/gear-swap-in-oulu/": "Gear swap in Oulu",
        "search/?q=%22tent": "Search results for “tent”",
    }
    site = browser.arena.site("cms")
    async with browser.browse("cms") as page:
        for path, title in titles.items():
            seen = await visitor.do(page, f"goto({browser.arena.url(f'cms/{path}')!r})")
            assert title in seen.parsed.title
        assert await site.changes(page.site_copy) == ()


async def test_an_event_has_not_moved_while_the_change_is_a_draft(browser):
    [template] = [each for each in TEMPLATES if each.name == "cms.move-event"]
    task, graders = template.tasks()[0], Graders(Roles())
    async with browser.episode(task) as episode:
        reference = Reference(template, task, browser.arena)
        for _ in ("search", "open", "date", "venue"):
            await episode.step(await reference.act(episode.context))
        editor = Screen(episode.context.observation, browser.arena, {})
        saved = await episode.step(editor.get("button", "Save draft").click())
        drafted = await graders.grade(task, await episode.evidence(), episode.trajectory())
        await episode.play(Reference(template, task, browser.arena))
        published = await graders.grade(task, await episode.evidence(), episode.trajectory())
    assert "has been updated" in saved.tree
    assert any("magazine_event" in failure for failure in drafted.failures)
    assert published.failures == ()
