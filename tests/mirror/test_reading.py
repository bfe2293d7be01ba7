"""What a visitor can read and search in a mirror, on sites that are built in different ways."""

import json
import re
from contextlib import closing
from functools import partial
from html import escape
from urllib.parse import parse_qsl, urlencode

import pytest
from support.web import Reply, Web, javascript, redirect

from foreclick.mirror import source as sources
from foreclick.mirror.build import build
from foreclick.mirror.capture import capture_site, check_start
from foreclick.mirror.capture.crawler import Crawler, SourceReader
from foreclick.mirror.capture.deadline import Deadline
from foreclick.mirror.capture.loading import PageLoader
from foreclick.mirror.evidence import Capture, Done, Gap
from foreclick.sites.mirror.addresses import address_of
from foreclick.sites.mirror.column_orders import sorted_by_header
from foreclick.sites.mirror.documents import HttpReply, texts_of, tree_of
from foreclick.sites.mirror.folder import Manifest
from foreclick.sites.mirror.http import HttpRequest
from foreclick.sites.mirror.rules import Counter, PageEffect, PageTemplate, RecordChange, Write
from foreclick.sites.mirror.site import MirrorSite, MirrorState

NAMES = [f"{one}{two}" for one in ("oak", "elm", "ash", "fir", "yew") for two in "abcdef"]
FAULTS = {
    1: ("Editor crash on saving", "It stops whenever a document holds a picture of the harbour at night."),
    2: ("Editor loses focus", "After pasting from another window the cursor vanishes until one clicks."),
    3: ("Printer crash at noon", "The spooler gives up when the harbour office sends its long invoices."),
    4: ("Printer prints twice", "Every second sheet comes out again, and wastes a great deal of paper."),
    5: ("Login slow on Mondays", "The directory takes a minute to answer while the backup is still running."),
    6: ("Login page crash", "Old browsers show nothing but a white sheet, and nobody can get further."),
}


@pytest.fixture
def site():
    with Web() as running:
        running.serve(Reply("", 404), "/robots.txt")
        yield running


@pytest.fixture(autouse=True)
def only_reading(monkeypatch):
    """Reads by POST need leave to write, and the forms that this would also allow are tested elsewhere."""
    monkeypatch.setattr("foreclick.mirror.capture.Trials.run", lambda *_: None)


def opened(site, folder, allow_writes=True):
    manifest = Manifest(source=site.url, home="/", captured_at=0)
    (folder / "mirror.json").write_text(manifest.model_dump_json())
    source = sources.Source(sources.CrawlPolicy(url=f"{site.url}/", rate=9999, allow_writes=allow_writes))
    return manifest, closing(source), Capture(folder, writable=True)


class Visitor:
    """Mirrors a site without a browser, and asks the mirror."""

    def __init__(self, site, folder, max_pages=None, allow_writes=True, looks=False):
        manifest, source, capture = opened(site, folder, allow_writes)
        with source as own, capture:
            capture.note(Done(key="" if looks else "looking"))
            check_start(reader := SourceReader(own, capture))
            capture_site(reader, manifest, max_pages, None, ())
            build(folder, capture)
        self.mirror, self.state = MirrorSite(folder), MirrorState()

    def ask(self, address, **fields):
        request = HttpRequest(
            "POST" if fields else "GET", address_of(address), body=urlencode(fields).encode()
        )
        answer = self.mirror.answer(self.state, request)
        self.state = answer.state
        return answer

    def text(self, address, **fields):
        return " ".join(texts_of(tree_of(self.ask(address, **fields).reply)))

    def titles(self, address, **fields):
        text = self.text(address, **fields)
        return [number for number, (title, _) in FAULTS.items() if title in text]


def links(addresses):
    return "".join(f'<li><a href="{escape(each)}">{escape(each)}</a></li>' for each in addresses)


@pytest.mark.parametrize("by_query", [False, True])
def test_each_kind_and_menu_item_comes_before_a_second_page_of_any_kind(site, tmp_path, by_query):
    topic = "/?view=topic&name={}" if by_query else "/topics/{}"
    menu = [f"/?view=browse&at={each}" if by_query else f"/browse?at={each}" for each in ("latest", "top")]
    deep = "/?view=person&name=ann" if by_query else "/people/ann"
    holder = "<div>{}</div>" if by_query else "<nav>{}</nav>"

    def page(request):
        is_home = request.path == "/" and not request.query
        body = links(map(topic.format, NAMES)) if is_home else f"<a href='{deep}'>Ann</a>"
        return f"<main><ul>{body}</ul></main>{holder.format(links(menu))}"

    for path in ("/", "/browse", *map("/topics/{}".format, NAMES)):
        site.serve(page, path)
    visitor = Visitor(site, tmp_path, max_pages=5)
    assert {visitor.ask(each).standing for each in (*menu, deep, topic.format(NAMES[0]))} == {"recorded"}


def test_records_and_their_forms_come_before_histories_and_mixed_queries(site, tmp_path):
    def listed(request):
        choices = ({key: value} for key in ("colour", "size", "shape") for value in "123")
        refined = (f"/things?{urlencode(request.query | each)}" for each in choices)
        return f"<ol>{links(refined)}</ol><ul>{links(f'/things/{each}' for each in NAMES)}</ul>"

    site.serve(links(["/things"]), "/")
    site.serve(listed, "/things")
    for name in NAMES:
        site.serve(
            links(f"/things/{name}/{each}" for each in ("history", "feed.rss", "edit")), f"/things/{name}"
        )
    visitor = Visitor(site, tmp_path, max_pages=75)
    standings = {
        verb: [visitor.ask(f"/things/{e}{verb}").standing for e in NAMES]
        for verb in ("", "/edit", "/history")
    }
    assert [each.count("recorded") for each in standings.values()] == [30, 30, 1]


def tracker(site, method, views, key="view"):
    """One address serves every page. Its results are in a `dl` if it searches by POST, and else in a `ul`."""
    home, find, show = views

    def page(request):
        asked = request.query | dict(parse_qsl(request.body))
        view, term = asked.get(key, home), asked.get("term", "")
        hidden = f"<input type=hidden name={key} value={find}><input type=hidden name=from value={view}>"
        box = f'<input name=term value="{escape(term)}"><button>Search</button>'
        body = f"<form method={method} action=/index.php>{hidden}{box}</form><h1>{{}}</h1>{{}}"
        link = f'<a href="/index.php?{key}={show}&amp;id={{}}&amp;from={view}">{{}}</a>'
        if view == show:
            return body.format(FAULTS[int(asked["id"])][0], f"<p>{FAULTS[int(asked['id'])][1]}</p>")
        if view != find:
            return body.format("Faults", "".join(f"<p>{link.format(n, e[0])}</p>" for n, e in FAULTS.items()))
        found = {n: each for n, each in FAULTS.items() if term and term.lower() in " ".join(each).lower()}
        if exact := [n for n, (title, _) in found.items() if title == term]:
            return redirect(f"/index.php?{key}={show}&id={exact[0]}")
        row = "<dt>{}</dt><dd>{}</dd>" if method == "post" else "<li>{}<p>{}</p></li>"
        rows = "".join(
            row.format(link.format(n, title), text.replace(term, f"<b>{term}</b>"))
            for n, (title, text) in found.items()
        )
        results = f"<dl>{rows}</dl>" if method == "post" else f"<ul>{rows}</ul>"
        return body.format(
            f"{len(found)} results for {escape(term)}", results if found else "<p>Nothing.</p>"
        )

    site.serve(redirect("/index.php"), "/")
    site.serve(page, "/index.php")


@pytest.mark.parametrize(
    ("method", "key", "views"),
    [("get", "view", ("home", "find", "show")), ("post", "wo", ("start", "suche", "zeige"))],
)
def test_a_word_that_was_never_searched_for_is_found(site, tmp_path, method, key, views):
    tracker(site, method, views, key)
    visitor, (home, find, show) = Visitor(site, tmp_path), views

    def search(ask, term, came_from=home):
        fields = {key: find, "from": came_from, "term": term}
        return ask("/index.php", **fields) if method == "post" else ask(f"/index.php?{urlencode(fields)}")

    assert (search(visitor.ask, "HarBour").standing, search(visitor.titles, "HarBour", show)) == (
        "derived",
        [1, 3],
    )
    assert "2 results for HarBour" in search(visitor.text, "HarBour")
    assert (search(visitor.titles, "crash"), "Nothing." in search(visitor.text, "<i>zebra")) == (
        [1, 3, 6],
        True,
    )
    assert b"<i>" not in search(visitor.ask, "<i>zebra").reply.body
    assert search(visitor.ask, FAULTS[5][0]).reply.leads_to == address_of(f"/index.php?{key}={show}&id=5")
    for came_from in (find, "elsewhere"):
        assert visitor.titles(f"/index.php?{key}={show}&id=4&from={came_from}&_=1700000000000") == [4]
    assert visitor.ask(f"/index.php?{key}=other&term=crash").standing == "not-captured"

    address = f"/index.php?{key}={show}&id=${{{{new.id}}}}"
    made = PageTemplate(address=address, type="text/html", markup="<h1>${{title}}</h1>")
    fields = {"fields": ("title",), "typed": ("title",), "counters": {"new.id": Counter(start="7")}}
    rule = Write(name="new", evidence=("none",), method="POST", path="/new", creates=(made,), **fields)
    visitor.mirror.rules = visitor.mirror.rules.model_copy(update={"writes": (rule,)})
    visitor.ask("/new", title="Kettle crash")
    assert ("Kettle crash" in search(visitor.text, "kettle"), search(visitor.titles, "kettle")) == (True, [])
    assert ("Kettle crash" in search(visitor.text, "crash"), search(visitor.titles, "crash")) == (
        True,
        [1, 3, 6],
    )


def test_choices_in_a_form_are_captured_and_no_other_post_is_sent(site, tmp_path):
    def listed(request):
        kind = (request.query | dict(parse_qsl(request.body))).get("kind", "")
        return "".join(f"<p>{title}</p>" for title, _ in FAULTS.values() if kind in title)

    choice = "<select name=kind><option value=''>All<option>Editor<option>Login</select>"
    site.serve(
        f"<form action=/a><input type=hidden name=c value=1><input type=hidden name=c value=2>{choice}"
        "<input type=hidden name=nonce value=a1b2c3d4e5><button>Filter</button></form>"
        f"<form action=/b method=post>{choice}<button>Filter</button></form>"
        f"<form action=/c method=post>{choice}<button>Apply</button></form>"
        f"<form action=/faults/3>{choice}</form><form action=/f>{choice}<button>Assign</button></form>"
        "<form action=/d method=post><input name=q><button>Save search</button></form>"
        "<form action=/e method=post><input name=q><button>Find and replace</button></form>"
        "<a href='/b?.post&kind=Printer'>Printers</a><a href=/lang/de>Deutsch</a>",
        "/",
    )
    site.serve(listed, "/a")
    site.serve(listed, "/b")
    (unasked := tmp_path / "unasked").mkdir()
    Visitor(site, unasked, allow_writes=False)
    assert not site.writes
    visitor = Visitor(site, tmp_path)
    assert (visitor.titles("/a?c=1&c=2&kind=Login&nonce=removed"), visitor.titles("/b", kind="Editor")) == (
        [5, 6],
        [1, 2],
    )
    assert not {"/lang/de", "/faults/3", "/f"} & {each.path for each in site.requests}
    assert not any("nonce" in each.query for each in site.requests)
    assert (set(site.writes), [each for each in site.requests if "Printer" in each.body]) == ({"POST /b"}, [])


@pytest.mark.anyio
async def test_scripts_get_their_data_and_streams_are_quiet(site, tmp_path, browser, monkeypatch):
    monkeypatch.setattr(sources, "_POLL_SECONDS", 2)
    script = """
    new EventSource("/events").onerror = () => document.body.append("Lost");
    const poll = () => fetch(`/poll?delay=60000&since=${Math.random()}`).then((r) => r.text()).then(poll);
    poll();
    const post = (query) => fetch("/api", {method: "POST", headers: {"content-type": "application/json"},
      body: JSON.stringify({query})}).then((r) => r.text());
    post("mutation { seen }");
    post("{ me }").then((text) => document.body.append(text));
    fetch("/feed").then((r) => r.text());
    fetch(`/data${location.pathname}?_=${Date.now()}`).then((r) => r.text())
      .then((t) => document.body.append(t));
    """
    site.serve(f"{links(['/notes/1', '/notes/2', '/notes/3'])}<img src=/huge.png>", "/")
    for number in "123":
        site.serve("<body><script>import('/more.js')</script>", f"/notes/{number}")
        site.serve(Reply(f"Note {number}.", headers={"Content-Type": "text/plain"}), f"/data/notes/{number}")
    site.serve(javascript(script), "/more.js")
    site.serve(Reply('"Ann"', headers={"Content-Type": "application/json"}), "/api")
    site.serve(Reply(headers={"Content-Type": "image/png", "Content-Length": 1 << 32}), "/huge.png")
    for path in ("/events", "/feed"):
        site.serve(Reply(parts=("data: news\n\n",) * 9999), path)
    manifest, source, capture = opened(site, tmp_path)
    with source as own, capture:
        crawler = Crawler(reader := SourceReader(own, capture), None)
        crawler.offer("/")
        crawler.run()
        await PageLoader(reader, crawler, manifest.captured_at).run(Deadline(600))
        build(tmp_path, capture)
        gaps = {each.key for each in capture.notes(Gap)}
    assert gaps == {"stream /events", "stream /feed", "stream /poll", "/huge.png"}
    assert [json.loads(each.body)["query"] for each in site.asked("/api")] == ["{ me }"]
    async with browser.browse(tmp_path) as page:
        link = re.search(r"(\d+)] link '/notes/3", (await page.observe()).tree)[1]
        seen = await page.step(f"click('{link}')")
        text = await page.evaluate("document.body.innerText")
    assert seen.settled.startswith("quiet")
    assert ("Note 3." in text, "Ann" in text, "Lost" in text) == (True, True, False)
    assert not [each for each in browser.arena.misses() if re.search("poll|events|feed", each)]


def test_a_title_that_begins_with_a_verb_is_followed_and_a_command_is_not(site, tmp_path):
    titles = ("Mend the door", "Paint the shed", "Oil the hinges", "Buy seed potatoes")
    row = "<li><a href=/job{0}>{1}</a> <a href=/x/{0}>Delete this job</a>"
    site.serve("".join(row.format(*each) for each in enumerate(titles)), "/")
    Visitor(site, tmp_path)
    assert {each.path for each in site.requests} == {"/", "/robots.txt", "/job0", "/job1", "/job2", "/job3"}


def table_site(site):
    """Its list's page spells out where its script gets the rows. A script completes its filter."""
    script = """<script>const rows = "/rows/%s/";
    fetch(`${rows}?draw=1&start=0&length=2&columns[0][data]=title&_=${Date.now()}`);
    sift.onsubmit = () => { for (const each of sift.shown.options) each.selected = true; };</script>"""
    forms = "<form><input name=q value='%s'><button>Search</button></form><form id=sift>"
    forms += "<select name=kind><option value=''>All<option>Login</select><select name=shown multiple>"
    forms += "<option>title<option>date</select><button>Filter</button></form><table><tr><th>Title</table>"

    def page(request):
        words = request.query.get("q") or request.query.get("kind", "")
        site.serve(partial(rows, words), f"/rows/x{words.encode().hex()}/")
        return forms % escape(request.query.get("q", "")) + script % f"x{words.encode().hex()}"

    def rows(words, request):
        found = [{"id": n, "title": each[0]} for n, each in FAULTS.items() if words in each[0]]
        data = {"draw": 1, "recordsFiltered": len(found), "data": found[: int(request.query["length"])]}
        return Reply(json.dumps(data), headers={"Content-Type": "application/json"})

    site.serve(page, "/")


def test_a_table_that_a_script_fills_is_paged_sorted_filtered_and_searched(site, tmp_path):
    table_site(site)
    visitor = Visitor(site, tmp_path, max_pages=20, looks=True)

    def ids(page, **asked):
        path = re.search(r'rows = "(.*?)"', visitor.ask(page).reply.body.decode())[1]
        query = {"draw": 7, "start": 0, "length": 2, "columns[0][data]": "title", **asked}
        table = json.loads(visitor.ask(f"{path}?{urlencode(query)}").reply.body)
        assert table["draw"] == 7
        return [each["id"] for each in table["data"]]

    assert (ids("/"), ids("/", start=4), ids("/", **{"search[value]": "printer"})) == ([1, 2], [5, 6], [3, 4])
    assert ids("/", **{"order[0][column]": 0, "order[0][dir]": "desc"}) == [4, 3]
    assert (ids("/?kind=Login&shown=title&shown=date"), ids("/?q=no+crash")) == ([5, 6], [3])


def test_a_choice_by_post_that_links_also_have_is_read_and_a_link_that_leads_back_is_dropped(site, tmp_path):
    choice = "<form method=post><select name={} onchange=submit()><option>oak<option>elm</select></form>"
    body = f"{choice.format('wood')}{choice.format('usual')}<a href=/new?wood=oak>New</a>"
    site.serve(lambda asked: f"{body}{links(f'/logs/{n}' for n in FAULTS)}<p>Sent {asked.body}", "/")
    for number in FAULTS:
        site.serve(f"<a href=/logs/{number}/grab>Mine</a>", f"/logs/{number}")
        site.serve(redirect(f"/logs/{number}"), f"/logs/{number}/grab")
    visitor = Visitor(site, tmp_path, max_pages=25)
    assert ("Sent wood=elm" in visitor.text("/", wood="elm"), visitor.ask("/", usual="elm").standing) == (
        True,
        "not-captured",
    )
    assert sum(each.path.endswith("grab") for each in site.requests) == 1


def test_signed_in_only_the_rules_for_robots_that_name_us_hold(site, tmp_path):
    site.serve(Reply("User-agent: *\nDisallow: /list"), "/robots.txt")
    cookies = [{"name": "session", "value": "0123456789abcdef", "domain": "127.0.0.1"}]
    (login := tmp_path / "login.json").write_text(json.dumps({"cookies": cookies}))
    with closing(sources.Source(sources.CrawlPolicy(url=site.url, login=login))) as source:
        assert source.get("/list").status == 200
    with closing(sources.Source(sources.CrawlPolicy(url=site.url))) as source, pytest.raises(sources.Blocked):
        source.get("/list")


def test_a_fault_of_ours_costs_one_search_and_is_reported(site, tmp_path, monkeypatch, caplog):
    tracker(site, "get", ("home", "find", "show"))
    monkeypatch.setattr("foreclick.mirror.capture.searches._Search.begin", lambda _: {}["secret"])
    assert Visitor(site, tmp_path).titles("/index.php?view=show&id=4&from=home") == [4]
    with Capture(tmp_path) as capture:
        assert any("failed at it (KeyError" in each.reason for each in capture.notes(Gap))
    assert ("KeyError" in caplog.text, "secret" in caplog.text) == (True, False)


def test_a_write_reaches_the_lists_of_the_records_own_parent(site, tmp_path):
    lists = {"/oak/jobs": [1, 2], "/elm/jobs": [3, 4]}
    site.serve(links([*lists, "/oak/jobs?sort=down", "/oak/jobs?only=1"]), "/")

    def listed(request):
        shown = lists[request.path][:: -1 if "sort" in request.query else 1][
            : 1 if "only" in request.query else 2
        ]
        return f"<ul>{links(f'/jobs/{each}' for each in shown)}</ul>"

    for path in lists:
        site.serve(listed, path)
    visitor, common = Visitor(site, tmp_path), {"evidence": ("none",), "method": "POST", "fields": ("title",)}
    row = PageEffect(kind="insert", page="/oak/jobs", at="//ul", value="<li>${{title}}</li>")
    record = RecordChange(
        key="${{path.2}}", pages=("/jobs/${{path.2}}",), lists=("/oak/jobs",), is_unlisted=True
    )
    leaving = {"record": record, "subject": "/", "location": "/oak/jobs", "lands_on": "/oak/jobs"}
    writes = (
        Write(name="new", path="/new", variants=((row,),), **common),
        Write(name="drop", path="/jobs/*", **leaving, **common),
    )
    visitor.mirror.rules = visitor.mirror.rules.model_copy(update={"writes": writes})
    visitor.ask("/new", title="Sweep")
    pages = ("/oak/jobs", "/oak/jobs?sort=down", "/oak/jobs?only=1", "/elm/jobs")
    assert ["Sweep" in visitor.text(each) for each in pages] == [True, True, False, False]
    assert visitor.ask("/jobs/3", title="x").reply.leads_to == "/elm/jobs"
    assert visitor.text("/elm/jobs") == "/jobs/4"


@pytest.mark.parametrize(
    ("example", "footer", "expected"),
    [
        (["Ash", "elm", "Oak"], "", ["box", "Fir", "Yew"]),
        (["Oak", "elm", "Ash"], "", ["Yew", "Fir", "box"]),
        (["High", "Normal", "Low"], "", None),
        (["Ash", "Oak"], "", None),
        (["Ash", "elm", "Oak"], "<a href='?page=2'>2</a>", None),
    ],
)
def test_a_header_sorts_a_whole_table_as_it_sorted_another(example, footer, expected):
    def table(names, link, footer=""):
        rows = "".join(f"<tr><td>1<td>{each}" for each in names)
        return HttpReply(
            200, body=f"<body><table><tr><th><th><a href='?{link}'>Name</a>{rows}</table>{footer}".encode()
        )

    pages = {"/a?by=name": table(example, "by=-name"), "/b": table(["Fir", "Yew", "box"], "by=name", footer)}
    reply = sorted_by_header("/b?by=name", list(pages), pages.get)
    assert (reply and texts_of(tree_of(reply))[2::2]) == expected
    assert not reply or b'href="/b?by=-name"' in reply.body


def test_a_choice_that_the_session_keeps_shows_on_no_other_page(site, tmp_path):
    session = {"show": "all"}

    def shelf(request):
        session["show"] = shown = request.query.get("show", session["show"])
        rows = [f"<li>{title}" for title, _ in FAULTS.values() if shown == "all" or title.startswith(shown)]
        tabs = links(f"/list?show={each}" for each in ("Editor", "Printer", "all") if each != shown)
        return f"<ul>{tabs}</ul><ol>{''.join(rows)}</ol>" + links(
            f"/list?in={each}" for each in "abc" if shown != "all"
        )

    site.serve(shelf, "/list")
    site.serve(links(["/list"]), "/")
    visitor = Visitor(site, tmp_path, max_pages=20)
    assert visitor.titles("/list?show=Printer") == [3, 4]
    assert [visitor.titles(f"/list?in={each}") for each in "abc"] == [list(FAULTS)] * 3


def test_a_search_that_quotes_its_records_covers_all_of_their_text(site, tmp_path):
    def find(request):
        word = request.query.get("q", "")
        found = {n: each for n, each in FAULTS.items() if word and word in " ".join(each).lower()}
        quotes = {n: ". ".join(each).lower() for n, each in found.items()}
        quotes = {n: each[max(each.find(word) - 10, 0) :][:55].rjust(55, ".") for n, each in quotes.items()}
        rows = (
            f"<li><a href=/faults/{n}>{FAULTS[n][0]}</a><p>{each.replace(word, f'<b>{word}</b>')}"
            for n, each in quotes.items()
        )
        return f"<form action=/find><input name=q><button>Search</button></form><ul>{''.join(rows)}</ul>"

    for number, (title, text) in FAULTS.items():
        # This is not searched, so the quotations alone would explain the results best.
        others = f"{number} is near: {' '.join(each[0] for n, each in FAULTS.items() if n != number)}"
        site.serve(f"<h1>{title}</h1><p>{text}</p><p>{others.lower()}</p>", f"/faults/{number}")
    site.serve(find, "/find")
    titles = "".join(f"<li><a href=/faults/{n}>{each[0]}</a>" for n, each in FAULTS.items())
    site.serve(f"<form action=/find><input name=q><button>Search</button></form><ul>{titles}</ul>", "/")
    assert Visitor(site, tmp_path, max_pages=20).titles("/find?q=nobody") == [6]
