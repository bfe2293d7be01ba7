"""Making new pages."""

from collections.abc import Iterator, Mapping
from itertools import product

from foreclick.arena.cms import steps
from foreclick.arena.cms.pages import autumn_day, only_revisions, written
from foreclick.arena.screen import Screen
from foreclick.arena.templates import Case, Content, Template
from foreclick.core.checks import Cell, Check, Database, Rows

_SERIES = ("Night orienteering", "Knife sharpening class", "Ski waxing workshop", "Winter camping talk")
_ROUTES = (
    ("Liesjärvi Isthmus Walk", "Southern Finland", "Easy", "4.5", 35),
    ("Porkkala Headland Loop", "Southern Finland", "Easy", "3.2", 50),
    ("Meiko Lake Circuit", "Southern Finland", "Moderate", "8.3", 125),
    ("Seili Chapel Path", "Archipelago", "Easy", "3.6", 40),
    ("Orrdalsklint Ridge", "Archipelago", "Moderate", "6.4", 155),
    ("Isojärvi Beaver Trail", "Lakeland", "Moderate", "9.7", 210),
    ("Orinoro Gorge Round", "Lakeland", "Moderate", "7.1", 135),
    ("Kolovesi Cliff Track", "Lakeland", "Demanding", "3.8", 170),
    ("Pogosta Village Circuit", "Karelia", "Demanding", "88.5", 940),
    ("Elimyssalo Reindeer Way", "Kainuu and Kuusamo", "Moderate", "14.6", 115),
    ("Konttainen Hill Climb", "Kainuu and Kuusamo", "Moderate", "2.7", 145),
    ("Hiidenportti Gate Hike", "Kainuu and Kuusamo", "Demanding", "24.2", 380),
    ("Korouoma Icefall Route", "Lapland", "Moderate", "5.4", 185),
    ("Otsamo Summit Path", "Lapland", "Demanding", "17.8", 420),
    ("Malla Waterfall Trek", "Lapland", "Demanding", "22.3", 610),
)


def _new_events(content: Content) -> Iterator[Case]:
    venues = {each["city"]: each for each in content.shuffled("cms", "SELECT * FROM magazine_venue")}
    pairs = list(product(_SERIES, venues.values()))
    for series, venue in content.chance.sample(pairs, len(pairs)):
        title, day = f"{series} in {venue['city']}", autumn_day(content)
        figures = {"places": content.chance.randrange(8, 40, 2), "price": content.chance.randrange(10, 65, 5)}
        saved = {"date": day.isoformat(), "venue_id": venue["id"], **figures}
        yield Case(
            {"title": title, "day": written(day), "venue": venue["name"], **figures},
            _created("event", title, saved, live=True),
        )


def _announce_event(screen: Screen, title: str, day: str, venue: str, places: int, price: int) -> str:
    form = {"Title": title, "Date": steps.as_typed(day), "Venue": venue, "Places": places, "Price (€)": price}
    return steps.create(screen, "Event", title, steps.filling(form))


def _new_guides(content: Content) -> Iterator[Case]:
    authors = content.shuffled("cms", "SELECT id, name FROM magazine_author")
    for (title, region, difficulty, length, ascent), author in zip(_ROUTES, authors, strict=False):
        facts: dict[str, str | int] = {"region": region, "difficulty": difficulty, "ascent": ascent}
        saved = {"author_id": author["id"], "length": float(length), **facts}
        yield Case(
            {"title": title, "author": author["name"], "length": length, **facts},
            _created("trailguide", title, saved, live=False),
        )


def _draft_guide(
    screen: Screen, title: str, author: str, region: str, difficulty: str, length: str, ascent: int
) -> str:
    form = {
        "Title": title,
        "Author": author,
        "Region": region,
        "Difficulty": difficulty,
        "Length (km)": length,
        "Ascent (m)": ascent,
    }
    return steps.create(screen, "Trail guide", title, steps.filling(form), status="draft")


def _created(kind: str, title: str, fields: Mapping[str, Cell], *, live: bool) -> list[Check]:
    return [
        Database(
            rows=Rows(table="wagtailcore_page", change="insert", where={"title": title, "live": int(live)})
        ),
        Database(rows=Rows(table=f"magazine_{kind}", change="insert", where=fields)),
        only_revisions(object_str=title),
    ]


TEMPLATES = (
    Template(
        name="cms.announce-event",
        start=("cms",),
        kind="change",
        skill="create",
        difficulty="hard",
        goals=(
            'Publish a new event called "{title}". It is on {day} at {venue}, has {places} places and costs '
            "€{price}.",
            'Publish a page for the event "{title}": {venue}, {day}, {places} places at €{price} each.',
        ),
        needs=("the form for a new event",),
        sources=("page-form",),
        cases=_new_events,
        solve=_announce_event,
    ),
    Template(
        name="cms.draft-guide",
        start=("cms",),
        kind="change",
        skill="create",
        difficulty="hard",
        goals=(
            'Save a draft of a new trail guide, "{title}" by {author}. The region is {region}, the '
            "difficulty {difficulty}, the length {length} km and the ascent {ascent} m.",
            '{author} is writing a trail guide called "{title}" ({region}, {difficulty}, {length} km, '
            "{ascent} m of ascent). Create its page with that author and those facts, but do not publish it.",
        ),
        needs=("the form for a new trail guide",),
        sources=("page-form",),
        cases=_new_guides,
        solve=_draft_guide,
    ),
)
