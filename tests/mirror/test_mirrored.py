"""A mirror, used after its source has stopped."""

import base64
import json
import re
import sqlite3
import zlib
from contextlib import closing

import httpx
import pytest
from support.notebook import SESSION, TOKEN

import foreclick
from foreclick.core.checks import Url
from foreclick.core.tasks import Task
from foreclick.store import StoreFolder
from foreclick.taskgen.acceptance import Acceptance, Draft
from foreclick.taskgen.scripts import TaskScript, submit_form

pytestmark = pytest.mark.anyio
MARKUP = '"><b class=injected>${{text}}'


@pytest.fixture
def client(made):
    with (
        foreclick.Arena() as arena,
        httpx.Client(base_url=arena.url(str(made.folder)), follow_redirects=True) as own,
    ):
        own.misses = arena.misses
        yield own


def titles(response):
    return re.findall(r'<li><a href="?/notes/\d+"?>(.*?)</a>', response.text)


def test_it_passes_its_checks_and_names_its_gaps(made):
    report = made.report
    assert (report.findings.failures, report.rounds) == ([], [0])
    assert report.gaps == {"/my/private": "robots.txt disallows it"}
    assert (report.findings.pixel, report.findings.coverage, report.findings.capabilities) == (1, 1, 5)
    assert "/shop?token=removed, click Help" in (made.folder / "report.html").read_text()


def test_it_kept_to_its_scope_and_deleted_only_what_it_made(made):
    assert not {"/my/private", "/logout", "/away"} & {each.path for each in made.requests}
    changed = [e.path for e in made.requests if e.method == "POST" and e.path.startswith("/notes/")]
    assert changed
    assert all(int(each.split("/")[2]) > 22 for each in changed)


def test_no_secret_is_in_any_file(made):
    contents = [each.read_bytes() for each in made.folder.rglob("*") if each.is_file()]
    with closing(sqlite3.connect(made.folder / "evidence.sqlite")) as db:
        contents += [zlib.decompress(blob) for [blob] in db.execute("SELECT content FROM blobs")]
    for secret in (SESSION.encode(), TOKEN.encode()):
        assert not any(secret in each or base64.b64encode(secret)[:20] in each for each in contents)


def test_new_values_are_created_found_edited_and_deleted(client):
    page = client.post("/new", data={"title": "Spare kettle", "text": "It leaks."})
    assert (page.url.path, "It leaks." in page.text) == ("/notes/23", True)
    assert (titles(client.get("/"))[0], "Found: 13" in client.get("/").text) == ("Spare kettle", True)
    assert titles(client.get("/?q=kettle")) == ["Spare kettle"]
    for number, title in ((23, "Spare pot"), (21, "Thawed ferry")):
        assert title in client.post(f"/notes/{number}/edit", data={"title": title, "text": "New."}).text
    assert titles(client.get("/"))[:3] == ["Spare pot", "Hidden ferry", "Thawed ferry"]
    assert 'value="Thawed ferry"' in client.get("/notes/21/edit").text
    assert "Hidden ferry" not in titles(client.post("/notes/22/delete"))
    assert (client.get("/notes/22").status_code, titles(client.get("/?q=hidden"))) == (
        404,
        ["Hidden cabin", "Hidden bridge"],
    )


def test_a_write_moves_records_between_pages_and_a_record_goes_only_once(client):
    client.post("/new", data={"title": "Spare kettle", "text": "It leaks."})
    assert [len(titles(client.get(f"/?page={each}"))) for each in (1, 2, 3)] == [5, 5, 3]
    assert "Found: 13" in client.get("/?page=2").text
    statuses = [client.post(f"/notes/{each}/delete").status_code for each in (22, 22, 99)]
    assert (statuses, "Found: 12" in client.get("/").text) == ([200, 404, 404], True)


def test_a_typed_value_stays_text(client):
    client.post("/new", data={"title": MARKUP, "text": "Plain."})
    for address in ("/", "/notes/23", "/notes/23/edit", "/?q=injected", f"/?q={MARKUP}", f"/{MARKUP}"):
        page = client.get(address).text
        assert "injected" in page
        assert not re.search(r"<b class=.?injected", re.sub(r"""value=('[^']*'|"[^"]*")""", "", page))


def test_searches_orders_and_pages_that_were_never_recorded(client):
    found = client.get("/?sort=title&q=en")
    assert found.headers["X-Mirror"] == "derived"
    assert titles(found) == ["Frozen bridge", "Frozen cabin", "Frozen ferry", "Golden bridge", "Golden cabin"]
    assert "Found: 9" in found.text
    onward = re.search(r'href="([^"]*)">Next', found.text)[1].replace("&amp;", "&")
    assert titles(last := client.get(onward)) == [
        "Golden ferry",
        "Hidden bridge",
        "Hidden cabin",
        "Hidden ferry",
    ]
    assert "Next" not in last.text


def test_anything_else_is_not_captured_and_is_counted(client):
    assert (
        client.get("/app.css?v=8").status_code
        == client.get("/shop?token=another-0123456789").status_code
        == 200
    )
    for address in ("/?page=4", "/?colour=red", "/notes/99", "/notes/99"):
        assert (client.get(address).status_code, "Not captured" in client.get(address).text) == (404, True)
    assert client.post("/elsewhere").headers["X-Mirror"] == "not-captured"
    assert client.misses()["GET /notes/99"] == 4
    assert client.get("/", headers={"Host": "example.com"}).status_code == 421


def control(seen, name):
    return re.search(rf"\[(\d+)\] \w+ '{name}'", seen.tree)[1]


async def test_a_scripts_own_writes_follow_the_episode(browser, made):
    async with browser.browse(made.folder) as page:
        seen = await page.step(f"click('{control(await page.observe(), 'Shop')}')")
        async with page.fork() as other:
            for _ in range(3):
                bought = await other.step(f"click('{control(seen, 'Buy')}')")
        assert ("Cart: 3" in bought.tree, "Cart: 0" in (await page.observe()).tree) == (True, True)


async def test_it_conforms_as_a_site(browser, made):
    async def write(page, text):
        seen = await page.step(f"click('{control(await page.observe(), 'New')}')")
        await page.step(f"fill('{control(seen, 'Title')}', {text!r}, press_enter=True)")

    async def read(page, word):
        return (
            await page.step(f"fill('{control(await page.observe(), 'Find')}', {word!r}, press_enter=True)")
        ).tree

    assert await foreclick.check_site(browser, str(made.folder), write, read, forks=3) == []


def test_its_tasks_move_with_it_and_idle_fails_them(made, copy, tmp_path):
    rows = [json.loads(each) for each in (copy / "tasks.jsonl").read_text().splitlines()]
    assert {each["skill"] for each in rows} == {"write", "lookup", "search", "visit"}
    assert made.report.tasks.exported_rows > made.report.tasks.trajectories >= made.report.tasks.accepted == 6
    report = foreclick.run(copy / "tasks.jsonl", tmp_path / "S", policy="idle")
    assert (report.tasks, report.success, report.unscored) == (6, 0, 0)


async def test_a_hidden_form_is_opened_and_a_task_that_needs_nothing_is_refused(browser, web, tmp_path):
    form = "<form id=panel action=/find hidden><input name=q aria-label=Words></form>"
    start = web.serve(f"<a href=/find onclick='return panel.hidden = false'>Search</a>{form}")
    task = Task(id="a", goal="Find tea.", start=(start,), checks=(Url(any_of=(f"{web.url}/find?q=tea",)),))
    idle = task.model_copy(update={"checks": (Url(any_of=(start,)),)})
    drafts = Draft(task, TaskScript([submit_form("/find", {"q": "tea"})])), Draft(idle, TaskScript([]))
    with StoreFolder(tmp_path / "S", create=True) as store:
        acceptance = Acceptance(browser, store, "scripted")
        assert [await acceptance.test(each, str(at)) for at, each in enumerate(drafts)] == [True, False]


def test_it_is_explored(made, tmp_path):
    report = foreclick.explore(str(made.folder), tmp_path / "S", budget=8)
    assert (report.site, report.failures, report.decision_points > 0) == ("notes", {}, True)


def test_an_agent_is_taught_by_its_accepted_runs(made, tmp_path):
    report = foreclick.improve(made.folder, tmp_path / "out", cycles=0, limit=2)
    assert (report.cycles[0].trained_on, report.cycles[0].test["test"].unscored) == (2, 0)
