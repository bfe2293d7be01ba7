"""What an observation holds."""

import io

import pytest
from browser.driving import SAY, act, click, do, id_of, said, sample
from PIL import Image

from foreclick.core.types import Box

pytestmark = pytest.mark.anyio
EVERYTHING = {"screenshot": True, "marks": True, "html": True, "boxes": True, "viewport_only": True}
RED = """<button aria-label=Red
  style='all:unset;position:absolute;left:30px;top:%dpx;width:50px;height:20px;background:red'></button>"""


def picture(seen):
    return Image.open(io.BytesIO(seen.screenshot)).convert("RGB")


def colour_at_centre(seen, name):
    box = seen.boxes[id_of(seen, name)]
    return picture(seen).getpixel((box.x + box.width / 2, box.y + box.height / 2))


async def test_the_tree_is_in_browsergyms_line_form(show, web):
    body = """<title>Shop</title><h1>Tea</h1><div><span>Fresh</span></div><a href=/more><b>More</b></a>
      <label>Cups <input value=2 required></label><img alt=Pot src="data:,">"""
    async with show(body) as page:
        seen = await page.observe()
    assert seen.tree.split("\n\t") == [
        f"RootWebArea 'Shop', url='{seen.url}'",
        "[1] heading 'Tea'",
        "StaticText 'Fresh'",
        f"[2] link 'More', url='{web.url}/more'",
        "StaticText 'Cups'",
        "[3] textbox 'Cups' value='2', required",
        "[4] image 'Pot'",
    ]
    assert (seen.screenshot, seen.html, seen.boxes) == (None, None, None)


async def test_elements_without_a_role_can_be_clicked(show):
    body = f"""{SAY}<style>.hand {{ cursor: pointer }}
      i {{ display: inline-block; width: 16px; height: 16px }}
      .star::before {{ content: "\\e801" }}</style>
      <div onclick="say('attribute')">Attribute</div><div id=listener>Listener</div><span id=down>Down</span>
      <p>Some <span class=hand data-say=delegated>Delegated</span> text</p>
      <a data-say=anchor class=hand>Anchor</a>
      <div><span><i class="hand trash" data-say=icon></i></span><i class="hand star" data-say=glyph></i></div>
      <svg width=20 height=20 id=drawing onclick="say('drawing')"><rect width=20 height=20 /></svg>
      <i title=Close aria-hidden=true onclick="say('unspoken')"></i>
      <div hidden onclick="1">Hidden</div><div>Plain</div><script>
      listener.addEventListener("click", () => say("listener"));
      down.addEventListener("mousedown", () => say("down"));
      document.addEventListener("click", (e) => e.target.dataset.say && say(e.target.dataset.say));
    </script>"""
    names = {
        "Attribute": "attribute", "Listener": "listener", "Down": "down", "Delegated": "delegated",
        "Anchor": "anchor", "trash": "icon", "star": "glyph", "drawing": "drawing",
        "Close": "unspoken",
    }  # fmt: skip
    async with show(body) as page:
        seen = await click(page, *names)
        assert await said(page) == list(names.values())
    assert "Hidden" not in seen.tree
    assert "\tStaticText 'Plain'" in seen.tree


async def test_observing_never_changes_the_page(show):
    body = """<button>One</button><div onclick=1>Two</div><iframe srcdoc="<a href=#>Three</a>"></iframe>
      <div style="height:3000px"></div><script>onload = () => {
        changes = 0;
        const everything = {subtree: true, childList: true, attributes: true, characterData: true};
        for (const each of [document, frames[0].document])
          new MutationObserver(() => changes++).observe(each, everything);
        onresize = onscroll = onblur = () => changes++;
      }</script>"""
    async with show(body) as page:
        first = await page.observe()
        await page.observe(**EVERYTHING)
        assert (await do(page, "noop(0)")).tree == first.tree
        assert await page.evaluate("changes") == 0


async def test_observe_catches_up_with_the_page(show):
    changes = {
        "field.value = 'set'": "value='set'",
        "box.checked = true": "checked='true'",
        "list.value = 'b'": "value='b'",
    }
    async with show(
        "<input id=field><input id=box type=checkbox><select id=list><option>a<option>b</select>"
    ) as page:
        for change, result in changes.items():
            await page.evaluate(change)
            assert result in (await page.observe()).tree


async def test_an_id_lasts_as_long_as_its_node(show):
    body = """<button id=kept>Kept</button><button onclick="kept.hidden = !kept.hidden">Toggle</button>
      <button onclick="kept.before(document.createElement('input')); kept.append('!')">Edit</button>"""
    async with show(body) as page:
        before = id_of(await page.observe(), "Kept")
        assert id_of(await click(page, "Toggle", "Edit", "Toggle"), "Kept!") == before


async def test_boxes_match_the_screenshot_when_scrolled_and_zoomed(show):
    async with show(RED % 1000 + "<div style='height:3000px'></div>", viewport=(800, 600)) as page:
        await do(page, "scroll(0, 900)")
        for factor in (1, 2, 0.5):
            await do(page, f"zoom({factor})")
            seen = await page.observe(screenshot=True, boxes=True)
            assert picture(seen).size == (800, 600)
            assert seen.boxes[id_of(seen, "Red")] == Box(*(factor * each for each in (30, 100, 50, 20)))
            assert colour_at_centre(seen, "Red") == (255, 0, 0)


@pytest.mark.parametrize("site", ["url", "other_url"])
@pytest.mark.parametrize("transform", ["none", "scale(0.5)"])
async def test_boxes_in_a_frame(show, web, site, transform):
    web.serve(RED % 40, "/inner")
    style = f"margin:100px;border:7px solid;padding:11px;transform:{transform}"
    async with show(f"<iframe src={getattr(web, site)}/inner style='{style}'></iframe>") as page:
        await do(page, "zoom(1.5)")
        await act(page, "hover", "Red")
        assert colour_at_centre(await page.observe(screenshot=True, boxes=True), "Red") == (255, 0, 0)


async def test_marks_are_drawn_on_the_picture_only(show):
    async with show(RED % 40) as page:
        marked, plain = picture(await page.observe(marks=True)), picture(await page.observe(screenshot=True))
    assert plain.getpixel((31, 30)) == (255, 255, 255) != marked.getpixel((31, 30))


async def test_viewport_only_keeps_what_is_in_sight_with_its_ids(show):
    body = """<main><select aria-label=Top><option>Choice</select><div style="height:3000px"></div>
      <button>Bottom</button></main>"""
    async with show(body) as page:
        top = await page.observe(viewport_only=True, boxes=True)
        whole = await do(page, "scroll(0, 9000)")
        bottom = await page.observe(viewport_only=True)
    assert ["Choice" in top.tree, "Bottom" in top.tree, "Choice" in bottom.tree] == [True, False, False]
    assert id_of(bottom, "Bottom") == id_of(whole, "Bottom") not in top.boxes


async def test_html_is_the_live_document_with_its_shadow_roots(show):
    body = "<p id=host></p><script>host.attachShadow({mode: 'open'}).innerHTML = 'In' + 'side'</script>"
    async with show(body) as page:
        assert "Inside" in (await page.observe(html=True)).html


async def test_every_id_of_the_browsers_own_controls_is_safe_to_click(show):
    async with show(
        "<input type=date><input type=file><details>Fine print</details><audio controls>"
    ) as page:
        ids = filter(None, (await page.observe()).parsed.ids)
        seen = [await page.step(f"click('{number}')") for number in ids]
    assert any("Fine print" in each.tree for each in seen)


async def test_half_an_emoji_can_be_printed(show):
    async with show(sample("unicode_cut_emoji.html")) as page:
        await page.evaluate("alert(document.title)")
        seen = await page.observe(html=True)
    for text in (seen.tree, seen.html, seen.tabs[0].title, seen.dialogs[0].text):
        assert b"Tea " in text.encode()


async def test_text_is_kept_under_a_label_that_happens_to_contain_it(show):
    body = """<div role=group aria-label="Quantity, 1 to 10"><span>1</span></div><h2>Tea <b>pots</b></h2>"""
    async with show(body) as page:
        names = [node.name for node in (await page.observe()).parsed.nodes[1:]]
    assert names == ["Quantity, 1 to 10", "1", "Tea pots"]


async def test_a_label_that_is_a_control_stands_once_for_its_hidden_input(show):
    body = "<div role=menu><label role=menuitem tabindex=-1><input hidden type=radio> Newest</label></div>"
    async with show(body) as page:
        nodes = (await page.observe()).parsed.nodes
    assert [(node.role, node.name) for node in nodes[2:]] == [("radio", "Newest")]
