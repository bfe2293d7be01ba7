"""Choosing among the magazine's trails and events, by figures that no listing shows."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import chain
from typing import NamedTuple

from foreclick.arena.hard.knapsack import Knapsack, Packable
from foreclick.arena.hard.optimum import far_from_greedy
from foreclick.arena.hard.staff import Duty, read_rota, seeded_rota
from foreclick.arena.hard.visits import address, once, open_page, take, visit, visiting, with_query
from foreclick.arena.screen import Screen, stop
from foreclick.arena.templates import Case, Content, Template, updated
from foreclick.core.checks import MustInclude

_LIVE = re.compile("^current page status: live", re.IGNORECASE)  # In a listing, it links to the page.


class _Trail(NamedTuple):
    title: str
    region: str
    author: str
    tenths: int  # Of a kilometre.
    ascent: int


class _Outing(NamedTuple):
    title: str
    day: date
    places: int

    @property
    def series(self) -> str:
        return self.title.rpartition(" in ")[0]

    @property
    def city(self) -> str:
        return self.title.rpartition(" in ")[2]


def _live_pages(screen: Screen) -> list[str]:
    return [address(screen, link) for link in screen.all("link", _LIVE)]


def _fact(screen: Screen, label: str) -> str:
    return screen.get("term", label).next("definition").text


def _holiday(trails: Sequence[_Trail], length: int, ascent: int) -> Knapsack:
    options, limits = [], {"tenths": 10 * length, "ascent": ascent}
    for each in trails:
        uses = {"tenths": each.tenths, "ascent": each.ascent, each.region: 1}
        options.append(Packable(each.title, each.author, 10 * each.tenths + each.ascent, uses))
        limits[each.region] = 2
    return Knapsack(options, limits)


def _holidays(content: Content) -> Iterator[Case]:
    sql = """SELECT title, region, name, CAST(round(10 * length) AS INTEGER), ascent, live
        FROM wagtailcore_page page JOIN magazine_trailguide ON page_ptr_id = page.id
        JOIN magazine_author author ON author.id = author_id ORDER BY title"""
    guides = {_Trail._make(row[:-1]): row["live"] for row in content.rows("cms", sql)}
    regions, chance, used = sorted({trail.region for trail in guides}), content.chance, set()
    while True:
        four = sorted(chance.sample(regions, 4))
        limits = {"length": chance.randint(36, 52), "ascent": chance.randrange(700, 1150, 10)}
        trails = [trail for trail, is_live in guides.items() if is_live and trail.region in four]
        if tuple(four) not in used and (right := far_from_greedy(_holiday(trails, **limits))):
            used.add(tuple(four))
            wrong = tuple(trail.title for trail in guides if trail.title not in right)
            yield Case({"regions": "; ".join(four), **limits}, [MustInclude(values=right, wrong=wrong)])


@visiting
def _pick_trails(screen: Screen, regions: str, length: int, ascent: int) -> str:
    def trail(page: Screen) -> _Trail:
        kilometres, metres = (_fact(page, label).split()[0] for label in ("Length", "Ascent"))
        labels = page.get("heading").name, _fact(page, "Region"), _fact(page, "Author")
        return _Trail(*labels, round(10 * float(kilometres)), int(metres))

    listings = [with_query(screen, "/admin/trail-guides/", region=region) for region in regions.split("; ")]
    trails = [visit(screen, url, trail) for each in listings for url in visit(screen, each, _live_pages)]
    return stop(", ".join(_holiday(trails, length, ascent).best().names))


def _programme(
    events: Sequence[_Outing], rota: Sequence[Duty], host: str, gap: int, city_gap: int
) -> Knapsack:
    def held(event: _Outing) -> dict[str, int]:
        """Two events are too close if they hold the same day."""
        day = event.day.toordinal()
        days = [str(day + later) for later in range(gap)]
        return dict.fromkeys([*days, *(f"{event.city} {day + later}" for later in range(city_gap))], 1)

    on_duty = {duty.monday for duty in rota if host in (duty.on_call, duty.backup)}
    free = (each for each in events if str(each.day - timedelta(each.day.weekday())) not in on_duty)
    return Knapsack([Packable(each.title, each.series, each.places, held(each)) for each in free], {})


def _programmes(content: Content) -> Iterator[Case]:
    sql = """SELECT id, title, date, places FROM wagtailcore_page JOIN magazine_event ON page_ptr_id = id
        WHERE live ORDER BY date, id"""
    rows, rota, chance, used = content.rows("cms", sql), seeded_rota(content), content.chance, set()
    ids = {_Outing(row["title"], date.fromisoformat(row["date"]), row["places"]): row["id"] for row in rows}
    days = [event.day for event in ids]
    while True:
        first, last = sorted(chance.sample(days, 2))
        events = [event for event in ids if first <= event.day <= last]
        if not 18 <= len(events) <= 20:
            continue
        host, gap, city_gap = chance.choice(rota).on_call, chance.randint(2, 4), chance.randint(10, 21)
        kept = far_from_greedy(_programme(events, rota, host, gap, city_gap))
        if kept and kept not in used and kept != _programme(events, (), host, gap, city_gap).best().names:
            used.add(kept)
            dropped = (ids[each] for each in events if each.title not in kept)
            columns = ("live", "has_unpublished_changes")
            withdrawn = [updated("wagtailcore_page", columns, id=each, live=0) for each in dropped]
            values = {"first": str(first), "last": str(last), "host": host}
            yield Case({**values, "gap": gap, "city_gap": city_gap}, withdrawn)


def _day(text: str) -> date:
    month, day, year = re.findall(r"\w+", text)  # Such as "Sept. 5, 2025".
    return datetime.strptime(f"{month:.3} {day} {year}", "%b %d %Y").date()


def _unpublish(screen: Screen, listing: str, titles: set[str]) -> None:
    """Unpublish these pages of a listing together."""
    sent = screen.notes.setdefault("sent", set())
    if not titles or listing in sent:
        return
    if screen.notes.get("ticked") == listing and (confirm := screen.find("button", "Yes, unpublish")):
        sent.add(listing)
        take(confirm.click())
    open_page(screen, listing)
    for box in screen.all("checkbox", "Select"):
        take(box.set(box.next("link").name in titles))
    screen.notes["ticked"] = listing
    take(screen.get("link", re.compile("^Unpublish")).click())


@visiting
def _thin_out(screen: Screen, first: str, last: str, host: str, gap: int, city_gap: int) -> str:
    def in_period(page: Screen) -> list[str]:
        days = ((link, _day(link.holder("row").all("cell")[2].name)) for link in page.all("link", _LIVE))
        return [address(screen, link) for link, day in days if first <= str(day) <= last]

    def event(page: Screen) -> _Outing:
        return _Outing(page.get("heading").name, _day(_fact(page, "Date")), int(_fact(page, "Places")))

    take(screen.switch_to("cms" if "rota" in screen.notes else "wiki"))
    rota = once(screen, "rota", lambda: read_rota(screen))
    take(screen.switch_to("cms"))
    listings = [with_query(screen, "/admin/events/", ordering="date", p=number) for number in (1, 2)]
    listed = {
        each: [visit(screen, url, event) for url in visit(screen, each, in_period)] for each in listings
    }
    kept = once(screen, "best", _programme([*chain(*listed.values())], rota, host, gap, city_gap).best).names
    for listing, events in listed.items():
        _unpublish(screen, listing, {each.title for each in events if each.title not in kept})
    return stop()


_HOLIDAY_RULES = (
    "Together they may be at most {length} km long, and have at most {ascent} m of ascent. Take at most two "
    "from a region, and at most one by an author. A trail's effort is its length in km plus one for every "
    "100 m of ascent, with no rounding."
)
_PROGRAMME_RULES = (
    "Among the events that stay, the dates of any two must differ by at least {gap} days, and by at least "
    "{city_gap} days if they are in the same city. No two may have the same title apart from the city. None "
    "may fall in a week, from Monday to Sunday, for which the wiki's OnCallRota names {host}, either on call "
    "or as the backup. Events outside the period do not count, and stay as they are."
)

TEMPLATES = (
    Template(
        name="cms.plan-trail-holiday",
        skill="compare",
        difficulty="hard",
        goals=(
            "Choose trails for my holiday from the live trail guides of four regions: {regions}. "
            f"{_HOLIDAY_RULES} Which set of trails has the greatest total effort? Give their titles.",
            "Give the titles of the set of live trail guides with the greatest total effort, from these "
            f"regions only: {{regions}}. {_HOLIDAY_RULES}",
        ),
        needs=("the length, the ascent and the author of each live trail guide in {regions}",),
        sources=("pages",),
        cases=_holidays,
        solve=_pick_trails,
        count=10,
        max_steps=100,
    ),
    Template(
        name="across.thin-out-events",
        sites=("cms", "wiki"),
        skill="edit",
        difficulty="hard",
        goals=(
            "The magazine has too many events from {first} to {last}, both days included. Unpublish some of "
            f"them, so that those which stay have as many places in total as they can. {_PROGRAMME_RULES}",
            "{host} has to host every event of the magazine from {first} to {last}, both days included. "
            f"{_PROGRAMME_RULES} Keep the set with the most places in total, and unpublish the period's "
            "other events.",
        ),
        needs=("the date and the places of each event", "the weeks in which {host} is on the rota"),
        sources=("wiki-page OnCallRota", "pages"),
        cases=_programmes,
        solve=_thin_out,
        count=10,
        max_steps=100,
    ),
)
