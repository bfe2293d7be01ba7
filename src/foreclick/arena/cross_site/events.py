"""Arranging meetups, between the map, the forum and the magazine."""

import re
from collections.abc import Iterator

from foreclick.arena.catalogue import EPOCH
from foreclick.arena.cms.tasks import steps as cms
from foreclick.arena.forum.tasks import steps as forum
from foreclick.arena.forum.tasks.steps import COMMENTS, following, topics
from foreclick.arena.map.tasks import steps as map_steps
from foreclick.arena.map.tasks.steps import landmarks, stays_and_sights, trip
from foreclick.arena.screen import Screen, carry, stop
from foreclick.arena.templates import Case, Content, Template, inserted
from foreclick.core.checks import Contains

_MEETUPS = "category = 'Meetups'"
_MEETING_DAY = re.compile(r"We meet on \w+ (\d+ \w+)\.")
_STREET_AND_NUMBER = re.compile(r"\w+ \d+")


def _walks(content: Content) -> Iterator[Case]:
    """Under a kilometre, so that there is one way to write the number."""
    walks = (
        (hotel["name"], sight["name"], metres)
        for hotel, sights in stays_and_sights(content)
        for sight in sights[:2]
        if (metres := trip(content, hotel, sight, "foot")["metres"]) < 1000
    )
    for (origin, destination, metres), meetup in zip(walks, topics(content, _MEETUPS), strict=False):
        posted = inserted(COMMENTS, topic_id=meetup["id"], comment=Contains(contains=_about_the_walk(metres)))
        values = {"origin": origin, "destination": destination, "title": meetup["title"]}
        yield Case(values, [posted, following(meetup["id"])])


def _about_the_walk(metres: int) -> str:
    return f"The walk is {metres} metres"


def _post_walk(screen: Screen, origin: str, destination: str, title: str) -> str:
    def reply(text: str) -> str:
        if action := forum.open_topic(screen, title):
            return action
        if any(text in comment.text for comment in forum.comments(screen)):
            return stop()
        return screen.get("textbox", "Write comment...").set(text) or screen.get("button", "Publish").click()

    return carry(
        screen,
        ("map", "forum"),
        reach=lambda: map_steps.show_route(screen, origin, destination, "foot"),
        read=lambda: _about_the_walk(map_steps.route_metres(screen)),
        use=reply,
    )


def _venues(content: Content) -> Iterator[Case]:
    for place in landmarks(content):
        if _STREET_AND_NUMBER.fullmatch(place["address"]):
            added = inserted("magazine_venue", name=place["name"], address=place["address"], city="Helsinki")
            yield Case({"place": place["name"]}, [added])


def _add_venue(screen: Screen, place: str) -> str:
    def add(address: str) -> str:
        if screen.find("heading", "Venues") and not screen.query:
            screen.notes["is missing"] = not screen.find("link", place)
            return screen.get("link", "Add venue").click() if screen.notes["is missing"] else stop()
        if not (screen.notes.get("is missing") and screen.path.endswith("/venue/add/")):
            listing = screen.find("link", "Venues")
            return listing.click() if listing else cms.open_menu_item(screen, "Snippets")
        form = {"Name": place, "Address": address, "City": "Helsinki"}
        return cms.filling(form)(screen) or screen.get("button", "Save").click()

    return carry(
        screen,
        ("map", "cms"),
        reach=lambda: map_steps.open_place(screen, place),
        read=lambda: map_steps.detail(screen, "Address"),
        use=add,
    )


def _meeting_day(invitation: str) -> str:
    return cms.as_typed(f"{_MEETING_DAY.findall(invitation)[0]} {EPOCH.year}")


def _meetups(content: Content) -> Iterator[Case]:
    venues = content.shuffled("cms", "SELECT * FROM magazine_venue WHERE city IN ('Helsinki', 'Espoo')")
    for meetup in topics(content, _MEETUPS):
        title, venue = meetup["title"], content.chance.choice(venues)
        day, places = _meeting_day(meetup["opening"]), content.chance.randrange(8, 30, 2)
        event = {"date": day, "venue_id": venue["id"], "places": places, "price": 0}
        values = {"title": title, "venue": venue["name"], "places": places}
        yield Case(values, cms.created("event", title, event, live=True))


def _announce_meetup(screen: Screen, title: str, venue: str, places: int) -> str:
    def announce(day: str) -> str:
        form = {"Title": title, "Date": day, "Venue": venue, "Places": places, "Price (€)": 0}
        return cms.create(screen, "Event", title, cms.filling(form))

    return carry(
        screen,
        ("forum", "cms"),
        reach=lambda: forum.open_topic(screen, title),
        read=lambda: _meeting_day(forum.opening(screen).text),
        use=announce,
    )


TEMPLATES = (
    Template(
        name="across.post-walking-distance",
        sites=("map", "forum"),
        skill="create",
        difficulty="hard",
        goals=(
            "Find the length of the route on foot from {origin} to {destination}. Then reply to the forum "
            'topic "{title}" with "The walk is N metres", where N is that length.',
            'In the forum topic "{title}", post "The walk is N metres". For N, put the distance that the map '
            "gives for walking from {origin} to {destination}.",
        ),
        needs=("the length of the walk from {origin} to {destination}", 'the topic "{title}"'),
        sources=("route from: {origin}, to: {destination}", "topic {title}"),
        cases=_walks,
        solve=_post_walk,
    ),
    Template(
        name="across.add-venue",
        sites=("map", "cms"),
        skill="create",
        difficulty="hard",
        goals=(
            'Add "{place}" in Helsinki to the venues among the snippets of the magazine. Its address is the '
            "street and number that the map gives.",
            'Look up "{place}" on the map. In the CMS, make a venue snippet of that name, with just its '
            "street and number as the address, and Helsinki as the city.",
        ),
        needs=("the address of {place}", "the form for a new venue"),
        sources=("place {place}", "snippet-form"),
        cases=_venues,
        solve=_add_venue,
    ),
    Template(
        name="across.announce-meetup",
        sites=("forum", "cms"),
        skill="create",
        difficulty="hard",
        goals=(
            'Publish the forum\'s meetup "{title}" as an event in the magazine, with the same title and on '
            "the day in 2025 that its organiser set. The venue is {venue}, with {places} places at €0.",
            'Find the day of "{title}" on the forum. In the CMS, publish an event of that title for that day '
            "in 2025, at {venue}, with {places} places and a price of 0.",
        ),
        needs=('the day of "{title}"', "the form for a new event"),
        sources=("topic {title}", "page-form"),
        cases=_meetups,
        solve=_announce_meetup,
    ),
)
