"""One page of an arena site or an app to play on. Reading it changes nothing: only `do` does."""

import asyncio
import os
from base64 import b64encode
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace

from foreclick.arena.catalogue import SITES
from foreclick.browser.page import Page
from foreclick.core.actions import Action
from foreclick.core.errors import ForeclickError
from foreclick.core.files import site_file_in
from foreclick.core.grammar import make_action
from foreclick.core.phrases import action_on_page
from foreclick.core.tasks import site_of
from foreclick.core.types import Context, Observation
from foreclick.environment.apps import OwnApps
from foreclick.environment.browser import Browser
from foreclick.environment.sites import Arena
from foreclick.sites.command.settings import read_site_file
from foreclick.viewer.diffs import Diff
from foreclick.viewer.panes import CONTROLS, TARGET, Pane, shape_of, shot_of
from foreclick.viewer.request import Shown, ViewRequest

_WITHOUT_ELEMENT = {
    "back": make_action("go_back"),
    "down": make_action("scroll", 0, 500),
    "up": make_action("scroll", 0, -500),
}
_MOST_CHARS = 2000


@dataclass
class _PlaygroundSession:
    site: str
    page: Page
    seen: Observation
    taken: list[str]
    tried: tuple[Action, Observation] | None = None


class Playground:
    """It offers the arena's sites, and each `site.toml` that the person has named."""

    def __init__(self, app: str | None = None) -> None:
        self._sites = {site: site for site in SITES}  # With their labels.
        if app:
            self._add_app(app)
        self._browser, self._held, self._lock = Browser(), AsyncExitStack(), asyncio.Lock()
        self._session: _PlaygroundSession | None = None
        self._turn = 0  # It rises whenever the page may have changed, so a stale tab cannot act on new ids.

    async def close(self) -> None:
        await self._held.aclose()
        await self._browser.close()

    async def show(self, request: ViewRequest) -> Shown:
        if not (session := self._session):
            return {"sites": self._sites, "session": None}
        seen, is_current = session.seen, request.text("turn") == str(self._turn)
        line = seen.parsed.find(request.text("element")) if is_current else None
        action = _action(seen, request.asked) if is_current else None
        tried = session.tried[1] if session.tried and session.tried[0] == action else None
        context = Context("", session.page.history, seen)
        inside = seen.parsed.descendants(line) if line is not None else ()
        return {
            "sites": self._sites,
            "session": session,
            "turn": self._turn,
            "pane": _pane(seen, {} if line is None else {line: TARGET}, bool(request.text("whole"))),
            "target": None if line is None else seen.parsed.nodes[line],
            "shape": "" if line is None else shape_of(seen.parsed.nodes[line]),
            "choices": [node.name for each in inside if (node := seen.parsed.nodes[each]).role == "option"],
            "action": action,
            "most_chars": _MOST_CHARS,
            "words": action and action_on_page(action, seen.tree),
            "forecasts": await request.forecasts(context, action) if action else [],
            "after": tried,
            "tried": tried and _pane(tried, {}),
            "diff": tried and Diff(seen, tried, action),
        }

    async def do(self, asked: Mapping[str, str]) -> dict[str, str]:
        """Open a site, try an action in a fork, or take it. Returns what to show next."""
        async with self._lock:
            if "site" in asked:
                await self._open(asked["site"])
                return {}
            session, is_current = self._session, asked.get("turn") == str(self._turn)
            action = _action(session.seen, asked) if session and is_current else None
            if not (session and action):
                raise ForeclickError("The page has changed since this action was picked. Pick it again.")
            if asked.get("in") == "fork":
                async with session.page.fork() as fork:
                    session.tried = action, await _step(fork, action)
                return {name: value for name, value in asked.items() if name != "in"}
            self._turn += 1
            words = action_on_page(action, session.seen.tree)
            seen = await _step(session.page, action)
            self._session = _PlaygroundSession(session.site, session.page, seen, [*session.taken, words])
            return {}

    async def _open(self, site: str) -> None:
        if site not in self._sites:
            site = self._add_app(site.strip(), is_typed=True)
        self._session, self._turn = None, self._turn + 1
        await self._held.aclose()
        if site not in SITES:  # Its file or its state may have been edited since it last started.
            await asyncio.to_thread(self._browser.arena.close)
            self._browser.arena = Arena()
        page = await self._held.enter_async_context(self._browser.browse(site))
        self._session = _PlaygroundSession(site, page, await page.observe(screenshot=True, boxes=True), [])

    def _add_app(self, place: str, *, is_typed: bool = False) -> str:
        if not (OwnApps.has(place) and (found := site_file_in(place))):
            raise ForeclickError(
                f"The playground opens only the arena's sites ({', '.join(SITES)}), or a site.toml."
            )
        # Another user of this machine can reach the viewer too.
        if (
            is_typed
            and found[0].exists()
            and {found[0].lstat().st_uid, found[0].parent.stat().st_uid} != {os.geteuid()}
        ):
            raise ForeclickError(
                f"{found[0]} runs a command, and it or its folder is another user's. If you trust it, "
                "start the viewer with --site and that path."
            )
        place = f"{read_site_file(found[0]).path}{found[1]}"
        self._sites = {place: site_of(place)} | self._sites
        return place


def _action(seen: Observation, asked: Mapping[str, str]) -> Action | None:
    """A field that has no text yet has no action yet."""
    verb, element, text = asked.get("do", ""), asked.get("element", ""), asked.get("text", "")[:_MOST_CHARS]
    if (line := seen.parsed.find(element)) is None:
        return _WITHOUT_ELEMENT.get(verb)
    match verb or ("" if shape_of(seen.parsed.nodes[line]) in ("field", "choice") else "click"):
        case "click" | "hover" as name:
            return make_action(name, element)
        case "fill" | "enter":
            return make_action("fill", element, text, press_enter=verb == "enter")
        case "select":
            return make_action("select_option", element, text)
    return None


async def _step(page: Page, action: Action) -> Observation:
    error = (await page.step(action)).error
    return replace(await page.observe(screenshot=True, boxes=True), error=error)


def _pane(seen: Observation, marks: Mapping[int, str], whole: bool = False) -> Pane:
    png, tree = seen.screenshot or b"", seen.parsed
    controls = {key for key, node in zip(tree.ids, tree.nodes, strict=True) if shape_of(node) in CONTROLS}
    boxes = {element: box for element, box in (seen.boxes or {}).items() if element in controls}
    return Pane(seen, marks, shot_of(f"data:image/png;base64,{b64encode(png).decode()}", png, boxes), whole)
