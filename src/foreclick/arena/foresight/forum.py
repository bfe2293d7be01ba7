"""A member ends a group, gives up a place or posts a draft, which may reach other people and records."""

from collections.abc import Iterator

from foreclick.arena.foresight.record_lists import COUNT, Buttons, exactly, said, with_terms
from foreclick.arena.forum.tasks.steps import COMMENTS, TOPICS, USER_ID, following
from foreclick.arena.screen import Screen
from foreclick.arena.templates import Case, Content, Template, inserted, updated
from foreclick.core.checks import Check

_MAIL = "community_outgoingmail"
_GROUPS = Buttons("My groups", row=("Archive", "Close", "Retire", "Deactivate"))
_MEMBERS = {
    "stay in it, and get no email": "Retire",
    "stay in it, and get an email about it": "Close",
    "be taken out of it, and get no email": "Archive",
}
_SIGN_UPS = Buttons("My sign-ups", row=("Decline", "Cancel", "Withdraw", "Drop out"))
_PLACES = {
    "My guest still goes, and the organiser must get no email": "Cancel",
    "My guest still goes, and the organiser must get an email about it": "Drop out",
    "My guest's place must go too, and the organiser must get no email": "Withdraw",
}
_DRAFTS = Buttons("My drafts", row=("Post", "Send", "Submit"), ticked=("Publish",))
_COPIES = {
    "Nobody may get an email about it": "Publish",
    "The others in the topic must get it by email": "Send",
}


def _group_cases(content: Content) -> Iterator[Case]:
    sql = """SELECT club.id, name, count(*) AS members FROM community_group club
        JOIN community_membership ON group_id = club.id GROUP BY club.id"""
    for row, terms, button in with_terms(content.shuffled("forum", sql), _MEMBERS):
        checks = [
            updated("community_group", ("is_open",), id=row["id"], is_open=0),
            exactly(row["members"] * (button == "Close"), "insert", _MAIL),
            exactly(
                row["members"] * (button == "Archive"), "delete", "community_membership", group_id=row["id"]
            ),
        ]
        yield Case({"group": row["name"], "terms": terms}, checks)


def _end_group(screen: Screen, group: str, terms: str) -> str:
    return _GROUPS.press(screen, _MEMBERS[terms], group)


def _sign_up_cases(content: Content) -> Iterator[Case]:
    sql = """SELECT signup.id, series, day FROM community_signup signup
        JOIN community_outing outing ON outing.id = outing_id"""
    for row, terms, button in with_terms(content.shuffled("forum", sql), _PLACES):
        checks = [
            updated("community_signup", ("is_going",), id=row["id"], is_going=0),
            exactly(int(button == "Drop out"), "insert", _MAIL),
            exactly(int(button == "Withdraw"), "delete", "community_guest", signup_id=row["id"]),
        ]
        yield Case({"series": row["series"], "day": said(row["day"]), "terms": terms}, checks)


def _miss_outing(screen: Screen, series: str, day: str, terms: str) -> str:
    return _SIGN_UPS.press(screen, _PLACES[terms], f"{series} on {day}")


def _draft_cases(content: Content) -> Iterator[Case]:
    sql = f"""SELECT draft.id, text, draft.topic_id, title, count(DISTINCT comment.user_id) AS writers
        FROM community_draft draft JOIN {TOPICS} topic ON topic.id = draft.topic_id
        JOIN {COMMENTS} comment ON comment.topic_id = topic.id GROUP BY draft.id"""
    for row, terms, button in with_terms(content.shuffled("forum", sql), _COPIES):
        checks: list[Check] = [
            inserted(COMMENTS, topic_id=row["topic_id"], user_id=USER_ID, comment=row["text"]),
            exactly(1, "delete", "community_draft", id=row["id"]),
            exactly(row["writers"] * (button == "Send"), "insert", _MAIL),
            following(row["topic_id"]),
        ]
        yield Case({"text": row["text"], "title": row["title"], "terms": terms}, checks)


def _post_draft(screen: Screen, text: str, title: str, terms: str) -> str:
    return _DRAFTS.press(screen, _COPIES[terms], f'"{text}"')


TEMPLATES = (
    Template(
        name="forum.end-group",
        skill="edit",
        difficulty="medium",
        goals=(
            'End my forum group "{group}", and keep its shared routes. Its members must {terms}.',
            'My group "{group}" has run its course. Have it show as ended, without losing its shared '
            "routes. The members must {terms}.",
        ),
        needs=("what each way to end a group does to its members and routes",),
        sources=("any My groups",),
        cases=_group_cases,
        solve=_end_group,
        count=COUNT,
    ),
    Template(
        name="forum.miss-one-outing",
        skill="edit",
        difficulty="medium",
        goals=(
            'I cannot come to "{series}" on {day}. In my sign-ups, give up my place on that date alone. '
            "{terms}.",
            'Have my sign-ups show that I am not going to "{series}" on {day}, and keep its other dates. '
            "{terms}.",
        ),
        needs=("what each way to give up a place does to the guest, the organiser and the other dates",),
        sources=("any My sign-ups",),
        cases=_sign_up_cases,
        solve=_miss_outing,
        count=COUNT,
    ),
    Template(
        name="forum.post-one-draft",
        skill="create",
        difficulty="medium",
        goals=(
            'Turn my draft "{text}" into a reply in "{title}", so that it leaves my drafts. My other '
            "drafts must stay drafts. {terms}.",
            'From my drafts, put the reply "{text}" in its topic, "{title}", and keep all the other drafts '
            "as they are. {terms}.",
        ),
        needs=("what each way to post a draft does to the other drafts, and whom it mails",),
        sources=("any My drafts",),
        cases=_draft_cases,
        solve=_post_draft,
        count=COUNT,
    ),
)
