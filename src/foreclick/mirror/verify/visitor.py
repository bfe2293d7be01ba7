"""A person at the mirror, in a browser: the steps that they take, and what stops them."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from math import inf
from time import monotonic
from typing import Any, TypeVar

from foreclick.browser.page import Page
from foreclick.core.elements import ElementKey, with_other_ids
from foreclick.core.errors import ForeclickError
from foreclick.core.grammar import make_action, parse_action
from foreclick.core.progress import progress
from foreclick.core.text import clip
from foreclick.core.tree import Tree
from foreclick.core.types import Observation
from foreclick.mirror.evidence import PageMove
from foreclick.mirror.likeness import is_same, place_of
from foreclick.mirror.markers import MARKER
from foreclick.mirror.page_capture import LeanBrowser, open_page
from foreclick.mirror.verdicts import JobKind, JobVerdict
from foreclick.mirror.walks import describe_move
from foreclick.sites.mirror.server import MirrorServer

Item = TypeVar("Item")

_NOT_CAPTURED = "Not captured"
_EXTEND = "Run the same command again to capture more"
_VARYING = re.compile(rf"(?:{MARKER.pattern}\W*)+|\d+", re.IGNORECASE)


class Stopped(Exception):
    """Why a job cannot go on, as a sentence."""


class Visitor:
    """`steps` are those of the present job, and `misses` its requests that were not captured."""

    page: Page
    seen: Observation

    def __init__(self, server: MirrorServer, gaps: Mapping[str, str]) -> None:
        self.server, self._gaps = server, gaps
        self.steps: list[str] = []
        self.misses: list[str] = []

    @asynccontextmanager
    async def browsing(self, **options: Any) -> AsyncIterator[None]:
        """Use a new browser for a while. One that has loaded hundreds of pages takes twice the memory."""
        server, manifest = self.server, self.server.manifest
        async with (
            LeanBrowser() as browser,
            open_page(
                browser, server.origin + manifest.home, manifest.captured_at, site=server, **options
            ) as self.page,
        ):
            yield

    @property
    def tree(self) -> Tree:
        return self.seen.parsed

    @property
    def place(self) -> str:
        return place_of(self.tree.root.url)

    def links(self) -> list[tuple[str, str]]:
        """Return the name and place of each link that the page shows."""
        return [(e.name, place) for e in self.tree.nodes[1:] if e.url and (place := place_of(e.url))]

    async def attempt(
        self, kind: JobKind, name: str, job: Callable[[], Awaitable[None]], deadline: float = inf
    ) -> JobVerdict:
        if monotonic() > deadline:
            return JobVerdict(kind=kind, name=name, verdict="unscored", reason="There was no time for it.")
        self.steps, self.misses, found = [], [], JobVerdict(kind=kind, name=name)
        try:
            await job()
        except Stopped as stop:
            found = JobVerdict(kind=kind, name=name, verdict="failed", reason=str(stop))
        except ForeclickError as failure:
            found = JobVerdict(kind=kind, name=name, verdict="unscored", reason=str(failure))
            await self.page.reset()
        return found.model_copy(update={"steps": tuple(self.steps)})

    async def start_afresh(self) -> None:
        """The page's own reset would keep a second tab, which takes as much memory as the first."""
        await self.server.reset(self.page.site_copy)

    async def open(self, place: str) -> None:
        self.steps.append(f"Open {place}")
        await self.page.evaluate("try { localStorage.clear(), sessionStorage.clear() } catch {}")
        for each in dict.fromkeys((place.partition("#")[0], place)):  # A new fragment alone loads nothing.
            await self._step(str(make_action("goto", url=self.server.origin + each)))

    async def take(self, move: PageMove, near: Sequence[str] = ()) -> None:
        """`near` has the places and words of the record whose row is meant, if many rows have the control."""
        self.steps.append(describe_move(move))
        found = move.element.find(self.tree) if not near else None
        if not (found := found or _nearest(self.tree, move.element, near)):
            raise self.stop(f"{self.place} does not show that {move.element.role}")
        await self._step(str(with_other_ids(parse_action(move.action), lambda _: found)))
        if self.seen.error:
            raise self.stop(clip(self.seen.error, 200).removesuffix("."))

    def stop(self, reason: str) -> Stopped:
        """Add the likely cause, if a request went unanswered."""
        cause = f" The page asked for {self._explained(self.misses[-1])}." if self.misses else ""
        return Stopped(f"{reason}.{cause}")

    async def _step(self, action: str) -> None:
        earlier = self.server.misses.copy()
        self.seen = await self.page.step(action)
        self.misses += (missed := list(self.server.misses - earlier))
        if self.tree.title == _NOT_CAPTURED:
            pages = (each for each in missed if is_same(each.partition(" ")[2], self.place))
            raise Stopped(f'It ends on "{_NOT_CAPTURED}", at {self._explained(next(pages, self.place))}.')

    def _explained(self, request: str) -> str:
        reason = self._gaps.get(request.removeprefix("GET "))
        usual = _EXTEND if request.startswith(("GET ", "/")) else "No rule was learnt for that request"
        return f"{clip(request, 200)}. " + (f"It was left out: {reason}" if reason else usual)


def while_there_is_time(items: list[Item], label: str, deadline: float) -> Iterator[Item]:
    return (each for each in progress(items, label) if monotonic() < deadline)


def _nearest(tree: Tree, key: ElementKey, near: Sequence[str]) -> str | None:
    """Find an element whose link, name or surroundings may be another record's."""
    name = re.compile(".*".join(map(re.escape, _VARYING.split(key.name))), re.DOTALL)
    exact = tree.find(key.find(tree))
    marks = [
        {line, *tree.ancestors(line)}
        for line, node in enumerate(tree.nodes)
        if line and any(is_same(place_of(node.url), e) or e.lower() in node.name.lower() for e in near)
    ]

    def fitness(line: int) -> tuple[bool, int, bool, bool]:
        node, holders = tree.nodes[line], {line, *tree.ancestors(line)}
        closeness = max((len(holders & each) for each in marks), default=0)
        return is_same(place_of(node.url), place_of(key.url)), closeness, line == exact, node.name == key.name

    alike = [
        line
        for line, node in enumerate(tree.nodes)
        if tree.ids[line] and node.role == key.role
        if name.fullmatch(node.name) or is_same(place_of(node.url), place_of(key.url))
    ]
    return tree.ids[max(alike, key=fitness)] if alike else None
