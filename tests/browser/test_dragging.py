"""Drags that need time, drops that nothing takes, and which pane the wheel turns."""

from datetime import datetime

import pytest
from browser.driving import SAY, act, attempt, click, do, id_of, said

pytestmark = pytest.mark.anyio
TALL = "<div style='height:3000px'></div>"
# A drag begins after a hold and then ten pixels, and the target takes it after a stay.
BOARD = f"""{SAY}<button id=card>Card</button>
  <section id=bin aria-label=Bin style="height:80px;margin-top:90px"></section><script>
  const measure = %s;
  let hold, stay, from, lifted;
  card.onpointerdown = (event) => ((from = event), (hold = measure(event)));
  onpointermove = (event) => {{
    if (!from || Math.hypot(event.x - from.x, event.y - from.y) < 10) return;
    if (!lifted && !(lifted = hold(event))) from = null;
  }};
  bin.onpointerenter = (event) => (stay = measure(event));
  onpointerup = (event) => lifted && event.target === bin && stay(event) && say("binned");
</script>"""
MEASURES = {
    "timer": "() => { let over; setTimeout(() => (over = true), 200); return () => over }",
    "date": "() => { const then = new Date(); return () => new Date() - then > 300 }",
    "stamp": "(first) => { const then = first.timeStamp; return (event) => event.timeStamp - then > 300 }",
}
CLOCK = {"clock": datetime(2030, 1, 1)}


async def drag(page, source, target):
    return await attempt(page, "drag_and_drop", source, id_of(await page.observe(), target))


@pytest.mark.parametrize(
    ("measure", "options"), [("timer", {}), ("date", {}), ("timer", CLOCK), ("stamp", CLOCK)]
)
async def test_a_drag_is_held_for_as_long_as_the_page_asks(show, measure, options):
    async with show(BOARD % MEASURES[measure], **options) as page:
        assert not (await drag(page, "Card", "Bin")).error
        assert await said(page) == ["binned"]


async def test_a_drag_that_the_page_does_not_time_takes_no_time(episode):
    async with episode(BOARD % "() => () => true", **CLOCK) as page:
        before = await page.evaluate("Date.now()")
        await drag(page, "Card", "Bin")
        assert await page.evaluate("[said, Date.now()]") == [["binned"], before]


async def test_a_drop_that_nothing_takes_is_an_error(show):
    zone = "section style='height:60px'"
    body = f"""{SAY}<button draggable=true ondragend="say('Over')">Crate</button><button>Fixed</button>
      <{zone} aria-label=Wall></section><{zone} aria-label=Dock ondragover="return false"></section>
      <{zone} aria-label=Shelf ondragenter="this.append(document.querySelector('[draggable]'))"></section>"""
    async with show(body) as page:
        for source in ("Crate", "Fixed"):
            assert "nothing took the drop" in (await drag(page, source, "Wall")).error
        for target in ("Dock", "Shelf"):
            assert not (await drag(page, "Crate", target)).error


async def test_a_drop_that_changes_nothing_is_an_error(show):
    zone = "section style='height:60px'"
    body = f"""<button draggable=true>Crate</button><button id=tile>Tile</button>
      <{zone} aria-label=Wall ondragover="className = 'over'" ondrop="className = ''"></section>
      <{zone} aria-label=Paint ondrop="style.background = 'red'"></section>
      <{zone} aria-label=Post ondrop="navigator.sendBeacon('/moved')"></section>
      <{zone} aria-label=Ask ondrop="alert('Moved')"></section><{zone} aria-label=Floor></section><script>
      ondragover = ondrop = () => false;
      let from;
      tile.onpointerdown = (event) => (from = event);
      onpointermove = ({{x, y}}) => from && (tile.style.translate = `${{x - from.x}}px ${{y - from.y}}px`);
      onpointerup = ({{y}}) => {{
        if (from && y < 250) tile.style.cssText = "translate: 0 0; opacity: 1";
        from = null;
      }};</script>"""
    async with show(body) as page:
        for source in ("Crate", "Tile"):
            assert "nothing took the drop" in (await drag(page, source, "Wall")).error
        for pair in (("Crate", "Paint"), ("Crate", "Post"), ("Crate", "Ask"), ("Tile", "Floor")):
            assert not (await drag(page, *pair)).error, pair


async def test_a_drop_on_a_folder_stays_out_of_the_folders_in_it(show):
    zone = """role=group ondragover="return false" ondrop="event.stopPropagation(); say(this.ariaLabel)" """
    body = f"""{SAY}<button draggable=true>File</button><div aria-label=Outer {zone} style="padding:40px">
      <div aria-label=Inner {zone} style="height:30px"></div></div>"""
    async with show(body) as page:
        for folder in ("Outer", "Inner"):
            await drag(page, "File", folder)
        assert await said(page) == ["Outer", "Inner"]


async def test_a_card_is_dragged_by_its_handle(show):
    body = f"""{SAY}<article aria-label=Card><span id=grip style="cursor:grab">::</span> Paint</article>
      <section id=bin aria-label=Bin style="height:80px"></section>
      <script>grip.onmousedown = () => (bin.onmouseup = () => say("binned"))</script>"""
    async with show(body) as page:
        assert "binned" in (await drag(page, "Card", "Bin")).tree


async def test_the_wheel_turns_the_main_pane_of_an_app(show):
    body = f"""<body style="margin:0;height:100vh;display:grid;grid-template:40px 1fr / 200px 1fr">
      <header style="grid-column:span 2"><button onclick="terms.showModal()">Terms</button>
      <button>Sync</button></header><nav id=side aria-label=Folders style="overflow:auto">{TALL}</nav>
      <main id=mail style="overflow:auto">{TALL}</main><dialog id=terms style="width:300px">{TALL}</dialog>"""
    offsets = "[side, mail, terms].map((pane) => pane.scrollTop)"
    async with show(body) as page:
        assert "Nothing scrolled" in (await page.step("scroll(0, -100)")).error
        await click(page, "Sync")
        await do(page, "scroll(0, 500)")
        await act(page, "hover", "Folders")
        await do(page, "scroll(0, 70)")
        await click(page, "Terms")
        await do(page, "scroll(0, 30)")
        assert await page.evaluate(offsets) == [70, 500, 30]


async def test_a_map_under_the_pointer_keeps_the_wheel(show):
    body = f"""{SAY}<body style="margin:0;height:100vh;display:flex;overflow:hidden">
      <main aria-label=Map style="flex:1" onwheel="event.preventDefault(); said.push('zoom')"></main>
      <aside id=side style="width:300px;overflow:auto">{TALL}</aside>"""
    async with show(body) as page:
        await act(page, "hover", "Map")
        await do(page, "scroll(0, 100)")
        assert await page.evaluate("[said, side.scrollTop]") == [["zoom"], 0]
