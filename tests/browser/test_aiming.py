"""Where a click lands: clear of what covers its element, on its shape, and off the controls inside it."""

import pytest
from browser.driving import SAY, act, attempt, click, do, id_of, said

pytestmark = pytest.mark.anyio
TALL = "<div style='height:2000px'></div>"


def named(name, role="button"):
    return f"""role={role} aria-label="{name}" onclick="say('{name}')" """


async def test_an_element_is_scrolled_into_the_gap_between_sticky_parts(show):
    body = f"""{SAY}<header style="position:sticky;top:0;height:62vh;background:tan" onclick="say('head')">
      </header><footer style="position:fixed;inset:auto 0 0;height:20vh;z-index:3"></footer>
      {TALL}<button {named("Deep")}>Go</button>{TALL}
      <div id=sheet style="width:400px;height:90px;overflow:auto">
      <table style="width:2000px;table-layout:fixed">
      <tr><th style="position:sticky;left:0;width:270px;background:tan" onclick="say('frozen')">Rent
      <td style="width:600px"><td style="width:50px"><button {named("Cell")}>1</button><td></table>
      </div>{TALL}"""
    async with show(body) as page:
        await page.evaluate("sheet.scrollLeft = 800")
        await click(page, "Deep", "Cell")
        assert await said(page) == ["Deep", "Cell"]


async def test_a_list_that_ignores_the_pointer_while_it_scrolls_is_waited_for(show):
    deaf = "rows.style.pointerEvents = 'none'; setTimeout(() => (rows.style.pointerEvents = ''), 150)"
    body = f"""{SAY}<div style="height:200px;overflow:auto" onscroll="{deaf}">
      <div id=rows>{TALL}<button {named("Last")}>Go</button></div></div>"""
    async with show(body) as page:
        await click(page, "Last")
        assert await said(page) == ["Last"]


async def test_shapes_are_clicked_where_they_are_drawn(show):
    picture = "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' width='200' height='90'/>"
    body = f"""{SAY}<svg width=600 height=300 viewBox="0 0 300 150" fill=none stroke=teal stroke-width=0.6>
        <path d="M10 140 Q10 10 140 10" {named("Curve")}/>
        <g transform="translate(150 0)" {named("Elbow")}><polyline points="0,10 60,10 60,140"/></g>
        <path d="M280 10 V140" stroke-width=2 stroke-dasharray="3 9" {named("Dashes")}/></svg>
      <div style="width:200px;height:200px;clip-path:polygon(0 0,15% 0,0 15%)" {named("Corner")}></div>
      <div style="width:200px;height:3px;rotate:40deg" {named("Needle")}></div>
      {TALL}<img usemap="#plan" alt=Plan src="{picture}"><map name=plan>
        <area shape=circle coords="170,20,9" href="#" {named("Well", "link")}>
        <area shape=poly coords="0,0,90,0,90,8,8,8,8,80,0,80" href="#" {named("Hall", "link")}></map>"""
    names = ["Curve", "Elbow", "Dashes", "Corner", "Needle", "Well", "Hall"]
    async with show(body) as page:
        await click(page, *names)
        assert await said(page) == names


async def test_a_click_on_a_card_stays_off_the_controls_inside_it(show):
    card = "style='width:300px;height:60px;display:grid;place-items:center'"
    stop = "event.stopPropagation(); say('inner')"
    body = f"""{SAY}<style>.late {{ visibility: hidden }} :hover > .late {{ visibility: visible }}</style>
      <div {card} {named("Wide")}><a href="#" style="width:92%;height:100%" onclick="{stop}">Archive</a></div>
      <div {card} {named("Icon")}><i id=bin style="width:30px;height:30px"></i></div>
      <div {card} {named("Late")}><button class=late onclick="{stop}">Delete</button></div>
      <div {card} {named("Shadow")}><span><template shadowrootmode=open>
        <button onclick="{stop}">Delete</button></template></span></div>
      <div {card} {named("Full")}>
        <button style="width:100%;height:100%" onclick="{stop}">Cancel</button></div>
      <div role=menuitem {card}><a href="#" onclick="say('Help')">Help</a></div>
      <script>bin.addEventListener("click", (event) => {{ {stop} }})</script>"""
    async with show(body) as page:
        await click(page, "Wide", "Icon", "Late", "Shadow")
        assert "would land on <button> Cancel" in (await attempt(page, "click", "Full")).error
        await do(page, f"click('{id_of(await page.observe(), 'Help', 'menuitem')}')")
        assert await said(page) == ["Wide", "Icon", "Late", "Shadow", "Help"]


async def test_a_cover_is_described_in_words_and_without_secrets(show):
    secret = "correct horse battery staple"
    body = f"""<input type=password aria-label=Password><button onclick="ask.hidden = false">Ask</button>
      <div id=ask hidden style="position:fixed;inset:0"><style>b {{ color: red }}</style><h2>Delete
      \t\tshelf</h2><p hidden>Unseen</p><textarea>Draft</textarea><button>No</button><button>Yes</button>
      <span style="-webkit-text-security:disc">4711</span><p>Your phrase of old was {secret} here</div>"""
    async with show(body) as page:
        target = id_of(await act(page, "fill", "Password", secret), "Ask")
        await do(page, f"click('{target}')")
        words = f"Delete shelf No Yes Your phrase of old was {'•' * len(secret)} here"
        error = (await page.step(f"click('{target}')")).error
        assert error == f"Element {target} is covered by <div> {words}. Close or move that first."


async def test_a_hover_menu_stays_open_for_its_items_and_closes_for_what_it_covers(show):
    body = f"""{SAY}<style>ul {{ display: none; position: absolute; margin: 0; width: 300px }}
      nav:hover ul {{ display: block }}</style><div style="height:620px"></div>
      <nav style="width:99px"><button>Shop</button><ul><li style="height:200px">
      <li><a href="#!" {named("Tea", "link")}>Tea</a></ul></nav>
      <p><button {named("Below")}>Go</button>{TALL}"""
    async with show(body) as page:
        for name in ("Tea", "Below"):
            await act(page, "hover", "Shop")
            await click(page, name)
        assert await said(page) == ["Tea", "Below"]


async def test_a_press_follows_its_element_or_is_an_error(show):
    body = f"""{SAY}<input aria-label=Name onblur="hint.hidden = false"><p id=hint hidden>Too short</p>
      <div><button {named("Save")}>Go</button></div>
      <p id=bar hidden>1 selected</p><div role=row aria-label=File onclick="bar.hidden = false"
        ondblclick="say('opened')">File</div>
      <p><button onpointerover="this.onpointerover = null; this.outerHTML = twin" {named("Twin")}>Go</button>
      <p><button onpointerover="advert.hidden = false" {named("Buy")}>Go</button>
      <div id=advert hidden style="position:fixed;inset:0" onclick="say('advert')">Win</div>
      <script>twin = `<button {named("Twin")}>Go</button>`</script>"""
    async with show(body) as page:
        await click(page, "Name", "Save", "Twin")
        await act(page, "dblclick", "File")
        assert "covered by <div> Win" in (await attempt(page, "click", "Buy")).error
        assert await said(page) == ["Save", "Twin", "opened"]


async def test_a_click_that_never_came_about_is_an_error(show):
    body = """<button aria-disabled=true title=Why>Send</button><button>Quiet</button>
      <div aria-disabled=true role=group><button>Inside</button></div>
      <p><button onmousedown="this.replaceWith(this.cloneNode(true))">Redrawn</button>
      <p><button onclick="this.replaceWith(this.cloneNode(true))">Refresh</button>
      <iframe title=Video srcdoc=Play></iframe>
      <p><button onpointerover="advert.hidden = false">Buy</button>
      <iframe id=advert hidden style="position:fixed;inset:0;width:100%;height:100%" srcdoc=Win></iframe>"""
    async with show(body) as page:
        await click(page, "Quiet", "Refresh", "Video")
        await act(page, "hover", "Send")
        for name, why in [("Send", "is disabled"), ("Inside", "disabled"), ("Redrawn", "was replaced")]:
            assert why in (await attempt(page, "click", name)).error
        assert "did not reach" in (await attempt(page, "click", "Buy")).error


async def test_a_box_that_the_page_unchecks_again_is_an_error(show):
    undo = "say('Full'); setTimeout(() => (this.checked = false), 30)"
    body = f"""{SAY}<input type=checkbox aria-label=Undone onchange="{undo}">
      <span><input type=checkbox aria-label=Redrawn
        onchange="say('No'); this.parentNode.innerHTML += ''"></span>
      <p><input type=checkbox aria-label=Done onchange="this.remove()"><input type=checkbox aria-label=Done
        onchange="this.remove()">
      <input type=checkbox id=all aria-label=All><script>all.indeterminate = true</script>"""
    async with show(body) as page:
        for name in ("Undone", "Redrawn"):
            assert "still unchecked" in (await attempt(page, "check", name)).error
        await act(page, "check", "Done")
        await act(page, "uncheck", "All")
        assert await page.evaluate("[all.checked, all.indeterminate]") == [False, False]


async def test_a_choice_that_the_page_takes_back_is_an_error(show):
    options = "<option value=''>Choose<option %s>Small<option>Large</select>"
    back = "say(this.value); this.selectedIndex = "
    body = f"""{SAY}<select aria-label=Size onchange="{back} 1">{options % "selected"}
      <select aria-label=Silent onchange="this.selectedIndex = 0">{options % ""}
      <select aria-label=Add onchange="{back} 0">{options % ""}"""
    async with show(body) as page:
        assert "has 'Small' selected" in (await attempt(page, "select_option", "Size", "Large")).error
        assert "has 'Choose' selected" in (await attempt(page, "select_option", "Silent", "Large")).error
        await act(page, "select_option", "Add", "Large")


async def test_a_hidden_box_is_checked_by_its_label_and_not_by_the_link_in_that(show):
    body = f"""{SAY}<style>input {{ display: none }}</style>
      <label><input type=checkbox id=agree>I <a href=# onclick="say(1)">accept all the terms</a></label>
      <p><input type=radio id=post disabled><label for=post>By post</label>"""
    async with show(body) as page:
        for verb, state in [("check", True), ("check", True), ("uncheck", False), ("click", True)]:
            await act(page, verb, "I accept all the terms")
            assert await page.evaluate("[agree.checked, said]") == [state, []]
        assert "is disabled" in (await attempt(page, "check", "By post")).error
