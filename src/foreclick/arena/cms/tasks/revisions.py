"""An editor changes their mind about an event."""

from collections.abc import Iterator
from datetime import date
from sqlite3 import Row

from foreclick.arena.cms.tasks import steps
from foreclick.arena.cms.tasks.steps import autumn_day, only_revisions, published, written
from foreclick.arena.revisions import RevisedTemplate, Script, Wish, once_at, once_typed, over
from foreclick.arena.screen import Screen
from foreclick.arena.templates import Content, by_turns, updated
from foreclick.core.checks import Cell, Database

_LABELS = {"venue": "Venue", "places": "Places", "price": "Price (€)"}


def _saved(event: Row, **cells: Cell) -> Database:
    columns = ("date", "venue_id", "places", "price")
    return updated("magazine_event", columns, page_ptr_id=event["id"], **cells)


def _day(event: Row, day: date) -> Wish:
    return Wish(
        f'Move the event "{event["title"]}" to {written(day)}, and publish the change.',
        {"day": written(day), "title": event["title"]},
        [_saved(event, date=day.isoformat()), only_revisions(object_id=str(event["id"]))],
    )


def _venue(event: Row, venue: Row) -> Wish:
    saved = _saved(event, venue_id=venue["id"])
    return Wish(f"Its venue is {venue['name']}.", {"venue": venue["name"]}, [saved])


def _places(event: Row, places: int) -> Wish:
    return Wish(f"It has {places} places.", {"places": places}, [_saved(event, places=places)])


def _price(event: Row, price: int) -> Wish:
    return Wish(f"It costs €{price}.", {"price": price}, [_saved(event, price=price)])


def _other_venues(content: Content, event: Row) -> list[Row]:
    return content.shuffled("cms", "SELECT id, name FROM magazine_venue WHERE id != ?", event["venue_id"])


def _growing_edits(content: Content) -> Iterator[Script]:
    for event in published(content, "event"):
        day, venue = autumn_day(content), _other_venues(content, event)[0]
        places, price = (int(event[name]) + content.chance.randint(3, 19) for name in ("places", "price"))
        elsewhere = f"The hall is taken that day, so it is at {venue['name']}."
        yield (
            Script(_day(event, day))
            .add(once_typed(day), elsewhere, _venue(event, venue))
            .add(once_typed(venue["name"]), f"There we can offer {places} places.", _places(event, places))
            .add(once_typed(places), f"Last, raise the price to €{price}.", _price(event, price))
        )


def _sized_edits(content: Content) -> Iterator[Script]:
    for holds, event in by_turns(published(content, "event")):
        day, (venue, larger, *_) = autumn_day(content), _other_venues(content, event)
        price, title = int(event["price"]) + content.chance.randint(3, 19), event["title"]
        is_large = over('"{title}" has over {limit} places', event["places"], holds, title=title)
        instead = f"hold it at {larger['name']}."
        yield (
            Script(_day(event, day), _venue(event, venue))
            .override_if(once_at("page", title), is_large, instead, _venue(event, larger))
            .add(once_typed(day), f"Make the price €{price} too.", _price(event, price))
        )


def _edit_event(screen: Screen, title: str, day: str, **more: str | int) -> str:
    form = {"Date": steps.as_typed(day), **{_LABELS[name]: value for name, value in more.items()}}
    return steps.revise(screen, title, steps.filling(form))


def _is_large(screen: Screen, title: str, limit: int) -> str | bool:
    if action := steps.open_editor(screen, title):
        return action
    return int(screen.get("spinbutton", steps.labelled("Places")).node.value) > limit


TEMPLATES = (
    RevisedTemplate("cms.event-grows", "edit", "medium", _growing_edits, _edit_event),
    RevisedTemplate("cms.event-if-large", "edit", "hard", _sized_edits, _edit_event, _is_large),
)
