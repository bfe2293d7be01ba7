"""Where writes can be undone, exploring finds them and sees them through."""

import json
from itertools import count
from urllib.parse import parse_qsl

from support.web import redirect

import foreclick
from foreclick.core.data_changes import Changes
from foreclick.core.grammar import make_action
from foreclick.core.tasks import Change
from foreclick.core.types import Observation, Step
from foreclick.exploration.frontier import Frontier
from foreclick.exploration.log import read_notes
from foreclick.exploration.writes import WriteSearch
from foreclick.store import StoreFolder

SHELVES = """<title>Shelves</title>
<a href=#main style="position: fixed; top: -99px">Skip</a> <a href=/all.csv>Everything</a>
<a href=/shelves/new>New shelf</a> <a href=/shelves/1/edit>Edit</a>
<style>li a { position: relative; left: -999em } li:hover a { position: static }</style>
<ul><li>Old books <a href=/shelves/1/delete>Delete</a></ul>
<button onclick="ask.showModal()">Remove library</button>
<button onclick="(name = prompt('New name?')) && post('/rename', name)">Rename</button>
<button onclick="post('/restart')">Restart server</button>
<dialog id=ask><p>Please type <b>attic-7</b> to confirm.</p>
  <input aria-label=Library oninput="yes.disabled = value != 'attic-7'">
  <button onclick="ask.close()">Cancel</button>
  <button id=yes disabled onclick="post('/library')">Remove for good</button></dialog>
<script>post = (to, body) => fetch(to, {method: 'POST', body})</script>"""
NEW = """<title>New shelf</title><form method=post>
<label>Name <input name=name required></label>{}
<label>Code <input name=code required pattern="[A-Z]{{2}}-\\d+"></label>
<label>Room <select name=room required><option value="">--<option>Hall</select></label>
<label>Photo <input type=file name=photo accept=image/* required></label>
<label><input type=checkbox name=terms required> I agree</label>
<button type=button>Cancel</button> <button>Create</button></form>"""
EDIT = """<title>Edit</title><form method=post><label>Folder <input name=folder value=/srv/books></label>
<label>Title <input name=title value="Old books"></label><button>Save</button></form>"""
ASK = (
    "<title>Sure</title><p>Are you sure?</p><form method=post><a href=/>No</a> <button>Delete</button></form>"
)


def test_forms_are_accepted_and_questions_are_answered(web, tmp_path):
    accepted = {}

    def form(page, refusal=lambda _: ""):
        def answer(request):
            fields = dict(parse_qsl(request.body))
            if request.method == "GET" or (said := refusal(fields)):
                return page.format("" if request.method == "GET" else f"<p>{said}</p>")
            accepted[request.path] = fields
            return redirect("/")

        return answer

    web.serve(form(NEW, lambda sent: "" if sent["name"].isalnum() else "Use only letters."), "/shelves/new")
    web.serve(form(EDIT), "/shelves/1/edit")
    web.serve(form(ASK), "/shelves/1/delete")
    url = web.serve(SHELVES, "/")
    report = foreclick.explore(url, tmp_path, budget=24, reset="true", rate=1000, timeout=120)

    assert (report.failures, report.blocked) == ({}, 0)
    assert accepted["/shelves/new"].keys() == {"name", "code", "room", "photo", "terms"}
    assert accepted["/shelves/1/edit"] == {"folder": "/srv/books", "title": "A short example"}
    assert "/shelves/1/delete" in accepted
    assert web.asked("/library") and web.asked("/rename")[0].body == "Alex Example"
    assert web.asked("/restart") == web.asked("/all.csv") == []
    with StoreFolder(tmp_path) as store:
        steps = [step for each in store.trajectories() for step in each.steps]
    assert {step.observation.error for step in steps} == {""}
    assert report.writes == 6  # A link named "Delete" is taken for one too.
    assert foreclick.explore(url, tmp_path, budget=1, reset="true").writes == report.writes


BOOKS = """<title>Books</title><form method=post action=/bulk><table><tr><th><th>Title
<tr><td><input type=checkbox name=row value=1 aria-label=Emma><td>Emma
<tr><td><input type=checkbox name=row value=2 aria-label=Ulysses><td>Ulysses</table>
<select name=do aria-label=Action><option value="">--<option>Lend<option>Hide<option>Burn</select>
<button>Go</button></form>
<form method=post action=/note><label>Note <input name=text required></label>
<label><input type=radio name=to value=me checked> Only me</label>
<label><input type=radio name=to value=all> Everyone</label>
<button name=how value=draft>Save draft</button> <button name=how value=publish>Publish</button></form>
<form method=post action=/loan><button>Close</button></form>"""


def test_a_form_is_sent_with_each_button_and_each_choice(web, tmp_path):
    for path in ("/bulk", "/note", "/loan"):
        web.serve(lambda _: redirect("/done"), path)
    web.serve("<title>Done</title>", "/done")
    foreclick.explore(web.serve(BOOKS, "/"), tmp_path, budget=24, reset="true", rate=1000, timeout=120)

    bulk, notes = ([dict(parse_qsl(e.body)) for e in web.asked(path)] for path in ("/bulk", "/note"))
    assert {each.get("do") for each in bulk if "row" in each} >= {"Lend", "Hide", "Burn"}
    assert web.asked("/loan")
    ways = {(each["how"], each["to"]) for each in notes}
    assert ways >= {("draft", "me"), ("publish", "me")} and "all" in {to for _, to in ways}


def test_writes_are_distinct_by_their_control_and_their_tables():
    home = Observation(
        "RootWebArea 'Home'\n\t[1] button 'Delete Ann'\n\t[2] button 'Delete Bo'\n\t[3] link 'Trash'"
    )
    numbers = count()

    def writes(*steps):
        paths = []
        for target, tables in steps:
            changes = Changes.of(Change(table=table, before={"id": 1}, after=None) for table in tables)
            after = Observation(f"RootWebArea 'Done {next(numbers)}'", changes=changes)
            paths.append((Step(0, home, make_action("click", target)), Step(1, after, None)))
        search = WriteSearch((), {}, 0)
        Frontier(paths, 0, signed_in=False, search=search)
        return len(search.writes)

    assert writes(("1", ["users"]), ("2", ["users", "users"]), ("3", [])) == 1
    assert writes(("1", ["users"]), ("2", ["users", "posts"]), ("3", ["users"])) == 3


def test_notes_of_the_first_format_open(tmp_path):
    file = tmp_path / "notes.json"
    file.write_text(json.dumps({"version": 1, "varying": [], "recents": [], "signs_out": ["link 'Leave'"]}))
    assert (read_notes(file).signs_out, read_notes(file).sent) == (["link 'Leave'"], [])
