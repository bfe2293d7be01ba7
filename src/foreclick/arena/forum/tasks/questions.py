"""Questions about what members wrote, and finding one's way to a member."""

import re
from collections import defaultdict
from collections.abc import Iterator

from foreclick.arena.forum.tasks import steps
from foreclick.arena.forum.tasks.steps import USER_ID
from foreclick.arena.screen import Screen, stop
from foreclick.arena.templates import Case, Content, Template, by_ordinal
from foreclick.core.checks import Exact, MustInclude, Url

DECLINING = re.compile(r"cannot|will miss|Not this time|wish I could|have to pass")
_DISTANCE, _PRICE = re.compile(r"(\d+) km"), re.compile(r"Asking (\d+) euros")
_LISTING = re.compile(r"For sale: (.+) \(\w+\)")
_SHARE = re.compile(r"(.+), (\d+)%$")


def _number(pattern: re.Pattern[str], text: str) -> int:
    return int(pattern.findall(text)[0])


def _most_liked_cases(content: Content) -> Iterator[Case]:
    for topic in steps.topics(content, "NOT is_recent"):
        first, *replies = steps.comments_in(content, topic)
        ranked = sorted(replies, key=lambda reply: -reply["likes_count"])
        is_clear = len(ranked) > 2 and ranked[0]["likes_count"] > ranked[1]["likes_count"]
        if is_clear and ranked[0]["user_id"] not in (first["user_id"], USER_ID):
            author = Exact(value=ranked[0]["username"], also=(ranked[0]["name"],))
            yield Case({"title": topic["title"]}, [author])


def _most_liked(screen: Screen, title: str) -> str:
    if action := steps.open_topic(screen, title):
        return action
    _, *replies = steps.comments(screen)
    return stop(max(replies, key=lambda reply: reply.likes).author.name)


def _poll_leader_cases(content: Content) -> Iterator[Case]:
    for topic, choices in steps.polls(content):
        if choices[0]["description"].casefold() not in topic["title"].casefold():
            yield Case({"title": topic["title"]}, [Exact(value=choices[0]["description"])])


def _poll_leader(screen: Screen, title: str) -> str:
    if action := steps.open_topic(screen, title):
        return action
    shares = {found[1]: int(found[2]) for text in screen.texts if (found := _SHARE.match(text))}
    return stop(max(shares, key=shares.__getitem__)) if shares else screen.get("link", "Show results").click()


def _attendee_cases(content: Content) -> Iterator[Case]:
    for topic in steps.topics(content, "category = 'Meetups'"):
        _, *replies = steps.comments_in(content, topic)
        absent = tuple(reply["username"] for reply in replies if DECLINING.search(reply["comment"]))
        coming = tuple(reply["username"] for reply in replies if reply["username"] not in absent)
        yield Case({"title": topic["title"]}, [MustInclude(values=coming, wrong=absent)])


def _attendees(screen: Screen, title: str) -> str:
    if action := steps.open_topic(screen, title):
        return action
    _, *replies = steps.comments(screen)
    return stop(", ".join(reply.author.name for reply in replies if not DECLINING.search(reply.text)))


def _total_distance_cases(content: Content) -> Iterator[Case]:
    reports = steps.topics(content, "category = 'Trip Reports'")
    while True:
        three = content.chance.sample(reports, 3)
        total = sum(_number(_DISTANCE, report["opening"]) for report in three)
        yield Case(by_ordinal(three, "title"), [Exact(value=str(total), also=(f"{total} km",))])


def _total_distance(screen: Screen, **titles: str) -> str:
    distances = screen.notes.setdefault("distances", {})
    for title in titles.values():
        if title not in distances:
            if action := steps.open_topic(screen, title):
                return action
            distances[title] = _number(_DISTANCE, steps.opening(screen).text)
    return stop(sum(distances.values()))


def _cheapest_cases(content: Content) -> Iterator[Case]:
    prices = defaultdict(list)
    for listing in steps.topics(content, "category = 'Buy and Sell' AND NOT is_closed"):
        prices[_LISTING.findall(listing["title"])[0]].append(_number(_PRICE, listing["opening"]))
    for item, asked in prices.items():
        yield Case({"item": item}, [Exact(value=str(min(asked)), also=(f"{min(asked)} euros",))])


def _cheapest(screen: Screen, item: str) -> str:
    if "listings" not in screen.notes:
        if action := steps.search(screen, item):
            return action
        links = screen.all("link", re.compile(rf"For sale: {re.escape(item)} \("))
        screen.notes |= {"listings": [link.name for link in links], "prices": []}
    unread, prices = screen.notes["listings"], screen.notes["prices"]
    if steps.is_topic(screen, unread[0]):
        unread.pop(0)
        if not steps.is_closed(screen):
            prices.append(_number(_PRICE, steps.opening(screen).text))
        return "go_back()" if unread else stop(min(prices))
    return steps.search(screen, item) or screen.get("link", unread[0]).click()


def _authors_topics_cases(content: Content) -> Iterator[Case]:
    for topic in steps.topics(content, f"user_id != {USER_ID}"):
        place = f"forum/user/topics/{topic['user_id']}/{topic['username']}/"
        yield Case({"title": topic["title"]}, [Url(any_of=(place,))])


def _authors_topics(screen: Screen, title: str) -> str:
    if screen.path.startswith("/user/topics/") and screen.find("link", title):
        return stop()
    if (author := screen.notes.get("author")) and screen.tree.title.startswith(f"{author} comments"):
        return screen.get("link", "Comments").next("link", "Topics").click()
    if action := steps.open_topic(screen, title):
        return action
    screen.notes["author"] = steps.opening(screen).author.name
    return steps.opening(screen).author.click()


TEMPLATES = (
    Template(
        name="forum.most-liked-reply",
        skill="compare",
        difficulty="easy",
        goals=(
            'Who wrote the reply with the most likes in the forum topic "{title}"? Give the username.',
            'Of the replies to "{title}", one has the most likes. What is the username of its author?',
        ),
        needs=('the likes and author of each reply in "{title}"',),
        sources=("topic {title}",),
        cases=_most_liked_cases,
        solve=_most_liked,
    ),
    Template(
        name="forum.poll-leader",
        skill="inspect",
        difficulty="easy",
        goals=(
            'Which choice has the most votes in the forum poll "{title}"? Do not vote.',
            'Without voting, find the most popular answer to the poll "{title}".',
        ),
        needs=('the results of the poll "{title}"',),
        sources=("topic {title}",),
        cases=_poll_leader_cases,
        solve=_poll_leader,
    ),
    Template(
        name="forum.who-is-coming",
        skill="filter",
        difficulty="medium",
        goals=(
            'List the usernames of everyone who replied that they are coming to the meetup "{title}".',
            'Who has accepted the invitation in the forum topic "{title}"? Give only their usernames.',
        ),
        needs=('each reply in "{title}", and its author',),
        sources=("topic {title}",),
        cases=_attendee_cases,
        solve=_attendees,
    ),
    Template(
        name="forum.total-distance",
        skill="count",
        difficulty="hard",
        goals=(
            'How many kilometres do the trip reports "{first}", "{second}" and "{third}" cover in all?',
            'Add up the distances, in km, that were walked in "{first}", "{second}" and "{third}".',
        ),
        needs=('the distance in "{first}"', 'the distance in "{second}"', 'the distance in "{third}"'),
        sources=("topic {first}", "topic {second}", "topic {third}"),
        cases=_total_distance_cases,
        solve=_total_distance,
        held_out=True,
    ),
    Template(
        name="forum.cheapest-listing",
        skill="compare",
        difficulty="hard",
        goals=(
            'What is the lowest price, in euros, among the unsold listings for "{item}" on the forum?',
            'I want to buy second-hand: "{item}". How many euros is the cheapest one that is still for sale?',
        ),
        needs=('the price in each listing for "{item}"', "which of them are sold"),
        sources=("topic {item}",),
        cases=_cheapest_cases,
        solve=_cheapest,
    ),
    Template(
        name="forum.topics-by-author",
        skill="navigate",
        difficulty="medium",
        goals=(
            'Open the list of all topics that were started by the member who started "{title}".',
            'Find who began the topic "{title}", and show the Topics tab of their profile.',
        ),
        needs=('who started "{title}"',),
        sources=("topic {title}",),
        cases=_authors_topics_cases,
        solve=_authors_topics,
    ),
)
