"""Drawing everyday jobs from the source: short walks in a browser, by the controls that its pages show.

It only reads, and nothing that it sees goes into the mirror.
"""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from random import Random
from typing import NamedTuple

from foreclick.browser.page import Page, markup_for, markup_of
from foreclick.core.elements import ElementKey
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.grammar import make_action
from foreclick.core.progress import progress
from foreclick.core.text import words
from foreclick.core.types import Observation
from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.evidence import Done, PageMove
from foreclick.mirror.likeness import is_same, place_of
from foreclick.mirror.page_capture import LeanBrowser, open_page, reach_state
from foreclick.mirror.survey.choices import Choices, Plan, ShownLink
from foreclick.mirror.survey.offers import OfferingPage, WritingControl, controls_on, draw_offers
from foreclick.mirror.survey.relay import ReadingRelay
from foreclick.mirror.walks import PATIENCE, ReadingKind, SourceSurvey, Stop, lines_of
from foreclick.safety.actions import effect_of_action
from foreclick.safety.words import is_altering, is_search
from foreclick.sites.mirror.addresses import pairs_of, route_of
from foreclick.sites.mirror.http import serve_replies

KEY, SECONDS, OF_A_KIND = "survey", 45, 3
_SCOUTED, _TRIES, _MOST_PAGES = 6, 2, 0.75
_SHARES_OF_TIME = {None: 0.4, "filter": 1, "search": 1}  # After which no more of a kind are drawn.
_WORD = re.compile(r"[^\W\d_]{4,14}")


async def survey_source(reader: SourceReader, moment: datetime) -> None:
    """Walk through the source and note its `SourceSurvey`, unless its first page cannot be opened."""
    relay = ReadingRelay(reader)
    with closing(serve_replies(relay.respond)) as proxy, suppress(Unscored):
        async with (
            LeanBrowser() as browser,
            open_page(browser, proxy.origin + reader.source.home, moment, **PATIENCE) as page,
        ):
            survey = await _Surveyor(reader, relay, page, proxy.origin).run()
        reader.capture.note(
            SourceSurvey.model_validate_json(reader.source.scrubber.text(survey.model_dump_json()))
        )
        reader.capture.note(Done(key="surveying"))


@dataclass
class _Place:
    """A stop, and what its page offers. If it is a record's page, `pattern` is that of its list."""

    number: int
    stop: Stop
    choices: Choices
    controls: list[WritingControl]
    pattern: str = ""
    title: str = ""

    @property
    def kind(self) -> str:
        address, _, route = self.stop.place.partition("#")
        return self.pattern or route_of(address) + route_of(route)

    @property
    def way_back(self) -> tuple[str, tuple[PageMove, ...]]:
        """An address to open and moves to take, since a menu or a dialog has no address of its own."""
        stop = self.stop
        return (stop.start, stop.moves) if is_same(stop.start, stop.place) else (stop.place, ())


class _Option(NamedTuple):
    place: _Place
    plan: Plan
    weight: float = 1
    pattern: str = ""
    link: ShownLink | None = None


class _Surveyor:
    def __init__(self, reader: SourceReader, relay: ReadingRelay, page: Page, origin: str) -> None:
        self._reader, self._relay, self._page, self._origin = reader, relay, page, origin
        self._chance, self._began = Random(reader.source.home), time.monotonic()
        self._places: list[_Place] = []
        self._taken: set[object] = set()
        self._titles: dict[str, dict[str, ShownLink]] = {}  # By pattern and then by place, all records seen.

    async def run(self) -> SourceSurvey:
        home = self._reader.source.home
        await self._keep(await self._page.observe(), None, home, ())
        for label, step in progress(list(self._schedule()), "Drawing jobs from the source"):
            if time.monotonic() - self._began < SECONDS * _SHARES_OF_TIME.get(label, 0.7):
                await self._draw(label, step)
        stops, kinds = [each.stop for each in self._places], self._one_of_each_kind()
        jobs = Counter(each.kind == "search" for each in stops if each.kind)
        offers = draw_offers(list(self._visited()), self._weights(), jobs[False] - jobs[True])
        frame = _on_most([set(each.stop.lines) for each in kinds])
        return SourceSurvey(key=KEY, stops=tuple(stops), offers=tuple(offers), frame=frame)

    def _schedule(self) -> Iterator[tuple[ReadingKind | None, Callable[[], Iterator[_Option]]]]:
        """Scouting finds the lists, and is no job. Queries come last, since a session may remember them."""
        yield from [(None, self._first_items)] * _SCOUTED
        yield None, self._closed_menus
        for turn in range(OF_A_KIND):
            yield "record", self._records
            yield from [(None, self._first_sections)] * (0 if turn else _SCOUTED // 3)
            yield from (("menu", self._menu_items), ("page", self._next_pages))
            yield "look-up", self._related if turn else self._tabs
        for _ in range(OF_A_KIND):
            yield from (("search", self._searches), ("filter", self._filters))

    async def _draw(self, kind: ReadingKind | None, offered: Callable[[], Iterator[_Option]]) -> None:
        for _ in range(_TRIES):
            options = [each for each in offered() if _key_of(each, kind) not in self._taken]
            if not (options := [e for e in options if not e.link or self._may_open(e.link)]):
                return
            [option] = self._chance.choices(options, [e.weight for e in options]) if kind else options[:1]
            self._taken.add(_key_of(option, kind))
            try:
                if await self._walk(option, kind):
                    return
            except ForeclickError:
                await self._page.reset()

    async def _walk(self, option: _Option, kind: ReadingKind | None) -> bool:
        """Take an option, and keep the stop that it leads to. False if it may write, or leads nowhere."""
        page, parent = self._page, option.place
        start, earlier = parent.way_back
        keys = ((action, ElementKey.of(parent.choices.tree, action.target)) for action in option.plan)
        moves = [PageMove(action=str(action), element=key) for action, key in keys if key]
        if not (seen := await reach_state(page, self._origin, start, earlier)):
            return False
        before = seen
        for move in moves:
            action = move.action_in(seen.parsed)
            if not action or effect_of_action(seen, action, await markup_for(page, action.target)).writes:
                return False
            seen = await page.step(action)
        if len(seen.tabs) > 1 or not seen.url.startswith(self._origin):
            await page.reset()
            return False
        is_whole = not self._relay.is_unanswered
        is_idle = lines_of(seen.parsed) == lines_of(before.parsed)
        if seen.error or seen.downloads or is_idle or not (is_whole or kind == "search"):
            return False
        place = await self._keep(seen, parent.number, start, (*earlier, *moves), kind)
        if option.link and option.pattern:
            place.pattern, place.title = option.pattern, option.link.name
        if option.link and not is_whole:  # A search that is not sent must at least find its record.
            place.stop = place.stop.model_copy(update={"lines": (option.link.name,), "is_whole": False})
        return True

    async def _keep(
        self,
        seen: Observation,
        parent: int | None,
        start: str,
        moves: tuple[PageMove, ...],
        kind: ReadingKind | None = None,
    ) -> _Place:
        choices = Choices(seen.parsed, markup_of(self._page))
        stop = Stop(
            parent=parent,
            start=start,
            moves=moves,
            kind=kind,
            place=place_of(seen.parsed.root.url),
            lines=tuple(lines_of(seen.parsed)),
            links=tuple((each.name, each.place) for each in choices.links if self._may_open(each)),
        )
        self._reader.source.links.learn_tree(seen.parsed, choices.markup)
        self._places.append(place := _Place(len(self._places), stop, choices, await controls_on(self._page)))
        common = _on_most([{link.place for link in e.choices.links} for e in self._one_of_each_kind()])
        self._titles = {}
        for each in self._places:
            if each.choices.common != common:
                each.choices = replace(each.choices, common=common)
            for pattern, links in each.choices.records.items():
                self._titles.setdefault(pattern, {}).update((link.place, link) for link in links)
        return place

    def _may_open(self, link: ShownLink) -> bool:
        source, address = self._reader.source, link.place.partition("#")[0]
        return source.is_in_scope(address) and not source.links.effect(address)

    def _one_of_each_kind(self) -> list[_Place]:
        return list({each.kind: each for each in self._hubs()}.values())

    def _hubs(self) -> list[_Place]:
        """The pages that a walk may go on from. What a query shows is left alone."""
        plain = (each for each in self._places if each.stop.kind not in ("search", "filter", "page"))
        firsts: dict[object, _Place] = {}
        for each in plain:
            firsts.setdefault((each.way_back, bool(each.pattern)), each)
        return list(firsts.values())

    def _weights(self) -> dict[str, int]:
        return {key: sum(sorted(e.weight for e in own.values())[-40:]) for key, own in self._titles.items()}

    def _lists(self) -> Iterator[tuple[_Place, float]]:
        """Each page, with the square of the weight of its list. That of a record's page matters less."""
        for place in self._hubs():
            sizes = [sum(link.weight for link in links[:40]) for links in place.choices.records.values()]
            yield place, (max(sizes, default=1) / (4 if place.pattern else 1)) ** 2

    def _visited(self) -> Iterator[OfferingPage]:
        everywhere = {each.leads_to for each in self._places[0].controls} - {""}
        for each in self._hubs():
            own = [e for e in each.controls if not (each.pattern and e.leads_to in everywhere)]
            about = each.pattern, each.title, each.stop.start
            yield OfferingPage(each.number, each.stop.place, own, each.choices.records, *about)

    # What each kind of job draws from

    def _first_items(self) -> Iterator[_Option]:
        home = self._places[0]
        items = sorted(
            home.choices.menu, key=lambda e: bool(home.choices.search_boxes()) or not is_search(e.name)
        )
        return (_Option(home, each.plan, link=each) for each in items)

    def _first_sections(self) -> Iterator[_Option]:
        """A record may hold the main list, as a project does."""
        home = self._places[0]
        known = {home.stop.place, *(e for link in home.choices.links for e in (link.name, link.place))}
        for place in (each for each in self._places if each.pattern):
            yield from (
                _Option(place, e.plan, link=e)
                for e in place.choices.menu
                if not ({e.name, e.place} & known or is_altering(e.name))
            )

    def _closed_menus(self) -> Iterator[_Option]:
        return (_Option(self._places[0], each) for each in self._places[0].choices.closed_menus())

    def _menu_items(self) -> Iterator[_Option]:
        """An item counts where it is first seen, and the more the earlier it stands."""
        known = set[str]()
        for place in (each for each in self._hubs() if each.stop.parent in (None, 0)):
            items = [each for each in place.choices.menu if each.place not in known]
            known.update(each.place for each in items)
            share = 1 if is_same(place.stop.place, self._places[0].stop.place) else 0.1
            for at, link in enumerate(items):
                yield _Option(place, link.plan, share / (3 + at) / (1 if link.is_in_a_menu else 4), link=link)

    def _records(self) -> Iterator[_Option]:
        return self._listed_on([each for each in self._hubs() if not each.pattern])

    def _listed_on(self, places: list[_Place]) -> Iterator[_Option]:
        weights, known = self._weights(), set[str]()
        for place in places:
            for pattern, links in place.choices.records.items():
                share = weights[pattern] ** 2 / len(self._titles[pattern])
                yield from (_Option(place, e.plan, share, pattern, e) for e in links if e.place not in known)
                known.update(each.place for each in links)

    def _tabs(self) -> Iterator[_Option]:
        return iter(list(self._first_sections()) or self._related())

    def _related(self) -> Iterator[_Option]:
        """To a record from another one or from a list's later page, or else from any list."""
        deeper = [each for each in self._places if each.pattern or each.stop.kind == "page"]
        return iter(list(self._listed_on(deeper)) or self._records())

    def _next_pages(self) -> Iterator[_Option]:
        lists = ((place, size) for place, size in self._lists() if place.choices.records)
        return (_Option(place, each, size) for place, size in lists for each in place.choices.next_pages())

    def _filters(self) -> Iterator[_Option]:
        for place, size in self._lists():
            plans = place.choices.filters()
            yield from (_Option(place, each, size / len(plans)) for each in plans)

    def _searches(self) -> Iterator[_Option]:
        """A word of a record's title that the builder has not searched for, where there is one."""
        captured = self._reader.capture.addresses("page", "query", "resource")
        asked = {value.lower() for address in captured for _, value in pairs_of(address)}
        weights = self._weights()
        for place, size in self._lists():
            patterns = place.choices.records or self._titles
            links = list(self._titles[max(patterns, key=weights.__getitem__)].values()) if patterns else []
            found = {word: e for e in links for word in words(e.name) if _WORD.fullmatch(word)}
            unseen = sorted(found.keys() - asked or found)
            for box in place.choices.search_boxes()[-1:]:
                for word in unseen:
                    typing = make_action("fill", box, word, press_enter=True)
                    yield _Option(place, (typing,), size / len(unseen), link=found[word])


def _key_of(option: _Option, kind: ReadingKind | None) -> object:
    """What was scouted may still be drawn as a job."""
    first = option.plan[0]
    return bool(kind), first.text or (option.link.place if option.link else (option.place.number, first))


def _on_most(pages: list[set[str]]) -> frozenset[str]:
    counts = Counter(each for page in pages for each in page)
    return frozenset(each for each, count in counts.items() if count >= max(3, _MOST_PAGES * len(pages)))
