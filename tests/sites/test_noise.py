"""What is learnt to be noise, and the data that must never be taken for it."""

import time
from datetime import UTC, datetime

import pytest

from foreclick.core.tasks import Change
from foreclick.sites.command.exchange import Exchange
from foreclick.sites.command.noise import Noise, Requests

KEY = "k3y0fthisv1s1tor"


def read(target, status=200, method="GET", page="", **more):
    location = [("Location", "/")] * (status == 303)
    exchange = Exchange(
        "http://127.0.0.1:1", method, target, [("Cookie", f"s={KEY}"), ("Referer", page)], **more
    )
    exchange.status, exchange.reply_headers = status, location
    return Requests([exchange], first_pages={"/"})


def write(body=""):
    headers = [("Content-Type", "application/x-www-form-urlencoded"), ("Cookie", f"s={KEY}")]
    return Requests([Exchange("http://127.0.0.1:1", "POST", "/save", headers, body.encode())])


def row(table, before, after):
    return Change(table=table, before=before, after=after)


def file(path, before, after):
    return Change(
        table="", file=path, before=None if before is None else {"text": before}, after={"text": after}
    )


def update(table, column, old, new, **same):
    return row(table, {"id": 1, **same, column: old}, {"id": 1, **same, column: new})


START, LINKS = "the start page, twice", [read("/a"), read("/b/1"), read("/b/2"), read("/b/3")]
NOW = f"{datetime.now(UTC):%Y-%m-%d %H:%M}"
HIT = row("t", None, {"n": 1})
SEEN = update("users", "at", "2026-01-01 10:00", NOW)
DUE = update("tasks", "due", "2001-01-01 10:00", "2001-01-08 10:00")
VIEW = row("events", None, {"kind": "view", "page": "home", "at": NOW})
VISIT = file("db.json", "", '{"id": 1, "from": "/"},')
GUEST = row("customers", None, {"key": KEY, "town": None})
CRON = update("options", "value", "a", "b", name="cron")
HITS = file("db/store.json", '{"hits": 1,', '{"hits": 2,')
STOCK = file("db/store.json", '"stock": 1,', '"stock": 2,')
DONE = update("todos", "at", None, NOW)
PICTURE = file("up/dog.svg", None, "a")


@pytest.mark.parametrize(
    ("reads", "learnt", "later", "is_noise"),
    [
        (START, HIT, HIT, True),
        (START, HIT, row("t", None, {"n": "green tea"}), False),
        (START, HIT, row("t", {"n": 1}, None), False),
        (START, CRON, CRON, True),
        (START, CRON, update("options", "value", "a", "b", name="title"), False),
        (START, HITS, file("db/store.json", '{"hits": 9,', '{"hits": 10,'), True),
        (START, HITS, file("db/store.json", '{"hits": 9, "count": 1', '{"hits": 10, "count": 2'), False),
        (START, HITS, file("db/store.json", "", ""), False),
        (LINKS, HIT, HIT, False),
        (LINKS, STOCK, STOCK, False),
        (LINKS, update("plans", "active", 0, 1), update("plans", "active", 0, 1), False),
        (LINKS, DONE, DONE, False),
        (LINKS, PICTURE, Change(table="", file="up/dog.svg", before={"text": "a"}, after=None), False),
        ([read("/a")], update("posts", "view_count", 3, 4), update("posts", "view_count", 8, 9), True),
        ([read("/a", 303)], SEEN, SEEN, False),
        ([read("/a")], SEEN, SEEN, True),
        ([read("/a")], SEEN, update("users", "name", "a", "b"), False),
        ([read("/a")], row("cache", None, {"n": 1}), row("cache", {"n": 2}, None), True),
        ([read("/a")], file("x", "", "GET /a 200\n"), file("x", "", "green tea\n"), True),
        ([read("/a")], row("zz", None, {"path": "/a"}), row("zz", None, {"path": "/save"}), True),
        ([read("/a")], file("x/cache/1f/a.html", None, "a"), file("x/cache/2e/b.css", None, "b"), True),
        ([read("/a")], file(f"s/k/3/{KEY}", None, ""), file(f"s/k/3/{KEY}", "", "a"), True),
        ([read("/a")], file(f"s/k/3/{KEY}", None, ""), file("s/a/b/another0visitor0", "", "a"), False),
        ([read("/a")], row("sessions", None, {"key": KEY}), row("sessions", {"key": KEY}, None), True),
        ([read("/a")], row("sessions", None, {"key": KEY}), row("sessions", {"key": "other"}, None), False),
        ([read("/a")], GUEST, row("customers", GUEST.after, {"key": KEY, "town": "Green tea"}), False),
        ([read("/a")], GUEST, row("customers", GUEST.after, None), False),
        ([read("/a")], DUE, DUE, False),
        ([read("/a")], update("mail", "is_read", 0, 1), update("mail", "is_read", 0, 1), False),
        (
            [read("/a")],
            file("a.json", '"views": 1,', '"views": 2,'),
            file("a.json", '"views": 5', '"views": 6'),
            True,
        ),
        ([read("/a")], update("caches", "views", 1, 2), row("caches", None, {"name": "Oak"}), False),
        ([read("/a")], row("cache", None, {"n": 1}), row("cache", None, {"n": "green tea"}), False),
        ([read("/a")], row("zz", None, {"path": "/a"}), row("zz", {"path": "/a"}, None), False),
        ([read("/a")], file("db.json", "", '"GET /a",'), file("db.json", "", '"tea",'), False),
        ([read("/a")], file("app.log", "", "a\n"), file("app.log", "", "b\n"), True),
        (START, VIEW, VIEW, True),
        (START, VIEW, row("events", None, {"kind": "vote", "page": "home", "at": NOW}), False),
        (START, VISIT, file("db.json", "", '{"id": 2, "from": "/save"},{"id": 3, "from": "/"},'), True),
        (START, VISIT, file("db.json", "", '{"id": 2},'), False),
        (START, VISIT, file("db.json", "", '{"id": 2},{"id": 3, "from": "/"},'), False),
        (START, VISIT, file("db.json", "", '"tea",'), False),
        (START, update("stats", "n", 1, 2), row("stats", {"id": 2, "n": 1}, {"id": 2, "n": 2}), False),
        ([], None, file("ledger.log", "", "paid 3\n"), False),
        ([], None, file("logs/app.log", "", "paid 3\n"), True),
        ([read("/a")], file(f"s/{KEY}", None, ""), file("s/notes.txt", "", "a"), False),
        ([read("/feed", is_unprompted=True)], CRON, CRON, False),
        ([], None, row("web_sessions", None, {"key": KEY}), True),
        ([], None, file(f"tmp/sess_{KEY}", "", "green tea"), True),
        ([], None, row("cache", None, {"n": 2}), False),
        ([], None, row("sessions", None, {"talk": "On bees"}), False),
        ([], None, row("users", None, {"cookie": KEY, "name": "Bo"}), False),
        ([], None, row("logs", None, {"entry": "Wind from the west", "page": "/save"}), False),
        ([], None, file("log.txt", "", "Wind from the west\n"), False),
    ],
)
def test_what_a_write_reports(reads, learnt, later, is_noise):
    noise, writing = Noise(), write("name=green+tea&password=x")
    for requests in [read("/")] * 2 if reads is START else reads:
        (noise.learn_from_start_page if reads is START else noise.learn)([learnt], requests)
    noise.learn([later], writing)
    assert noise.data_in([later], writing) == [later] * (not is_noise)


def test_on_a_resting_server_only_a_time_is_noise():
    noise, job = Noise(), update("jobs", "status", "new", "done")
    noise.learn_from_rest([beat := file("alive", "1767000000.5", str(time.time())), job])
    assert noise.data_in([beat, job], write()) == [job]


@pytest.mark.parametrize(
    ("pages", "is_noise"), [(["/a?n=1", "/a?n=2"], False), (["/a", "/b"], True), (["/"], True)]
)
def test_what_one_kind_of_page_does_as_it_loads_is_data(pages, is_noise):
    noise, gone = Noise(), row("subscribers", {"id": 1}, None)
    for page in pages:
        noise.learn([gone], requests := read("/go", method="POST", page=page, is_unprompted=True))
    assert noise.data_in([gone], requests) == [gone] * (not is_noise)


def test_a_column_of_noise_is_left_out_of_a_row_that_has_news():
    (noise := Noise()).learn([SEEN], read("/a"))
    both = row("users", SEEN.before | {"name": "a"}, SEEN.after | {"name": "b"})
    assert noise.data_in([both], write()) == [update("users", "name", "a", "b")]


def test_the_user_has_the_last_word():
    noise = Noise(noise=["index", "plans.active", "search_*"], data=["users"])
    noise.learn([SEEN], read("/a"))
    hidden = [
        file("index/a/b", None, ""),
        update("plans", "active", 0, 1),
        row("search_words", None, {"n": 1}),
    ]
    shown = [SEEN, update("plans", "name", "a", "b"), file("index.txt", None, "")]
    assert noise.data_in(hidden + shown, write()) == shown
