"""What a tree adds to Chromium's, and what it must keep out."""

import re

import pytest
from browser.driving import SAY, act, click, id_of, said

pytestmark = pytest.mark.anyio
ICON = "<style>i, svg, .icon { display: inline-block; width: 16px; height: 16px }</style>"
BACKDROP = "<div style='position:fixed;inset:0;background:#0008'></div>"
PAGE = "<h1>Shelves</h1><p>Two shelves</p><button>Behind</button>"


def lines_of(seen):
    """Each line without its id, indent and address."""
    return [
        re.sub(r"^\s*(\[\d+\] )?|, url=.*?'(?=,|$)|, focused", "", line)
        for line in seen.tree.splitlines()[1:]
    ]


async def lines_in(show, body):
    async with show(body) as page:
        return lines_of(await page.observe())


async def test_a_hidden_input_is_shown_as_its_label(episode, tmp_path):
    (tmp_path / "cv.txt").write_text("me")
    body = """<style>.off { visibility: hidden }
      .knob { display: inline-block; width: 30px; height: 16px }</style>
      <label><input type=radio name=size hidden checked><span>Small</span></label>
      <label><input type=radio name=size class=off><span>Large</span></label>
      <input type=checkbox id=terms hidden><label for=terms>I accept the <a href=/terms>terms</a></label>
      <p>Dark mode <input type=checkbox id=dark hidden><label for=dark class=knob></label></p>
      <label for=cv>Add a CV</label><input type=file id=cv style="display:none">
      <label><input type=checkbox>Ordinary</label>
      <label hidden><input type=checkbox hidden>Unseen</label>
      <label><input type=checkbox hidden><span role=switch aria-checked=false>Twin</span></label>"""
    async with episode(body, uploads=tmp_path) as page:
        await act(page, "check", "Large")
        await click(page, "Dark mode")
        await act(page, "upload_file", "Add a CV", "cv.txt")
        seen = await page.observe(boxes=True)
    assert [line for line in lines_of(seen) if not line.startswith(("StaticText", "paragraph"))] == [
        "radio 'Small', checked='false'",
        "radio 'Large', checked='true'",
        "checkbox 'I accept the terms', checked='false'",
        "link 'terms'",
        "checkbox 'Dark mode', checked='true'",
        "button 'Add a CV' value='cv.txt'",
        "checkbox 'Ordinary', checked='false'",
        "switch 'Twin', checked='false'",
    ]
    assert id_of(seen, "Small") in seen.boxes


FORM = """<h2>Delivery <b>notes</b></h2><p>Leave it <a href="/help#door">at the door</a></p>
  <label>Floor <input value=3 required></label><input type=password aria-label=Code value=hunter22>
  <input type=checkbox id=ring checked><label for=ring>Ring</label>
  <textarea placeholder=More>Thanks</textarea>
  <select aria-label=Day><option>Mon<option selected>Tue</select><ul><li>One<li hidden>Two</ul>
  <table><tr><th>Item<th>Count<tr><td>Figs<td></table><button disabled>Later</button>
  <button aria-expanded=false><img alt=Gear src="data:,"> Options</button><input type=submit>
  <p style="visibility:hidden">Unseen</p><span aria-hidden=true>Ornament</span>"""


@pytest.mark.parametrize("hiding", ["aria-hidden=true", "style='content-visibility:auto'"])
async def test_what_chromium_leaves_out_has_the_lines_that_it_would_give(show, hiding):
    body = f"<div style='height:9000px'></div><div %s>{FORM}</div><p>End</p>"
    expected = [line for line in await lines_in(show, body % "") if line != "StaticText 'Ring'"]
    async with show(body % hiding) as page:
        assert [line for line in lines_of(await page.observe()) if line != "StaticText 'Ring'"] == expected
        assert await page.evaluate("scrollY") == 0
        assert "textbox 'Floor' value='4', required" in lines_of(await act(page, "fill", "Floor", "4"))


async def test_skipped_content_can_be_nested_and_hidden_content_stays_hidden(show):
    body = f"""{SAY}<style>.far {{ content-visibility: auto; contain-intrinsic-size: auto 3000px }}</style>
      <div style="height:9000px"></div><p class=far>Only words</p>
      <article class=far><div class=far><button onclick="say('deep')">Deep</button></div></article>
      <div style="content-visibility:hidden"><button>Folded</button></div>
      <div class=far><details><summary>More</summary>Folded</details>
        <div hidden=until-found>Folded</div></div>"""
    async with show(body) as page:
        seen = await page.observe()
        assert {"StaticText 'Only words'", "DisclosureTriangle 'More', expanded=False"} <= {*lines_of(seen)}
        assert "Folded" not in seen.tree
        await click(page, "Deep")
        assert await said(page) == ["deep"]


async def test_decoration_and_hidden_twins_stay_out(show):
    body = """<a href=/tea>Tea</a><a href=/tea aria-hidden=true tabindex=-1>Twin</a>
      <p aria-hidden=true>Twin ornament</p>
      <input aria-hidden=true value=Twin style="opacity:0">
      <select aria-hidden=true style="position:absolute;clip:rect(0 0 0 0)"><option>Twin</select>
      <div style="overflow:hidden;width:200px;white-space:nowrap"><button style="width:200px">Slide</button>
        <span aria-hidden=true><button>Twin slide</button></span></div>
      <div aria-hidden=true style="height:0;overflow:hidden"><button>Twin fold</button></div>
      <nav aria-hidden=true style="position:fixed;top:0;left:100%"><button>Twin drawer</button></nav>
      <div aria-hidden=true inert><button>Twin inert</button></div>
      <aside aria-hidden=true style="position:fixed;top:0;right:0"><button>Open drawer</button></aside>"""
    lines = await lines_in(show, body)
    assert lines == ["link 'Tea'", "button 'Slide'", "complementary ''", "button 'Open drawer'"]


@pytest.mark.parametrize(
    "modal",
    [
        "<dialog id=box>%s</dialog><p><span onclick=1>Inert</span></p><script>box.showModal()</script>",
        BACKDROP + "<div role=dialog style='position:fixed;top:40%%;left:40%%'>%s</div>",
        "<div role=dialog aria-modal=true style='position:fixed;top:40%%;left:40%%'>%s</div>",
        "<style>body { pointer-events: none }</style><div role=menu style='pointer-events:auto'>%s</div>",
    ],
)
async def test_the_page_behind_a_modal_stays_out(show, modal):
    behind = (
        f"<div aria-hidden=true>{PAGE}<p style='height:2000px' onclick=1>Far<button>Behind</button></div>"
    )
    assert (await lines_in(show, behind + modal % "<button>Yes</button>"))[1:] == ["button 'Yes'"]


async def test_every_way_of_listening_gives_an_id(show):
    body = f"""{SAY}<div id=app><div id=added>Added</div><span id=set>Set</span> <b id=menu>Menu</b>
      <div id=prop>Prop</div><div class=served>Served</div>
      <div id=file><input type=checkbox aria-label=Pick> notes.txt</div>
      <div id=panel>Sure? <button>Yes</button></div><div>Plain</div></div><script>
      added.addEventListener("pointerdown", () => say("added"));
      set.ondblclick = file.ondblclick = () => say("set");
      menu.addEventListener("contextmenu", () => say("menu"));
      panel.addEventListener("pointerdown", () => {{}});
      for (const name in app) if (name.startsWith("on")) app.addEventListener(name.slice(2), () => {{}});
      prop.__props$1 = {{ onPointerDown() {{}} }};
      document.library1 = {{ events: {{ click: [{{ selector: ".served" }}, {{ selector: ":unknown" }}] }} }};
    </script>"""
    async with show(body) as page:
        lines = lines_of(await page.observe())
        await click(page, "Added")
        await act(page, "dblclick", "Set")
        await act(page, "click", "Menu", button="right")
        assert await said(page) == ["added", "set", "menu"]
        await page.evaluate("app.lastElementChild.onpointerup = () => {}")
        assert "generic 'Plain', clickable" in lines_of(await page.observe())
    assert lines == [
        "generic '', clickable",
        *(f"generic '{name}', clickable" for name in ("Added", "Set", "Menu", "Prop", "Served")),
        "generic '', clickable",
        "checkbox 'Pick', checked='false'",
        "StaticText 'notes.txt'",
        "StaticText 'Sure?'",
        "button 'Yes'",
        "StaticText 'Plain'",
    ]


async def test_what_reveals_something_under_the_pointer_has_an_id(show):
    body = r"""<style>.sub, .tip { display: none } .fade { visibility: hidden }
        @media (hover: hover) { .group-hover\:block:is(:where(.group):hover *) { display: block } }
        .nested { &:hover > .fade { visibility: visible } }
        .word:hover + .tip, .link:hover .sub { display: block }
        .unless:not(:hover) button { display: none }
        .tinted:hover span { color: red; display: inline }</style>
      <div class=group>Tools<div class="sub group-hover:block"><button>Export</button></div></div>
      <ul><li class=nested>Share <a class=fade href=#>Mail</a></ul>
      <p><span class=word>VAT</span><span class=tip>Tax</span></p>
      <div class=unless>Row <button>Edit</button></div><div id=heard>Profile</div>
      <div class=link><a href=/shop>Shop</a><div class=sub>Tea</div></div>
      <div class=tinted><span>Tinted</span></div>
      <script>heard.addEventListener("mouseenter", () => {})</script>"""
    async with show(body) as page:
        before = [line for line in lines_of(await page.observe()) if "hoverable" in line]
        after = lines_of(await act(page, "hover", "Tools"))
    assert before == [
        "generic 'Tools', hoverable",
        "listitem 'Share', hoverable",
        *(f"generic '{name}', hoverable" for name in ("VAT", "Row", "Profile")),
    ]
    assert after[:2] == ["generic 'Tools', hoverable", "button 'Export'"]


async def test_a_drop_zone_is_named_by_its_heading(show):
    body = """<style>.zone, .cards { min-height: 30px } .card { cursor: grab }</style>
      <section class=zone><div draggable=true>Paint</div><h3>To do</h3></section>
      <div><h3>Doing</h3><ul class=zone></ul></div><div class="zone bin"></div>
      <div><div><b>Monday</b><div class=cards><div class=card>Mow</div></div></div>
        <div><b>Tuesday</b><div class=cards></div></div></div>
      <span class=zone><a href=/inbox>Inbox</a></span>
      <div class=shelf><div draggable=true>Alone</div></div><script>
      for (const each of [document.body, ...document.querySelectorAll(".zone")])
        each.addEventListener("drop", () => {});
    </script>"""
    assert [line for line in await lines_in(show, body) if "droppable" in line] == [
        "generic 'To do', droppable",
        "list 'Doing', droppable",
        "generic 'zone bin', droppable, hint",
        "generic 'Monday', droppable",
        "generic 'Tuesday', droppable",
    ]


async def test_a_table_without_headers_has_rows_and_a_layout_has_none(show):
    body = """<table><tr><td><a href=/>Home</a><td>
        <table><tr><td colspan=2>Rota<tr><td>Ann<td><tr><td><td><a href=/bo>Bo</a></table>
      <tr><td>Left<td>Right</table>
      <table><tr><td>Name<td><input><tr><td>Town<td><input></table>
      <table role=presentation><tr><td>a<td>b<tr><td>c<td>d</table>"""
    lines = await lines_in(show, body)
    assert [line for line in lines if line.startswith(("table", "row", "cell"))] == [
        "table ''", "row ''", "cell 'Rota'", "row ''", "cell 'Ann'", "cell ''",
        "row ''", "cell ''", "cell 'Bo'",
    ]  # fmt: skip


async def test_items_that_share_one_listener_can_be_clicked(show):
    body = f"""{SAY}<div role=combobox aria-expanded=true aria-label=Shelf style="cursor:pointer"
        onclick="say(event.target.textContent)"><span>Choose</span>
      <div role=listbox><div class=item>No shelf</div><div role=option class=item>Novels</div>
        <div role=group aria-labelledby=old><div id=old>Old</div><div><b>Attic</b></div></div></div></div>
      <div onclick="say(event.target.textContent)">
        <div class=hit>Oslo</div><div class="hit on">Bergen</div></div>
      <div onclick=1><div class=title>Card</div><div class=price>4</div></div>"""
    async with show(body) as page:
        lines = lines_of(await page.observe())
        await click(page, "No shelf", "Attic", "Bergen")
        assert await said(page) == ["No shelf", "Attic", "Bergen"]
    names = [line.split("'")[1] for line in lines if "clickable" in line]
    assert names == ["No shelf", "Attic", "", "Oslo", "Bergen", "Card 4"]


NAMES = {
    '<button data-tooltip="Add due date"><svg></svg></button>': "button 'Add due date'",
    '<a href=# data-bs-toggle=tooltip data-bs-original-title="<b>Pin</b>"><i></i></a>': "link 'Pin'",
    "<button><i title=Undo></i></button>": "button 'Undo'",
    "<button><svg aria-hidden=true><title>Redo</title></svg></button>": "button 'Redo'",
    "<span data-tip=Print><button>\ue801</button></span>": "button 'Print'",
    "<span onclick=1 class=x9><img alt=Avatar src='data:,'></span>": "generic 'Avatar', clickable",
    "<div contenteditable data-placeholder=Reply></div>": "generic 'Reply', editable",
    "<label>Town:</label><div><input></div>": "textbox 'Town'",
    "<input type=checkbox> Remember me": "checkbox 'Remember me', checked='false'",
    "<span>Password</span><input value=hunter22>": "textbox 'Password' value='••••••••'",
    '<div role=menu class=more-actions><svg class="icon icon-dots"></svg></div>': "menu 'more actions', hint",
    '<button class="btn p-2 hover:bg-red open"><i class="fa fa-trash"></i></button>': "button 'trash', hint",
    '<button class=css-1x2y3z><svg><use href="/a.svg#icon-bell"/></svg></button>': "button 'bell', hint",
    "<i onclick=1 class='Row_dragHandle__aBcDe' id=k3j2h1></i>": "generic 'row drag handle', clickable, hint",
    "<div role=tab>Notes <i class=icon-close onclick=1></i></div>": "generic 'close', clickable, hint",
    "<input type=checkbox> <a href=/cheap>Under 25</a>": "checkbox 'Under 25', checked='false'",
    "<a href='/cart?x=1' class=icon></a>": "link 'cart', hint",
    "<button></button><input name=first_name>": "textbox 'first name', hint",
    "<button class='sc-bdVaJa kXyZqP' id=ember123></button>": "button ''",
    "<button data-tooltip=Other class=delete>Keep</button>": "button 'Keep'",
}


async def test_a_control_has_the_best_name_that_the_page_offers(show):
    lines = await lines_in(show, ICON + "".join(f"<div><div>{each}</div><hr></div>" for each in NAMES))
    assert [line for line in NAMES.values() if line not in lines] == []


COVERS = {
    "<div style='position:fixed;inset:0;background:#0008'><main>%s</main></div>": True,
    "<div style='position:fixed;inset:0;background:#fff'><main>%s</main></div>": False,
    "<div style='position:fixed;inset:0;background:#0008' onclick=1><div>%s</div></div>": True,
    BACKDROP + "<form style='position:fixed;inset:0 0 0 70%%'>%s</form>": True,
    BACKDROP + "<div style='position:fixed;top:27%%;left:20%%'>%s</div>": True,
    BACKDROP + "<div><div style='position:absolute;top:60%%;left:60%%'>%s</div></div>": True,
    BACKDROP + "<div role=status style='position:fixed;top:0;right:0'>%s</div>": False,
    "<div style='position:fixed;top:27%%;left:20%%'>%s</div>" + BACKDROP: False,
    "<p style='position:absolute;inset:0;margin:0;background:#000;opacity:.5'></p>"
    "<div style='position:fixed;inset:40%%'>%s</div>": True,
    "<div style='position:fixed;inset:0 0 auto;background:#fff'>%s</div>": False,
    "<div style='position:fixed;inset:auto 0 0;background:#fff'>%s</div>": False,
    "<div style='position:fixed;inset:0;pointer-events:none'><div style='pointer-events:auto'>%s": False,
    "<div style='position:fixed;inset:0;z-index:-1;background:#eee'></div>%s": False,
    "<div style='position:fixed;inset:0'><div role=menu>%s</div></div>": False,
}


async def test_only_a_cover_is_shown_as_a_dialog(show):
    question = "<b>Delete shelf</b><p>Go on?</p><button>No</button><button>Yes</button>"
    shell = "<a href=# style='position:absolute;left:-99px'>Skip</a><div style='position:fixed;inset:0'>%s"
    pages = {PAGE + cover % question: is_dialog for cover, is_dialog in COVERS.items()}
    pages |= {shell % body: is_dialog for body, is_dialog in pages.items()}
    async with show(PAGE) as page:
        for body, is_dialog in pages.items():
            await page.evaluate(f"document.body.innerHTML = {body!r}")
            dialogs = [line for line in lines_of(await page.observe()) if line.startswith("dialog")]
            assert dialogs == ["dialog 'Delete shelf', modal=True"] * is_dialog, body


async def test_a_cover_on_a_long_page_is_a_dialog_in_a_fork_too(episode):
    body = f"""{"<p>Shelf</p>" * 700}<button onclick="ask.hidden = false">Delete</button>
      <p style="content-visibility:auto;margin-top:3000px"><a href=/far>Far</a></p>
      <div id=ask hidden style="position:fixed;inset:0;background:#fff">Go on? <button>Yes</button></div>"""
    async with episode(body) as page:
        seen = await click(page, "Delete")
        async with page.fork() as other:
            assert (await other.observe()).tree == seen.tree
    assert lines_of(seen)[-3:] == ["link 'Far'", "dialog 'Go on?', modal=True", "button 'Yes'"]
