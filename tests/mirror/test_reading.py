"""Which pages a mirror reads, on sites that are built in different ways."""

# ruff: noqa: F811 - Its fixtures are imported.
import json
import re
from contextlib import closing
from urllib.parse import parse_qsl, urlencode

import pytest
from support.mirror_visitor import FAULTS, Visitor, links, only_reading, opened, site  # noqa: F401
from support.web import Reply, javascript, redirect

from foreclick.mirror import source as sources
from foreclick.mirror.build import build
from foreclick.mirror.capture.crawler import Crawler, SourceReader
from foreclick.mirror.capture.deadline import Deadline
from foreclick.mirror.capture.loading import PageLoader
from foreclick.mirror.evidence import Gap

NAMES = [f"{one}{two}" for one in ("oak", "elm", "ash", "fir", "yew") for two in "abcdef"]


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
