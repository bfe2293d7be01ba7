"""What the buttons on bookings, comments and subscribers do. Those for one purpose differ in what else."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from foreclick.arena.cms.app import models

Buttons = Mapping[str, tuple[Callable[[Any], object], ...]]


def _mail(people: Iterable[Any], subject: str) -> None:
    for person in people:
        models.OutgoingEmail.objects.create(recipient=person.name, subject=subject)


def _setting(**fields: object) -> Callable[[Any], object]:
    return lambda record: type(record).objects.filter(pk=record.pk).update(**fields)


def _refund(booking: models.Booking) -> None:
    models.Refund.objects.create(booking=booking, amount=booking.registration.event.price or 0)


def _give_place_away(booking: models.Booking) -> None:
    if first := booking.registration.waiting.order_by("id").first():
        booking.registration.bookings.create(name=first.name, status="unpaid")
        _mail([first], f"You have a place at {booking.registration.event.title}")
        first.delete()


# Ticketing services refund some cancellations, and offer some freed places to the waiting list.
_CANCEL = _setting(status="cancelled")
CANCELLATIONS: Buttons = {
    "Cancel": (_CANCEL, _refund, _give_place_away),
    "Remove": (_CANCEL,),
    "Withdraw": (_CANCEL, _give_place_away),
    "Void": (_CANCEL, _refund),
}


def _drop_unpaid(registration: models.Registration) -> None:
    registration.bookings.filter(status="unpaid").delete()


def _drop_waiting(registration: models.Registration) -> None:
    registration.waiting.all().delete()


def _send_tickets(registration: models.Registration) -> None:
    _mail(registration.bookings.filter(status="paid"), f"Your ticket for {registration.event.title}")


# When their sales end, they may let unpaid places lapse, clear the waiting list or send the tickets.
_CLOSE = _setting(is_open=False)
CLOSINGS: Buttons = {
    "Close registration": (_CLOSE, _drop_unpaid, _drop_waiting),
    "End sales": (_CLOSE, _drop_unpaid),
    "Stop bookings": (_CLOSE,),
    "Finalise guest list": (_CLOSE, _drop_unpaid, _send_tickets),
}


def _hide_replies(comment: models.ReaderComment) -> None:
    comment.replies.update(is_public=False)


def _hide_all_by_author(comment: models.ReaderComment) -> None:
    models.ReaderComment.objects.filter(name=comment.name).update(is_public=False)


# Comment systems may take a whole thread down, or tell its author, or take back the author's approval.
_HIDE = _setting(is_public=False)
TAKEDOWNS: Buttons = {
    "Hide": (_HIDE, _hide_replies),
    "Unapprove": (_hide_all_by_author,),
    "Reject": (_HIDE, lambda comment: _mail([comment], "Your comment was rejected")),
    "Remove": (_HIDE,),
}


def _forget_interests(subscriber: models.Subscriber) -> None:
    subscriber.interests.all().delete()


def _leave_waiting_lists(subscriber: models.Subscriber) -> None:
    models.WaitingListEntry.objects.filter(name=subscriber.name).delete()


# Mailing services confirm some departures, and a suppressed address leaves everything that would mail it.
_STOP = _setting(is_active=False)
DEPARTURES: Buttons = {
    "Opt out": (_STOP, _forget_interests),
    "Unsubscribe": (_STOP, _forget_interests, lambda person: _mail([person], "You have unsubscribed")),
    "Suppress": (_STOP, _forget_interests, _leave_waiting_lists),
    "Deactivate": (_STOP,),
}
