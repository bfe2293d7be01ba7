"""The page that one MCP client drives. Of a task it is told the goal and, once that is over, pass or fail."""

import asyncio
import logging
from collections import deque
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from foreclick.arena.catalogue import SITES
from foreclick.arena.suite import arena_task, splits
from foreclick.browser.observation.observe import NO_WRITES
from foreclick.browser.options import read_options
from foreclick.browser.page import Page
from foreclick.core.access import Access, address_rule
from foreclick.core.actions import ANSWERS
from foreclick.core.errors import ForeclickError
from foreclick.core.files import site_file_in
from foreclick.core.grammar import recorded_action
from foreclick.core.protocols import WorldModel
from foreclick.core.text import clip
from foreclick.core.tree_forms import action_on
from foreclick.core.types import Context, Observation, Step
from foreclick.core.urls import origin_of
from foreclick.environment.apps import PLACE, OwnApps
from foreclick.environment.browser import Browser
from foreclick.environment.episode import Episode
from foreclick.environment.sites import is_local
from foreclick.previews import Preview, preview_on_page
from foreclick.safety.consent import HOW_TO_CONSENT, Consent
from foreclick.safety.controls import effect_of_address
from foreclick.safety.origins import ANY_ORIGIN, Scope
from foreclick.sites.command.settings import read_site_file
from foreclick.world_models.memory.learning import MOST_STEPS

log = logging.getLogger(__name__)

_FORKS_AT_ONCE = 4
_FOOTER_CHARS = 160
_LINES_AROUND = 2


@dataclass(frozen=True)
class McpLimits:
    """What the person who starts the server allows. A client cannot change them."""

    start: str | None = None
    allow: Sequence[str] = ()
    login: Path | None = None
    read_only: bool = False
    max_chars: int = 12_000
    consent: Consent = field(default_factory=Consent)

    def __post_init__(self) -> None:
        if self.read_only and not self.consent.holds_writes:
            raise ForeclickError("--read-only holds every write back. Leave out --allow-writes and --reset.")
        if self.consent.reset and not origin_of(self.start or ""):
            raise ForeclickError("--reset restores one site. Give that site's address too.")
        if OwnApps.has(self.start or "") and (found := site_file_in(self.start or "")):
            read_site_file(found[0])
        if not all(each.origin for each in self._access.http_credentials):
            raise ForeclickError("--http-credentials are for one site. Give its address, or an `origin`.")

    def resolved(self, place: str) -> str:
        """A client calls the app that the server was started on "app", as checks do."""
        name, slash, page = place.partition("/")
        if name != PLACE or OwnApps.has(place) or not OwnApps.has(start := self.start or ""):
            return place
        return f"{_file_of(start)}/{page}" if slash else start

    async def check(self, place: str) -> None:
        """Raises unless it is an arena site or task, the server's app, or an address that may be opened."""
        if OwnApps.has(place) and _file_of(place) != _file_of(self.start or ""):
            raise ForeclickError(
                "A site.toml runs a command, so only the person who starts the server names one."
                + f" Open theirs as {PLACE}." * OwnApps.has(self.start or "")
            )
        if is_local(place) or place in splits():
            return
        if not origin_of(place) and "@" in place:
            raise ForeclickError(f"An address {address_rule(place)}.")
        if not origin_of(place):
            similar = get_close_matches(place, [*SITES, *splits()], 1)
            hint = f" Did you mean {similar[0]}?" if similar else ""
            raise ForeclickError(
                f"{clip(place, 80)!r} cannot be opened.{hint} Give an http(s) address, an arena site "
                f"({', '.join(SITES)}) or an arena task's id, such as {min(splits())}."
                + f" The server's site.toml is opened as {PLACE}."
                * OwnApps.has(self.start or "")
            )
        read_options(place, {"allow": self.allow, "login": self.login})
        if not await self._scope.may_open(place):
            raise ForeclickError(
                f"{origin_of(place)} is outside the allowed origins. The server needs --allow for it."
            )
        if place != self.start and not self.options(place)["writes"] and effect_of_address(place).writes:
            raise ForeclickError(f"{effect_of_address(place).reason} It was not opened. {self.how_to_write}")

    def options(self, place: str) -> dict[str, Any]:
        """The browser's, for a place that has passed `check`."""
        if is_local(place):
            login = {"login": self.login} if self.login and OwnApps.has(place) else {}
            return {"writes": not self.read_only, **login}
        # The reset command restores the sites that were named, and no other that a client opens.
        consent = self.consent if self._scope.names(place) else replace(self.consent, reset=None)
        allow = [*self.allow, *filter(origin_of, [self.start or ""])]
        return consent.options | self._access.options | {"allow": allow, "login": self.login}

    @property
    def how_to_write(self) -> str:
        if self.read_only:
            return "The server was started with --read-only."
        return f"Only the person who starts the server can allow it. {HOW_TO_CONSENT}"

    @property
    def _access(self) -> Access:
        """Credentials are for the server's start, and not for whatever site a client opens first."""
        return self.consent.access.at(self.start or "")

    @property
    def _scope(self) -> Scope:
        return Scope(self.start or "", [*self.allow, *([] if self.start else [ANY_ORIGIN])])


def _file_of(place: str) -> Path | None:
    """A link to the file is not followed, since the command would run in the link's folder."""
    return found[0].parent.resolve() / found[0].name if (found := site_file_in(place)) else None


class ActReply(NamedTuple):
    text: str
    failed: bool = False


class McpSession:
    """The page or the episode that one client has open. It takes one call at a time."""

    def __init__(self, browser: Browser, model: WorldModel, limits: McpLimits) -> None:
        self._browser, self._model, self._limits = browser, model, limits
        self._held = AsyncExitStack()
        self._page: Page | None = None
        self._episode: Episode | None = None
        self._verdict = ""
        self._shown = Observation("")
        self._past: deque[Step] = deque(maxlen=MOST_STEPS)  # A world model may learn from them.

    async def close(self) -> None:
        self._page, self._episode, self._verdict, self._shown = None, None, "", Observation("")
        self._past.clear()
        await self._held.aclose()

    async def open(self, place: str) -> str:
        await self._open(place)
        return await self.observe()

    async def observe(self, start: int = 1, find: str = "") -> str:
        return self._describe(await (await self._current()).observe(), start, find)

    async def act(self, text: str) -> ActReply:
        page, episode = await self._current(), self._episode
        if not episode:
            if recorded_action(text).name in ANSWERS:
                return ActReply("No task is open, so nothing is graded. Give your answer to the user.")
            return self._reply(await page.step(text))
        if episode.done:
            raise ForeclickError(f"{self._verdict or 'The task is over.'} Call open to start again.")
        seen = await episode.step(text)
        if not episode.done:
            return self._reply(seen)
        self._verdict = await _verdict_on(episode)
        return ActReply(self._verdict)

    async def preview(self, texts: Sequence[str], fork: bool, goal: str) -> list[Preview | str]:
        """A preview or an error for each."""
        page = await self._current()
        goal = self._episode.task.goal if self._episode else goal
        context = Context(goal, page.history, await page.observe(), tuple(self._past))
        turns = asyncio.Semaphore(_FORKS_AT_ONCE if fork else len(texts))

        async def one(text: str) -> Preview | str:
            try:
                async with turns:
                    action = action_on(context.observation, text)
                    return await preview_on_page(page, self._model, context, action, fork=fork)
            except ForeclickError as error:
                return str(error)

        return await asyncio.gather(*map(one, texts))

    async def _current(self) -> Page:
        """The first page is opened only now, so that a client's handshake never waits for a site."""
        if self._page:
            return self._page
        if not self._limits.start:
            raise ForeclickError("No page is open. Call open with an address, an arena site or a task's id.")
        return await self._open(self._limits.start)

    async def _open(self, place: str) -> Page:
        limits, enter = self._limits, self._held.enter_async_context
        await limits.check(place := limits.resolved(place))
        if place in splits() and limits.read_only:
            raise ForeclickError("A task needs writes. Start the server without --read-only.")
        await self.close()
        if place in splits():
            task = await asyncio.to_thread(arena_task, place)
            self._episode = await enter(self._browser.episode(task))
            self._page = self._episode.page
        else:
            self._page = await enter(self._browser.browse(place, **limits.options(place)))
        return self._page

    def _reply(self, seen: Observation) -> ActReply:
        """A page that the action opened may have a write of its own held back, which is no failure."""
        has_arrived = seen.error.startswith(NO_WRITES) and seen.url != self._shown.url
        if self._page and self._page.history and self._shown.tree:
            self._past.append(Step(len(self._page.history) - 1, self._shown, self._page.history[-1]))
        return ActReply(self._describe(seen), bool(seen.error) and not has_arrived)

    def _describe(self, seen: Observation, start: int = 1, find: str = "") -> str:
        tabs = [f"{at}: {clip(tab.title, 60)}{' (active)' * tab.active}" for at, tab in enumerate(seen.tabs)]
        self._shown, is_held = seen, seen.error.startswith(NO_WRITES)
        facts = {
            "Goal": self._episode.task.goal if self._episode else "",
            "Answer form": self._episode.task.answer_form if self._episode else "",
            "Result": self._verdict,
            "Error": f"{seen.error} {self._limits.how_to_write}" if is_held else seen.error,
            "URL": clip(seen.url, 300),
            "Tabs": "; ".join(tabs) if len(tabs) > 1 else "",
        }
        head = "".join(f"{name}: {fact}\n" for name, fact in facts.items() if fact)
        return f"{head}\n{part_of(seen.tree, self._limits.max_chars, start, find)}"


async def _verdict_on(episode: Episode) -> str:
    grade = await episode.grade()
    # A failure quotes what was expected, and the client could open the task again. So only the log has it.
    log.info("%s %s. %s", episode.task.id, "passed" if grade.passed else "failed", " ".join(grade.failures))
    steps = f"Its {episode.task.max_steps} steps are used up. " if episode.answer is None else ""
    return f"{steps}The task {'passed' if grade.passed else 'failed'}."


def part_of(tree: str, max_chars: int, start: int = 1, find: str = "") -> str:
    """Whole lines from line `start` on. With `find`, only those that have it, and their neighbours."""
    lines = tree.split("\n")
    if not 1 <= start <= len(lines):
        raise ForeclickError(f"The tree has {len(lines):,} lines. Give a `start` from 1 to that.")
    wanted = [at for at in _matching(lines, find) if at >= start - 1]
    if not wanted:
        return f"No line has {clip(find, 40)!r}. Try a shorter word, or no `find`."
    room, shown, last = max_chars - _FOOTER_CHARS, list[str](), wanted[0] - 1
    for at in wanted:
        line = "…\n" * (at > last + 1) + lines[at]
        if len(line) >= room and shown:
            again = "the same `find` and " if find else ""
            shown.append(
                f"… Cut at line {at} of {len(lines)}. "
                f"Call observe with {again}start={at + 1} for more, or with find='text' to search."
            )
            break
        shown.append(line if len(line) < room else line[: room - 2] + "…")
        room, last = room - len(shown[-1]) - 1, at
    return "\n".join(shown)


def _matching(lines: list[str], find: str) -> list[int]:
    text = find.casefold()
    hits = (at for at, line in enumerate(lines) if text in line.casefold())
    near = {each for at in hits for each in range(at - _LINES_AROUND, at + _LINES_AROUND + 1)}
    return [at for at in range(len(lines)) if at in near]
