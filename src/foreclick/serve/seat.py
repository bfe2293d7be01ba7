"""The page that one MCP client drives. Of a task it is told the goal and, once that is over, pass or fail."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from foreclick.arena.suite import arena_task, splits
from foreclick.browser.browser import Browser
from foreclick.browser.options import ANY_ORIGIN, read_options
from foreclick.browser.page import Page
from foreclick.core.actions import ANSWERS
from foreclick.core.errors import ForeclickError
from foreclick.core.grammar import recorded_action
from foreclick.core.protocols import WorldModel
from foreclick.core.text import clip
from foreclick.core.types import Context, Observation
from foreclick.core.urls import origin_of
from foreclick.episodes.attempt import Attempt
from foreclick.graders.grading import Graders
from foreclick.models.roles import Roles
from foreclick.serve.paging import part_of
from foreclick.serve.previews import Preview, action_on, on_page
from foreclick.sites.catalogue import SITES, is_local

log = logging.getLogger(__name__)

_FORKS_AT_ONCE = 4


@dataclass(frozen=True)
class Terms:
    """What the person who starts the server allows. A client cannot change them."""

    start: str | None = None
    allow: Sequence[str] = ()
    login: Path | None = None
    read_only: bool = False
    max_chars: int = 12_000

    def check(self, place: str) -> None:
        """Raises unless it is an arena site or task, or an address that may be opened."""
        if is_local(place) or place in splits():
            return
        if not origin_of(place):
            hint = "".join(
                f" Did you mean {name}?" for name in get_close_matches(place, [*SITES, *splits()], 1)
            )
            raise ForeclickError(
                f"{clip(place, 80)!r} cannot be opened.{hint} Give an http(s) address, an arena site "
                f"({', '.join(SITES)}) or an arena task's id, such as {min(splits())}."
            )
        read_options(place, {"allow": self.allow, "login": self.login})
        is_free = not self.start or ANY_ORIGIN in self.allow
        if not is_free and origin_of(place) not in map(origin_of, (self.start or "", *self.allow)):
            raise ForeclickError(
                f"{origin_of(place)} is outside the allowed origins. The server needs --allow for it."
            )


class Seat:
    """One call at a time."""

    def __init__(self, browser: Browser, model: WorldModel, terms: Terms) -> None:
        self._browser, self._model, self._terms = browser, model, terms
        self._held = AsyncExitStack()
        self._page: Page | None = None
        self._attempt: Attempt | None = None
        self._verdict = ""

    async def close(self) -> None:
        self._page, self._attempt, self._verdict = None, None, ""
        await self._held.aclose()

    async def open(self, place: str) -> str:
        await self._open(place)
        return await self.observe()

    async def observe(self, start: int = 1, find: str = "") -> str:
        return self._shown(await (await self._current()).observe(), start, find)

    async def act(self, text: str) -> str:
        page, attempt = await self._current(), self._attempt
        if not attempt:
            if recorded_action(text).name in ANSWERS:
                return "No task is open, so nothing is graded. Give your answer to the user."
            return self._shown(await page.step(text))
        if attempt.is_over:
            raise ForeclickError(f"{self._verdict or 'The task is over.'} Call open to start again.")
        seen = await attempt.step(text)
        if not attempt.is_over:
            return self._shown(seen)
        self._verdict = await _verdict_on(attempt)
        return self._verdict

    async def preview(self, texts: Sequence[str], fork: bool, goal: str) -> list[Preview | str]:
        """A preview or an error for each."""
        page = await self._current()
        context = Context(
            self._attempt.task.goal if self._attempt else goal, page.history, await page.observe()
        )
        turns = asyncio.Semaphore(_FORKS_AT_ONCE if fork else len(texts))

        async def one(text: str) -> Preview | str:
            try:
                async with turns:
                    action = action_on(context.observation, text)
                    return await on_page(page, self._model, context, action, fork=fork)
            except ForeclickError as error:
                return str(error)

        return await asyncio.gather(*map(one, texts))

    async def _current(self) -> Page:
        """The first page is opened only now, so that a client's handshake never waits for a site."""
        if self._page:
            return self._page
        if not self._terms.start:
            raise ForeclickError("No page is open. Call open with an address, an arena site or a task's id.")
        return await self._open(self._terms.start)

    async def _open(self, place: str) -> Page:
        terms, enter = self._terms, self._held.enter_async_context
        terms.check(place)
        if place in splits() and terms.read_only:
            raise ForeclickError("A task needs writes. Start the server without --read-only.")
        await self.close()
        if place in splits():
            task = await asyncio.to_thread(arena_task, place)
            self._attempt = await enter(Attempt.begin(self._browser, task))
            self._page = self._attempt.page
        else:
            allow = [*terms.allow, *filter(origin_of, [terms.start or ""])]
            options = {} if is_local(place) else {"allow": allow, "login": terms.login}
            self._page = await enter(self._browser.browse(place, writes=not terms.read_only, **options))
        return self._page

    def _shown(self, seen: Observation, start: int = 1, find: str = "") -> str:
        tabs = [f"{at}: {clip(tab.title, 60)}{' (active)' * tab.active}" for at, tab in enumerate(seen.tabs)]
        facts = {
            "Goal": self._attempt.task.goal if self._attempt else "",
            "Result": self._verdict,
            "Error": seen.error,
            "URL": clip(seen.url, 300),
            "Tabs": "; ".join(tabs) if len(tabs) > 1 else "",
        }
        head = "".join(f"{name}: {fact}\n" for name, fact in facts.items() if fact)
        return f"{head}\n{part_of(seen.tree, self._terms.max_chars, start, find)}"


async def _verdict_on(attempt: Attempt) -> str:
    graders = Graders(Roles())
    grade = await graders.grade(attempt.task, await attempt.evidence_for(graders), attempt.trajectory())
    # A failure quotes what was expected, and the client could open the task again. So only the log has it.
    log.info("%s %s. %s", attempt.task.id, "passed" if grade.passed else "failed", " ".join(grade.failures))
    steps = f"Its {attempt.task.max_steps} steps are used up. " if attempt.answer is None else ""
    return f"{steps}The task {'passed' if grade.passed else 'failed'}."
