"""`fill` does what typing would, and says so when a field did not take the text."""

from datetime import datetime

import pytest
from browser.driving import SAY, act, attempt, said

from foreclick.browser.actions.dates import held_form
from foreclick.browser.actions.formatting import is_formatted, is_in_editor

pytestmark = pytest.mark.anyio
VALUES = "[...document.querySelectorAll('%s')].map((field) => field.value)"
REWRITES = """<input aria-label=Timer value=1,200 onfocus="setTimeout(() => (value = '1200'), 80)">
  <input aria-label=Frame value=1,200 onfocus="requestAnimationFrame(() => (value = '1200'))">
  <input aria-label=Locked readonly onfocus="readOnly = false">"""
BOXES = """<p class=date><input aria-label=Day maxlength=2><input maxlength=2><input maxlength=4></p>
  <p class=code><input aria-label=Code autocomplete=one-time-code><input><input></p>
  <button onclick="say('pressed')">Go</button><script>
  for (const box of document.querySelectorAll(".date input")) {
    box.onkeyup = () => box.value.length === box.maxLength && setTimeout(() => box.nextSibling?.focus(), 60);
  }
  for (const box of document.querySelectorAll(".code input")) {
    box.oninput = () => {
      box.value = box.value.slice(-1);
      if (box.value) (box.nextSibling ?? document.querySelector("button")).focus();
    };
  }</script>"""
MASKS = """<input id=prevents aria-label=Prevents><input id=redraws aria-label=Redraws><script>
  let time = "", digits = "";
  prevents.onkeypress = (event) => {
    if (/\\d/.test(event.key)) time += event.key;
    prevents.value = time.replace(/^../, "$&:");
    return false;
  };
  redraws.onkeydown = ({key}) => {
    digits = key === "Backspace" ? digits.slice(0, -1) : digits + key.replace(/\\D/g, "");
  };
  redraws.oninput = () => (redraws.value = digits.padEnd(4, "_"));
  </script>"""
EDITORS = """<div style="position:relative;height:200px">
    <textarea id=keys aria-label=Hidden style="position:absolute;opacity:0;width:1px;height:1px"></textarea>
    <pre id=drawn style="position:absolute;inset:0;margin:0">old</pre></div>
  <div id=context aria-label=Context role=textbox style="white-space:pre">old</div>
  <pre id=rich contenteditable aria-label=Rich>old</pre>
  <pre contenteditable aria-label=Frozen onbeforeinput="return false">old</pre><script>
  let all = false;
  const put = (text) => {
    drawn.textContent = (all ? "" : drawn.textContent) + text;
    [all, keys.value] = [false, ""];
  };
  keys.onkeydown = (event) => { all ||= event.key === "a" && (event.ctrlKey || event.metaKey) };
  keys.oninput = () => put(keys.value.replaceAll("(", "()").replaceAll("\\n", "\\n  "));
  keys.onpaste = (event) => (put(event.clipboardData.getData("text")), false);
  context.editContext = new EditContext({text: "old"});
  context.editContext.ontextupdate = () => (context.textContent = context.editContext.text);
  rich.onkeydown = (event) => event.key !== "(" && event.key !== "Enter";
  </script>"""


@pytest.mark.parametrize("options", [{}, {"clock": datetime(2030, 1, 1)}])
async def test_a_field_that_is_rewritten_after_focus_is_replaced(show, options):
    async with show(REWRITES, **options) as page:
        for name in ("Timer", "Frame", "Locked"):
            await act(page, "fill", name, "950")
        assert await page.evaluate(VALUES % "input") == ["950"] * 3


async def test_text_never_follows_a_focus_that_went_elsewhere(show):
    body = """<input aria-label=Now onfocus="other.focus()"><input id=other value=kept>
      <input aria-label=Soon onfocus="queueMicrotask(() => other.focus())">
      <input aria-label=Later onfocus="setTimeout(() => other.focus(), 30)">
      <input aria-label=Zip maxlength=5 oninput="value.length == 5 && nextSibling.focus()"><input value=a>"""
    async with show(body) as page:
        for name in ("Now", "Soon", "Later"):
            assert "did not keep the focus" in (await attempt(page, "fill", name, "new")).error
        assert "'12345'" in (await attempt(page, "fill", "Zip", "123456789")).error
        assert await page.evaluate(VALUES % "input") == ["", "kept", "", "", "12345", "a"]


async def test_split_boxes_are_typed_into_one_after_another(show):
    async with show(SAY + BOXES) as page:
        for day in ("31/01/2030", "02-12-1999"):
            await act(page, "fill", "Day", day)
        assert (await act(page, "fill", "Code", "482")).tree.count("value='•'") == 3
        assert await page.evaluate(VALUES % "input") == ["02", "12", "1999", "4", "8", "2"]
        error = (await attempt(page, "fill", "Code", "765 99")).error
        assert "3 boxes" in error
        assert not set("765") & set(error.partition("text")[2])
        assert await said(page) == []


async def test_masks_that_read_keys(show):
    async with show(MASKS) as page:
        await act(page, "fill", "Prevents", "0745")
        for value in ("1357", "2468"):
            await act(page, "fill", "Redraws", value)
        assert await page.evaluate(VALUES % "input") == ["07:45", "2468"]


async def test_a_line_break_never_presses_enter(show):
    body = f"""{SAY}<form onsubmit="say('sent'); return false"><input aria-label=Line>
      <textarea aria-label=Area></textarea><div id=rich contenteditable aria-label=Rich></div></form><script>
      onkeydown = onkeypress = onkeyup = (event) => {{ if (event.keyCode == 13) say(event.type) }}</script>"""
    async with show(body) as page:
        for by_keys in (False, True):
            for name in ("Line", "Area", "Rich"):
                await act(page, "fill", name, "\n", enable_autocomplete_menu=by_keys)
                await act(page, "fill", name, "a\r\nb\n", enable_autocomplete_menu=by_keys)
            assert await page.evaluate(VALUES % "input, textarea") == ["a b", "a\nb\n"]
            assert (await page.evaluate("rich.innerText")).split() == ["a", "b"]
        assert await said(page) == []


async def test_editors_have_their_text_replaced_and_not_garbled(show):
    code = "f(1)\ng(2)"
    async with show(EDITORS) as page:
        for name in ("Hidden", "Context", "Rich"):
            await act(page, "fill", name, code)
        assert await page.evaluate("[drawn, context, rich].map((each) => each.innerText)") == [code] * 3
        assert "It holds 'old'" in (await attempt(page, "fill", "Frozen", "new")).error
        await page.evaluate(
            "document.body.insertAdjacentHTML('beforeend', '<b style=position:fixed;inset:0>')"
        )
        assert "covered" in (await attempt(page, "fill", "Hidden", "new")).error


async def test_a_field_that_refused_cut_or_reverted_the_text_is_an_error(show):
    body = f"""{SAY}<form onsubmit="say('sent'); return false"><input aria-label=Short maxlength=4></form>
      <input aria-label=Digits oninput="value = value.replace(/\\D/g, '')">
      <input aria-label=Reverts value=old oninput="setTimeout(() => (value = 'old'), 50)">
      <input type=date aria-label=Day value=2030-01-01 onchange="value = defaultValue">
      <input type=password aria-label=Key maxlength=5>"""
    problems = {
        ("Short", "tree!"): "It holds 'tree'. It takes 4 characters at most.",
        ("Digits", "abc"): "It is empty.",
        ("Reverts", "new"): "It holds 'old'.",
        ("Day", "2 Feb 2031"): "It holds '2030-01-01'.",
        ("Day", "02/03/2031"): "Write it as 2030-01-31.",
        ("Key", "otter-77"): "has a length of 5.",
    }
    async with show(body) as page:
        for (name, value), problem in problems.items():
            assert problem in (await attempt(page, "fill", name, value)).error
        assert "not pressed" in (await attempt(page, "fill", "Short", "longer", press_enter=True)).error
        assert await said(page) == []


async def test_text_that_the_page_formats_or_takes_away_is_entered_once(show, web):
    body = f"""{SAY}
      <input aria-label=Saves oninput="fetch('/save', {{method: 'POST'}}); value = value.toUpperCase()">
      <input aria-label=Scans oninput="navigator.sendBeacon('/scan'); value = ''">
      <input aria-label=Cuts oninput="fetch('/cut', {{method: 'POST'}}); value = value[0]">
      <input aria-label=Tags oninput="const tags = value.split(','); value = tags.pop(); tags.forEach(say)">
      <form onsubmit="reset(); return false"><input aria-label=Chat></form>"""
    async with show(body) as page:
        await act(page, "fill", "Saves", "ab 12")
        await act(page, "fill", "Scans", "4006381")
        assert (await attempt(page, "fill", "Cuts", "abc")).error
        await act(page, "fill", "Tags", "red,green,blue")
        await act(page, "fill", "Chat", "hello", press_enter=True)
        assert await said(page) == ["red", "green"]
    assert sorted(web.writes) == ["POST /cut", "POST /save", "POST /scan"]


async def test_an_email_field_takes_a_domain_in_any_script(show):
    async with show("<input type=email aria-label=Mail maxlength=12>") as page:
        await act(page, "fill", "Mail", "x@bücher.de")
        assert "It holds 'ann@bücher.d'" in (await attempt(page, "fill", "Mail", "ann@bücher.de")).error


async def test_a_value_that_is_rewritten_as_its_field_is_left_is_reported_once(show):
    body = """<input type=number aria-label=Cups onchange="value = Math.min(value, 10)">
      <input aria-label=Later onblur="setTimeout(() => (value = 'other'), 30)">
      <input type=password aria-label=Key onblur="value = value.slice(0, 5)">
      <input aria-label=Note><button>Next</button>"""
    async with show(body) as page:
        for leaving in (("click", "Next"), ("fill", "Note", "hot"), ("press", "Cups", "Tab")):
            await act(page, "fill", "Cups", "100")
            assert "It holds '10'" in (await attempt(page, *leaving)).error
            await act(page, "click", "Next")
        assert "It holds '10'" in (await attempt(page, "fill", "Cups", "50", press_enter=True)).error
        await act(page, "fill", "Later", "mine")
        assert "It holds 'other'" in (await page.step("keyboard_press('Tab')")).error
        await act(page, "fill", "Key", "otter-77")
        assert "has a length of 5" in (await attempt(page, "click", "Next")).error


async def test_a_value_that_the_next_action_changes_is_no_error(show):
    body = """<form onsubmit="reset(); return false"><input id=cups aria-label=Cups value=1>
      <button>Add</button></form>
      <button onclick="cups.value++">More</button><button onmousedown="cups.value = 12">Dozen</button>
      <input aria-label=Pots oninput="cups.value = 4 * value">
      <select aria-label=Size onchange="cups.value = 2"><option>Small<option>Large</select>
      <input aria-label=Price onblur="value = '$' + Number(value).toFixed(2)">
      <input aria-label=Search onblur="value = ''">
      <input aria-label=Title value=old onkeydown="if (event.key == 'Escape') blur(), (value = 'old')">"""
    later = [
        ("click", "Add"), ("click", "More"), ("click", "Dozen"), ("fill", "Pots", "2"),
        ("select_option", "Size", "Large"), ("press", "Cups", "Backspace"), ("fill", "Cups", "7"),
    ]  # fmt: skip
    async with show(body) as page:
        for action in later:
            await act(page, "fill", "Cups", "35")
            await act(page, *action)
        await act(page, "fill", "Cups", "35", press_enter=True)
        for name in ("Price", "Search", "Title"):
            await act(page, "fill", name, "5")
        await act(page, "press", "Title", "Escape")
        assert await page.evaluate(VALUES % "input") == ["1", "2", "$5.00", "", "old"]


async def test_dates_and_times_in_other_spellings(show):
    body = """<input type=time step=1 aria-label=At>
      <input aria-label=When onfocus="type = 'datetime-local'">"""
    async with show(body) as page:
        await act(page, "fill", "At", "7:05:09 pm")
        await act(page, "fill", "When", "9 April 2031, 7:45:00")
        assert await page.evaluate(VALUES % "input") == ["19:05:09", "2031-04-09T07:45"]


def test_only_a_spelling_with_one_reading_is_rewritten():
    spellings = {
        ("date", "2030-01-31"): [
            "2030/1/31",
            "31.01.2030",
            "1/31/2030",
            "Thursday, January 31st, 2030",
            "20300131",
        ],
        ("date", "2030-02-02"): ["2/2/2030"],
        ("time", "00:05"): ["0:05", "12:05 a.m.", "00:05:00"],
        ("datetime-local", "2030-09-01T19:00"): ["2030-9-1T19:00:00.000", "Sept 1, 2030 at 7pm"],
        ("month", "2030-03"): ["March 2030", "3/2030"],
        ("week", "2030-W05"): ["2030-w5"],
        ("color", "#ffaa00"): ["#FA0"],
    }
    for (kind, held), texts in spellings.items():
        assert {held_form(kind, text) for text in texts} == {held}
    unclear = {"date": ["3/4/2030", "31/1/30", "2030-02-30"], "time": ["7", "13:05 pm", "13:05+02"]}
    for kind, texts in unclear.items():
        assert [held_form(kind, text) for text in texts] == texts


def test_formatting_is_told_from_a_change():
    formatted = [
        ("1200", "$1,200.00"), ("1200.5", "1.200,50 €"), ("5551234567", "+1 (555) 123-4567"),
        ("fi21 1234", "FI211234"), ("", "+1 (___) ___"), ("", "0.00"),
        ("0401234567", "+358 40 1234567"), ("2030-01-31", "31 Jan 2030"), ("1/2/2030", "01/02/2030"),
        ("example.com", "https://example.com"), ("123456789", "•••-••-6789"),
        ("7", "007"), ("5", "05:00"), ("1,200", "1200"), ("1 200", "1200"), ("50%", "50"), ("AB12", "AB-12"),
        ("(555) 123-4567", "5551234567"), ("+1 555.123.4567", "5551234567"), ("sw1a 1aa", "SW1A1AA"),
        ("4111-1111-1111-1111", "4111 1111 1111 1111"), ("20-45-17", "204517"), ("00-950", "00950"),
        ("123.456.789-01", "12345678901"), ("Ann@Bücher.de ", "ann@xn--bcher-kva.de"), ("a  b", "a b"),
    ]  # fmt: skip
    changed = [
        ("950", "1200950"), ("950", "9.50"), ("1.5", "15"), ("-5", "5"), ("500", "100"), ("a@b.c", "abc"),
        ("ann.lee", "annlee"), ("new", "formernew"), ("2468", "2___"), ("", "former"), ("form", "former"),
        ("10", "100"), ("50", "$500"), ("10 kg", "100 kg"), ("5", "-5"), ("10", "+110"), ("1/2", "12"),
        ("1.2.3", "123"), ("192.168.10.20", "1921681020"), ("10-20", "1020"), ("1 2", "12"), ("C++", "C"),
        ("ann+shop@my-site.com", "annshop@mysite.com"), ("a-b@c.de", "a_b@c.de"), ("my-site", "mysite"),
        ("12 Main St", "12MainSt"), ("1/2/2030", "122030"), ("1234567", "12345670"),
    ]  # fmt: skip
    assert [pair for pair in formatted if not is_formatted(*pair, "former")] == []
    assert [pair for pair in changed if is_formatted(*pair, "former")] == []
    assert is_in_editor("a\nb", "1\na\n2\nb", "1\nold")
    assert not is_in_editor("new", "1\noldnew", "1\nold")
