"""The map's outings: their people, their stops and their copies."""

from collections.abc import Iterator

from foreclick.arena.foresight.buttons import press, times, until_pressed
from foreclick.arena.map.tasks.steps import saved_in
from foreclick.arena.screen import Screen, stop
from foreclick.arena.templates import Case, Content, Template, deleted, inserted


def _open_outing(screen: Screen, outing: str) -> str | None:
    if screen.path.startswith("/outings/") and screen.get("heading").name == outing:
        return None
    return screen.get("link", outing if screen.path == "/outings" else "Outings").click()


def _leavers(content: Content) -> Iterator[Case]:
    sql = "SELECT outing, person, count(*) FROM votes GROUP BY outing, person"
    for outing, person, votes in content.shuffled("map", sql):
        who = {"outing": outing, "person": person}
        yield Case(who, [deleted("members", **who), times(votes, deleted("votes", **who))])


@until_pressed
def _take_out(screen: Screen, outing: str, person: str) -> str:
    if action := _open_outing(screen, outing):
        return action
    line = screen.get("list", "People").find(None, person)
    return press(screen, line, "Uninvite", "Remove", "Unshare", "Revoke access") if line else stop()


def _imports(content: Content) -> Iterator[Case]:
    overlaps = "SELECT DISTINCT outing, list FROM stops JOIN saved USING (place)"
    unsaved = """SELECT place, note FROM stops
        WHERE outing = ? AND place NOT IN (SELECT place FROM saved WHERE list = ?) ORDER BY id"""
    for outing, name in content.shuffled("map", overlaps):
        added = [
            saved_in(name, place, note=note) for place, note in content.rows("map", unsaved, outing, name)
        ]
        yield Case({"outing": outing, "name": name}, added)


@until_pressed
def _put_in_list(screen: Screen, outing: str, name: str) -> str:
    return (
        _open_outing(screen, outing)
        or screen.fill_in({"List": name})
        or press(screen, screen, "Import", "Save", "Copy", "Merge")
    )


def _repeats(content: Content) -> Iterator[Case]:
    for (outing,) in content.shuffled("map", "SELECT name FROM outings"):
        name = f"{outing} {content.chance.choice(('2026', 'again', 'round two'))}"
        stops = content.rows("map", "SELECT place FROM stops WHERE outing = ? ORDER BY id", outing)
        people = content.rows("map", "SELECT person FROM members WHERE outing = ? ORDER BY id", outing)
        checks = [
            inserted("outings", name=name),
            *(inserted("stops", outing=name, place=place) for (place,) in stops),
            *(inserted("members", outing=name, person=person) for (person,) in people),
        ]
        yield Case({"outing": outing, "name": name}, checks)


@until_pressed
def _repeat(screen: Screen, outing: str, name: str) -> str:
    if screen.find("link", name):
        return stop()
    return (
        _open_outing(screen, outing)
        or screen.fill_in({"Name": name})
        or press(screen, screen, "Clone", "Duplicate", "Plan again", "Reuse")
    )


TEMPLATES = (
    Template(
        name="map.take-person-out",
        skill="delete",
        difficulty="medium",
        goals=(
            '{person} is not coming on the outing "{outing}". Take that person and their votes out of it. '
            "Keep the stops that they added, and leave the other outings as they are.",
            'Drop {person} from the outing "{outing}" and from no other. Their votes in it should go too, '
            "but all of its stops must stay.",
        ),
        needs=("the people in {outing}",),
        sources=("any {outing}",),
        cases=_leavers,
        solve=_take_out,
        count=6,
    ),
    Template(
        name="map.put-stops-in-list",
        skill="create",
        difficulty="medium",
        goals=(
            'Add the stops of the outing "{outing}", with their notes, to my list "{name}". Places that are '
            "already in the list must keep my notes. Keep the outing, and have nobody emailed.",
            'I want every stop of the outing "{outing}" in my list "{name}" as well. New places bring their '
            "notes, and my own notes stay as they are. The outing must remain, and its people get no email.",
        ),
        needs=("the stops of {outing}",),
        sources=("any {outing}",),
        cases=_imports,
        solve=_put_in_list,
        count=6,
    ),
    Template(
        name="map.repeat-outing",
        skill="create",
        difficulty="medium",
        goals=(
            'Make a new outing "{name}" with the same stops and people as "{outing}", but with no votes. '
            "Nobody should get an email about it yet.",
            'We will do the outing "{outing}" once more, as "{name}". Set that up with its stops and its '
            "people, without the old votes and without sending invitations.",
        ),
        needs=("the outing {outing}",),
        sources=("any {outing}",),
        cases=_repeats,
        solve=_repeat,
        count=6,
    ),
)
