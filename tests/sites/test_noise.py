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


TWO_PAGES = [read("/"), read("/about")]
HIT = row("t", None, {"n": 1})
SEEN = row("users", {"id": 1, "at": "2026-01-01 10:00"}, {"id": 1, "at": "2026-01-01 10:01"})
CRON = row("options", {"name": "cron", "value": "a"}, {"name": "cron", "value": "b"})
HITS = file("db.json", '{"hits": 1,', '{"hits": 2,')
DONE = row("todos", {"id": 1, "done": 0}, {"id": 1, "done": 1})


@pytest.mark.parametrize(
    ("reads", "learnt", "later", "is_noise"),
    [
        (TWO_PAGES, HIT, HIT, True),
        (TWO_PAGES, HIT, row("t", None, {"n": "green tea"}), False),
        (TWO_PAGES, HIT, row("t", {"n": 1}, None), False),
        ([read("/edit")], row("cache", None, {"n": 1}), row("cache", None, {"n": 2}), True),
        ([], None, row("geocaches", None, {"n": 2}), False),
        ([read("/go")] * 3, HIT, HIT, False),
        ([read("/a", 303), read("/b", 303)], HIT, HIT, False),
        ([read("/")], SEEN, SEEN, True),
        ([read("/")], SEEN, row("users", {"id": 1, "name": "a"}, {"id": 1, "name": "b"}), False),
        ([read("/todo/1")], DONE, DONE, False),
        (TWO_PAGES, CRON, CRON, True),
        (
            TWO_PAGES,
            CRON,
            row("options", {"name": "title", "value": "a"}, {"name": "title", "value": "b"}),
            False,
        ),
        (TWO_PAGES, HITS, file("db.json", '{"hits": 9,', '{"hits": 10,'), True),
        (TWO_PAGES, HITS, file("db.json", '{"hits": 9, "count": 1', '{"hits": 10, "count": 2'), False),
        ([read("/")], file("x", "", "GET /\n"), file("x", "", "POST /save green tea\n"), True),
        ([read("/")], file("cache/1f/a.html", None, "a"), file("cache/2e/b.html", None, "b"), True),
        ([read("/feed", is_unprompted=True)], CRON, CRON, False),
        ([], None, row("web_sessions", None, {"key": KEY}), True),
        ([], None, file(f"tmp/sess_{KEY}", "", "green tea"), True),
        ([], None, row("sessions", None, {"talk": "On bees"}), False),
        ([], None, row("basket", None, {"visitor": KEY, "item": 3}), False),
        ([], None, row("logs", None, {"entry": "Wind from the west"}), False),
        ([], None, file("logbook.txt", "", "Wind from the west\n"), False),
    ],
)
def test_what_a_write_reports(reads, learnt, later, is_noise):
    noise, writing = Noise(), write("name=green+tea")
    for requests in reads:
        noise.learn([learnt], requests)
    noise.learn([later], writing)
    assert noise.data_in([later], writing) == [later] * (not is_noise)


def test_what_a_resting_server_rewrites_is_noise_and_what_it_adds_is_not():
    noise, beat = Noise(), file("alive", "7", "8")
    noise.learn_from_rest([beat, HIT])
    assert noise.data_in([file("alive", "8", "9"), HIT], write()) == [HIT]
