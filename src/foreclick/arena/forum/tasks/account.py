"""The signed-in member's own votes, likes, subscriptions and settings."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle
from sqlite3 import Row

from foreclick.arena.forum.tasks import steps
from foreclick.arena.forum.tasks.steps import SUBSCRIPTIONS, USER_ID
from foreclick.arena.screen import Name, Screen, each_in_turn, stop
from foreclick.arena.templates import (
    Case,
    Content,
    Template,
    allowing,
    by_ordinal,
    changed,
    in_groups,
    inserted,
)
from foreclick.core.checks import Cell, Database

_VOTES, LIKES = "spirit_comment_poll_commentpollvote", "spirit_comment_like_commentlike"
MOVES = {
    "Utrecht": "Amsterdam", "Leipzig": "Berlin", "Aarhus": "Copenhagen", "Galway": "Dublin",
    "Porto": "Lisbon", "Sheffield": "London", "Granada": "Madrid", "Bergen": "Oslo", "Grenoble": "Paris",
    "Brno": "Prague", "Bolzano": "Rome", "Kiruna": "Stockholm", "Tartu": "Tallinn", "Innsbruck": "Vienna",
    "Zakopane": "Warsaw",
}  # fmt: skip
# Spirit keeps the choices as bits of one number.
WHEN, ABOUT = {"weekly": 4, "immediately": 2}, {"mentions": 8, "replies": 16}


def _vote_cases(content: Content) -> Iterator[Case]:
    withdrawn = allowing(inserted(_VOTES, is_removed=1))
    for topic, choices in steps.polls(content):
        choice = content.chance.choice(choices)
        if choice["close_at"] is None:
            voted = inserted(_VOTES, choice_id=choice["id"], is_removed=0)
            yield Case({"title": topic["title"], "choice": choice["description"]}, [voted, withdrawn])


def _vote(screen: Screen, title: str, choice: str) -> str:
    """The results do not say how one voted. The form does, when it has just been opened."""
    if action := steps.open_topic(screen, title):
        return action
    if link := screen.find("link", "Show vote choices"):
        screen.notes["is_fresh"] = True
        return stop() if screen.notes.get("has_voted") else link.click()
    is_fresh = screen.notes.pop("is_fresh", False)
    if action := screen.get("radio", choice).set(True):
        return action
    screen.notes["has_voted"] = True
    return stop() if is_fresh else screen.get("button", "Vote").click()


def likeable(content: Content) -> list[Row]:
    liked = f"SELECT comment_id FROM {LIKES} WHERE user_id = {USER_ID}"
    return steps.topics(content, f"user_id != {USER_ID} AND NOT is_recent AND opening_id NOT IN ({liked})")


def _like_cases(content: Content) -> Iterator[Case]:
    for pair in in_groups(likeable(content), 2):
        checks = [inserted(LIKES, comment_id=topic["opening_id"]) for topic in pair]
        yield Case(by_ordinal(pair, "title"), checks)


def set_like(screen: Screen, title: str, *, is_liked: bool) -> str | None:
    if action := steps.open_topic(screen, title):
        return action
    post = steps.opening(screen)
    return None if post.is_liked == is_liked else post.heart.click()


def like(screen: Screen, **titles: str) -> str:
    return each_in_turn(screen, titles.values(), partial(set_like, screen, is_liked=True)) or stop()


def _follow_cases(content: Content) -> Iterator[Case]:
    undone = allowing(inserted(SUBSCRIPTIONS, is_active=0))
    for three in in_groups(steps.topics(content, "NOT is_followed AND NOT is_closed"), 3):
        checks = [inserted(SUBSCRIPTIONS, topic_id=each["id"], is_active=1) for each in three]
        yield Case(by_ordinal(three, "title"), [*checks, undone])


def follow(screen: Screen, **titles: str) -> str:
    for title in titles.values():
        if title not in screen.notes:
            if action := steps.open_topic(screen, title):
                return action
            if button := screen.find("button", "Notify Me"):
                return button.click()
            screen.notes[title] = "followed"
    return stop()


def preferences(**cells: Cell) -> Database:
    return changed("spirit_user_userprofile", ("location", "timezone", "notify"), user_id=USER_ID, **cells)


def _preference_cases(content: Content) -> Iterator[Case]:
    wishes = cycle((when, about) for when in WHEN for about in ABOUT)
    for (town, capital), (when, about) in zip(MOVES.items(), wishes, strict=False):
        zone = f"Europe/{capital}"
        saved = preferences(location=town, timezone=zone, notify=WHEN[when] | ABOUT[about])
        yield Case({"town": town, "zone": zone, "when": when, "about": about}, [saved])


def set_preferences(screen: Screen, town: str, zone: str = "", when: str = "", about: str = "") -> str:
    if screen.path != "/user/":
        link = screen.find("link", "Preferences")
        return link.click() if link else steps.choose_in_menu(screen, "Profile")
    given = {"Location:": town, "Time zone:": zone, "Email notifications:": when.capitalize()}
    form: dict[Name, object] = {label: value for label, value in given.items() if value}
    form |= {f"Email {each}:": each == about for each in ABOUT if about}
    if action := screen.fill_in(form):
        screen.notes["is_edited"] = True
        return action
    if screen.notes.pop("is_edited", False) or not screen.shows("Your profile has been updated"):
        return screen.get("button", "Save").click()
    return stop()


TEMPLATES = (
    Template(
        name="forum.vote",
        skill="edit",
        difficulty="easy",
        goals=(
            'Vote for "{choice}" in the forum poll "{title}"',
            'Answer the poll "{title}" with "{choice}".',
        ),
        needs=('the poll "{title}"',),
        sources=("topic {title}",),
        cases=_vote_cases,
        solve=_vote,
        held_out=True,
    ),
    Template(
        name="forum.like-two",
        skill="edit",
        difficulty="medium",
        goals=(
            'Like the opening posts of the topics "{first}" and "{second}".',
            'Give a like to the first post in "{first}", and to the first post in "{second}".',
        ),
        needs=('the first post in "{first}"', 'the first post in "{second}"'),
        sources=("topic {first}", "topic {second}"),
        cases=_like_cases,
        solve=like,
    ),
    Template(
        name="forum.follow-three",
        skill="edit",
        difficulty="medium",
        goals=(
            'Turn on notifications for the topics "{first}", "{second}" and "{third}".',
            'Without posting, have the forum notify me of replies to "{first}", "{second}" and "{third}".',
        ),
        needs=('the topic "{first}"', 'the topic "{second}"', 'the topic "{third}"'),
        sources=("topic {first}", "topic {second}", "topic {third}"),
        cases=_follow_cases,
        solve=follow,
    ),
    Template(
        name="forum.preferences",
        skill="edit",
        difficulty="medium",
        goals=(
            "I have moved. On the forum, set my location to {town} and my time zone to {zone}, "
            "and have it email me {when}, about {about} only.",
            "Update my forum preferences: location {town}, time zone {zone}, "
            "and email notifications sent {when}, for {about} and nothing else.",
        ),
        needs=("the preferences page",),
        sources=("preferences",),
        cases=_preference_cases,
        solve=set_preferences,
    ),
)
