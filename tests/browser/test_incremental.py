"""A tree that was brought up to date in parts must be the tree that a whole fetch gives."""

import random

import pytest
from browser.driving import act, id_of

from foreclick.browser.observation import view as views

pytestmark = pytest.mark.anyio

# `go()` makes a change far from the button that was clicked.
STAGE = """<title>Before</title><style>.up { text-transform: uppercase } .off { visibility: hidden }
.gone { display: none } .star::before { content: attr(data-mark) } .hand { cursor: pointer }</style>
<button onclick="go()">Go</button>
<table><tr><th>Name</th><th>Count</th></tr><tr><td id=cell><span id=count>1</span> of <b>9</b></td>
<td><input id=inner value=a aria-label=Inner></td></tr></table>
<label for=named id=label>Old</label><input id=named>
<span id=secret hidden>Hidden</span><span id=empty></span><button aria-labelledby="secret empty">x</button>
<label><input type=checkbox id=box> All</label>
<input type=radio name=r id=one checked aria-label=One><input type=radio name=r id=two aria-label=Two>
<select id=list aria-label=List><option>A<option id=option>B</select>
<textarea id=area aria-label=Area>line</textarea><input type=range id=range aria-label=Range>
<progress id=bar value=1 max=9></progress><input id=must required aria-label=Must>
<fieldset id=set><input aria-label=Inside></fieldset><a href="?next">Next</a>
<p id=text>Some <i id=star class=star data-mark=1>words</i></p><div id=rich contenteditable>Rich</div>
<div id=pop popover>Popped</div><button popovertarget=pop>Opener</button>
<iframe id=frame srcdoc="<p id=far>Far</p>"></iframe>"""
LOCAL = [
    "count.textContent = 2",
    "count.firstChild.data = 3",
    "count.textContent = ''",
    "cell.append(' more')",
    "inner.value = 'b'",
    "label.textContent = 'New'",
    "secret.textContent = 'Changed'",
    "empty.textContent = 'Filled'",
    "box.checked = true",
    "box.indeterminate = true",
    "two.checked = true",
    "list.value = 'B'",
    "area.value = 'one\\ntwo'",
    "range.value = 7",
    "bar.value = 5",
    "named.setCustomValidity('no')",
    "named.focus()",
    "text.className = 'up'",
    "text.className = 'hand'",
    "rich.firstChild.data = 'Poor'",
    "document.title = 'After'",
    "frame.contentWindow.far.textContent = 'Near'",
]
FAR_REACHING = [
    "text.className = 'off'",
    "text.className = 'gone'",
    "star.dataset.mark = 2",
    "option.textContent = 'C'",
    "set.disabled = true",
    "text.ariaHidden = true",
    "text.append(document.createElement('hr'))",
    "text.before(rich)",
    "pop.showPopover()",
    "history.pushState(0, '', '/elsewhere')",
    "text.attachShadow({mode: 'closed'}).innerHTML = 'Shadow'",
]


@pytest.fixture
def whole_fetches(monkeypatch):
    calls, ask = [], views.NodeSource.ask
    monkeypatch.setattr(
        views.NodeSource, "ask", lambda *given, **more: calls.append(more) or ask(*given, **more)
    )
    return calls


async def assert_exact(page):
    whole = await views.read_view(page._visit.profile.tab)
    assert [line[:4] for line in page._visit.view.lines] == [line[:4] for line in whole.lines]


@pytest.mark.parametrize("change", LOCAL + FAR_REACHING)
async def test_a_change_anywhere_is_seen(show, whole_fetches, change):
    async with show(f"{STAGE}<script>go = () => {{}}</script>") as page:
        before = await act(page, "click", "Go")
        await page.evaluate(f"void (go = () => {{ {change} }})")
        whole_fetches.clear()
        after = await page.step(f"click('{id_of(before, 'Go')}')")
        assert after.tree != before.tree
        assert change in FAR_REACHING or not whole_fetches
        await assert_exact(page)


async def test_many_amendments_do_not_drift(show):
    chance = random.Random(0)
    async with show(f"{STAGE}<script>go = () => {{}}</script>") as page:
        for _ in range(40):
            await page.evaluate(f"void (() => {{ try {{ {chance.choice(LOCAL)} }} catch {{}} }})()")
            field = chance.choice(["Inner", "Area", "Must", "Inside"])
            await act(page, "fill", field, chance.choice(["", "tea", "two words"]))
            await assert_exact(page)


async def test_a_list_shows_each_option_once(show, whole_fetches):
    # Replies overlap, and Chromium's numbers for the nodes decide which one counts. So one list is too few.
    options = "<option>Tea<option>Milk<optgroup label=Cold><option>Juice</optgroup>"
    lists = "".join(f"<select aria-label=List{number}>{options}</select>" for number in range(6))
    async with show(lists) as page:
        for number in range(6):
            whole_fetches.clear()
            seen = await act(page, "select_option", f"List{number}", ["Milk", "Juice"][number % 2])
            assert seen.tree.count("option '") == 6 * 3
            assert not whole_fetches
            await assert_exact(page)


async def test_a_fork_reuses_its_parents_tree_and_goes_on_exactly(show, whole_fetches):
    stage = STAGE.partition("<iframe")[0].replace("<input type=range id=range aria-label=Range>", "")
    async with show(f"{stage}<script>go = () => (label.textContent = 'New')</script>") as page:
        await act(page, "fill", "Inner", "tea")
        whole_fetches.clear()
        async with page.fork() as fork:
            assert not whole_fetches
            assert (await fork.observe()).tree == (await page.observe()).tree
            await assert_exact(fork)
            assert "textbox 'New'" in (await act(fork, "click", "Go")).tree
            await assert_exact(fork)
            await act(fork, "select_option", "List", "B")
            await assert_exact(fork)


async def test_a_list_that_is_opened_and_closed_says_so(show):
    async with show("<select aria-label=List><option>A<option>B</select>") as page:
        for verb, *keys in (("click",), ("press", "Escape"), ("click",), ("click",)):
            await act(page, verb, "List", *keys)
            await assert_exact(page)


PLAIN_FORM = """<label>Town <input name=town></label><input aria-label=Mail type=email required>
<textarea aria-label=Note>old</textarea><input class=search-box style="text-transform:uppercase">
<input aria-label=Code maxlength=2><button>Send</button>"""
DEPENDENT = {
    "nothing": "",
    "a cell": "<table><tr><th>Count<tr><td><input aria-label=Other></table>",
    "a label": "<input id=other aria-label=Other><button aria-labelledby=other>x</button>",
    "a shared label": "<label>Range <input> to <input aria-label=Other></label>",
    "a style": "<style>input:focus + p {display: none}</style><input aria-label=Other><p>Type here</p>",
    "a scroll": "<p style='height:2000px'></p><input aria-label=Other>",
    "a handler": "<input aria-label=Other onkeyup='this.after(this.value)'>",
    "a script that is gone": """<input id=other aria-label=Other>
      <script>other.onkeyup = () => other.after(other.value); document.currentScript.remove()</script>""",
}


@pytest.mark.parametrize("kind", DEPENDENT)
async def test_typing_on_a_page_without_scripts_leaves_an_exact_tree(show, kind):
    chance = random.Random(0)
    names = ["Town", "Mail", "Note", "search box", *["Other"] * bool(DEPENDENT[kind])]
    async with show(PLAIN_FORM + DEPENDENT[kind]) as page:
        seen = await page.observe()
        for name in [*names, *chance.choices(names, k=8)]:
            field, text = id_of(seen, name, "textbox"), chance.choice(["", "tea", "a@b.c"])
            seen = await page.step(f"fill({field!r}, {text!r})")
            assert not seen.error
            await assert_exact(page)
        assert kind != "nothing" or not page._visit.view.snapshots
        assert "2 characters" in (await page.step(f"fill('{id_of(seen, 'Code')}', 'long')")).error
        if "onkeyup" in DEPENDENT[kind]:
            assert "StaticText" in (await act(page, "fill", "Other", "heard")).tree.partition("'Other'")[2]
        async with page.fork() as fork:
            assert (await fork.observe()).tree == (await page.observe()).tree


async def test_a_validation_message_comes_and_goes_with_no_change_to_the_dom(show):
    async with show("<form><input aria-label=Site type=url required><button>Search</button></form>") as page:
        seen = await page.observe()
        field, button = id_of(seen, "Site"), id_of(seen, "Search")
        for text in ("tea", "http://tea.example", ""):
            await page.step(f"fill({field!r}, '')")
            assert "alert" in (await page.step(f"click({button!r})")).tree
            await page.step(f"fill({field!r}, {text!r})")
            await assert_exact(page)


async def test_a_listener_that_the_user_adds_hears_of_keys(show):
    async with show(PLAIN_FORM) as page:
        seen = await act(page, "fill", "Town", "Oldham")
        await page.evaluate("addEventListener('keyup', () => (document.title = 'Heard'))")
        assert "Heard" in (await page.step(f"fill('{id_of(seen, 'Town')}', 'Newby')")).tree


PLAIN_CELLS = [
    "Tea",
    " two words\n",
    "<a href=/a/b.html?x=1#y>Pot</a>",
    "<a class=up href=c>Cup</a>",
    "",
    "é 茶",
]
ODD_CELLS = [
    "a  \n b", "a&nbsp;b", "<a href='a b'>Gap</a>", "<a href=/x title=Tip>Pot</a>",
    "<a>No link</a>", "<b>Bold</b>", "<input value=1>",
    "<a href=/x class=star>Pot</a>", "<a href=/x autofocus>Pot</a>", "<a href=/x hidden>Pot</a>",
    "<a href=/x class=off>Pot</a>", "<a href=/x>One</a> <a href=/y>Two</a>", "<a href=/x role=button>Pot</a>",
]  # fmt: skip


async def test_a_table_whose_leaves_come_from_the_dom_has_chromiums_tree(show, web, whole_fetches):
    def table(*cells):
        rows = "".join(f"<tr><td>{number}<td><a href=/{number}>Row</a><td>More" for number in range(20))
        style = ".up {text-transform: uppercase} .star::before {content: '*'} .off {visibility: hidden}"
        own = "".join(f"<tr><td>{cell}<td><td>" for cell in cells)
        return f"<style>{style}</style><table><tr><th>A<th>B<th>C{rows}{own}</table>"

    plain = web.serve(table(*PLAIN_CELLS))
    async with show(table()) as page:
        for cell in ODD_CELLS:
            await page.reset()
            await page.step(f"goto('{web.serve(table(cell))}')")
            await assert_exact(page)
        await page.reset()
        await page.step(f"goto('{web.serve(table('<a href=#top>Top</a>'))}?')")
        await assert_exact(page)
        await page.reset()
        whole_fetches.clear()
        seen = await page.step(f"goto('{plain}')")
        assert all("depth" in each for each in whole_fetches)
        await assert_exact(page)
        await page.step(f"focus('{id_of(seen, 'Pot', 'link')}')")
        await assert_exact(page)
