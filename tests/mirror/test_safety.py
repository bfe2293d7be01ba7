"""What a capture sends to its source, counted there, and what it keeps."""

import json
import re
import sqlite3
import time
import zlib
from collections import Counter
from contextlib import closing, contextmanager
from urllib.parse import parse_qsl, urlencode

import pytest
from support.web import Reply, Web, javascript, redirect

import foreclick
from foreclick.mirror.capture import capture_site, check_start
from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.capture.watching import Watcher
from foreclick.mirror.evidence import Capture, Done, Gap
from foreclick.mirror.source import CrawlPolicy, Source
from foreclick.sites.mirror import documents
from foreclick.sites.mirror.folder import Manifest

pytestmark = pytest.mark.usefixtures("with_kept_chromium")
TOKEN = "9f86d081884c7d659a2feaa0c55ad015"
KEY = "sk-" + "Zx81Qm4Lp0Rt7Vb2Nc5Kd9Hs3"
ACTING = {
    "/orders/7/cancel": "<a href={}>Cancel order</a>",
    "/list/unsubscribe": "<a href={}>Unsubscribe</a>",
    "/delete/3": "<a href={} aria-label=Delete>&times;</a>",
    "/cancel?order=7": "<a href={}>Order 7</a>",
    "/a/1": "<a href={0}><img src=data:, alt=Delete></a> <a href={0}>Click here</a>",
    "/a/2": '<a href={}><i class="fa fa-trash"></i></a>',
    "/a/3": "<a href={} onclick=\"return confirm('Sure?')\">Tidy</a>",
    "/a/4": "<h2>Delete this plant for good?</h2><a href={}>Yes</a>",
    f"/index.php?do=approve&c=4&formtok={TOKEN}": '<a href="{}">Approve</a>',
    f"/frob?c=4&token={TOKEN}": '<a href="{}">Frob</a>',
    "/notes/9/delete": "<img src={}>",
    "/buy?item=5": "<iframe src={}></iframe>",
}


@pytest.fixture
def site():
    with Web() as running:
        running.serve(Reply("", 404), "/robots.txt")
        yield running


@contextmanager
def reading(site, folder, **policy):
    with (
        closing(Source(CrawlPolicy(url=f"{site.url}/", rate=9999, **policy))) as source,
        Capture(folder, writable=True) as capture,
    ):
        yield SourceReader(source, capture)


def captured(site, folder, **policy):
    """The gaps of a capture that opens a browser only to try forms."""
    manifest = Manifest(source=site.url, home="/", captured_at=0)
    (folder / "mirror.json").write_text(manifest.model_dump_json())
    with reading(site, folder, **policy) as reader:
        reader.capture.note(Done(key="looking"))
        check_start(reader)
        capture_site(reader, manifest, 100, None, ())
        return {each.key: each.reason for each in reader.capture.notes(Gap)}


def asked(site):
    return {f"{e.path}?{urlencode(e.query)}".rstrip("?") for e in site.requests} - {"/", "/robots.txt"}


def stored(folder):
    with closing(sqlite3.connect(folder / "evidence.sqlite")) as db:
        blobs = [zlib.decompress(each) for [each] in db.execute("SELECT content FROM blobs")]
    return b"".join([*blobs, *(each.read_bytes() for each in folder.rglob("*") if each.is_file())])


@pytest.mark.parametrize("allow_writes", [False, True])
def test_no_link_or_file_that_acts_is_opened_and_the_others_are(site, tmp_path, allow_writes):
    plain = "<a href=/help/delete-account>Help</a><a href=/tent>Buy now</a><a href=/tent>Tent</a>"
    site.serve("".join(e.format(to) for to, e in ACTING.items()) + plain + "<a href=/old>Old</a>", "/")
    site.serve(redirect("/notes/8/delete"), "/old")
    gaps = captured(site, tmp_path, allow_writes=allow_writes)
    assert asked(site) == {"/help/delete-account", "/tent", "/old"}
    assert all("not tried" in gaps[each] for each in ("/delete/3", "/a/1", "/notes/8/delete"))


def test_robots_txt_cannot_lead_to_an_address_that_acts(site, tmp_path):
    site.serve(redirect("/delete/3"), "/robots.txt")
    site.serve("Home", "/")
    captured(site, tmp_path)
    assert asked(site) == set()


def test_no_id_is_made_up_but_an_idle_key_is_still_found(site, tmp_path):
    site.serve("<a href=/go?order=7>Seven</a><a href=/about?ref=home>About</a>", "/")
    captured(site, tmp_path)
    assert asked(site) == {"/go?order=7", "/about?ref=home", "/about", "/about?ref=homex"}


def test_only_a_form_that_searches_is_sent_by_get(site, tmp_path):
    site.serve(
        "<form action=/mail><input name=email aria-label=Email><button>Send invitation</button></form>"
        "<form action=/jot><input name=words></form>"
        "<form action=/s><input name=words placeholder='Search the notes'></form>",
        "/",
    )
    gaps = captured(site, tmp_path)
    assert {each.partition("?")[0] for each in asked(site)} == {"/s"}
    assert "not tried" in gaps["GET /mail Send invitation"]


def test_drift_sends_no_acting_link_that_an_earlier_capture_recorded(site, tmp_path):
    site.serve("".join(e.format(to) for to, e in ACTING.items()) + "<a href=/about>About</a>", "/")
    captured(site, tmp_path)
    recorded = [to.replace(f"token={TOKEN}", "token=removed") for to in ACTING]
    with Capture(tmp_path, writable=True) as capture:
        for address in recorded:
            capture.record(address, documents.HttpReply(200, body=b"Done"), "page")
    site.serve("<a href=/about>About</a>", "/")
    site.requests.clear()
    found = foreclick.mirror_drift(tmp_path, authorized=True, rate=9999)
    assert (asked(site), set(found.not_tried), found.gone, found.pages) == ({"/about"}, set(recorded), {}, 2)


def test_a_button_that_may_act_sends_nothing_and_no_key_is_kept(site, tmp_path):
    buttons = {
        "Delete account": "confirm('Sure?') && fetch('/api/delete/9')",
        "Tidy up": "setTimeout(() => fetch('/api/tidy'), 50)",
        "Show all": "confirm('Go on?') && fetch('/api/all')",
        "Show details": "fetch('/api/details').then((r) => r.text()).then((t) => this.after(t))",
    }
    script = "".join(f"b{at}.onclick = function () {{ {e} }};" for at, e in enumerate(buttons.values()))
    page = "".join(f"<button id=b{at}>{name}</button>" for at, name in enumerate(buttons))
    site.serve(f"{page}<img src=/delete/3><p>Your key is {KEY}</p><script>{script}</script>", "/")
    report = foreclick.mirror_site(site.url, tmp_path / "M", authorized=True, rate=9999, new_tasks=0)
    assert (asked(site), report.findings.failures) == ({"/api/details"}, [])
    assert (KEY.encode() in (kept := stored(tmp_path / "M")), b"Your key is removed" in kept) == (False, True)


class Notes:
    """Its first note is the user's. "Delete" acts at once, or opens a form if it `asks`."""

    def __init__(self, site, asks=False):
        self.notes, self.asks, self.last = {1: "Mine"}, asks, 1
        for path in ("/", "/new", *(f"/notes/{n}{verb}" for n in range(12) for verb in ("", "/delete"))):
            site.serve(self.answer, path)

    def answer(self, request):
        number, form = int("".join(re.findall(r"\d+", request.path)) or 0), dict(parse_qsl(request.body))
        field = "<input name=title value='{}'><button>Save</button></form>"
        if request.path == "/new":
            self.last += 1
            self.notes[self.last] = form["title"]
            return redirect(f"/notes/{self.last}")
        if not number:
            row = "<li><a href=/notes/{0}>{1}</a> <a href=/notes/{0}/delete>Delete</a></li>"
            rows = "".join(row.format(*each) for each in self.notes.items())
            return f"<ul>{rows}</ul><form method=post action=/new>{field.format('')}"
        if number not in self.notes:
            return Reply("Gone", 404)
        if request.path.endswith("delete"):
            if self.asks and request.method == "GET":
                return "<form method=post>Delete it for good? <button>Yes</button></form>"
            del self.notes[number]
            return redirect("/")
        if request.method == "POST":
            self.notes[number] = form["title"]
            return redirect(request.path)
        return f"<h1>{self.notes[number]}</h1><form method=post>{field.format(self.notes[number])}"


@pytest.mark.parametrize("asks", [False, True])
def test_only_what_it_created_is_edited_and_deleted(site, tmp_path, asks):
    app = Notes(site, asks)
    captured(site, tmp_path, allow_writes=True)
    deleting = Counter((each.method, each.path) for each in site.requests if each.path.endswith("delete"))
    assert (app.notes[1], site.asked("/notes/1/delete"), set(deleting.values())) == ("Mine", [], {1})
    assert (set(site.writes) - {"POST /notes/3/delete"}, list(app.notes)) == (
        {"POST /new", "POST /notes/2"},
        [1, 2],
    )


CHANGING = [
    "action=/notes/1><input name=title value=Mine><button>Save</button>",
    "action=/notes/1><input name=title><button>Save</button>",
    "action=/notes/first-note><input name=title><button>Save</button>",
    "action=/notes/1/rename><input name=title><button>Submit</button>",
    "action=/settings><textarea name=bio></textarea><button>Save</button>",
    "action=/x><input type=hidden name=_method value=patch><input name=title><button>Go</button>",
    "action=/orders/7><select name=state><option>open<option>shut</select><button>Apply</button>",
    "action=/orders/7/cancel><input name=reason><button>Send</button>",
    "action=/plan><input name=reason><button>Cancel subscription</button>",
    "action=/comments/4><button>Approve</button>",
    "action=/order/7><button>Ship</button>",
    "action=/post?id=5><input name=title value=Mine><input name=tags><button>Save</button>",
    "action=/tools><button>Tidy up</button>",
    "action=/tools>Delete all idle users <button name=op value=delete_idle_users>Run</button>",
    "action=/tools>Delete all idle users <input name=why><button>Run</button>",
    "action=/tools><input name=why><button name=op value=delete_idle_users>Run</button>",
    "action=/tools><input name=why><select name=op><option>purge<option>add</select><button>Run</button>",
    "action=/plants/3/drop>Delete this plant for good? <button>Yes</button>",
    "action=/notes/5/comments><textarea name=text></textarea><button>Add comment</button>",
    "action=/Home/save><input name=why><button>Save</button></form><textarea>Mine</textarea><form>",
    "action=/notes/5/tags><input name=tag><button>Add tag</button>",
    "action=/me><input name=name><input type=password name=old_password><button>Add</button>",
    "action=/password-reminder><input name=id><button>Send</button>",
    "action=/tools><table><tr><td><input id=memo aria-label=Memo><button type=button onclick=\"fetch('/ajax',"
    "{method: 'POST', body: new URLSearchParams({memo: memo.value})})\">Save</button></table>"
    "<button>Tidy up</button>",
    "action=/keys><input name=title><textarea name=key></textarea><button>Add key</button>",
]


def test_a_form_that_may_change_a_record_of_the_users_is_not_tried(site, tmp_path):
    pages = [
        site.serve(f"<form method=post {form}</form>", f"/{'abcdefghijklmnopqrstuvwxyz'[at]}x")
        for at, form in enumerate(CHANGING)
    ]
    menu = "".join(f"<a href={each}>Page</a>" for each in pages)
    site.serve(f"{menu}<form method=post action=/notes><input name=text></form>", "/")
    site.serve(redirect("/"), "/notes")
    gaps = captured(site, tmp_path, allow_writes=True)
    assert (site.writes, {"not tried" in each for each in gaps.values()}) == (["POST /notes"] * 2, {True})


def test_a_record_that_only_mentions_a_new_one_stays_the_users(site, tmp_path):
    posts = []

    def note(number):
        edit = f"<form method=post action=/notes/{number}><input name=title value=Mine></form>"
        links = f"<a href=/notes/{number}/delete>Delete</a><a href=/notes/6>Next</a>"
        return f"<article>{posts}{edit}{links}</article>"

    def post(request):
        posts.append(dict(parse_qsl(request.body))["text"])
        return redirect("/notes/5")

    site.serve("<form method=post action=/notes><input name=text></form>", "/")
    site.serve(post, "/notes")
    for number in (5, 6):
        site.serve(lambda _, number=number: note(number), f"/notes/{number}")
    captured(site, tmp_path, allow_writes=True)
    assert site.writes == ["POST /notes"] * 2
    assert ("/notes/5" in asked(site), [each for each in asked(site) if each.endswith("delete")]) == (
        True,
        [],
    )


def test_a_disposable_source_has_its_own_records_edited_and_deleted(site, tmp_path):
    app = Notes(site)
    site.serve("<ul><li><a href=/notes/1>Mine</a> <a href=/notes/1/delete>Delete</a></ul>", "/")
    captured(site, tmp_path, allow_writes=True, is_disposable=True)
    assert (site.writes, app.notes) == (["POST /notes/1"], {})


def test_a_button_by_itself_is_pressed_once(site, tmp_path):
    site.serve("<form method=post action=/basket><button>Add to basket</button></form>", "/")
    site.serve(redirect("/"), "/basket")
    for _ in range(2):
        captured(site, tmp_path, allow_writes=True)
    assert site.writes == ["POST /basket"]


@pytest.mark.parametrize("status", [503, "interrupted"])
def test_a_write_with_no_answer_is_not_sent_again(site, tmp_path, monkeypatch, status):
    site.serve("<form method=post action=/notes><input name=a><input name=b><button>Add</button></form>", "/")
    site.serve(redirect("/") if status == "interrupted" else Reply("Sorry", status), "/notes")
    if status == "interrupted":

        def interrupted(*_):
            raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Watcher, "page_behind", interrupted)
            captured(site, tmp_path, allow_writes=True)
    for _ in range(2):
        gaps = captured(site, tmp_path, allow_writes=True)
    assert (site.writes, "not sent again" in gaps["POST /notes Add"]) == (["POST /notes"], True)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_cookie_obeys_its_path_secure_and_expiry(site, tmp_path, host):
    given = {
        "plain": {},
        "admin": {"path": "/admin"},
        "secure": {"secure": True},
        "stale": {"expires": 1},
        "fresh": {"expires": time.time() + 9999},
        "foreign": {"domain": "example.com"},
    }
    cookies = [{"name": name, "value": "1", "domain": host} | more for name, more in given.items()]
    (login := tmp_path / "login.json").write_text(json.dumps({"cookies": cookies}))
    site.url = site.url.replace("127.0.0.1", host)
    site.serve(Reply(headers={"Set-Cookie": "inner=1; Path=/admin/users"}), "/")
    site.serve(Reply(headers={"Set-Cookie": "fresh=1; Expires=Thu, 01 Jan 2015 00:00:00 GMT"}), "/ends")
    with reading(site, tmp_path, login=login) as reader:
        for address in ("/", "/ends", "/administrator", "/admin/users"):
            reader.fresh(address)
    sent = [set(each.cookies) for each in site.requests[1:]]
    assert sent == [{"plain", "fresh"}, {"plain", "fresh"}, {"plain"}, {"plain", "admin", "inner"}]


def test_the_tokens_that_the_scan_knows_are_removed_from_every_kind_of_reply(site, tmp_path):
    labelled, in_script, in_field, signature = (f"x9f{each}Qm4Lp0Rt7Vb2" for each in "abcd")
    in_data, in_file = (f"ghp_{each * 30}" for each in "ab")
    site.serve(f"{labelled} <a href=/account>Account</a><script src=/app.js></script>", "/")
    site.serve(
        f"<p>{KEY}</p><p>API key: <code>{labelled}</code></p><a href=/data>Data</a><a href=/env>File</a>"
        f"<input aria-label='Access token' value={in_field}><img src='/me.png?sig={signature}'>",
        "/account",
    )
    site.serve(Reply(json.dumps([in_data]), headers={"Content-Type": "application/json"}), "/data")
    site.serve(Reply(f"KEY={in_file}", headers={"Content-Type": "application/octet-stream"}), "/env")
    site.serve(javascript(f"go({{secret: '{in_script}', token: user.a1B2c3D4}})"), "/app.js")
    captured(site, tmp_path)
    kept = stored(tmp_path).decode(errors="replace")
    assert [
        each for each in (KEY, labelled, in_script, in_field, signature, in_data, in_file) if each in kept
    ] == []
    assert ("user.a1B2c3D4" in kept, site.asked("/me.png")[0].query) == (True, {"sig": signature})
