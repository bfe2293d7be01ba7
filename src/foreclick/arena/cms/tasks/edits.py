"""Making new pages, and changing those that are live."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from foreclick.arena.cms.tasks import steps
from foreclick.arena.cms.tasks.steps import autumn_day, only_revisions, published, written
from foreclick.arena.screen import Screen, stop
from foreclick.arena.templates import Case, Content, Template, by_ordinal, inserted, updated
from foreclick.core.checks import Impossible

_VENUES = "SELECT id, name, city FROM magazine_venue"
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


def _moves(content: Content) -> Iterator[Case]:
    for event in published(content, "event"):
        local = (each for each in content.shuffled("cms", _VENUES) if event["title"].endswith(each["city"]))
        venue, day = next(each for each in local if each["id"] != event["venue_id"]), autumn_day(content)
        cells = {"page_ptr_id": event["id"], "date": day.isoformat(), "venue_id": venue["id"]}
        moved = updated("magazine_event", ("date", "venue_id"), **cells)
        values = {"title": event["title"], "day": written(day), "venue": venue["name"]}
        yield Case(values, [moved, only_revisions(object_id=str(event["id"]))])


def _moves_of_missing_events(content: Content) -> Iterator[Case]:
    """Each is a real series, in a city that it does not visit."""
    titles = {row["title"] for row in content.rows("cms", "SELECT title FROM wagtailcore_page")}
    series = sorted({event["title"].rpartition(" in ")[0] for event in published(content, "event")})
    venues = {venue["city"]: venue["name"] for venue in content.shuffled("cms", _VENUES)}
    for name, city in content.mixed(product(series, venues)):
        if (title := f"{name} in {city}") not in titles:
            values = {"title": title, "day": written(autumn_day(content)), "venue": venues[city]}
            yield Case(values, [Impossible()])


def _move_event(screen: Screen, title: str, day: str, venue: str) -> str:
    return steps.revise(screen, title, steps.filling({"Date": steps.as_typed(day), "Venue": venue}))


def _new_tags(content: Content) -> Iterator[Case]:
    lacking = """SELECT id, name FROM taggit_tag WHERE id IN (SELECT tag_id FROM magazine_articletag
        EXCEPT SELECT tag_id FROM magazine_articletag WHERE content_object_id = ?)"""
    for article in published(content, "article"):
        tag = content.shuffled("cms", lacking, article["id"])[0]
        tagged = inserted("magazine_articletag", content_object_id=article["id"], tag_id=tag["id"])
        values = {"title": article["title"], "tag": tag["name"]}
        yield Case(values, [tagged, only_revisions(object_id=str(article["id"]))])


def _tag_article(screen: Screen, title: str, tag: str) -> str:
    def add_tag(editor: Screen) -> str | None:
        tags = editor.get("region", "Tags").get("list")
        return None if tag in tags.texts else tags.get("textbox").fill(tag, enter=True)

    return steps.revise(screen, title, add_tag)


def _withdrawals(content: Content) -> Iterator[Case]:
    kinds = (published(content, kind) for kind in ("article", "trailguide", "event"))
    for pages in zip(*kinds, strict=False):
        columns = ("live", "has_unpublished_changes")
        unpublished = [updated("wagtailcore_page", columns, id=page["id"], live=0) for page in pages]
        yield Case(by_ordinal(pages, "title"), unpublished)


def _unpublish(screen: Screen, **titles: str) -> str:
    withdrawn = screen.notes.setdefault("withdrawn", set())
    for title in titles.values():
        if screen.find("heading", f"Unpublish {title}"):
            return screen.get("button", "Yes, unpublish it").click()
        row = steps.row_of(screen, title)
        if steps.announces(screen, f"'{title}' unpublished") or (row and steps.status_of(row) == "draft"):
            withdrawn.add(title)
    left = [title for title in titles.values() if title not in withdrawn]
    listed = [title for title in left if steps.row_of(screen, title)]
    return steps.choose_option(screen, (listed or left)[0], "Unpublish") if left else stop()


_MOVE_EVENT = Template(
    name="cms.move-event",
    skill="edit",
    difficulty="medium",
    goals=(
        'The event "{title}" has moved to {day} at {venue}. Update its page and publish it.',
        'Change the date of the event "{title}" to {day} and its venue to {venue}, and make that live.',
    ),
    needs=("the page of the event {title}",),
    sources=("page {title}",),
    cases=_moves,
    solve=_move_event,
)


def _new_events(content: Content) -> Iterator[Case]:
    venues = {each["city"]: each for each in content.shuffled("cms", "SELECT * FROM magazine_venue")}
    for series, venue in content.mixed(product(_SERIES, venues.values())):
        title, day = f"{series} in {venue['city']}", autumn_day(content)
        figures = {"places": content.chance.randrange(8, 40, 2), "price": content.chance.randrange(10, 65, 5)}
        saved = {"date": day.isoformat(), "venue_id": venue["id"], **figures}
        values = {"title": title, "day": written(day), "venue": venue["name"], **figures}
        yield Case(values, steps.created("event", title, saved, live=True))


def _announce_event(screen: Screen, title: str, day: str, venue: str, places: int, price: int) -> str:
    form = {"Title": title, "Date": steps.as_typed(day), "Venue": venue, "Places": places, "Price (€)": price}
    return steps.create(screen, "Event", title, steps.filling(form))


def _new_guides(content: Content) -> Iterator[Case]:
    authors = content.shuffled("cms", "SELECT id, name FROM magazine_author")
    for (title, region, difficulty, length, ascent), author in zip(_ROUTES, authors, strict=False):
        facts: dict[str, str | int] = {"region": region, "difficulty": difficulty, "ascent": ascent}
        saved = {"author_id": author["id"], "length": float(length), **facts}
        values = {"title": title, "author": author["name"], "length": length, **facts}
        yield Case(values, steps.created("trailguide", title, saved, live=False))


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


TEMPLATES = (
    _MOVE_EVENT,
    replace(
        _MOVE_EVENT,
        name="cms.move-missing-event",
        sources=("search {title}",),
        cases=_moves_of_missing_events,
    ),
    Template(
        name="cms.tag-article",
        skill="edit",
        difficulty="medium",
        goals=(
            'Add the tag "{tag}" to the article "{title}" and publish the change.',
            'The live article "{title}" should also be tagged "{tag}". Keep the tags that it has.',
        ),
        needs=("the tags of the article {title}",),
        sources=("page {title}",),
        cases=_new_tags,
        solve=_tag_article,
        held_out=True,
    ),
    Template(
        name="cms.unpublish",
        skill="edit",
        difficulty="hard",
        goals=(
            'Unpublish the pages "{first}", "{second}" and "{third}".',
            'Take "{first}", "{second}" and "{third}" off the public site, but keep them as drafts.',
        ),
        needs=("the page {first}", "the page {second}", "the page {third}"),
        sources=("page {first}", "page {second}", "page {third}"),
        cases=_withdrawals,
        solve=_unpublish,
    ),
    Template(
        name="cms.announce-event",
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
