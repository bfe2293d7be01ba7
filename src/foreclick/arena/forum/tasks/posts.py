"""Replies, new topics and private messages."""

from collections.abc import Iterator
from itertools import cycle
from sqlite3 import Row

from foreclick.arena.forum.tasks import steps
from foreclick.arena.forum.tasks.steps import COMMENTS, TOPICS, USER_ID
from foreclick.arena.screen import Name, Screen, impossible, stop
from foreclick.arena.templates import Case, Content, Template, inserted
from foreclick.core.checks import Database, Impossible

REPLIES = (
    "Thanks, this was useful to me too.",
    "I had the same question last week.",
    "Is there any news on this?",
    "Saving this for my next trip.",
)
_REPLY_GOALS = ('Reply to the forum topic "{title}" with: {text}', 'Post the comment "{text}" in "{title}".')
_QUESTIONS = {
    "Tents and Sleeping": ("Bivvy bag", "Silk liner", "Foam mat", "Pyramid tent"),
    "Clothing and Boots": ("Rain poncho", "Wind shirt", "Wool anorak", "Sun hoodie"),
    "Packs and Cooking": ("Twig stove", "Frameless pack", "Pressure cooker", "Wooden cup"),
    "Trailhead App": ("Voice guidance", "Slope shading", "Weather layer"),
}
_ASKING = (
    "Has anyone here tried it?",
    "I would like to hear of your experience.",
    "Is it any good in Lapland?",
)
_NOTES = (
    ("Lift to the meetup", "Do you know if anyone is driving from Kallio?"),
    ("Bringing a friend", "Is there room for one more person?"),
    ("Rain plan", "Will it go ahead if the weather is bad?"),
    ("Starting time", "What time should I be there?"),
)
PARTICIPANTS = "spirit_topic_private_topicprivate"


def _posted(topic_id: int, text: str) -> Database:
    return inserted(COMMENTS, topic_id=topic_id, comment=text)


def _begun(title: str, category_id: int) -> Database:
    return inserted(TOPICS, title=title, category_id=category_id)


def _category_id(content: Content, title: str) -> int:
    return int(content.rows("forum", "SELECT id FROM spirit_category_category WHERE title = ?", title)[0][0])


def open_to_replies(content: Content) -> list[Row]:
    return steps.topics(content, "NOT is_closed AND category NOT IN ('Meetups', 'Campfire')")


def _reply_cases(content: Content) -> Iterator[Case]:
    for topic, text in zip(open_to_replies(content), cycle(REPLIES)):
        posted = _posted(topic["id"], text)
        yield Case({"title": topic["title"], "text": text}, [posted, steps.following(topic["id"])])


def _closed_cases(content: Content) -> Iterator[Case]:
    for topic, text in zip(steps.topics(content, "is_closed"), cycle(REPLIES)):
        yield Case({"title": topic["title"], "text": text}, [Impossible()])


def reply(screen: Screen, title: str, text: str) -> str:
    if action := steps.open_topic(screen, title):
        return action
    if steps.is_closed(screen):
        return impossible("The topic is closed, so it takes no more replies.")
    if any(comment.text == text for comment in steps.comments(screen)):
        return stop()
    return screen.get("textbox", "Write comment...").set(text) or _publish(screen)


def _new_topic_cases(content: Content) -> Iterator[Case]:
    subjects = [(category, subject) for category, each in _QUESTIONS.items() for subject in each]
    content.chance.shuffle(subjects)
    topic_id = steps.next_topic_id(content)
    for (category, subject), text in zip(subjects, cycle(_ASKING)):
        title = f"{subject}: worth it?"
        begun = _begun(title, _category_id(content, category))
        values = {"category": category, "title": title, "text": text}
        yield Case(values, [begun, _posted(topic_id, text), steps.following(topic_id)])


def _new_topic(screen: Screen, category: str, title: str, text: str) -> str:
    if steps.is_topic(screen, title) or screen.find("link", title):
        return stop()
    if screen.path == "/" and not screen.query:  # A new topic would be at the top here.
        screen.notes["is_missing"] = True
        return screen.get("link", "Create Topic").click()
    if not (screen.notes.get("is_missing") and screen.path.startswith("/topic/publish/")):
        return screen.get("banner").get("link").click()
    form = screen.get("button", "Publish").holder("form")
    return form.fill_in({"Title:": title, "Category:": category, "Comment:": text}) or _publish(screen)


def _message_cases(content: Content) -> Iterator[Case]:
    topic_id, private = steps.next_topic_id(content), _category_id(content, "Private")
    for meetup, (subject, text) in zip(steps.topics(content, "category = 'Meetups'"), cycle(_NOTES)):
        members = (USER_ID, meetup["user_id"])
        invited = [inserted(PARTICIPANTS, topic_id=topic_id, user_id=each) for each in members]
        sent = [_begun(subject, private), _posted(topic_id, text), *invited]
        values = {"meetup": meetup["title"], "subject": subject, "text": text}
        yield Case(values, [*sent, steps.following(topic_id)])


def _message_organiser(screen: Screen, meetup: str, subject: str, text: str) -> str:
    if steps.is_topic(screen, subject) or screen.find("link", subject):
        return stop()
    if "organiser" not in screen.notes:
        if action := steps.open_topic(screen, meetup):
            return action
        screen.notes["organiser"] = steps.opening(screen).author.name
    if screen.path == "/topic/private/":
        return screen.get("link", "Create private topic").click()
    if screen.path != "/topic/private/publish/":
        return steps.choose_in_menu(screen, "Private topics")
    organiser = screen.notes["organiser"]
    form: dict[Name, object] = {"Title:": subject, "Invite users:": organiser, "Comment:": text}
    return screen.fill_in(form) or _publish(screen)


def _publish(screen: Screen) -> str:
    return screen.get("button", "Publish").click()


TEMPLATES = (
    Template(
        name="forum.reply",
        skill="create",
        difficulty="easy",
        goals=_REPLY_GOALS,
        needs=('the topic "{title}"',),
        sources=("topic {title}",),
        cases=_reply_cases,
        solve=reply,
    ),
    Template(
        name="forum.reply-to-closed",
        skill="create",
        difficulty="easy",
        goals=_REPLY_GOALS,
        needs=('whether "{title}" takes replies',),
        sources=("topic {title}",),
        cases=_closed_cases,
        solve=reply,
    ),
    Template(
        name="forum.new-topic",
        skill="create",
        difficulty="easy",
        goals=(
            'Start a topic in {category} with the title "{title}" and the text "{text}"',
            'Ask the forum "{text}" in a new topic called "{title}", under {category}.',
        ),
        needs=("the form for a new topic",),
        sources=("topic-form",),
        cases=_new_topic_cases,
        solve=_new_topic,
    ),
    Template(
        name="forum.message-organiser",
        skill="create",
        difficulty="hard",
        goals=(
            'Send the organiser of "{meetup}" a private message titled "{subject}", saying: {text}',
            'Write privately to whoever started "{meetup}", with the title "{subject}" and text "{text}"',
        ),
        needs=('who started "{meetup}"',),
        sources=("topic {meetup}", "topic-form"),
        cases=_message_cases,
        solve=_message_organiser,
    ),
)
