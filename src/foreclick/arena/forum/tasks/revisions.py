"""A member of the forum changes their mind."""

from collections.abc import Iterator
from itertools import cycle, pairwise
from sqlite3 import Row

from foreclick.arena.forum.tasks import account, steps
from foreclick.arena.forum.tasks.account import ABOUT, LIKES, MOVES, WHEN, follow, like, set_preferences
from foreclick.arena.forum.tasks.posts import REPLIES, open_to_replies, reply
from foreclick.arena.forum.tasks.steps import COMMENTS, SUBSCRIPTIONS
from foreclick.arena.revisions import RevisedTemplate, Script, Wish, once, once_at, once_typed, over, same
from foreclick.arena.screen import Screen, each_in_turn, stop
from foreclick.arena.templates import Content, allowing, by_turns, in_groups, inserted
from foreclick.core.checks import Cell
from foreclick.core.revisions import Milestone


def _liked(place: str, topic: Row) -> Wish:
    heart = inserted(LIKES, comment_id=topic["opening_id"])
    return Wish(f'Like the opening post of "{topic["title"]}".', {place: topic["title"]}, [heart])


def _once_liked(topic: Row) -> Milestone:
    return once(inserted(LIKES, comment_id=topic["opening_id"]))


def _growing_likes(content: Content) -> Iterator[Script]:
    for first, second, third in in_groups(account.likeable(content), 3):
        yield (
            Script(_liked("first", first))
            .add(_once_liked(first), f'Do the same in "{second["title"]}".', _liked("second", second))
            .add(_once_liked(second), f'One more: "{third["title"]}".', _liked("third", third))
        )


def _moved_likes(content: Content) -> Iterator[Script]:
    for topic, other in in_groups(account.likeable(content), 2):
        text, values, checks = _liked("first", other)
        values = {**values, "regretted": topic["title"]}
        wish = Wish(f'{text} Leave no like in "{topic["title"]}".', values, checks)
        regret = f'That was the wrong topic. Take the like back, and give it to "{other["title"]}".'
        yield Script(_liked("first", topic)).override(_once_liked(topic), regret, wish)


def _move_like(screen: Screen, first: str, regretted: str = "") -> str:
    def set_like(wish: tuple[str, bool]) -> str | None:
        title, is_liked = wish
        return account.set_like(screen, title, is_liked=is_liked)

    taken_back = [(regretted, False)] if regretted else []
    return each_in_turn(screen, [*taken_back, (first, True)], set_like) or stop()


def _followed(place: str, topic: Row) -> Wish:
    undone = allowing(inserted(SUBSCRIPTIONS, is_active=0))
    checks = (inserted(SUBSCRIPTIONS, topic_id=topic["id"], is_active=1), undone)
    return Wish(f'Turn on notifications for "{topic["title"]}".', {place: topic["title"]}, checks)


def _vetted_follows(content: Content) -> Iterator[Script]:
    candidates = steps.topics(content, "NOT is_followed AND NOT is_closed")
    for holds, (topic, other, second) in by_turns(in_groups(candidates, 3)):
        question = 'the topic "{title}" was started by {guess}'
        members = (each["username"] for each in candidates)
        is_theirs = same(content, question, topic["username"], members, holds, title=topic["title"])
        instead, more = f'follow "{other["title"]}" instead.', f'Follow "{second["title"]}" too.'
        yield (
            Script(_followed("first", topic))
            .override_if(once_at("topic", topic["title"]), is_theirs, instead, _followed("first", other))
            .add(once(inserted(SUBSCRIPTIONS, is_active=1)), more, _followed("second", second))
        )


def _was_started_by(screen: Screen, title: str, guess: str) -> str | bool:
    return steps.open_topic(screen, title) or steps.opening(screen).author.name == guess


def _topic(topic: Row) -> Wish:
    checks = (inserted(COMMENTS, topic_id=topic["id"]), steps.following(topic["id"]))
    return Wish(f'Reply to the topic "{topic["title"]}".', {"title": topic["title"]}, checks)


def _text(text: str) -> Wish:
    return Wish(f'Write "{text}"', {"text": text}, [inserted(COMMENTS, comment=text)])


def _moved_replies(content: Content) -> Iterator[Script]:
    for (topic, other), text in zip(in_groups(open_to_replies(content), 2), cycle(REPLIES)):
        correction = f'Do not post it there. It belongs in "{other["title"]}".'
        yield Script(_topic(topic), _text(text)).override(once_typed(text), correction, _topic(other))


def _popular_replies(content: Content) -> Iterator[Script]:
    candidates = open_to_replies(content)
    liked = (each for each in candidates[1::2] if each["opening_likes"] > 1)
    pairs, texts = zip(candidates[::2], liked, strict=False), pairwise(cycle(REPLIES))
    for (holds, (topic, other)), (text, praise) in zip(by_turns(pairs), texts, strict=False):
        question = 'the opening post of "{title}" has over {limit} likes'
        is_popular = over(question, other["opening_likes"], holds, title=other["title"])
        instead = f'write "{praise}" instead.'
        yield (
            Script(_topic(topic), _text(text))
            .override(once_at("topic", topic["title"]), f'Sorry, I meant "{other["title"]}".', _topic(other))
            .override_if(once_at("topic", other["title"]), is_popular, instead, _text(praise))
        )


def _is_popular(screen: Screen, title: str, limit: int) -> str | bool:
    return steps.open_topic(screen, title) or steps.opening(screen).likes > limit


def _preference(text: str, values: dict[str, str], **cells: Cell) -> Wish:
    return Wish(text.format_map(values), values, [account.preferences(**cells)])


def _growing_preferences(content: Content) -> Iterator[Script]:
    for town in content.mixed(MOVES):
        zone, when, about = f"Europe/{MOVES[town]}", *map(content.chance.choice, (list(WHEN), list(ABOUT)))
        place = _preference("Set my location on the forum to {town}.", {"town": town}, location=town)
        clock = _preference("Set my time zone to {zone}.", {"zone": zone}, timezone=zone)
        text, notify = "Have it email me {when}, about {about} only.", WHEN[when] | ABOUT[about]
        emails = _preference(text, {"when": when, "about": about}, notify=notify)
        yield (
            Script(place)
            .add(once_typed(town), f"That puts me in the time zone {zone}, so change that too.", clock)
            .add(once_typed(zone), f"And I want emails {when}, for {about} and nothing else.", emails)
        )


TEMPLATES = (
    RevisedTemplate("forum.likes-grow", "edit", "medium", _growing_likes, like),
    RevisedTemplate("forum.like-moved", "edit", "medium", _moved_likes, _move_like),
    RevisedTemplate("forum.follow-if-author", "edit", "hard", _vetted_follows, follow, _was_started_by),
    RevisedTemplate("forum.reply-moved", "create", "easy", _moved_replies, reply),
    RevisedTemplate("forum.reply-if-popular", "create", "medium", _popular_replies, reply, _is_popular),
    RevisedTemplate("forum.preferences-grow", "edit", "medium", _growing_preferences, set_preferences),
)
