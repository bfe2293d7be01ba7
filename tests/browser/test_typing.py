"""Fields, keys, lists, uploads and passwords."""

import pytest
from browser.driving import SAY, act, attempt, click, do, id_of, said

from foreclick.core.actions import Action

pytestmark = pytest.mark.anyio
LIST = """<select id=list aria-label=Guests onchange="say(value)" %s>
  <option value=2>1<option value=3>2<option value=many>A  crowd<option disabled>Full</select>"""
NAMES = "onchange='say([...files].map((file) => file.name + file.size))'"
UPLOADS = f"""{SAY}<input type=file aria-label=One {NAMES} style="position:fixed;left:0;top:0">
  <input type=file id=hidden multiple hidden {NAMES}><br><br>
  <button onclick="document.all.hidden.click()">Attach</button>
  <button>Other</button>"""
SIGN_IN = """<form action=/in><input type=password name=key id=key aria-label=Key>
  <button type=button onclick="key.type = 'text'">Show</button></form>"""


async def test_a_number_is_shown_as_it_was_typed(show):
    body = "<input type=number value=11.6><input type=number value=358401234567><progress value=0.3>"
    async with show(body) as page:
        nodes = (await page.observe()).parsed.nodes
    assert [node.value for node in nodes if node.value] == ["11.6", "358401234567", "0.3"]


async def test_fill_replaces_in_every_kind_of_field(show):
    body = """<input aria-label=Text value=old><textarea aria-label=Area>old</textarea>
      <div contenteditable aria-label=Rich><b>old</b><p>older</p></div>
      <input type=number aria-label=Count value=1>
      <input type=date aria-label=Day><input type=range aria-label=Level>
      <input readonly aria-label=Fixed>"""
    values = {
        "Text": "né 🍵",
        "Area": "a\nb",
        "Rich": "new",
        "Count": "2.5",
        "Day": "2030-01-31",
        "Level": "7",
    }
    read = "[...document.querySelectorAll('[aria-label]')].map((e) => e.value ?? e.textContent)"
    async with show(body) as page:
        for name, value in values.items():
            await act(page, "fill", name, value)
        for name, problem in {"Count": "number", "Day": "2030-01-31", "Fixed": "read-only"}.items():
            assert problem in (await attempt(page, "fill", name, "soon")).error
        assert await page.evaluate(read) == [*values.values(), ""]
        for name in ("Text", "Rich", "Day"):
            await act(page, "clear", name)
        assert await page.evaluate(read) == ["", "a\nb", "", "2.5", "", "7", ""]


async def test_fill_fires_the_events_that_pages_listen_for(show):
    body = f"""{SAY}<input aria-label=Town value=old onkeyup="keys++"
      oninput="say('input')" onchange="say('change')">"""
    async with show(f"{body}<button>Next</button><script>keys = 0</script>") as page:
        await act(page, "fill", "Town", "new")
        await act(page, "focus", "Next")
        assert await said(page) == ["input", "change"]
        assert await page.evaluate("keys") == 1
        await act(page, "fill", "Town", "abc", enable_autocomplete_menu=True)
        assert await page.evaluate("keys") == 4


async def test_enter_that_navigates_twice_ends_on_the_last_page(show, web):
    web.serve("<script>setTimeout(() => location = '/last?delay=200', 100)</script>Wait", "/first")
    web.serve("Arrived", "/last")
    async with show("<form action=/first><input name=q aria-label=Find></form>") as page:
        seen = await do(page, f"type [{id_of(await page.observe(), 'Find')}] [plums] [1]")
    assert "Arrived" in seen.tree
    assert web.asked("/first")[0].query == {"q": "plums"}


async def test_keys(show):
    async with show("<input id=one aria-label=One><input id=two aria-label=Two>") as page:
        await act(page, "press", "One", "Shift+a")
        await do(page, "keyboard_type('b+é')", "keyboard_insert_text('cd')", "keyboard_press('Backspace')")
        await do(page, "keyboard_down('Shift')", "keyboard_press('e')", "keyboard_up('Shift')", "press [+]")
        assert await page.evaluate("one.value") == "Ab+écE+"
        await do(
            page,
            "press [ControlOrMeta+a]",
            "press [ControlOrMeta+x]",
            "press [Tab]",
            "press [ControlOrMeta+v]",
        )
        assert await page.evaluate("[one.value, two.value]") == ["", "Ab+écE+"]


async def test_an_option_is_chosen_by_label_then_value_or_by_a_click(show):
    async with show(SAY + LIST % "") as page:
        assert "combobox 'Guests' value='2'" in (await act(page, "select_option", "Guests", "2")).tree
        await act(page, "select_option", "Guests", "many")
        assert "value='1'" in (await click(page, "Guests", "1")).tree
        assert "expanded=False" in (await page.observe()).tree
        for wanted, problem in [("9", '"A crowd"'), ("Full", "disabled"), (["1", "2"], "exactly one")]:
            assert problem in (await attempt(page, "select_option", "Guests", wanted)).error
        assert await said(page) == ["3", "many", "2"]


async def test_several_options(show):
    async with show(SAY + LIST % "multiple") as page:
        await act(page, "select_option", "Guests", ["1", "A crowd"])
        assert await page.evaluate("[...list.selectedOptions].map((each) => each.value)") == ["2", "many"]


async def test_the_spellings_of_webarena_and_webvoyager(show, web):
    web.serve("Found", "/find")
    async with show(
        f"{SAY}<form action=/find><input aria-label=Q name=q></form><b onclick='say(1)'>Hit</b>"
    ) as page:
        seen = await page.observe()
        field, hit = id_of(seen, "Q"), id_of(seen, "Hit")
        await do(page, f"click [{hit}]", f"Click [{hit}]", f"hover [{hit}]", f"type [{field}] [one] [0]")
        assert await said(page) == ["1", "1"]
        assert (await do(page, f"Type [{field}]; two")).url.endswith("/find?q=two")
        assert (await do(page, "GoBack", "new_tab", "goto [/find]", "close_tab")).url == seen.url
        await do(page, "ANSWER; [done]", "stop [done]", "send_msg_to_user('hi')", "report_infeasible('no')")
        assert str(page.history[-4]) == "stop('done')"


async def test_a_bad_action_is_an_error_in_the_observation(show):
    bad = [
        "", "dance()", "click()", "click('9999')", "click('-1')", "click('x')", "click('1', button='side')",
        "click('1', modifiers=['Hyper'])", "fill('1', 'x')", "select_option('1', 'x')", "press('1', 'Nope')",
        "press('1', '')", "keyboard_press('Control+')", "keyboard_down('')", "mouse_click(-5, 1e9)",
        "mouse_up(1, 1, 'side')", "zoom(0)", "zoom(99)", "tab_focus(-1)", "tab_focus(0.5)", "noop(-1)",
        "noop(1e12)", "goto('http://[')", "drag_and_drop('1', '77')", "upload_file('1', 'a')",
        "scroll('a', 'b')", "__import__('os')", None, 7, Action("dance"), Action("click"),
        Action("zoom", (("factor", float("nan")),)),
    ]  # fmt: skip
    async with show(f"{SAY}<button onclick='say(1)'>Only</button>") as page:
        assert [action for action in bad if not (await page.step(action)).error] == []
        await do(
            page,
            "scroll(1e20, -1e20)",
            "scroll(0, 0)",
            "keyboard_type('\\ud83c')",
            "keyboard_insert_text('')",
        )
        await click(page, "Only")
        assert await said(page) == ["1"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "secret.txt").write_text("secret")
    (allowed := tmp_path / "allowed").mkdir()
    (allowed / "a.txt").write_text("a")
    (allowed / "b.txt").write_text("bb")
    (allowed / "link.txt").symlink_to(tmp_path / "secret.txt")
    (allowed / "up").symlink_to(tmp_path)
    return allowed


async def test_uploads_by_field_button_and_point(show, folder):
    async with show(UPLOADS, uploads=folder) as page:
        await act(page, "upload_file", "One", "a.txt")
        await act(page, "upload_file", "Attach", ["a.txt", str(folder / "b.txt")])
        await do(page, "mouse_upload_file(20, 10, 'b.txt')")
        assert await said(page) == ["a.txt1", "a.txt1,b.txt2", "b.txt2"]
        assert "one file" in (await attempt(page, "upload_file", "One", ["a.txt", "b.txt"])).error
        assert "file chooser" in (await attempt(page, "upload_file", "Other", "a.txt")).error


async def test_uploads_from_outside_the_folder_are_refused(show, folder):
    names = [
        "../secret.txt",
        str(folder.parent / "secret.txt"),
        "link.txt",
        "up/secret.txt",
        ".",
        "none",
        "a\0",
    ]
    async with show(UPLOADS, uploads=folder) as page:
        for name in names:
            assert "not a file in the folder" in (await attempt(page, "upload_file", "One", name)).error
        assert await said(page) == []


@pytest.mark.parametrize("password", ["otter & 'eel'", "ab1"])
async def test_a_password_is_masked_everywhere_and_forks_still_have_it(show, web, password):
    async with show(SIGN_IN) as page:
        seen = [await act(page, "fill", "Key", password), await click(page, "Show")]
        async with page.fork() as fork:
            assert await fork.evaluate("document.forms[0].key.value") == password
            seen += await act(page, "press", "Key", "Enter"), await page.observe(html=True)
            seen.append(await fork.observe(html=True))
            shown = repr([(each, each.html) for each in seen]) + repr(fork.history)
    assert web.asked("/in")[0].query == {"key": password}
    assert password[:3] not in shown


async def test_a_password_typed_key_by_key_is_masked(show):
    async with show(SIGN_IN) as page:
        await click(page, "Key")
        await do(page, "keyboard_type('otter')", "keyboard_press('7')")
        assert [action.text for action in page.history[1:]] == ["•••••", "•"]
