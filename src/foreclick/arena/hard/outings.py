"""The best plan that can be made from the forum's second-hand listings, or from its trip reports."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, cycle
from typing import NamedTuple

import numpy as np

from foreclick.arena.forum.tasks import steps
from foreclick.arena.forum.tasks.account import LIKES
from foreclick.arena.forum.tasks.steps import USER_ID
from foreclick.arena.hard.community import topics_in
from foreclick.arena.hard.knapsack import Knapsack, Packable
from foreclick.arena.hard.visits import once, open_page, take, visit, visiting
from foreclick.arena.screen import Screen, stop
from foreclick.arena.templates import Case, Content, Template, inserted
from foreclick.core.checks import Exact

_LISTING = re.compile(r"For sale: (.+) \((\w+)\)")
_THINGS = 13
_MONTHS = ("June", "July", "August", "September")
_HIKES = 5


class ForSale(NamedTuple):
    thing: str
    town: str
    euros: int
    can_be_posted: bool


def _offer(title: str, posts: Sequence[str]) -> ForSale:
    [(thing, town)], [euros] = _LISTING.findall(title), re.findall(r"Asking (\d+) euros", posts[0])
    return ForSale(thing, town, int(euros), any("if you pay the postage" in post for post in posts))


def least_cost(offers: Sequence[ForSale], trip: int, postage: int) -> int:
    """Try every set of the towns with several offers. A trip to any other town serves one thing."""
    shared = [town for town, count in Counter(each.town for each in offers).items() if count > 1]
    tours = np.arange(1 << len(shared))
    visits = {town: tours >> place & 1 for place, town in enumerate(shared)}
    least: dict[str, np.ndarray] = {}
    for each in offers:
        alone = min(trip, postage) if each.can_be_posted else trip
        cost = each.euros + alone * (1 - visits.get(each.town, 0 * tours))
        least[each.thing] = np.minimum(least.get(each.thing, cost), cost)
    return int(np.min(trip * sum(visits.values()) + sum(least.values())))


def _greedy_cost(offers: Sequence[ForSale], trip: int, postage: int) -> int:
    """Add the trip that saves the most, for as long as one saves anything."""

    def cost(towns: set[str]) -> int:
        least: dict[str, int] = {}
        for each in offers:
            extra = 0 if each.town in towns else postage if each.can_be_posted else trip
            least[each.thing] = min(least.get(each.thing, each.euros + extra), each.euros + extra)
        return trip * len(towns) + sum(least.values())

    towns, others = set[str](), sorted({each.town for each in offers})
    while cost(more := min((towns | {town} for town in others), key=cost)) < cost(towns):
        towns = more
    return cost(towns)


def _second_hand_cases(content: Content) -> Iterator[Case]:
    unsold = [
        _offer(topic["title"], [post["comment"] for post in steps.comments_in(content, topic)])
        for topic in steps.topics(content, "category = 'Buy and Sell' AND NOT is_closed")
    ]
    while True:
        things = content.chance.sample(sorted({each.thing for each in unsold}), _THINGS)
        offers = [each for each in unsold if each.thing in things]
        trip, postage = content.chance.randint(30, 70), content.chance.randint(8, 16)
        least = least_cost(offers, trip, postage)
        if least < min(_greedy_cost(offers, trip, postage), least_cost(offers, trip, trip)):
            total = Exact(value=f"€{least}", also=(str(least),))
            yield Case({"things": "; ".join(things), "trip": trip, "postage": postage}, [total])


def _posts(screen: Screen) -> list[str]:
    return [each.text for each in steps.comments(screen)]


@visiting
def _cost_second_hand(screen: Screen, things: str, trip: int, postage: int) -> str:
    offers = [
        _offer(topic.title, visit(screen, topic.url, _posts))
        for topic in topics_in(screen, "Buy and Sell")
        if not topic.is_closed and _LISTING.findall(topic.title)[0][0] in things.split("; ")
    ]
    return stop(f"€{least_cost(offers, trip, postage)}")


def _hike(title: str, story: str) -> Packable:
    """A pack's weight is in tenths of a kilogram."""
    km, days, kg = (float(re.findall(rf"([\d.]+) {unit}\b", story)[0]) for unit in ("km", "days", "kg"))
    return Packable(title, title.rpartition(" in ")[0], int(km), {"days": int(days), "pack": round(kg * 10)})


def _season(hikes: Sequence[Packable], days: int, pack: str) -> Knapsack:
    return Knapsack(hikes, {"days": days, "pack": round(float(pack) * 10) * _HIKES}, _HIKES)


def _hike_cases(content: Content) -> Iterator[Case]:
    reports = {topic["title"]: topic for topic in steps.topics(content, "category = 'Trip Reports'")}
    liked = {
        row[0] for row in content.rows("forum", f"SELECT comment_id FROM {LIKES} WHERE user_id = {USER_ID}")
    }
    every, seen = [_hike(title, topic["opening"]) for title, topic in reports.items()], set[tuple[str, ...]]()
    for months in cycle(combinations(_MONTHS, 3)):
        hikes = [each for each in every if each.name.endswith(months)]
        days, pack = content.chance.randint(19, 28), f"{content.chance.randint(108, 124) / 10}"
        problem = _season(hikes, days, pack)
        best = problem.best()
        chosen = [reports[title] for title in best.names]
        can_be_liked = all(each["user_id"] != USER_ID and each["opening_id"] not in liked for each in chosen)
        shortcuts = (problem.greedy(), problem.greedy(lambda each: each.value / each.uses["days"]), *seen)
        if best.is_well_hidden and can_be_liked and best.names not in shortcuts:
            seen.add(best.names)
            values = {"months": "{}, {} or {}".format(*months), "pack": pack}
            yield Case(
                {**values, "days": days}, [inserted(LIKES, comment_id=e["opening_id"]) for e in chosen]
            )


def _like(screen: Screen, url: str) -> None:
    open_page(screen, url, any_query=True)
    post = steps.opening(screen)
    take(None if post.is_liked else post.heart.click())


@visiting
def _like_best_hikes(screen: Screen, months: str, days: int, pack: str) -> str:
    wanted = tuple(re.split(", | or ", months))
    urls = {each.title: each.url for each in topics_in(screen, "Trip Reports") if each.title.endswith(wanted)}
    hikes = [_hike(title, visit(screen, url, _posts)[0]) for title, url in urls.items()]
    for title in once(screen, "best", _season(hikes, days, pack).best).names:
        once(screen, f"liked {title}", partial(_like, screen, urls[title]))
    return stop()


TEMPLATES = (
    Template(
        name="forum.cheapest-way-to-collect",
        skill="compare",
        difficulty="hard",
        goals=(
            "I want one of each of these from the unsold listings in Buy and Sell, at the asking price: "
            "{things}. Each town that I drive to costs me €{trip}, however many things I pick up there. A "
            "thing can instead be posted for €{postage}, but only if its seller has agreed to that in the "
            "listing's topic. What is the least that it can all cost, with drives and postage? Post nothing.",
            "Work out the lowest possible total, in euros, for buying one each of these in Buy and Sell: "
            "{things}. Sold listings are out, and nobody haggles. Add €{trip} once per town where I pick "
            "anything up. Where the seller said in the topic that the item can be posted, I may pay "
            "€{postage} for that item and not pick it up. Only tell me the total.",
        ),
        needs=("the price and town of every unsold listing of these things", "which sellers will post"),
        sources=("topic For sale",),
        cases=_second_hand_cases,
        solve=_cost_second_hand,
        count=10,
        max_steps=100,
    ),
    Template(
        name="forum.longest-season",
        skill="compare",
        difficulty="hard",
        goals=(
            "I will repeat exactly five hikes from the Trip Reports whose titles end in {months}, on five "
            "different trails. By each report's opening post, they may take {days} days at most in all, "
            "and the five pack weights may average {pack} kg at most. Find the five with the most kilometres "
            "in all, and like the opening post of each, and nothing else.",
            "In Trip Reports, take the hikes that were made in {months}, as the titles say. Choose exactly "
            "five, no two on the same trail, with the greatest total distance. Their days must add up to no "
            "more than {days}, and the plain average of their five pack weights must not be over {pack} kg. "
            "Use the figures in the first posts, and give a like to just those five first posts.",
        ),
        needs=("the distance, days and pack weight in each report from {months}",),
        sources=("topic",),
        cases=_hike_cases,
        solve=_like_best_hikes,
        count=10,
        max_steps=100,
    ),
)
