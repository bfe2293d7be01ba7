"""Changing pages that are live."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from foreclick.arena.cms import steps
from foreclick.arena.cms.pages import autumn_day, only_revisions, published, written
from foreclick.arena.screen import Screen, stop
from foreclick.arena.templates import ORDINALS, Case, Content, Template
from foreclick.core.checks import Database, Impossible, Rows

_VENUES = "SELECT id, name, city FROM magazine_venue"


def _moves(content: Content) -> Iterator[Case]:
    for event in published(content, "event"):
        local = (each for each in content.shuffled("cms", _VENUES) if event["title"].endswith(each["city"]))
        venue, day = next(each for each in local if each["id"] != event["venue_id"]), autumn_day(content)
        moved = Rows(
            table="magazine_event",
            change="update",
            where={"page_ptr_id": event["id"], "date": day.isoformat(), "venue_id": venue["id"]},
            columns=("date", "venue_id"),
        )
        yield Case(
            {"title": event["title"], "day": written(day), "venue": venue["name"]},
            [Database(rows=moved), only_revisions(object_id=str(event["id"]))],
        )


def _moves_of_missing_events(content: Content) -> Iterator[Case]:
    """Each is a real series, in a city that it does not visit."""
    titles = {row["title"] for row in content.rows("cms", "SELECT title FROM wagtailcore_page")}
    series = sorted({event["title"].rpartition(" in ")[0] for event in published(content, "event")})
    venues = {venue["city"]: venue["name"] for venue in content.shuffled("cms", _VENUES)}
    pairs = list(product(series, venues))
    for name, city in content.chance.sample(pairs, len(pairs)):
        if (title := f"{name} in {city}") not in titles:
            yield Case(
                {"title": title, "day": written(autumn_day(content)), "venue": venues[city]}, [Impossible()]
            )


def _move_event(screen: Screen, title: str, day: str, venue: str) -> str:
    return steps.revise(screen, title, steps.filling({"Date": steps.as_typed(day), "Venue": venue}))


def _new_tags(content: Content) -> Iterator[Case]:
    lacking = """SELECT id, name FROM taggit_tag WHERE id IN (SELECT tag_id FROM magazine_articletag
        EXCEPT SELECT tag_id FROM magazine_articletag WHERE content_object_id = ?)"""
    for article in published(content, "article"):
        tag = content.shuffled("cms", lacking, article["id"])[0]
        where = {"content_object_id": article["id"], "tag_id": tag["id"]}
        tagged = Database(rows=Rows(table="magazine_articletag", change="insert", where=where))
        yield Case(
            {"title": article["title"], "tag": tag["name"]},
            [tagged, only_revisions(object_id=str(article["id"]))],
        )


def _tag_article(screen: Screen, title: str, tag: str) -> str:
    def add_tag(editor: Screen) -> str | None:
        tags = editor.get("region", "Tags").get("list")
        return None if tag in tags.texts else tags.get("textbox").fill(tag, enter=True)

    return steps.revise(screen, title, add_tag)


def _withdrawals(content: Content) -> Iterator[Case]:
    kinds = (published(content, kind) for kind in ("article", "trailguide", "event"))
    for pages in zip(*kinds, strict=False):
        titles = {place: page["title"] for place, page in zip(ORDINALS, pages, strict=False)}
        yield Case(titles, [_unpublished(page["id"]) for page in pages])


def _unpublished(page: int) -> Database:
    where, columns = {"id": page, "live": 0}, ("live", "has_unpublished_changes")
    return Database(rows=Rows(table="wagtailcore_page", change="update", where=where, columns=columns))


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
    start=("cms",),
    kind="change",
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
TEMPLATES = (
    _MOVE_EVENT,
    replace(
        _MOVE_EVENT,
        name="cms.move-missing-event",
        kind="impossible",
        sources=("search {title}",),
        cases=_moves_of_missing_events,
    ),
    Template(
        name="cms.tag-article",
        start=("cms",),
        kind="change",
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
        start=("cms",),
        kind="change",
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
)
