"""The seeded topics as cases need them, and the changes that several tasks expect."""

import sqlite3
from collections.abc import Iterator

from foreclick.arena.templates import Content
from foreclick.core.checks import Rows

SITE = ("forum",)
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


def topics(content: Content, condition: str = "true") -> list[sqlite3.Row]:
    return content.shuffled("forum", f"SELECT * FROM ({_TOPICS}) WHERE {condition}")


def comments_in(content: Content, topic: sqlite3.Row) -> list[sqlite3.Row]:
    return content.rows(
        "forum",
        f"""SELECT comment.*, username, first_name || ' ' || last_name AS name
        FROM {COMMENTS} comment JOIN auth_user user ON user.id = user_id WHERE topic_id = ? ORDER BY date""",
        topic["id"],
    )


def polls(content: Content) -> Iterator[tuple[sqlite3.Row, list[sqlite3.Row]]]:
    """Each topic that has a poll, and its choices with the most popular first."""
    for topic in topics(content, "opening LIKE '%[poll %'"):
        choices = """SELECT choice.*, close_at FROM spirit_comment_poll_commentpollchoice choice
        JOIN spirit_comment_poll_commentpoll poll ON poll.id = poll_id
        WHERE comment_id = ? ORDER BY vote_count DESC"""
        yield topic, content.rows("forum", choices, topic["opening_id"])


def next_topic_id(content: Content) -> int:
    return int(content.rows("forum", f"SELECT max(id) + 1 FROM {TOPICS}")[0][0])


def following(topic_id: int) -> Rows:
    """Whoever writes in a topic is subscribed to it."""
    return Rows(table=SUBSCRIPTIONS, change="insert", where={"topic_id": topic_id})
