"""A member's groups, sign-ups and drafts."""

from typing import Any

from django.contrib.auth.models import User
from spirit.comment.models import Comment
from spirit.comment.utils import comment_posted
from spirit.core.utils.markdown import Markdown

from foreclick.arena.forum.app.community import models
from foreclick.arena.host.record_lists import RecordList, long_date, set_fields


def _mail(user: Any, subject: str) -> None:
    models.OutgoingMail.objects.create(recipient=user.email, subject=subject)


def _close(group: Any) -> None:
    set_fields(group, is_open=False)


def _close_and_empty(group: Any) -> None:
    """In chat apps, archiving a channel takes its members out."""
    _close(group)
    group.memberships.all().delete()


def _close_and_tell(group: Any) -> None:
    """Sites for meetups write to the members of a group that ends."""
    _close(group)
    for each in group.memberships.all():
        _mail(each.user, f"{group.name} has ended")


def _close_and_clear(group: Any) -> None:
    """In office suites, a group's shared files go with it."""
    _close(group)
    group.routes.all().delete()


def _leave(signup: Any) -> None:
    set_fields(signup, is_going=False)


def _leave_and_tell(signup: Any) -> None:
    """Calendars send the organiser each answer."""
    _leave(signup)
    _mail(signup.outing.organiser, f"{signup.user.get_full_name()} is not coming")


def _leave_with_guests(signup: Any) -> None:
    """On ticket sites, a guest's place is part of one's own."""
    _leave(signup)
    signup.guests.all().delete()


def _leave_series(signup: Any) -> None:
    """In some calendars, an answer to one date of a series stands for them all."""
    models.SignUp.objects.filter(user=signup.user, outing__series=signup.outing.series).update(is_going=False)


def _post(draft: Any) -> None:
    text = {"comment": draft.text, "comment_html": Markdown()(draft.text)}
    comment_posted(Comment.objects.create(user=draft.user, topic=draft.topic, **text), mentions={})
    draft.delete()


def _drafts_beside(draft: Any) -> Any:
    return models.Draft.objects.filter(user=draft.user, topic=draft.topic).order_by("pk")


def _post_and_clear(draft: Any) -> None:
    """Forums clear what one has drafted in a topic, once one replies there."""
    _post(draft)
    _drafts_beside(draft).delete()


def _post_all(draft: Any) -> None:
    """In code review, submitting sends all of one's pending comments."""
    for each in _drafts_beside(draft):
        _post(each)


def _post_and_tell(draft: Any) -> None:
    """As on a mailing list, everyone in the thread gets a copy."""
    writers = User.objects.filter(pk__in=Comment.objects.filter(topic=draft.topic).values("user"))
    for user in writers.exclude(pk=draft.user_id):
        _mail(user, f"Re: {draft.topic.title}")
    _post(draft)


LISTS = (
    RecordList(
        "groups",
        "My groups",
        lambda user: models.Group.objects.filter(owner=user),
        {
            "Group": lambda each: each.name,
            "Members": lambda each: each.memberships.count(),
            "Shared routes": lambda each: each.routes.count(),
            "Status": lambda each: "Active" if each.is_open else "Ended",
        },
        row={
            "Archive": _close_and_empty,
            "Close": _close_and_tell,
            "Retire": _close,
            "Deactivate": _close_and_clear,
        },
    ),
    RecordList(
        "sign-ups",
        "My sign-ups",
        lambda user: models.SignUp.objects.filter(user=user),
        {
            "Outing": lambda each: f"{each.outing.series} on {long_date(each.outing.day)}",
            "Organiser": lambda each: each.outing.organiser.username,
            "Guest": lambda each: ", ".join(one.name for one in each.guests.all()) or "None",
            "You": lambda each: "Going" if each.is_going else "Not going",
        },
        row={
            "Decline": _leave_series,
            "Cancel": _leave,
            "Withdraw": _leave_with_guests,
            "Drop out": _leave_and_tell,
        },
    ),
    RecordList(
        "drafts",
        "My drafts",
        lambda user: models.Draft.objects.filter(user=user),
        {"Reply": lambda each: f'"{each.text}"', "Topic": lambda each: each.topic.title},
        row={"Post": _post_and_clear, "Send": _post_and_tell, "Submit": _post_all},
        ticked={"Publish": _post},
        done="posted",
    ),
)
