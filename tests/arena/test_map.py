"""The map."""

from itertools import pairwise
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from foreclick.arena.map.app.routes import Guide, Network
from foreclick.arena.map.seed.extract import CLOSED, Point, Way, helsinki, week_of
from foreclick.arena.map.tasks import TEMPLATES, steps
from foreclick.arena.screen import Screen
from foreclick.arena.templates import Content
from foreclick.graders.grade import Graders
from foreclick.llm.roles import Roles

pytestmark = pytest.mark.anyio

# A block of about 110 by 110 metres. Its south side is one way, westwards.
SW, SE, NE, NW = (
    Point(60.17 + north, 24.94 + east) for north, east in ((0, 0), (0, 0.002), (0.001, 0.002), (0.001, 0))
)
BLOCK = [
    Way({"highway": "residential", "name": "South", "oneway": "yes"}, [SE, SW]),
    *(
        Way({"highway": "residential", "name": name}, list(side))
        for name, side in zip(("West", "North", "East"), pairwise([SW, NW, NE, SE]), strict=True)
    ),
]


def link(name):
    return lambda screen: screen.get("link", name).click()


async def test_copies_are_apart_and_repeat(visitor):
    async def write(page, text):
        await visitor.do(
            page,
            f"goto({(await page.observe()).url + 'place/1/save'!r})",
            lambda screen: screen.fill_in({"List": "Gift ideas"}),
            lambda screen: screen.fill_in({"Note": text}),
            lambda screen: screen.get("button", "Save").click(),
        )

    async def read(page, word):
        def find(screen):
            return screen.get("searchbox", "Find in saved places").fill(word, enter=True)

        return (await visitor.do(page, link("Saved places"), find)).tree

    assert await visitor.problems("map", write, read) == []


def test_the_content_is_a_city_centre():
    [(places, with_hours, saved)] = Content("").rows(
        "map", "SELECT count(*), (SELECT count(*) / 7 FROM opening), (SELECT count(*) FROM saved) FROM places"
    )
    assert places >= 1_400 and with_hours >= 400 and saved >= 30
    assert len(helsinki().ways) >= 2_500


async def test_browsing_changes_nothing(browser, visitor):
    async with browser.browse("map") as page:
        found = await visitor.do(page, lambda screen: steps.search(screen, "kamp near Ateneum"))
        seen = await visitor.do(page, link("Hotel Kämp"), link("Route to here"), link("Saved places"))
        assert await browser.arena.site("map").changes(page.site_copy) == ()
    assert "distance from Ateneum" in found.tree
    assert "© OpenStreetMap contributors" in seen.tree


@pytest.mark.parametrize(
    ("path", "form", "expected"),
    [
        ("search?q=%22+OR+*+(&page=x", None, "Search results"),
        ("search?q=cafe&near=Zzyzx", None, "No place matches"),
        ("directions?from=Kiasma&to=Kiasma&mode=boat", None, "Arrive at Kiasma"),
        ("place/99999", None, "Page not found"),
        ("lists/new", b"name=gift+IDEAS", "You already have a list"),
        ("place/1/save", b"list=Nowhere", "Choose a list."),
        ("outings/1", b"action=Import&list=Nowhere", "Choose a list."),
        ("outings/1", b"action=Clone&name=culture+DAY", "You already have an outing"),
        ("outings/1", b"action=Remove&person=Nobody", "not in this outing"),
        ("outings/1", b"name=Picnic", "Use one of the buttons."),
    ],
)
async def test_odd_input_gets_a_page(browser, path, form, expected):
    assert expected in html_at(browser.arena.url(f"map/{path}"), form)


def html_at(url, form):
    try:
        reply = urlopen(url, form)
    except HTTPError as error:
        reply = error
    with reply:
        return reply.read().decode()


@pytest.mark.parametrize(
    ("mode", "metres", "instructions"),
    [
        ("foot", 110, ["Head east on South"]),
        ("car", 330, ["Head north on West", "Turn right onto North", "Turn right onto East"]),
    ],
)
def test_only_a_car_must_go_round_a_one_way_street(mode, metres, instructions):
    [route] = Network(BLOCK, mode).routes(SW, [SE])
    assert route.metres == metres
    assert [turn.instruction for turn in Guide(BLOCK).turns(route)] == instructions


def test_hours_are_read_by_the_day_or_not_at_all():
    week = week_of("Mo-Fr 10:00-18:00; Th 10:00-20:00, Su-Mo off")
    assert [week[day] for day in ("Monday", "Tuesday", "Thursday")] == [CLOSED, "10:00-18:00", "10:00-20:00"]
    assert week_of("Mo-Fr 10:00-18:00; Jul off") == {}


async def test_a_copy_is_not_a_move_until_the_original_is_removed(browser):
    task = next(each for each in TEMPLATES if each.name == "map.move-saved-place").tasks()[0]
    place, source, target = task.values.values()
    [(note,)] = Content("").rows(
        "map", "SELECT note FROM saved JOIN places p ON p.id = place WHERE name = ?", place
    )

    async def passes():
        return (await Graders(Roles()).grade(task, await episode.evidence(), episode.trajectory())).passed

    async with browser.episode(task) as episode:
        notes = {}
        while action := steps.save_place(
            screen := Screen(episode.context.observation, browser.arena, notes), place, target, note
        ):
            await episode.step(action)
        assert not await passes()
        await episode.step(screen.get("link", source).next("button", "Remove").click())
        assert await passes()
