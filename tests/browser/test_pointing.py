"""Clicks, drags, scrolling, coordinates and zoom."""

import pytest
from browser.driving import SAY, act, attempt, click, do, id_of, ids_of, said

pytestmark = pytest.mark.anyio
TALL = "<div style='height:3000px'></div>"
PAD = f"""{SAY}<div id=pad style="position:absolute;left:0;top:0;width:400px;height:400px">Pad</div><script>
  for (const kind of ["mousedown", "mouseup", "click", "dblclick", "contextmenu"])
    pad.addEventListener(kind, (e) => said.push(`${{kind}} ${{e.clientX}},${{e.clientY}}`));
</script>"""
HTML_DRAG = f"""{SAY}<div draggable=true ondragstart="event.dataTransfer.setData('text', 'cargo')">Crate</div>
  %s<div role=region aria-label=Dock style="height:90px" ondragover="event.preventDefault()"
  ondrop="event.preventDefault(); say(event.dataTransfer.getData('text'))"></div>"""
MOUSE_DRAG = f"""{SAY}<div id=crate style="width:60px;user-select:none">Crate</div>
  %s<div id=dock role=region aria-label=Dock style="height:90px"></div><script>
  let moves = null;
  crate.onmousedown = () => (moves = 0);
  onmousemove = (e) => moves !== null && e.buttons && moves++;
  onmouseup = (e) => moves > 1 && e.target === dock && say("cargo");
</script>"""


async def test_buttons_modifiers_and_double_clicks(show):
    handlers = "onmouseup='say([event.button, event.shiftKey])' ondblclick='say(`twice`)'"
    async with show(f"{SAY}<button {handlers}>Hit</button>") as page:
        await act(page, "click", "Hit", button="right")
        await act(page, "click", "Hit", modifiers=["Shift"])
        await act(page, "dblclick", "Hit")
        assert await said(page) == ["2,false", "0,true", "0,false", "0,false", "twice"]


async def test_a_control_under_its_decoration_gets_a_real_click(show):
    body = f"""{SAY}<div style="position:relative;width:99px" onpointerdown="say(event.isTrusted)">
      <input role=combobox aria-label=Size style="width:90px">
      <span style="position:absolute;inset:0">M</span></div>"""
    async with show(body) as page:
        await click(page, "Size")
        assert await said(page) == ["true"]


async def test_a_click_that_a_decoration_swallows_is_an_error(show):
    cover = "<span style='position:absolute;inset:0'></span>"
    async with show(f"<div style='position:relative;width:99px'><button>Buy</button>{cover}</div>") as page:
        assert "lies under <span>" in (await attempt(page, "click", "Buy")).error


@pytest.mark.parametrize("verb", [("click",), ("fill", "x"), ("press", "Enter")], ids=lambda verb: verb[0])
async def test_nothing_goes_through_a_modal(show, verb):
    field = "<input aria-label=Behind onclick='say(1)' oninput='say(2)' onkeydown='say(3)'>"
    async with show(f"{SAY}{field}<div role=dialog style='position:fixed;inset:0'>Cookies?</div>") as page:
        assert "covered by <div> Cookies?" in (await attempt(page, verb[0], "Behind", *verb[1:])).error
        assert await said(page) == []


async def test_an_element_under_a_sticky_header_is_scrolled_clear(show):
    header = "<div style='position:fixed;top:0;height:200px;width:100%;background:red'></div>"
    async with show(f"{SAY}{header}{TALL}<button onclick='say(1)'>Deep</button>{TALL}") as page:
        await do(page, "scroll(0, 2950)")
        await click(page, "Deep")
        assert await said(page) == ["1"]


async def test_a_click_never_lands_on_what_has_taken_the_elements_place(show):
    body = f"""{SAY}<button id=advert onclick="say('advert')" style="display:none;width:300px">Ad</button>
      <button onpointerover="advert.style.display = 'block'" onclick="say('wanted')">Wanted</button>"""
    async with show(body) as page:
        await click(page, "Wanted")
        assert await said(page) == ["wanted"]


async def test_checking_is_idempotent_and_reaches_a_styled_box(show):
    body = """<label><input type=checkbox style="position:absolute;left:-999px">Styled</label>
      <input type=checkbox aria-label=Stuck onclick="return false"><input type=radio checked aria-label=Only>
      <button>Plain</button><button disabled>Off</button>"""
    async with show(body) as page:
        for verb, state in [("check", "true"), ("check", "true"), ("uncheck", "false")]:
            assert f"'Styled', checked='{state}'" in (await act(page, verb, "Styled")).tree.replace(
                ", focused", ""
            )
        assert "still unchecked" in (await attempt(page, "check", "Stuck")).error
        assert "still checked" in (await attempt(page, "uncheck", "Only")).error
        assert "cannot be checked" in (await attempt(page, "check", "Plain")).error
        assert "disabled" in (await attempt(page, "click", "Off")).error


async def test_a_clone_has_its_own_id_and_a_lost_id_is_never_given_again(show):
    body = """<div id=rows><p><button onclick="this.parentNode.remove()">Drop</button></p></div>
      <button onclick="rows.append(rows.lastChild.cloneNode(true))">Clone</button>"""
    async with show(body) as page:
        [first] = ids_of(await page.observe(), "Drop")
        kept, second = ids_of(await click(page, "Clone"), "Drop")
        assert kept == first != second
        await do(page, f"click('{second}')")
        assert f"no element {second}" in (await page.step(f"click('{second}')")).error
        third = id_of(await click(page, "Clone"), "Drop")
        assert id_of(await do(page, "restart()"), "Drop") not in (first, second, third)
        assert third not in (first, second)


async def test_an_element_that_went_after_it_was_seen(show):
    async with show("<button id=gone>Gone</button>") as page:
        target = id_of(await page.observe(), "Gone")
        await page.evaluate("gone.remove()")
        assert "no longer on the page" in (await page.step(f"click('{target}')")).error


@pytest.mark.parametrize("gap", ["<br><br>", TALL], ids=["near", "far"])
@pytest.mark.parametrize("body", [HTML_DRAG, MOUSE_DRAG], ids=["html", "mouse"])
async def test_drag_and_drop(show, body, gap):
    async with show(body % gap) as page:
        await act(page, "drag_and_drop", "Crate", id_of(await page.observe(), "Dock"))
        assert await said(page) == ["cargo"]


@pytest.mark.parametrize("body", [HTML_DRAG, MOUSE_DRAG], ids=["html", "mouse"])
async def test_drag_by_coordinates(show, body):
    async with show(body % "") as page:
        await do(page, "mouse_drag_and_drop(20, 15, 90, 80)")
        assert await said(page) == ["cargo"]
        await do(page, "mouse_down(20, 15)", "mouse_move(50, 50)", "mouse_up(90, 80)")
        assert await said(page) == ["cargo", "cargo"]


async def test_coordinates_are_a_screenshots_pixels_at_any_zoom(show):
    async with show(PAD) as page:
        await do(page, "mouse_click(10, 20)")
        assert await said(page) == ["mousedown 10,20", "mouseup 10,20", "click 10,20"]
        await do(page, "zoom(2)", "mouse_dblclick(100, 60)")
        assert (await said(page))[-1] == "dblclick 50,30"
        assert await page.evaluate("innerWidth") == 640
        await click(page, "Pad")
        assert (await said(page))[-1].startswith("click 200,")


async def test_scrolling_moves_the_page_or_what_is_pointed_at(show):
    pane = f"<main id=pane aria-label=Pane style='margin:50px;height:200px;overflow:auto'>{TALL}</main>"
    async with show(pane + TALL) as page:
        await do(page, "scroll_at(100, 100, 0, 150)")
        await do(page, f"Scroll [{id_of(await page.observe(), 'Pane')}]; down")
        assert await page.evaluate("[pane.scrollTop, scrollY]") == [870, 0]
        await do(page, "mouse_move(5, 5)", "scroll(0, 900)", "scroll [up]")
        assert await page.evaluate("[pane.scrollTop, scrollY]") == [870, 180]


async def test_scrolling_loads_more(show):
    load = "fetch('/more?delay=200').then(() => say('More'))"
    watch = f"new IntersectionObserver(([entry]) => entry.isIntersecting && {load})"
    async with show(f"{SAY}{TALL}<hr id=end><script>{watch}.observe(end)</script>") as page:
        assert "More" in (await do(page, "scroll(0, 5000)")).tree


async def test_a_page_may_have_globals_named_like_the_browsers(show):
    body = (
        "<script>var Text = 1, Range = 2, Element = 3</script><button onclick='this.append(`ne`)'>Go</button>"
    )
    async with show(body) as page:
        assert "Gone" in (await click(page, "Go")).tree
