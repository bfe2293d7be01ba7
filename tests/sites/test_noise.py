"""What is learnt to be noise, and the data that must never be taken for it."""

import pytest

from foreclick.core.tasks import Change
from foreclick.sites.command.exchange import Exchange
from foreclick.sites.command.noise import Noise, Requests

KEY = "k3y0fthisv1s1tor"


def read(target, status=200, **more):
    location = [("Location", "/")] * (status == 303)
    exchange = Exchange("http://127.0.0.1:1", "GET", target, [("Cookie", f"s={KEY}")], **more)
    exchange.status, exchange.reply_headers = status, location
    return Requests([exchange])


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
HIT = row("t", None, {"n": 1})
SEEN = update("users", "at", "2026-01-01 10:00", "2026-01-01 10:01")
CRON = update("options", "value", "a", "b", name="cron")
HITS = file("db/store.json", '{"hits": 1,', '{"hits": 2,')
DONE = update("todos", "at", None, "2026-01-01 10:00")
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
        (LINKS, HITS, HITS, False),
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
        ([read("/a")], file(f"s/k/3/{KEY}", None, ""), file("s/a/b/another0visitor0", "", "a"), True),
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
    noise.learn_from_rest([file("alive", "1767000000.5", "1767000001.5"), job])
    assert noise.data_in([file("alive", "1767000002.5", "1767000003.5"), job], write()) == [job]
