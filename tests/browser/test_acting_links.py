"""A GET that acts is a write: what only looks does not send it, and no fork sends it again."""

import pytest
from browser.driving import attempt, click, id_of, until
from support.notes import ACTING, NOTES, READING, TIDY, acted
from support.web import Reply, redirect

from foreclick import ForkError

pytestmark = pytest.mark.anyio

SCRIPTED = {
    "a button's fetch": "<button onclick=\"fetch('/act')\">Delete account</button>",
    "a button's picture": "<button onclick=\"new Image().src = '/act/' + 'delete/9'\">Go</button>",
    "a button's navigation": "<button onclick=\"location = '/act'\">Buy now</button>",
    "a file's address": "<a href=/act/report.pdf>Delete</a>",
    "a new tab": "<a href=/act target=_blank>Unsubscribe</a>",
    "a frame": "<iframe name=f></iframe><a href=/act target=f>Delete</a>",
    "a form by GET": "<form action=/act><input name=email value=a><button>Send invitation</button></form>",
    "a redirect": "<a href=/via>Go</a>",
}


async def test_a_fork_holds_back_each_link_that_acts_and_follows_the_others(show, web):
    async with show(NOTES) as page, page.fork() as fork:
        for name, address in ACTING.items():
            seen = await attempt(fork, "click", name)
            assert seen.blocked == (f"would submit GET {address.partition('?')[0]}",)
            assert (await fork.step(f"goto('{address}')")).blocked == seen.blocked
        for name, address in READING.items():
            assert (await click(fork, name)).url == web.url + address
            await fork.step("go_back()")
    assert acted(web) == []


@pytest.mark.parametrize("way", SCRIPTED)
async def test_a_control_that_acts_sends_nothing_from_a_fork_and_once_from_its_parent(show, web, way):
    def sent():
        return [each for each in web.requests if each.path.startswith("/act")]

    web.serve(redirect("/act/delete/9"), "/via")
    async with show(SCRIPTED[way]) as page:
        target = [each for each in (await page.observe()).parsed.ids if each][-1]
        async with page.fork() as fork:
            assert (await fork.step(f"click('{target}')")).blocked
        assert not sent()
        assert not (await page.step(f"click('{target}')")).error
        await until(sent)
    assert len(sent()) == 1


async def test_a_click_at_a_point_is_judged_by_the_control_there(show, web):
    async with show(SCRIPTED["a button's fetch"]) as page, page.fork() as fork:
        seen = await fork.observe(boxes=True)
        box = seen.boxes[id_of(seen, "Delete account")]
        assert (await fork.step(f"mouse_click({box.x + 5}, {box.y + 5})")).blocked
    assert not web.asked("/act")


@pytest.mark.parametrize("reply", ["<title>Bought</title><a href=/about>About</a>", redirect("/thanks")])
async def test_forks_after_a_link_that_acted_do_not_send_it_again(episode, web, reply):
    web.serve(reply, "/buy")
    web.serve("<title>Bought</title><a href=/about>About</a>", "/thanks")
    async with episode(NOTES) as page:
        await click(page, "Buy now")
        for _ in range(2):
            async with page.fork() as fork:
                assert (await click(fork, "About")).url.endswith("/about")
                await fork.step("go_back()")
                await fork.step("go_back()")
    assert acted(web) == ["/buy"]


async def test_a_fork_is_refused_where_the_reply_to_an_act_was_not_kept(episode, web):
    web.serve(Reply("a,b", headers={"Content-Disposition": "attachment; filename=a.csv"}), "/buy")
    async with episode(NOTES) as page:
        await click(page, "Buy now")
        with pytest.raises(ForkError, match="would write again"):
            async with page.fork():
                pass
    assert acted(web) == ["/buy"]


async def test_a_first_page_that_acts_is_asked_for_once(browser, web):
    url = web.serve("<title>Gone</title>", "/list/unsubscribe")
    async with browser.browse(url, writes=False) as page, page.fork() as fork:
        assert (await fork.observe()).parsed.title == "Gone"
        await page.reset()
    assert acted(web) == ["/list/unsubscribe"]


async def test_a_disposable_site_is_put_back_after_a_link_that_acts(episode, web, tmp_path):
    log = tmp_path / "resets"
    async with episode(NOTES, reset=f"echo reset >> {log}") as page:
        async with page.fork() as fork:
            await click(fork, "About")
        assert log.read_text().count("reset") == 1
        async with page.fork() as fork:
            await click(fork, "Delete")
        assert log.read_text().count("reset") == 2


async def test_a_question_is_dismissed_and_shown_and_can_then_be_accepted(show, web):
    async with show(TIDY) as page:
        assert "no question" in (await page.step("accept_dialog()")).error
        seen = await attempt(page, "click", "Tidy up")
        assert [each.text for each in seen.dialogs] == ["Erase everything? This cannot be undone."]
        assert "accept_dialog()" in seen.error
        async with page.fork() as fork:
            assert (await fork.step("accept_dialog()")).blocked == ("would submit POST /tidy",)
        assert web.writes == []
        assert not (await page.step("accept_dialog()")).error
        assert "no question" in (await page.step("accept_dialog()")).error
    assert web.writes == ["POST /tidy"]


async def test_a_yes_is_only_for_the_question_that_was_shown(show, web):
    script = "confirm('Sure?') && prompt('Type its name') == 'tea' && fetch('/gone', {method: 'POST'})"
    async with show(f'<button onclick="{script}">Go</button>') as page:
        await attempt(page, "click", "Go")
        assert (await page.step("accept_dialog()")).dialogs[-1].text == "Type its name"
        assert web.writes == []
        await page.step("accept_dialog('tea')")
    assert web.writes == ["POST /gone"]


async def test_an_action_that_has_written_is_not_taken_again_for_a_yes(show, web):
    script = "fetch('/order', {method: 'POST'}).then(() => confirm('Print a receipt?'))"
    async with show(f'<button onclick="{script}">Place order</button>') as page:
        assert "accept_dialog()" not in (await attempt(page, "click", "Place order")).error
        assert "write again" in (await page.step("accept_dialog()")).error
    assert web.writes == ["POST /order"]


async def test_questions_are_accepted_where_the_user_says_so(episode, web):
    async with episode(TIDY, accept_dialogs=True) as page:
        await click(page, "Tidy up")
    assert web.writes == ["POST /tidy"]


async def test_each_live_write_is_reported_before_it_leaves(episode, web):
    heard = []
    counted = "<script>navigator.sendBeacon('/analytics')</script>"
    body = f"{NOTES}{counted}<button onclick=\"fetch('/save', {{method: 'POST'}})\">Save</button>"
    body += "<button onclick=\"fetch('/collect', {method: 'POST'})\">Hand over</button>"
    async with episode(body, on_write=lambda write: heard.append((write, len(web.asked("/save"))))) as page:
        await click(page, "Save", "Hand over", "Buy now")
    assert heard == [("POST /save", 0), ("POST /collect", 1), ("GET /buy", 1)]


DRAFT = "<script>onpagehide = () => navigator.sendBeacon('/draft', 'words')</script>"


@pytest.mark.parametrize("way", ["its button", "tab_close()", "the end"])
async def test_a_page_that_closes_gets_its_last_write_sent_and_a_fork_does_not(
    episode, web, way, monkeypatch
):
    monkeypatch.setattr("foreclick.browser.visit._LEAVING_SECONDS", 25)  # A loaded machine must not reach it.
    web.serve(f"{DRAFT}<button onclick=window.close()>Done</button>", "/editor")

    async def write_and_close(page):
        await click(page, "Write")
        if way != "the end":
            await (attempt(page, "click", "Done") if way == "its button" else page.step(way))

    async with episode("<button onclick=\"window.open('/editor')\">Write</button>") as page:
        async with page.fork() as fork:
            await write_and_close(fork)
        await write_and_close(page)
    await until(lambda: web.writes)
    assert web.writes == ["POST /draft"]
