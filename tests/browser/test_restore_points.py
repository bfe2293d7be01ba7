"""After a write to a live site, a fork starts from what was loaded since, with all that was stored."""

import pytest
from browser.driving import SAY, act, click, do, said, shows
from support.web import javascript, redirect

from foreclick.core.errors import ForkError

pytestmark = pytest.mark.anyio
SIGN_IN = "<form method=post action=/session><button>Sign in</button></form>"
# Adding changes nothing that a fork's verification can see.
LEDGER = f"""<body>{SAY}<input aria-label=Note><script>
  const ready = new Promise((resolve) => {{
    const opening = indexedDB.open("ledger", 3);
    opening.onupgradeneeded = () =>
      opening.result.createObjectStore("rows", {{keyPath: "id", autoIncrement: true}});
    opening.onsuccess = () => resolve(opening.result);
  }});
  const rows = async (use) => {{
    const work = (await ready).transaction("rows", "readwrite"), asked = use(work.objectStore("rows"));
    return new Promise((resolve) => (work.oncomplete = () => resolve(asked.result)));
  }};
  let added = 0;
  const add = () => rows((store) => store.add({{file: new Blob(["text"])}})).then(() => added++);
  const state = async () => [added, localStorage.loads, await Promise.all(
    (await rows((store) => store.getAll())).map(async ({{id, file}}) => id + await file.text()))];
  localStorage.loads = Number(localStorage.loads ?? 0) + 1;
</script><button onclick=add()>Add</button><button onclick="rows((store) => store.clear())">Clear</button>"""


async def state(page):
    return await page.evaluate("state()")


async def history(page):
    found = await page._visit.profile.tab.session.send("Page.getNavigationHistory")
    return found["currentIndex"], [entry["url"] for entry in found["entries"]]


async def assert_same_fork(page):
    async with page.fork() as fork:
        assert await fork.observe() == await page.observe()
        assert await history(fork) == await history(page)
        assert await fork.evaluate("scrollY") == await page.evaluate("scrollY")


@pytest.mark.parametrize("to", ["/start#last", "/start", "/other#last"])
async def test_a_redirect_to_the_same_address_or_a_fragment(show, web, to):
    body = f"{SIGN_IN}<div style='height: 3000px'></div><p id=last>Last</p>"
    web.serve(body, "/other")
    web.serve(redirect(to), "/session")
    async with show(body) as page:
        await click(page, "Sign in")
        await assert_same_fork(page)
    assert web.writes == ["POST /session"]
    assert web.asked(to.partition("#")[0])[-1].headers["referer"] == f"{web.url}/start"


async def test_reloading_and_going_back_after_a_write(show, web):
    web.serve(redirect("/one"), "/session")
    web.serve("One<div style='height: 3000px'></div><a href=/two>Next</a>", "/one")
    web.serve("Two<button onclick=location.reload()>Reload</button>", "/two")
    async with show(SIGN_IN) as page:
        await click(page, "Sign in", "Next", "Reload")
        await assert_same_fork(page)
        async with page.fork() as fork:
            assert "One" in (await do(fork, "go_back()")).tree
            assert "Sign in" in (await do(fork, "go_back()")).tree
        await do(page, "go_back()")
        await assert_same_fork(page)
        async with page.fork() as fork:
            assert "Two" in (await do(fork, "go_forward()")).tree
    assert web.writes == ["POST /session"]


async def test_what_a_sign_in_host_and_a_frame_have_stored_is_inherited_and_then_cleared(show, web):
    host = web.outside_url
    tell = "<body><script>document.write('Holds ' + [localStorage.who, sessionStorage.who])</script>"
    web.serve(tell, "/tell")
    web.serve(
        "<form method=post action=/session onsubmit=\"localStorage.who = 'ann'; sessionStorage.who = 'bob'\">"
        "<button>Sign in</button></form>",
        "/provider",
    )
    web.serve(redirect(f"{web.url}/home"), "/session")
    web.serve(f"<iframe src={web.other_url}/widget></iframe>", "/home")
    web.serve(
        f"<body>{SAY}<script>say(localStorage.count = Number(localStorage.count ?? 0) + 1)</script>"
        "<a href=/widget>Again</a>",
        "/widget",
    )
    start = f"<iframe src={web.other_url}/widget></iframe><a href={host}/provider>Enter</a>"
    async with show(start, allow=[host]) as page:
        first = await page.observe()
        await click(page, "Enter", "Sign in")
        await assert_same_fork(page)
        async with page.fork() as fork, fork.fork() as deeper:
            assert "StaticText '3'" in (await click(deeper, "Again")).tree
            assert "Holds ann,bob" in (await do(deeper, f"goto('{host}/tell')")).tree
        assert len((await page.observe()).tabs) == 1
        assert (await page.reset()).tree == first.tree
        assert "Holds ,'" in (await do(page, f"goto('{host}/tell')")).tree
    assert web.writes == ["POST /session"]
    assert len(web.asked("/provider")) == 1


async def test_databases_are_as_the_page_found_them_and_nothing_is_added_twice(show, web):
    web.serve(redirect("/ledger"), "/session")
    web.serve(f"{LEDGER}<a href=/help target=_blank>Help</a>", "/ledger")
    async with show(LEDGER + SIGN_IN) as page:
        await click(page, "Add", "Add", "Clear", "Sign in", "Add")
        async with page.fork() as fork, fork.fork() as deeper:
            assert await state(deeper) == await state(page) == [1, "2", ["3text"]]
        await click(page, "Help")
        async with page.fork() as fork:
            assert len((await do(fork, "tab_focus(0)")).tabs) == 2
            await click(fork, "Add")
            assert await state(fork) == [2, "2", ["3text", "4text"]]
    assert web.writes == ["POST /session"]


async def test_what_is_known_only_as_it_is_now_is_not_added_to_by_the_replay(show, web):
    web.serve(redirect("/framed"), "/session")
    web.serve("<iframe src=/ledger></iframe>", "/framed")
    web.serve(LEDGER, "/ledger")
    async with show(SIGN_IN) as page:
        await click(page, "Sign in", "Add")
        async with page.fork() as fork:
            assert await fork.evaluate("frames[0].eval('state()')") == [1, "1", ["1text"]]


def single_page(then):
    return f"""{LEDGER}<main id=view></main><button onclick=enter()>Sign in</button><script>
      const draw = () => (view.innerHTML = location.pathname === "/home" && document.cookie
        ? "<h1>Home</h1>" : "Signed out");
      const enter = () => fetch("/session", {{method: "POST"}}).then(() => {{
        document.cookie = "user=ann";
        history.pushState(null, "", "/home");
        draw();
        {then}
      }});
      draw();
    </script>"""


async def test_a_single_page_app_is_forked_from_the_route_that_it_took_after_its_write(show, web):
    web.serve(single_page(""), "/home")
    async with show(single_page("")) as page:
        await click(page, "Note", "Sign in")
        await assert_same_fork(page)
        await click(page, "Add")
        await act(page, "fill", "Note", "typed")
        async with page.fork() as fork:
            await click(fork, "Add")
            async with fork.fork() as deeper:
                assert await deeper.observe() == await fork.observe()
                assert await state(deeper) == [2, "1", ["1text", "2text"]]
        assert await state(page) == [1, "1", ["1text"]]
    assert web.writes == ["POST /session"]


async def test_a_route_that_loading_does_not_give_is_refused(show, web):
    web.serve(app := single_page("say('Welcome back')"), "/home")
    async with show(app) as page:
        await click(page, "Sign in")
        with pytest.raises(ForkError, match="gives another page"):
            await assert_same_fork(page)
        assert await said(page) == ["Welcome back"]
    assert web.writes == ["POST /session"]


async def test_a_route_is_refused_after_a_click_whose_effect_cannot_be_seen(show, web):
    web.serve(single_page(""), "/home")
    async with show(single_page("")) as page:
        await click(page, "Add", "Sign in")
        with pytest.raises(ForkError, match="wrote"):
            await assert_same_fork(page)


async def test_a_reused_profile_has_nothing_from_pages_that_unload_slowly_or_from_a_shared_worker(show, web):
    web.serve(
        javascript("let count = 0; onconnect = ({ports}) => ports[0].postMessage(++count)"), "/count.js"
    )
    web.serve(
        """<body><script>
          new SharedWorker("/count.js").port.onmessage = ({data}) =>
            document.body.append(`Visit ${data}, with ${localStorage.length + sessionStorage.length}`);
          onpagehide = () => {
            for (const began = Date.now(); Date.now() < began + 200; );
            localStorage.late = sessionStorage.late = 1;
          };
        </script>""",
        "/slow",
    )
    async with show("Start", allow=[web.other_url]) as page:
        used = page._visit.profile
        for _ in range(2):
            await do(page, f"goto('{web.other_url}/slow')")
            assert "Visit 1, with 0" in (await shows(page, "Visit")).tree
            await page.reset()
        assert page._visit.profile is used


async def test_a_key_that_cannot_be_copied_is_not_left_out_in_silence(show, web):
    web.serve(redirect("/ledger"), "/session")
    keep = """crypto.subtle.generateKey({name: "AES-GCM", length: 128}, false, ["encrypt"])
      .then((key) => rows((store) => store.add({key}))).then(() => say("Kept"))"""
    web.serve(f"{LEDGER}<script>{keep}</script>", "/ledger")
    async with show(SIGN_IN) as page:
        await click(page, "Sign in")
        await shows(page, "Kept")
        with pytest.raises(ForkError, match="CryptoKey"):
            await assert_same_fork(page)
