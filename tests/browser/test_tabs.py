"""Dialogs, tabs, downloads and history."""

import pytest
from browser.driving import SAY, act, attempt, click, do, said, shows
from support.web import Reply

pytestmark = pytest.mark.anyio
DIALOGS = (
    f"""{SAY}<button onclick="alert('Hi'); say(confirm('Sure?')); say(prompt('Name?', 'Ann'))">Ask</button>"""
)


@pytest.mark.parametrize(("accept", "answers"), [(True, ["true", "Ann"]), (False, ["false", "null"])])
async def test_dialogs_are_answered_and_reported_once(show, accept, answers):
    async with show(DIALOGS, accept_dialogs=accept) as page:
        seen = await click(page, "Ask")
        assert seen.dialogs == (("alert", "Hi"), ("confirm", "Sure?"), ("prompt", "Name?"))
        assert "alertdialog 'confirm: Sure?'" in seen.tree
        assert await said(page) == answers
        assert (await do(page, "noop(0)")).dialogs == ()


@pytest.mark.parametrize("accept", [True, False])
async def test_beforeunload_never_blocks(show, web, accept):
    body = f"<a href={web.serve('Left')}>Go</a><script>onbeforeunload = (e) => e.preventDefault()</script>"
    async with show(body, accept_dialogs=accept) as page:
        seen = await click(page, "Go")
    assert [dialog.type for dialog in seen.dialogs] == ["beforeunload"]
    assert ("Left" in seen.tree) == accept


async def test_a_dialog_between_steps_is_in_the_next_observation(show):
    async with show("Idle") as page:
        await page.evaluate("alert('First')")
        assert (await shows(page, "First")).dialogs == (("alert", "First"),)
        await page.evaluate("alert('Second')")
        assert (await do(page, "noop(0)")).dialogs == (("alert", "Second"),)


async def test_a_dialog_in_a_frame_or_a_new_pop_up_never_blocks(show, web):
    web.serve("<script>alert('Framed')</script>", "/frame")
    body = f"""<iframe src={web.other_url}/frame></iframe>
      <button onclick="window.open().alert('New')">Open</button>"""
    async with show(body) as page:
        assert (await page.observe()).dialogs == (("alert", "Framed"),)
        assert (await click(page, "Open")).dialogs == (("alert", "New"),)


async def test_a_pop_up_is_followed_until_it_closes_itself(show, web):
    web.serve(
        "<title>Pay</title><button onclick=\"opener.say('Paid'); window.close()\">Done</button>", "/pay"
    )
    async with show(
        f"{SAY}<title>Shop</title><button onclick=\"window.open('/pay?delay=300')\">Buy</button>"
    ) as page:
        seen = await click(page, "Buy")
        assert [(tab.title, tab.active) for tab in seen.tabs] == [("Shop", False), ("Pay", True)]
        seen = await click(page, "Done")
    assert [tab.title for tab in seen.tabs] == ["Shop"]
    assert "Paid" in seen.tree


async def test_a_pop_up_that_closes_as_it_loads(show, web):
    web.serve("<script>opener.say('Signed in'); close()</script>", "/sso")
    async with show(f"{SAY}<button onclick=\"window.open('/sso')\">Enter</button>") as page:
        seen = await click(page, "Enter")
    assert len(seen.tabs) == 1
    assert "Signed in" in seen.tree


async def test_the_only_tab_closing_itself_leaves_an_empty_one(show):
    async with show("<button onclick='window.close()'>Quit</button>") as page:
        await click(page, "Quit")
        await shows(page, "about:blank")
        assert "Quit" in (await do(page, "restart()")).tree


@pytest.mark.parametrize("how", [{"button": "middle"}, {"modifiers": ["ControlOrMeta"]}], ids=str)
async def test_a_click_that_asks_for_a_new_tab(show, web, how):
    async with show(f"<a href={web.serve('Second')}>Go</a>") as page:
        seen = await act(page, "click", "Go", **how)
    assert len(seen.tabs) == 2
    assert "Second" in seen.tree


async def test_tabs_are_opened_chosen_and_closed(show, web):
    second = web.serve("Second")
    async with show("<button>First</button>") as page:
        first = await page.observe()
        assert (await do(page, "new_tab()")).url == "about:blank"
        assert "Second" in (await do(page, f"goto('{second}')")).tree
        assert (await do(page, "tab_focus(0)")).tree == first.tree
        assert "no tab 2" in (await page.step("tab_focus(2)")).error
        assert [tab.url for tab in (await do(page, "tab_close()")).tabs] == [second]
        assert [tab.url for tab in (await do(page, "tab_close()")).tabs] == ["about:blank"]


@pytest.mark.parametrize(
    "link", ["href=/file", "href=/file target=_blank", "href=/plain download=report.csv"]
)
async def test_a_download_is_named_and_the_page_stays(show, web, link):
    web.serve(Reply("a,b", headers={"Content-Disposition": "attachment; filename=report.csv"}), "/file")
    async with show(f"<a {link}>Export</a>") as page:
        before = await page.observe()
        seen = await click(page, "Export")
    assert seen.downloads == ("report.csv",)
    assert [tab.url for tab in seen.tabs] == [before.url]


async def test_history_goes_back_and_forward_and_has_ends(show, web):
    web.serve("<button onclick=\"history.pushState(0, '', '/pushed')\">Push</button>", "/second")
    async with show("<input aria-label=Note><a href=/second>Next</a>") as page:
        assert "no earlier page" in (await page.step("go_back()")).error
        await act(page, "fill", "Note", "kept")
        assert (await click(page, "Next", "Push")).url.endswith("/pushed")
        assert (await do(page, "go_back()")).url.endswith("/second")
        assert "value='kept'" in (await do(page, "go_back()")).tree
        assert (await do(page, "go_forward()", "go_forward()")).url.endswith("/pushed")
        assert "no later page" in (await page.step("go_forward()")).error


async def test_links_that_lead_nowhere_leave_the_page_usable(show, web):
    web.serve(Reply(status=204), "/empty")
    links = "<a href=/empty>Empty</a> <a href=#end>Anchor</a> <a href='javascript:void say(1)'>Script</a>"
    async with show(SAY + links) as page:
        for name in ("Empty", "Anchor", "Script"):
            seen = await attempt(page, "click", name)
            assert seen.settled.startswith("quiet")
        assert await said(page) == ["1"]
