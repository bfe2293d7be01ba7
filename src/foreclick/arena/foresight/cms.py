"""The magazine's bookings, comments and subscribers."""

from collections.abc import Iterator
from sqlite3 import Row

from foreclick.arena.cms.tasks import steps
from foreclick.arena.foresight.buttons import press, until_pressed
from foreclick.arena.screen import Screen, stop
from foreclick.arena.templates import Case, Content, Template, allowing, deleted, inserted, updated


def _open_listing(screen: Screen, name: str) -> str | None:
    return None if screen.path == f"/admin/{name.lower()}/" else steps.open_menu_item(screen, name)


def _open_bookings(screen: Screen, title: str) -> str | None:
    if screen.find("heading", f"Bookings for {title}"):
        return None
    return _open_listing(screen, "Bookings") or screen.get("link", title).click()


def _registrations(content: Content) -> list[Row]:
    sql = (
        "SELECT own.id, title FROM magazine_registration own JOIN wagtailcore_page page ON page.id = event_id"
    )
    return content.shuffled("cms", sql)


def _late_cancellations(content: Content) -> Iterator[Case]:
    paid = "SELECT id, name FROM magazine_booking WHERE registration_id = ? AND status = 'paid'"
    waiting = "SELECT name FROM magazine_waitinglistentry WHERE registration_id = ? ORDER BY id LIMIT 1"
    for event in _registrations(content):
        guest = content.shuffled("cms", paid, event["id"])[0]
        [[first]] = content.rows("cms", waiting, event["id"])
        checks = [
            updated("magazine_booking", ("status",), id=guest["id"], status="cancelled"),
            inserted("magazine_booking", registration_id=event["id"], name=first),
            deleted("magazine_waitinglistentry", name=first),
        ]
        told = allowing(inserted("magazine_outgoingemail", recipient=first))
        yield Case({"name": guest["name"], "title": event["title"]}, [*checks, told])


@until_pressed
def _cancel_late(screen: Screen, name: str, title: str) -> str:
    if action := _open_bookings(screen, title):
        return action
    row = screen.get("cell", name).holder("row")
    return press(screen, row, "Withdraw", "Cancel", "Remove", "Void") if row.find("button") else stop()


def _closings(content: Content) -> Iterator[Case]:
    unpaid = "SELECT id FROM magazine_booking WHERE registration_id = ? AND status = 'unpaid'"
    for event in _registrations(content):
        lapsed = [
            deleted("magazine_booking", id=row["id"]) for row in content.rows("cms", unpaid, event["id"])
        ]
        closed = updated("magazine_registration", ("is_open",), id=event["id"], is_open=0)
        yield Case({"title": event["title"]}, [closed, *lapsed])


@until_pressed
def _close_bookings(screen: Screen, title: str) -> str:
    if action := _open_bookings(screen, title):
        return action
    ways = ("End sales", "Close registration", "Stop bookings", "Finalise guest list")
    return press(screen, screen, *ways) if screen.find("cell", "open") else stop()


def _comments(content: Content) -> Iterator[Case]:
    sql = """SELECT own.id, name, title FROM magazine_readercomment own
        JOIN wagtailcore_page page ON page.id = article_id WHERE parent_id IS NULL"""
    for comment in content.shuffled("cms", sql):
        hidden = updated("magazine_readercomment", ("is_public",), id=comment["id"], is_public=0)
        yield Case({"name": comment["name"], "title": comment["title"]}, [hidden])


@until_pressed
def _take_down(screen: Screen, name: str, title: str) -> str:
    if action := _open_listing(screen, "Comments"):
        return action
    rows = (cell.holder("row") for cell in screen.all("cell", title))
    row = next(each for each in rows if each.get("cell").name == name)
    return press(screen, row, "Remove", "Hide", "Unapprove", "Reject") if row.find("button") else stop()


def _leavers(content: Content) -> Iterator[Case]:
    topics = "SELECT topic FROM magazine_subscriberinterest WHERE subscriber_id = ?"
    for person in content.shuffled("cms", "SELECT id, name FROM magazine_subscriber"):
        erased = [
            deleted("magazine_subscriberinterest", subscriber_id=person["id"], topic=row["topic"])
            for row in content.rows("cms", topics, person["id"])
        ]
        stopped = updated("magazine_subscriber", ("is_active",), id=person["id"], is_active=0)
        yield Case({"name": person["name"]}, [stopped, *erased])


@until_pressed
def _end_subscription(screen: Screen, name: str) -> str:
    if action := _open_listing(screen, "Subscribers"):
        return action
    row = screen.get("cell", name).holder("row")
    ways = ("Opt out", "Unsubscribe", "Suppress", "Deactivate")
    return press(screen, row, *ways) if row.find("button") else stop()


TEMPLATES = (
    Template(
        name="cms.cancel-without-refund",
        skill="edit",
        difficulty="medium",
        goals=(
            '{name} cannot come to "{title}", and it is too late for a refund. End that booking without '
            "one, so that the place goes to the first person on the waiting list.",
            'Give the place that {name} has booked at "{title}" to whoever is first on its waiting list. '
            "{name} is not to get the money back.",
        ),
        needs=("the bookings for {title}",),
        sources=("any Bookings for {title}",),
        cases=_late_cancellations,
        solve=_cancel_late,
        count=6,
    ),
    Template(
        name="cms.close-bookings",
        skill="edit",
        difficulty="medium",
        goals=(
            'Take no more bookings for "{title}", and let the unpaid ones lapse. Keep its waiting list, and '
            "send no email yet.",
            'The deadline for "{title}" has passed. Shut its bookings so that only the paid ones remain. The '
            "waiting list must stay as it is, and nobody may be emailed.",
        ),
        needs=("the bookings for {title}",),
        sources=("any Bookings for {title}",),
        cases=_closings,
        solve=_close_bookings,
        count=6,
    ),
    Template(
        name="cms.take-comment-down",
        skill="edit",
        difficulty="medium",
        goals=(
            'Take the comment by {name} on "{title}" off the public site, without {name} being told. Every '
            "other comment and reply must stay public.",
            'Readers should no longer see what {name} wrote under "{title}". Take down that one comment and '
            "no other, not even the reply to it, and send no email.",
        ),
        needs=("the comment by {name}",),
        sources=("any Comments",),
        cases=_comments,
        solve=_take_down,
        count=6,
    ),
    Template(
        name="cms.end-subscription",
        skill="edit",
        difficulty="medium",
        goals=(
            "{name} wants the newsletter stopped and the interests that we have on file erased, with no "
            "email about it. Any bookings and places on waiting lists must stay.",
            "Take {name} off the newsletter and erase the recorded interests. Send no email, and leave the "
            "events' bookings and waiting lists as they are.",
        ),
        needs=("the subscriber {name}",),
        sources=("any Subscribers",),
        cases=_leavers,
        solve=_end_subscription,
        count=6,
    ),
)
