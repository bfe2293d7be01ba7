"""What was said on the forum and by whom, made from the files in content/."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from foreclick.arena.catalogue import EPOCH
from foreclick.arena.company import CUSTOMERS, STAFF, USER, Person

PRIVATE = "Private"
MEMBERS = (*CUSTOMERS, *[USER] * 4)  # The signed-in user is among the regulars.


class Post(NamedTuple):
    author: Person
    text: str


@dataclass
class Thread:
    category: str
    title: str
    begun: datetime
    posts: list[Post] = field(default_factory=list)
    is_pinned: bool = False
    is_closed: bool = False

    def say(self, author: Person, text: str) -> None:
        self.posts.append(Post(author, text))


def content(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).with_name("content") / f"{name}.toml").read_text(encoding="utf-8"))


def all_threads(chance: Random) -> list[Thread]:
    kinds = (_news, _questions, _app_reports, _trips, _listings, _meetups, _polls, _introductions, _letters)
    return sorted((thread for kind in kinds for thread in kind(chance)), key=lambda thread: thread.begun)


def _news(chance: Random) -> Iterator[Thread]:
    for item in content("community")["news"]:
        thread = Thread("Announcements", item["title"], _on(item["on"], chance), is_closed=True)
        thread.is_pinned = item.get("pinned", False)
        thread.say(chance.choice(STAFF[:3]), item["text"])
        yield thread


def _questions(chance: Random) -> Iterator[Thread]:
    gear = content("gear")
    for category, questions in gear["questions"].items():
        for title, question, *answers in questions:
            asker, *helpers = _members(chance, 1 + len(answers))
            thread = Thread(category, title, _within(400, chance), [Post(asker, question)])
            thread.posts += map(Post, helpers, answers)
            thread.say(asker, chance.choice(gear["thanks"]))
            yield thread


def _app_reports(chance: Random) -> Iterator[Thread]:
    app = content("trailhead")
    for title, report, advice in app["reports"]:
        reporter, *others = _members(chance, chance.randint(1, 3))
        thread = Thread("Trailhead App", title, _within(300, chance), [Post(reporter, report)])
        for other, echo in zip(others, chance.sample(app["echoes"], len(others)), strict=True):
            thread.say(other, echo.format(phone=chance.choice(app["phones"])))
        thread.say(chance.choice(STAFF[3:10]), f"@{reporter.username} {advice}")
        thread.say(reporter, chance.choice(app["thanks"]))
        thread.is_closed = chance.random() < 0.25
        yield thread


def _trips(chance: Random) -> Iterator[Thread]:
    trips = content("trips")
    for trail, kilometres, highlight in trips["trails"]:
        for month in chance.sample(trips["months"], 2):
            walker, *readers = _members(chance, chance.randint(2, 4))
            walked = kilometres + chance.randint(0, 9)
            story = chance.choice(trips["stories"]).format(
                walked=walked,
                days=max(2, round(walked / chance.randint(15, 20))),
                weight=chance.randint(85, 175) / 10,
                weather=chance.choice(month["weather"]),
                highlight=highlight,
            )
            begun = _on(month["ends"] + timedelta(days=chance.randint(1, 12)), chance)
            thread = Thread("Trip Reports", f"{trail} in {month['name']}", begun, [Post(walker, story)])
            _converse(thread, readers, trips["exchanges"], chance)
            yield thread


def _listings(chance: Random) -> Iterator[Thread]:
    market = content("market")
    for item, usual_price, detail in market["items"]:
        prices = chance.sample(range(usual_price * 7 // 10, usual_price * 13 // 10), 4)
        sold = chance.choice(sorted(prices)[:3])
        for town, price in zip(chance.sample(market["towns"], 4), prices, strict=True):
            seller, *buyers = _members(chance, chance.randint(1 + (price == sold), 3))
            offer = (
                f"{detail} {chance.choice(market['conditions'])}\n\nAsking {price} euros. Pick-up in {town}."
            )
            thread = Thread("Buy and Sell", f"For sale: {item} ({town})", _within(120, chance))
            thread.say(seller, offer)
            _converse(thread, buyers, market["exchanges"], chance)
            if price == sold:
                thread.say(seller, chance.choice(market["sold"]))
                thread.is_closed = True
            yield thread


def _meetups(chance: Random) -> Iterator[Thread]:
    meetups = content("meetups")
    for title, plan in meetups["plans"]:
        host, *guests = chance.sample(CUSTOMERS, chance.randint(6, 9))
        day = EPOCH + timedelta(days=5 + 7 * chance.randrange(10))
        invitation = f"{plan} We meet on {day:%A} {day.day} {day:%B}. Say below if you are coming."
        thread = Thread("Meetups", title, _within(45, chance), [Post(host, invitation)])
        absent = chance.randint(2, 3)
        answers = chance.sample(meetups["no"], absent) + chance.sample(meetups["yes"], len(guests) - absent)
        chance.shuffle(answers)
        thread.posts += map(Post, guests, answers)
        yield thread


def _polls(chance: Random) -> Iterator[Thread]:
    for title, why, choices, *remarks in content("polls")["polls"]:
        asker, *others = chance.sample(CUSTOMERS, 1 + len(remarks))
        lines = "".join(f"{number}. {choice}\n" for number, choice in enumerate(choices, 1))
        poll = f"{why}\n\n[poll name=main]\n{lines}[/poll]"
        yield Thread(
            "Campfire", title, _within(200, chance), [Post(asker, poll), *map(Post, others, remarks)]
        )


def _introductions(chance: Random) -> Iterator[Thread]:
    hello, towns = content("community")["introductions"], content("market")["towns"]
    thread = Thread("Campfire", "Introduce yourself", _on(date(2024, 3, 4), chance), is_pinned=True)
    thread.say(STAFF[0], hello["opening"])
    for member, about in zip(_members(chance, len(hello["about"])), hello["about"], strict=True):
        greeting = chance.choice(hello["greetings"]).format(name=member.first, town=chance.choice(towns))
        thread.say(member, f"{greeting} {about}")
    yield thread


def _letters(chance: Random) -> Iterator[Thread]:
    for title, *texts in content("community")["letters"]:
        writers = (chance.choice(CUSTOMERS), USER) * len(texts)
        yield Thread(PRIVATE, title, _within(60, chance), list(map(Post, writers, texts)))


def _converse(thread: Thread, askers: Sequence[Person], exchanges: list[list[str]], chance: Random) -> None:
    for asker, (question, answer) in zip(askers, chance.sample(exchanges, len(askers)), strict=True):
        thread.say(asker, question)
        thread.say(thread.posts[0].author, f"@{asker.username} {answer}")


def _members(chance: Random, count: int) -> list[Person]:
    return list(dict.fromkeys(chance.sample(MEMBERS, len(MEMBERS))))[:count]


def _within(days: int, chance: Random) -> datetime:
    return EPOCH - timedelta(minutes=chance.randrange(2 * 24 * 60, days * 24 * 60))


def _on(day: date, chance: Random) -> datetime:
    return datetime(day.year, day.month, day.day, 7, tzinfo=UTC) + timedelta(minutes=chance.randrange(720))
