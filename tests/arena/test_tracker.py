"""The sites dev and wiki."""

import pytest

from foreclick.arena.host.seeds import seed_folder
from foreclick.arena.reference import Reference
from foreclick.arena.screen import Screen
from foreclick.arena.suite import TEMPLATES
from foreclick.arena.templates import Content
from foreclick.arena.tracker.tasks import steps
from foreclick.core.errors import ForeclickError
from foreclick.graders.grade import Graders
from foreclick.llm.roles import Roles

pytestmark = pytest.mark.anyio


def goto(browser, place):
    return f"goto({browser.arena.url(place)!r})"


async def test_each_copy_has_its_own_tickets(visitor):
    async def write(page, text):
        await visitor.do(
            page,
            lambda screen: screen.get("link", "NEW TICKET").click(),
            lambda screen: screen.get("textbox", "Summary:").fill(text),
            lambda screen: screen.get("button", "Create ticket").click(),
        )

    async def read(page, word):
        return (await visitor.do(page, lambda screen: steps.search(screen, word))).tree

    assert await visitor.problems("dev", write, read) == []


async def test_each_copy_has_its_own_wiki_pages(browser, visitor):
    async def write(page, text):
        await visitor.do(
            page,
            goto(browser, f"wiki/wiki/{text.title().replace(' ', '')}?action=edit"),
            lambda screen: screen.get("checkbox").next("textbox").fill(text),
            steps.submit,
        )

    async def read(page, word):
        """The index lists the names that Trac caches, where a search asks the database."""
        index = await visitor.do(page, goto(browser, "wiki/wiki/TitleIndex"))
        found = await visitor.do(page, lambda screen: steps.search(screen, word))
        assert index.tree.count(f"link '{word.title()}") == found.tree.count(f"link '{word.title()}")
        return found.tree

    assert await visitor.problems("wiki", write, read) == []


@pytest.mark.parametrize(
    ("sql", "least"),
    [
        ("SELECT DISTINCT summary FROM ticket", 200),
        ("SELECT rev FROM revision JOIN ticket ON message LIKE '%#' || id || '.%' AND status = 'closed'", 80),
        ("SELECT DISTINCT name FROM wiki WHERE version > 1", 40),
    ],
)
def test_there_is_enough_content(sql, least):
    assert len(Content("").rows("dev", sql)) >= least


async def test_browsing_changes_nothing_but_a_preference_does(browser, visitor):
    places = ("timeline?daysback=30", "query?status=new", "report/1", "changeset/main?style=sidebyside")
    site = browser.arena.site("dev")
    async with browser.browse("dev") as page:
        for place in places:
            assert "Error" not in (await visitor.do(page, goto(browser, f"dev/{place}"))).parsed.title
        assert await site.changes(page.site_copy) == ()
        await visitor.do(
            page,
            lambda screen: screen.get("link", "Preferences").click(),
            lambda screen: screen.get("textbox", "Full name:").fill("Robin Moss", enter=True),
        )
        [change] = await site.changes(page.site_copy)
    assert change.after == {"name": "name", "value": "Robin Moss"}


async def test_nothing_can_be_written_to_disk(browser):
    refusals = {"attachment/ticket/1/?action=new": "Forbidden", "admin/general/plugin": "Not Found"}
    async with browser.browse("dev") as page:
        for place, refusal in refusals.items():
            assert refusal in (await page.step(goto(browser, f"dev/{place}"))).parsed.title


async def test_feedback_moves_only_to_another_open_ticket(browser, visitor):
    [[number]] = Content("").rows("dev", "SELECT min(ticket) FROM customer_request")
    [[closed]] = Content("").rows("dev", "SELECT min(id) FROM ticket WHERE status = 'closed'")
    async with browser.browse(f"dev/feedback/{number}") as page:
        for typed in (number, closed, "the other one"):
            seen = await visitor.do(
                page,
                lambda screen, typed=typed: screen.get("textbox", "Ticket number:").fill(typed),
                lambda screen: screen.get("button", "Merge").click(),
            )
            assert "Give the number of another open ticket." in seen.tree
        assert await browser.arena.site("dev").changes(page.site_copy) == ()


async def test_a_comment_fails_if_the_ticket_is_changed_with_it(browser):
    template = TEMPLATES["dev.comment-on-ticket"]
    task = template.tasks()[0]
    async with browser.episode(task) as episode:
        reference = Reference(template, task, browser.arena)
        for _ in range(2):
            await episode.step(await reference.act(episode.context))
        for move in (steps.unfold_ticket_form, lambda screen: screen.fill_in({"Keywords:": "stray"})):
            await episode.step(move(Screen(episode.context.observation, browser.arena, {})))
        await episode.play(reference)
        grade = await Graders(Roles()).grade(task, await episode.evidence(), episode.trajectory())
    [failure] = grade.failures
    assert "unintended" in failure and "stray" in failure


def test_building_without_git_says_so(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ForeclickError, match="need git"):
        seed_folder("dev")
