"""Forms that need a browser, tried at a source and then used on its mirror with other values."""

import copy
import re
from contextlib import closing
from random import Random

import pytest
from support.depot import Depot
from support.office import Office

from foreclick.mirror.build import build
from foreclick.mirror.build.slots import Slots, SlotValue
from foreclick.mirror.capture import capture_site, check_start
from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.capture.forms import adds_to_a_record, form_of
from foreclick.mirror.evidence import Capture, Done, FormUse
from foreclick.mirror.source import CrawlPolicy, Source
from foreclick.sites.mirror.documents import HttpReply, tree_of
from foreclick.sites.mirror.folder import Manifest
from foreclick.sites.mirror.rules import as_markup

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("with_kept_chromium")]
MARKUP = "<b class=injected>x"


def mirror(app, folder):
    manifest = Manifest(source=app.url, home="/", captured_at=0)
    (folder / "mirror.json").write_text(manifest.model_dump_json())
    policy = CrawlPolicy(url=f"{app.url}/", rate=9999, allow_writes=True)
    with closing(Source(policy)) as source, Capture(folder, writable=True) as capture:
        capture.note(Done(key="looking"))
        check_start(reader := SourceReader(source, capture))
        capture_site(reader, manifest, 100, None, ())
        build(folder, capture)
        return capture.notes(FormUse)


class Person:
    def __init__(self, page):
        self.page = page

    async def open(self, address):
        origin = (await self.page.observe()).url.split("/")[2]
        return (await self.page.step(f"goto('http://{origin}{address}')")).tree

    async def does(self, *steps):
        """A step is the name of what to click, or that of a field with its value."""
        for step in steps:
            name, value = step if isinstance(step, tuple) else (step, None)
            id, role = re.search(rf"\[(\d+)\] (\w+) '{name}", (await self.page.observe()).tree).groups()
            verb = "select_option" if role == "combobox" else "fill"
            seen = await self.page.step(f"click('{id}')" if value is None else f"{verb}('{id}', {value!r})")
        return seen.tree


@pytest.fixture
def tried(tmp_path):
    with Office() as app:
        before = copy.deepcopy((app.tickets, app.labels, app.pages))
        uses = mirror(app, tmp_path)
        writes = list(app.writes)
        mirror(app, tmp_path)
        assert app.writes == writes
    for was, now in zip(before, (app.tickets, app.labels, app.pages), strict=True):
        assert {key: now.get(key) for key in was} == was
    return uses


async def test_only_its_own_records_change_and_the_mirror_does_the_same_to_any(browser, tmp_path, tried):
    assert [each.reason for each in tried if each.outcome != "done"] == []
    missed = browser.arena.misses()
    async with browser.browse(tmp_path, accept_dialogs=True) as page:
        person = Person(page)
        await person.open("/tickets/new")
        made = await person.does(("Title", f"Fix {MARKUP}"), ("Reference", "R77"), "Create")
        assert (f"heading 'Fix {MARKUP}'" in made, "R77" in made) == (True, True)
        assert f"Delete Fix {MARKUP}?" in await person.does("Delete")
        for number in (11, 12):
            await person.open(f"/tickets/{number}")
            assert f"Note on {number}" in await person.does("Reply", ("Note", f"Note on {number}"), "Comment")
        edited = await person.does("Edit", ("Title", "Mend the gate"), ("State", "Solved"), "Save")
        assert [e in edited for e in ("Mend the gate", "Solved", "White, please.", "Paint", "Open")] == [
            True
        ] * 3 + [False] * 2
        await person.open("/tickets/11")
        closed = await person.does("Reply", ("Note", "It is quiet now."), "Close")
        assert ("It is quiet now." in closed, "It is closed." in closed) == (True, True)
        assert "Delete Oil the hinge?" in await person.does("Delete")
        listed = await person.does("Yes")
        assert [e in listed for e in ("Fix <b", "Mend the gate", "Solved", "Oil", "Paint")] == [True] * 3 + [
            False
        ] * 2

        await person.open("/labels")
        assert "garden" in await person.does("New label", ("Name", "garden"), "Save")
        labels = await person.does("Delete", "Sure")
        assert [e in labels for e in ("garden", "later", "urgent")] == [True, True, False]

        assert "Nothing is here" in await person.open("/w.php?title=Fire_drill")
        written = await person.does("Create", ("Text", "Walk.\n\nDo not run."), "Save")
        assert [e in written for e in ("heading 'Fire drill'", "'Walk.'", "'Do not run.'")] == [True] * 3
        await person.open("/w.php?title=Start")
        await person.does("Edit", ("Text", "Hello, all.\n\nMind the **step**."), "Save")
        assert (
            await page.evaluate("document.querySelector('.text').innerHTML")
            == "<p>Hello, all.</p><p>Mind the <b>step</b>.</p>"
        )
        assert not (browser.arena.misses() - missed).keys() - {"GET /favicon.ico"}


@pytest.fixture
def depot(tmp_path):
    with Depot() as app:
        before = copy.deepcopy((app.cases, app.hosts))
        uses = mirror(app, tmp_path)
    for was, now in zip(before, (app.cases, app.hosts), strict=True):
        assert {key: now.get(key) for key in was} == was
    return uses


async def test_a_form_for_every_change_and_links_that_delete(browser, tmp_path, depot):
    assert [each.reason for each in depot if each.outcome != "done"] == []
    async with browser.browse(tmp_path, accept_dialogs=True) as page:
        person = Person(page)
        await person.open("/cases/submit")
        made = await person.does(
            ("Desk", "Repairs"), ("Subject", "Tap drips"), ("Text", "All day."), "Submit"
        )
        assert ("heading 'Tap drips'" in made, "All day." in made) == (True, True)
        assert "Washer fitted." in await person.does("Edit", ("Note", "Washer fitted."), "Submit")
        for number in (31, 32):
            await person.open(f"/cases/{number}")
            noted = await person.does("Edit", ("Note", "Looked at it."), "Submit")
            assert ("Looked at it." in noted, "went from" in noted) == (True, False)
            changed = await person.does("Edit", ("State", "Finished"), ("Note", "Mended."), "Submit")
            assert [each in changed for each in ("Looked at it.", "Mended.", "Finished")] == [True] * 3
        listed = await person.does("Delete")
        assert [each in listed for each in ("Tap drips", "Finished", "Lamp")] == [True, True, False]

        await person.open("/edit.php?table=host")
        assert "On the roof" in await person.does(
            ("Host", "west.example"), ("Place", "On the roof"), "Add host"
        )
        edited = await person.does("Edit", ("Place", "By the well"), "Save")
        assert [each in edited for each in ("By the well", "By the gate", "In the yard")] == [
            True,
            False,
            True,
        ]
        left = await person.does("Delete")
        assert [each in left for each in ("north", "south", "west")] == [False, True, True]


def test_a_value_stays_text_under_each_filter():
    chance, pieces = (
        Random(0),
        ["<i>", "</script>", '"', "'", "\\", "**", "# ", "\n\n", "* ", "`", "&lt;", "a"],
    )
    template = "<script>x = '${{v|script}}'</script><p>${{v|prose}}</p>"
    template += "<a title='${{v|html}}' href='/${{v|path}}'></a>"
    for _ in range(200):
        markup = as_markup(template, {"v": "".join(chance.choices(pieces, k=8))})
        root = tree_of(HttpReply(200, body=markup.encode()))
        assert {each.tag for each in root.iter()} <= {
            "html",
            "head",
            "body",
            "script",
            "p",
            "a",
            "h2",
            "ul",
            "li",
            "strong",
        }
        assert re.fullmatch(r"x = '(?:[\w ]|\\u[\da-f]{4})*'", root.findtext(".//script"))
        assert list(root.find(".//a").attrib) == ["title", "href"]


def test_a_new_section_of_a_page_is_a_part_of_that_page():
    markup = b"<form method=post><input name=subject><textarea name=text></textarea><button>Add topic"
    form = tree_of(HttpReply(200, body=markup)).find(".//form")
    pages = ("/w.php?action=edit&section=new&title=Kiln", "/topics/new")
    assert [adds_to_a_record(form_of(form, each)) for each in pages] == [True, False]


def test_a_cell_gets_slots_in_its_checkbox_and_not_in_a_coded_text():
    coded = "/rows/eyJmaWx0ZXJpbmciOiB7InN0YXR1c19faW4iOi"
    row = f"<table><tr><td><input type=checkbox value=19><a href={coded}>Open</a>"
    cell = tree_of(HttpReply(200, body=row.encode())).find(".//td")
    markup = Slots([SlotValue("${{new.id}}", "19", "id", is_certain=True)], (), ()).markup(cell)
    assert ('value="${{new.id}}"' in markup, coded in markup) == (True, True)
