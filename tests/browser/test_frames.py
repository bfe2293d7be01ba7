"""Frames and shadow roots are part of one tree."""

import pytest
from browser.driving import act, attempt, click, hurry, id_of, ids_of, sample
from support.web import Reply

pytestmark = pytest.mark.anyio
BUTTON = "<button onclick=\"this.after('Pressed')\">Press</button>"


async def test_thirty_frames_share_no_id(show):
    async with show(sample("iframe_many.html")) as page:
        seen = await page.observe()
    ids = list(filter(None, seen.parsed.ids))
    assert len(ids) == len(set(ids))
    assert all(len(ids_of(seen, f"Seat {number}")) == 1 for number in range(1, 31))


@pytest.mark.parametrize("sandbox", ["", "allow-scripts"])
async def test_a_sandboxed_frame_is_read_and_used(show, web, sandbox):
    inner = web.serve("<input type=checkbox aria-label=Agree>")
    async with show(f"<iframe sandbox='{sandbox}' src={inner}></iframe>") as page:
        assert "checked='true'" in (await act(page, "check", "Agree")).tree


async def test_frames_that_alternate_between_sites_and_lie_below_the_fold(show, web):
    web.serve(f"<div style='height:500px'></div>{BUTTON}", "/inner")
    web.serve(f"<div style='height:400px'></div><iframe src={web.url}/inner></iframe>", "/middle")
    frame = f"<iframe src={web.other_url}/middle width=500 height=300></iframe>"
    async with show(f"<div style='height:2000px'></div>{frame}") as page:
        assert "Pressed" in (await click(page, "Press")).tree


async def test_a_frame_that_navigates_to_another_site_and_back(show, web):
    web.serve(f"<a href={web.other_url}/away>Leave</a>", "/home")
    web.serve(f"<a href={web.url}/end?delay=300>Return</a>", "/away")
    web.serve(BUTTON, "/end")
    async with show("<iframe src=/home></iframe>") as page:
        assert "Return" in (await click(page, "Leave")).tree
        assert "Press" in (await click(page, "Return")).tree
        assert "Pressed" in (await click(page, "Press")).tree


async def test_frames_that_vanish_while_they_are_read_are_skipped(show, web):
    swap = f"slot.innerHTML = '<iframe src={web.other_url}/ad></iframe><iframe srcdoc=Ad></iframe>'"
    body = f"{BUTTON}<div id=slot></div>"
    async with show(body) as page:
        hurry(page, settle_seconds=1)
        await page.evaluate(f"setInterval(() => {{ {swap} }}, 150)")
        for _ in range(4):
            assert id_of(await page.observe(marks=True), "Press")
        assert "Pressed" in (await click(page, "Press")).tree


async def test_a_frame_that_is_written_by_script_or_refuses_to_load(show, web):
    refusing = web.serve(Reply("Secret", headers={"X-Frame-Options": "DENY"}))
    write = f"made.contentDocument.write(`{BUTTON}`); made.contentDocument.close()"
    async with show(
        f"<iframe src={refusing}></iframe><iframe id=made></iframe><script>{write}</script>"
    ) as page:
        seen = await click(page, "Press")
    assert "Pressed" in seen.tree
    assert "Secret" not in seen.tree


async def test_a_frame_under_an_overlay_is_not_clicked(show, web):
    overlay = "<div style='position:fixed;inset:0'>Wait</div>"
    async with show(f"<iframe src={web.serve(BUTTON)}></iframe>{overlay}") as page:
        assert "covered" in (await attempt(page, "click", "Press")).error


@pytest.mark.parametrize("label", ["Slotted words", "<b>Slotted words</b>"])
@pytest.mark.parametrize("mode", ["open", "closed"])
async def test_shadow_and_slotted_controls_appear_once_and_work(show, mode, label):
    body = f"""<div id=host>{BUTTON}</div><div id=wrapped>{label}</div><script>
      host.attachShadow({{mode: "{mode}"}}).innerHTML = "<input aria-label=Inside><slot></slot>";
      wrapped.attachShadow({{mode: "{mode}"}}).innerHTML =
        "<button onclick='this.after(`Rang`)'><slot></slot></button>";
    </script>"""
    async with show(body) as page:
        await act(page, "fill", "Inside", "typed")
        seen = await click(page, "Press", "Slotted words")
        assert await page.evaluate("host.shadowRoot === null") == (mode == "closed")
    assert [len(ids_of(seen, name)) for name in ("Inside", "Press", "Slotted words")] == [1, 1, 1]
    assert all(text in seen.tree for text in ("value='typed'", "Pressed", "Rang"))
