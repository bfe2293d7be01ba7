"""Puts the threads in Spirit's tables, with their likes, votes and notifications."""

from datetime import datetime, timedelta
from random import Random
from typing import Any

from django.contrib.auth.models import User
from djconfig.models import Config
from spirit.category.models import Category
from spirit.comment.like.models import CommentLike
from spirit.comment.models import Comment
from spirit.comment.poll.models import CommentPoll, CommentPollChoice, CommentPollVote
from spirit.core.utils.markdown import Markdown
from spirit.topic.models import Topic
from spirit.topic.notification.models import TopicNotification
from spirit.topic.private.models import TopicPrivate
from spirit.topic.unread.models import TopicUnread
from spirit.user.models import UserProfile

from foreclick.arena.catalogue import EPOCH
from foreclick.arena.company import CUSTOMERS, STAFF, USER, Person
from foreclick.arena.forum.seed.own import add_own_records
from foreclick.arena.forum.seed.threads import PRIVATE, Post, Thread, all_threads, content
from foreclick.arena.host.search import index_everything

_IDS = {person: number for number, person in enumerate((USER, *STAFF, *CUSTOMERS), 1)}
_OTHERS = [_IDS[person] for person in CUSTOMERS]
_LAST_READ = EPOCH - timedelta(days=45)
_POLLS_RUN_FOR = timedelta(days=170)


def seed() -> None:
    chance, community = Random("forum"), content("community")
    Config.objects.bulk_create(Config(key=key, value=value) for key, value in community["site"].items())
    _add_members(chance)
    Category.objects.create(title=PRIVATE, is_private=True)
    for place, (title, color, description) in enumerate(community["categories"]):
        Category.objects.create(title=title, color=color, description=description, sort=place)
    Category.objects.filter(title="Announcements").update(is_closed=True)
    for thread in all_threads(chance):
        _add_thread(thread, chance)
    add_own_records(Random("own"), _IDS[USER], _OTHERS)
    index_everything()


def _add_members(chance: Random) -> None:
    towns = content("market")["towns"]
    User.objects.bulk_create(_account(person, chance) for person in _IDS)
    UserProfile.objects.bulk_create(
        UserProfile(
            user_id=number,
            slug=person.username,
            nickname=person.username,
            location="Helsinki" if person == USER else chance.choice(towns),
            is_moderator=person in STAFF,
            is_verified=True,
        )
        for person, number in _IDS.items()
    )
    for number in _IDS.values():  # Saving would set it to now.
        seen = EPOCH - timedelta(hours=chance.randint(1, 36))
        UserProfile.objects.filter(user_id=number).update(last_seen=seen)


def _account(person: Person, chance: Random) -> Any:
    return User(
        id=_IDS[person],
        username=person.username,
        first_name=person.first,
        last_name=person.last,
        email=person.email,
        password="!",
        date_joined=EPOCH - timedelta(days=chance.randint(470, 900)),
    )


def _add_thread(thread: Thread, chance: Random) -> None:
    dates = _dates(thread, chance)
    topic = Topic.objects.create(
        user_id=_IDS[thread.posts[0].author],
        category=Category.objects.get(title=thread.category),
        title=thread.title,
        date=dates[0],
        last_active=dates[-1],
        is_pinned=thread.is_pinned,
        is_globally_pinned=thread.is_pinned and thread.is_closed,
        is_closed=thread.is_closed,
        comment_count=len(dates),
    )
    comments = [_add_comment(topic, *each, chance) for each in zip(thread.posts, dates, strict=True)]
    writers = sorted({comment.user_id for comment in comments})
    if thread.category == PRIVATE:
        TopicPrivate.objects.bulk_create(TopicPrivate(user_id=each, topic=topic) for each in writers)
    else:
        _add_likes(comments, chance)
    if _IDS[USER] in writers:
        _notify_user(comments[-1])


def _dates(thread: Thread, chance: Random) -> list[datetime]:
    longest_pause = min(timedelta(days=2), (EPOCH - thread.begun) / len(thread.posts))
    dates = [thread.begun]
    for _ in thread.posts[1:]:
        dates.append((dates[-1] + longest_pause * chance.uniform(0.05, 1)).replace(second=0, microsecond=0))
    return dates


def _add_comment(topic: Any, post: Post, date: datetime, chance: Random) -> Any:
    markdown = Markdown()
    comment = Comment.objects.create(
        topic=topic, user_id=_IDS[post.author], comment=post.text, comment_html=markdown(post.text), date=date
    )
    if choices := markdown.get_polls()["choices"]:
        _add_poll(comment, choices, chance)
    return comment


def _add_poll(comment: Any, choices: list[dict[str, Any]], chance: Random) -> None:
    end = comment.date + _POLLS_RUN_FOR
    poll = CommentPoll.objects.create(comment=comment, name="main", close_at=end if end < EPOCH else None)
    voters = chance.sample(_OTHERS, len(_OTHERS))
    for choice, count in zip(choices, chance.sample(range(1, 20, 2), len(choices)), strict=True):
        row = CommentPollChoice.objects.create(
            poll=poll, number=choice["number"], description=choice["description"], vote_count=count
        )
        votes = (CommentPollVote(voter_id=voters.pop(), choice=row) for _ in range(count))
        CommentPollVote.objects.bulk_create(votes)


def _add_likes(comments: list[Any], chance: Random) -> None:
    likes: list[Any] = []
    for comment in comments:
        fans = [each for each in _OTHERS if each != comment.user_id]
        fans = chance.sample(fans, min(int(chance.expovariate(80 / len(comment.comment))), 12))
        if comment.user_id != _IDS[USER] and chance.random() < 0.02:
            fans.append(_IDS[USER])
        comment.likes_count = len(fans)
        likes += (CommentLike(user_id=each, comment=comment, date=comment.date) for each in fans)
    CommentLike.objects.bulk_create(likes)
    Comment.objects.bulk_update(comments, ["likes_count"])


def _notify_user(last: Any) -> None:
    is_own = last.user_id == _IDS[USER]
    about = {"user_id": _IDS[USER], "topic": last.topic, "date": last.date}
    about["is_read"] = is_own or last.date < _LAST_READ
    news = TopicNotification.MENTION if f"@{USER.username}" in last.comment else TopicNotification.COMMENT
    action = TopicNotification.UNDEFINED if is_own else news
    TopicNotification.objects.create(comment=last, action=action, is_active=True, **about)
    TopicUnread.objects.create(**about)
