"""The forum's members, as they turn up across many meetups and polls."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from functools import partial
from itertools import combinations, cycle
from typing import NamedTuple

import numpy as np

from foreclick.arena.catalogue import EPOCH
from foreclick.arena.forum.tasks import steps
from foreclick.arena.forum.tasks.posts import PARTICIPANTS
from foreclick.arena.forum.tasks.questions import DECLINING
from foreclick.arena.forum.tasks.steps import COMMENTS, TOPICS, USER_ID
from foreclick.arena.hard.fulfilment import listed_orders
from foreclick.arena.hard.subsets import RANKED, Selection, named, stands_alone, subset_sums
from foreclick.arena.hard.trade import cents
from foreclick.arena.hard.visits import address, once, open_page, take, visit, visit_list, visiting
from foreclick.arena.screen import Name, Screen, stop
from foreclick.arena.templates import Case, Content, Template, inserted
from foreclick.core.checks import Check, MustInclude

_TOPIC = re.compile(r".*/topic/\d+/[^/]+/")
_DAY = re.compile(r"We meet on \w+ (\d+ \w+)\.")
_DATE = "%d %B %Y"
_VISITS_A_DAY = 3
_POLLS, _AGREEMENTS = 6, 3
_INVITATIONS = (
    ("Like minds", "You each vote like someone else here."),
    ("Walking partners", "Your poll answers suggest a good match."),
)


class Topic(NamedTuple):
    title: str
    is_closed: bool
    url: str


class Meetup(NamedTuple):
    day: date
    title: str
    people: frozenset[str]


def _listed_topics(screen: Screen) -> list[Topic]:
    """A link may lead to where one stopped reading, so it is cut after the topic."""
    return [
        Topic(link.name, "Closed" in link.holder("generic").texts, url[0])
        for link in screen.all("link")
        if (url := _TOPIC.match(address(screen, link)))
    ]


def topics_in(screen: Screen, category: str) -> list[Topic]:
    def find_category() -> str:
        take(screen.switch_to("forum"))
        if not screen.find("link", category):
            open_page(screen, address(screen, "/"))
            take(screen.get("link", re.compile("^All Categories")).click())
        return address(screen, screen.get("link", category))

    return visit_list(screen, once(screen, category, find_category), _listed_topics)


def _meetup(title: str, posts: Sequence[tuple[str, str]]) -> Meetup:
    """From the full name of each post's author, and its text."""
    day = datetime.strptime(f"{_DAY.findall(posts[0][1])[0]} {EPOCH.year}", _DATE).date()
    return Meetup(day, title, frozenset(name for name, text in posts if not DECLINING.search(text)))


def _tours(meetups: Sequence[Meetup], spent: Mapping[str, int], welcome: int, points: int) -> list[Selection]:
    """Return the few sets of meetups at which the most points are given out, up to the limit."""
    by_meetups = Counter[int]()  # The points of those who come to just this set of meetups.
    for name in {name for each in meetups for name in each.people}:
        by_meetups[sum(1 << at for at, each in enumerate(meetups) if name in each.people)] += (
            welcome + spent.get(name, 0)
        )
    worth = subset_sums(by_meetups.pop(1 << at, 0) for at in range(len(meetups))).astype(np.int32)
    tours = np.arange(len(worth), dtype=np.int32)
    for shared, amount in by_meetups.items():
        worth += (tours & shared > 0) * np.int32(amount)
    fits = worth <= points
    for day in {each.day for each in meetups}:
        that_day = sum(1 << at for at, each in enumerate(meetups) if each.day == day)
        fits &= np.bitwise_count(tours & that_day) <= _VISITS_A_DAY
    fitting = tours[fits]
    top = sorted(fitting[np.argpartition(worth[fits], -RANKED)[-RANKED:]].tolist(), key=lambda at: -worth[at])
    return [Selection((int(worth[tour]),), named(tour, (each.title for each in meetups))) for tour in top]


def _meetup_cases(content: Content) -> Iterator[Case]:
    topics = {topic["title"]: topic for topic in steps.topics(content, "category = 'Meetups'")}
    meetups = [
        _meetup(title, [(post["name"], post["comment"]) for post in steps.comments_in(content, topic)])
        for title, topic in topics.items()
    ]
    sql = """SELECT first_name || ' ' || last_name, date(date_placed), status, total_incl_tax
        FROM order_order JOIN auth_user user ON user.id = user_id"""
    orders, everyone = content.rows("shop", sql), {name for each in meetups for name in each.people}
    for since in cycle(content.mixed(date(2024, 12, 1) + timedelta(weeks=week) for week in range(16))):
        spent = Counter[str]()
        for name, placed, status, total in orders:
            if placed >= since.isoformat() and status != "Cancelled" and name in everyone:
                spent[name] += cents(total)
        welcome = content.chance.randrange(8000, 20000, 250)
        points = (
            round((spent.total() + welcome * len(everyone)) * content.chance.uniform(0.5, 0.6) / 500) * 500
        )
        ranked = _tours(meetups, spent, welcome, points)
        # In a list, a title with "and" would read as two.
        if stands_alone(ranked) and not any(" and " in title for title in ranked[0].names):
            best = ranked[0].names
            check = MustInclude(values=tuple(sorted(best)), wrong=tuple(sorted({*topics} - best)))
            yield Case({"since": f"{since.day} {since:%B %Y}", "welcome": welcome, "points": points}, [check])


def _posts(screen: Screen) -> list[tuple[str, str]]:
    return [(each.author.next("StaticText").name, each.text) for each in steps.comments(screen)]


def _spending(screen: Screen, since: date) -> Counter[str]:
    take(screen.switch_to("shop-admin"))
    spent, url = Counter[str](), address(screen, f"/dashboard/orders/?order_number=&date_from={since}")
    for order in visit_list(screen, url, listed_orders):
        spent[order.customer] += 0 if order.status == "Cancelled" else order.cents
    return spent


@visiting
def _visit_meetups(screen: Screen, since: str, welcome: int, points: int) -> str:
    urls = {topic.title: topic.url for topic in topics_in(screen, "Meetups")}
    meetups = [_meetup(title, visit(screen, url, _posts)) for title, url in urls.items()]
    spent = once(screen, "spent", partial(_spending, screen, datetime.strptime(since, _DATE).date()))
    return stop("; ".join(sorted(_tours(meetups, spent, welcome, points)[0].names)))


def _like_minded(choices: Iterable[Sequence[str]]) -> list[str]:
    """From the voters of each choice. A member has one vote in a poll."""
    pairs = Counter(pair for voters in choices for pair in combinations(sorted(voters), 2))
    return sorted({member for pair, count in pairs.items() if count >= _AGREEMENTS for member in pair})


def _poll_cases(content: Content) -> Iterator[Case]:
    sql = """SELECT choice_id, username, voter_id FROM spirit_comment_poll_commentpollvote
        JOIN auth_user user ON user.id = voter_id"""
    voters, ids = dict[int, list[str]](), {}
    for choice, username, number in content.rows("forum", sql):
        ids[username] = number
        voters.setdefault(choice, []).append(username)
    polls = {topic["title"]: [voters[e["id"]] for e in choices] for topic, choices in steps.polls(content)}
    topic_id = steps.next_topic_id(content)
    [[private]] = content.rows("forum", "SELECT id FROM spirit_category_category WHERE is_private")
    for subject, text in cycle(_INVITATIONS):
        titles = content.chance.sample(sorted(polls), _POLLS)
        members = _like_minded(choice for title in titles for choice in polls[title])
        if 9 <= len(members) <= 16 and sum(len(polls[title]) for title in titles) <= 25:
            invited = (USER_ID, *(ids[member] for member in members))
            checks: list[Check] = [
                inserted(TOPICS, title=subject, category_id=private),
                inserted(COMMENTS, topic_id=topic_id, comment=text),
                *(inserted(PARTICIPANTS, topic_id=topic_id, user_id=each) for each in invited),
                steps.following(topic_id),
            ]
            named = ", ".join(f'"{title}"' for title in titles)
            yield Case({"polls": named, "subject": subject, "text": text}, checks)


def _lists_of_voters(screen: Screen, url: str) -> list[str]:
    open_page(screen, url, any_query=True)
    if results := screen.find("link", "Show results"):
        take(results.click())
    return [address(screen, link) for link in screen.all("link", "View voters")]


def _voters(screen: Screen) -> list[str]:
    return [link.name for link in screen.all("link") if re.search(r"/user/\d+/", link.node.url)]


@visiting
def _invite_like_minded(screen: Screen, polls: str, subject: str, text: str) -> str:
    if steps.is_topic(screen, subject):
        return stop()
    urls, choices = {topic.title: topic.url for topic in topics_in(screen, "Campfire")}, []
    for title in re.findall('"(.+?)"', polls):
        lists = once(screen, title, partial(_lists_of_voters, screen, urls[title]))
        choices += [visit_list(screen, url, _voters) for url in lists]
    if screen.path == "/topic/private/":
        return screen.get("link", "Create private topic").click()
    if screen.path != "/topic/private/publish/":
        return steps.choose_in_menu(screen, "Private topics")
    members = ", ".join(_like_minded(choices))
    form: dict[Name, object] = {"Title:": subject, "Invite users:": members, "Comment:": text}
    return screen.fill_in(form) or screen.get("button", "Publish").click()


TEMPLATES = (
    Template(
        name="across.meetups-of-best-customers",
        sites=("forum", "shop-admin"),
        skill="compare",
        difficulty="hard",
        goals=(
            "We will visit some of the meetups in the forum's Meetups category, at most three on one day. At "
            "a meetup we meet its organiser and everyone who replied that they are coming. Each person we "
            "meet gets loyalty points, just once: {welcome}, plus one for every cent of the totals, with "
            "shipping, of their shop orders that were placed on or after {since} and are not cancelled. We "
            "have {points} points to give. Which meetups use as many of them as possible, and no more? Give "
            "their full titles, and name no others.",
            "Choose any number of topics in the forum's Meetups category, with no more than three meetups on "
            "the same day. Everyone who attends any of them (organisers, and members who said that they will "
            "come) gets {welcome} loyalty points, and one more for each cent spent in the shop. Count each "
            "person once, and add up the order totals, shipping included, from {since} onwards, leaving out "
            "cancelled orders. The points must add up to as much as possible without passing {points}. "
            "Answer with just the chosen topics' full titles.",
        ),
        needs=("the day of each meetup, and who is coming", "the orders that were placed since {since}"),
        sources=("topic", "orders"),
        cases=_meetup_cases,
        solve=_visit_meetups,
        count=10,
        max_steps=100,
    ),
    Template(
        name="forum.like-minded-voters",
        skill="filter",
        difficulty="hard",
        goals=(
            "Two members are like-minded if they both voted for the same choice in at least three of "
            "these six polls in Campfire: {polls}. Find every member who is like-minded with at least one "
            'other. Invite all of them, and nobody else, to one new private topic with the title "{subject}" '
            'and the text "{text}" Do not vote.',
            "Without voting, see who voted for what in these six Campfire polls: {polls}. Find all pairs of "
            "members who gave the same answer as each other in three or more of the six. Then start one "
            'private topic, titled "{subject}", for exactly the members who are in any such pair, with '
            'the text "{text}"',
        ),
        needs=("the voters of every choice in the polls {polls}", "the form for a private topic"),
        sources=("topic", "topic-form"),
        cases=_poll_cases,
        solve=_invite_like_minded,
        count=10,
        max_steps=100,
    ),
)
