"""The seeded topics, shared checks, and steps through the forum. A step returns None once it has arrived."""

import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

from foreclick.arena.screen import Screen, ScreenElement
from foreclick.arena.templates import Content, allowing, inserted
from foreclick.core.checks import NoSideEffects

_PROFILE = re.compile(r"/user/\d+/")
_LIKES = re.compile(r"(?:like )?\((\d+)\)$")
USER_ID = 1
TOPICS, COMMENTS = "spirit_topic_topic", "spirit_comment_comment"
SUBSCRIPTIONS = "spirit_topic_notification_topicnotification"

# Every public topic, with its opening comment. Those of many pages are left out.
_TOPICS = f"""
SELECT topic.id, topic.title, topic.is_closed, category.title AS category, topic.user_id, username,
    min(comment.id) AS opening_id, comment.comment AS opening, comment.likes_count AS opening_likes,
    topic.id IN (SELECT topic_id FROM {SUBSCRIPTIONS}) AS is_followed,
    topic.id IN (SELECT id FROM {TOPICS} ORDER BY last_active DESC LIMIT 20) AS is_recent
FROM {TOPICS} topic
JOIN spirit_category_category category ON category.id = category_id
JOIN auth_user user ON user.id = topic.user_id
JOIN {COMMENTS} comment ON topic_id = topic.id
WHERE NOT is_private AND comment_count < 15
GROUP BY topic.id"""


@dataclass(frozen=True)
class Comment:
    """`heart` is the link that likes or unlikes it, and plain text on one's own."""

    author: ScreenElement
    text: str
    heart: ScreenElement

    @property
    def likes(self) -> int:
        return int(_LIKES.findall(self.heart.name)[0])

    @property
    def is_liked(self) -> bool:
        return self.heart.name.startswith("remove like")


def comments(screen: Screen) -> Iterator[Comment]:
    """A comment has no element of its own. It runs from its author's link to its row of actions."""
    top = [each for each in screen.all(None) if screen.tree.depths[each.line] == 1]
    author, paragraphs = None, list[str]()
    for each in top:
        if each.node.role == "link" and _PROFILE.search(each.node.url):
            author, paragraphs = each, []
        elif each.node.role == "paragraph":
            paragraphs.append(each.text)
        elif author and each.find("link", "report"):
            yield Comment(author, " ".join(paragraphs), each.get(None, _LIKES))


def opening(screen: Screen) -> Comment:
    return next(comments(screen))


def is_topic(screen: Screen, title: str) -> bool:
    has_title = screen.tree.title.startswith(f"{title} - ")
    return has_title and bool(re.match(r"/topic/(private/)?\d", screen.path))


def is_closed(screen: Screen) -> bool:
    return screen.get("heading").name.removeprefix("Pinned ").startswith("Closed ")


def search(screen: Screen, words: str) -> str | None:
    if screen.path == "/search/" and screen.query == {"q": words}:
        return None
    header = screen.get("banner")
    box = header.find("searchbox")
    return box.fill(words, enter=True) if box else header.get("link", "Search").click()


def open_topic(screen: Screen, title: str) -> str | None:
    """At its first page. Lists of topics link to where one stopped reading, and search results do not."""
    if is_topic(screen, title) and screen.query.get("page", "1") == "1":
        return None
    link = screen.find("link", title)
    if link and "page=" not in link.node.url and "/topic/" in link.node.url:
        return link.click()
    return search(screen, title) or screen.get("link", title).click()


def choose_in_menu(screen: Screen, entry: str) -> str:
    header = screen.get("banner")
    if link := header.find("link", entry):
        return link.click()
    return header.get("link", "Notifications").next("link").click()


def topics(content: Content, condition: str = "true") -> list[sqlite3.Row]:
    return content.shuffled("forum", f"SELECT * FROM ({_TOPICS}) WHERE {condition}")


def comments_in(content: Content, topic: sqlite3.Row) -> list[sqlite3.Row]:
    sql = f"""SELECT comment.*, username, first_name || ' ' || last_name AS name
        FROM {COMMENTS} comment JOIN auth_user user ON user.id = user_id WHERE topic_id = ? ORDER BY date"""
    return content.rows("forum", sql, topic["id"])


def polls(content: Content) -> Iterator[tuple[sqlite3.Row, list[sqlite3.Row]]]:
    """Each topic that has a poll, and its choices with the most popular first."""
    for topic in topics(content, "opening LIKE '%[poll %'"):
        choices = """SELECT choice.*, close_at FROM spirit_comment_poll_commentpollchoice choice
        JOIN spirit_comment_poll_commentpoll poll ON poll.id = poll_id
        WHERE comment_id = ? ORDER BY vote_count DESC"""
        yield topic, content.rows("forum", choices, topic["opening_id"])


def next_topic_id(content: Content) -> int:
    return int(content.rows("forum", f"SELECT max(id) + 1 FROM {TOPICS}")[0][0])


def following(topic_id: int) -> NoSideEffects:
    """Whoever writes in a topic is subscribed to it."""
    return allowing(inserted(SUBSCRIPTIONS, topic_id=topic_id))
