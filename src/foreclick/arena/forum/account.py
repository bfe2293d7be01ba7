"""The signed-in member's own settings."""

from collections.abc import Iterator
from itertools import cycle

from foreclick.arena.forum.steps import choose_in_menu
from foreclick.arena.forum.topics import SITE, USER_ID
from foreclick.arena.screen import Name, Screen, stop
from foreclick.arena.templates import Case, Content, Template
from foreclick.core.checks import Database, Rows

MOVES = {
    "Utrecht": "Amsterdam", "Leipzig": "Berlin", "Aarhus": "Copenhagen", "Galway": "Dublin",
    "Porto": "Lisbon", "Sheffield": "London", "Granada": "Madrid", "Bergen": "Oslo", "Grenoble": "Paris",
    "Brno": "Prague", "Bolzano": "Rome", "Kiruna": "Stockholm", "Tartu": "Tallinn", "Innsbruck": "Vienna",
    "Zakopane": "Warsaw",
}  # fmt: skip
# Spirit keeps the choices as bits of one number.
WHEN, ABOUT = {"weekly": 4, "immediately": 2}, {"mentions": 8, "replies": 16}


def _preference_cases(content: Content) -> Iterator[Case]:
    wishes = cycle((when, about) for when in WHEN for about in ABOUT)
    for (town, capital), (when, about) in zip(MOVES.items(), wishes, strict=False):
        zone = f"Europe/{capital}"
        where = {
            "user_id": USER_ID,
            "location": town,
            "timezone": zone,
            "notify": WHEN[when] | ABOUT[about],
        }
        saved = Rows(table="spirit_user_userprofile", where=where, columns=("location", "timezone", "notify"))
        yield Case({"town": town, "zone": zone, "when": when, "about": about}, [Database(rows=saved)])


def set_preferences(screen: Screen, town: str, zone: str = "", when: str = "", about: str = "") -> str:
    if screen.path != "/user/":
        link = screen.find("link", "Preferences")
        return link.click() if link else choose_in_menu(screen, "Profile")
    given = {"Location:": town, "Time zone:": zone, "Email notifications:": when.capitalize()}
    form: dict[Name, object] = {label: value for label, value in given.items() if value}
    form |= {f"Email {each}:": each == about for each in ABOUT if about}
    if action := screen.fill_in(form):
        screen.notes["is_edited"] = True
        return action
    if screen.notes.pop("is_edited", False) or not screen.shows("Your profile has been updated"):
        return screen.get("button", "Save").click()
    return stop()


TEMPLATES = (
    Template(
        name="forum.preferences",
        start=SITE,
        kind="change",
        skill="edit",
        difficulty="medium",
        goals=(
            "I have moved. On the forum, set my location to {town} and my time zone to {zone}, "
            "and have it email me {when}, about {about} only.",
            "Update my forum preferences: location {town}, time zone {zone}, "
            "and email notifications sent {when}, for {about} and nothing else.",
        ),
        needs=("the preferences page",),
        sources=("preferences",),
        cases=_preference_cases,
        solve=set_preferences,
    ),
)
