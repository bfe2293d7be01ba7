"""The admin's pages for bookings, readers' comments and the newsletter's subscribers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from wagtail.admin import messages

from foreclick.arena.cms.app import actions, models


@dataclass(frozen=True)
class ReaderRow:
    """`buttons` act on `record`, and the first cell leads to `url`."""

    cells: Sequence[object]
    record: Any = None
    buttons: actions.Buttons = field(default_factory=dict)
    url: str = ""

    @property
    def key(self) -> str:
        return f"{type(self.record).__name__}-{self.record.pk}" if self.record else ""


class ReaderTable(NamedTuple):
    caption: str
    columns: Sequence[str]
    rows: Sequence[ReaderRow]

    @property
    def has_buttons(self) -> bool:
        return any(row.buttons for row in self.rows)


def _bookings(request: Any) -> Any:
    rows = [
        ReaderRow((each.event.title, _state(each)), url=reverse("event-bookings", args=[each.pk]))
        for each in models.Registration.objects.order_by("event__title")
    ]
    return _page(request, "Bookings", ReaderTable("Events", ("Event", "Registration"), rows))


def _event_bookings(request: Any, number: int) -> Any:
    registration = get_object_or_404(models.Registration, pk=number)
    event, closings = registration.event, actions.CLOSINGS if registration.is_open else {}
    summary = ReaderRow((_state(registration), event.places, f"€{event.price}"), registration, closings)
    booked = [
        ReaderRow((each.name, each.status), each, actions.CANCELLATIONS if each.status == "paid" else {})
        for each in registration.bookings.order_by("id")
    ]
    waiting = [ReaderRow((each.name,)) for each in registration.waiting.order_by("id")]
    return _page(
        request,
        f"Bookings for {event.title}",
        ReaderTable("Registration", ("State", "Places", "Price"), [summary]),
        ReaderTable("Guests", ("Name", "Status"), booked),
        ReaderTable("Waiting list", ("Name",), waiting),
    )


def _state(registration: models.Registration) -> str:
    return "open" if registration.is_open else "closed"


def _comments(request: Any) -> Any:
    rows = [
        ReaderRow(
            (each.name, each.article.title, each.text, each.parent.name if each.parent else "", shown),
            each,
            actions.TAKEDOWNS if each.is_public else {},
        )
        for each in models.ReaderComment.objects.select_related("article", "parent").order_by("id")
        for shown in ["public" if each.is_public else "not public"]
    ]
    columns = ("Reader", "Article", "Comment", "In reply to", "Status")
    return _page(request, "Comments", ReaderTable("Readers' comments", columns, rows))


def _subscribers(request: Any) -> Any:
    rows = [
        ReaderRow(
            (each.name, ", ".join(one.topic for one in each.interests.all()), status),
            each,
            actions.DEPARTURES if each.is_active else {},
        )
        for each in models.Subscriber.objects.order_by("name")
        for status in ["subscribed" if each.is_active else "not subscribed"]
    ]
    return _page(request, "Subscribers", ReaderTable("Newsletter", ("Name", "Interests", "Status"), rows))


def _page(request: Any, title: str, *tables: ReaderTable) -> Any:
    if request.method != "POST":
        return render(request, "magazine/readers.html", {"title": title, "tables": tables})
    key, button = request.POST.get("record"), request.POST.get("button")
    rows = (row for table in tables for row in table.rows)
    if row := next((each for each in rows if each.key == key and button in each.buttons), None):
        for step in row.buttons[button]:
            step(row.record)
        messages.success(request, "The change has been saved.")
    else:
        messages.error(request, "That can no longer be done.")
    return redirect(request.path)


URLS = [
    path("bookings/", _bookings, name="bookings"),
    path("bookings/<int:number>/", _event_bookings, name="event-bookings"),
    path("comments/", _comments, name="comments"),
    path("subscribers/", _subscribers, name="subscribers"),
]
