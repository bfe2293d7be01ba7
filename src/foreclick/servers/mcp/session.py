"""The page that one MCP client drives. Of a task it is told the goal and, once that is over, pass or fail."""

import asyncio
import logging
from collections import deque
from collections.abc import Sequence
from contextlib import AsyncExitStack
from time import monotonic
from typing import NamedTuple

from foreclick.arena.suite import arena_task, splits
from foreclick.browser.observation.observe import NO_WRITES
from foreclick.browser.page import Page, carry_ids, console_of, document_of, has_clock, masker_of
from foreclick.core.actions import ANSWERS
from foreclick.core.errors import ForeclickError
from foreclick.core.grammar import recorded_action
from foreclick.core.protocols import WorldModel
from foreclick.core.text import clip, legible
from foreclick.core.tree_forms import action_on
from foreclick.core.types import Context, Observation, Step
from foreclick.environment.browser import Browser, browse_with_approver
from foreclick.environment.episode import Episode
from foreclick.environment.replies.lines import short_tree
from foreclick.environment.replies.picture import ClientPicture
from foreclick.previews import Preview, preview_on_page
from foreclick.servers.mcp.approvals import Approvals, WriteOutcome
from foreclick.servers.mcp.console import describe_console
from foreclick.servers.mcp.limits import McpLimits
from foreclick.world_models.memory.learning import MOST_STEPS

log = logging.getLogger(__name__)

_FORKS_AT_ONCE = 4
_LOOK_SECONDS, _LONGEST_NOOP = 0.2, 10
_OUTCOMES_NAMED = 10
_NO_TASK = "No task is open, so nothing is graded. Give your answer to the user."


class ActReply(NamedTuple):
    text: str
    failed: bool = False


class McpSession:
    """The page or the episode that one client has open. It takes one call at a time."""

    def __init__(self, browser: Browser, model: WorldModel, limits: McpLimits) -> None:
        self.approvals = Approvals(model, limits.ask_seconds)
        self._browser, self._model, self._limits = browser, model, limits
        self._held = AsyncExitStack()
        self._page: Page | None = None
        self._episode: Episode | None = None
        self._verdict = ""
        self._seen = Observation("")
        self._past: deque[Step] = deque(maxlen=MOST_STEPS)  # A world model may learn from them.
        self._picture = ClientPicture(limits.max_chars)
        self._can_ask = self._is_abandoned = False
        self._told: list[WriteOutcome] = []  # In the last reply.
        self._console_errors = 0  # How many the client has been told of.

    def begin_call(self, *, can_ask: bool, asks: bool) -> None:
        """`can_ask` says whether the client puts questions to a person, and `asks` whether this call does."""
        if self._is_abandoned:  # The client never got the last reply.
            self._picture.forget()
            self.approvals.outcomes[:0] = self._told
        self._can_ask, self._is_abandoned, self._told = can_ask, False, []
        if can_ask and asks:
            self.approvals.resume()
        else:
            self.approvals.refuse_all("it came during a call that asks no questions")

    def abandon_call(self, why: str) -> None:
        """Have the call under way take no further action, and send no further write."""
        self._is_abandoned = True
        self.approvals.refuse_all(why)

    async def close(self) -> None:
        await self.approvals.refuse_held("its page was closed")
        self._page, self._episode, self._verdict, self._seen = None, None, "", Observation("")
        self._past.clear()
        self._picture.forget()
        self._console_errors, self.approvals.start = 0, ""
        await self._held.aclose()

    async def open(self, place: str) -> str:
        await self.approvals.until_decided()
        page = await self._open(place)
        seen = await self._look(page)
        return self._news(page, self._error_in(seen), short_tree(seen).notices, whole=False)

    async def observe(self, start: int = 1, find: str = "") -> str:
        page = await self._current()
        tree = short_tree(seen := await self._look(page))
        shown = self._picture.show(tree.lines, document_of(page), start, find)
        return self._head(page, seen, self._error_in(seen), tree.notices, tree.focus, with_goal=True) + shown

    async def act(self, *texts: str, whole: bool = False) -> ActReply:
        """Take the actions in turn, up to the first that fails."""
        page, notices, error, progress = await self._current(), list[str](), "", ""
        if self._episode and self._episode.done:
            raise ForeclickError(f"{self._verdict or 'The task is over.'} Call open to start again.")
        if await self.approvals.until_decided() or not self._seen.tree:
            self._seen = await page.observe()
        document, failed = self._picture.document or document_of(page), False
        for done, text in enumerate(texts):
            action = recorded_action(text)
            if action.name in ANSWERS and not self._episode:
                if len(texts) == 1:
                    return ActReply(_NO_TASK)
                error, failed = _NO_TASK, True
            elif self._is_abandoned:
                break
            elif action.target and document_of(page) is not document:
                error, failed = "Its id is from an earlier page, so it was not taken.", True
            else:
                error, failed = await self._take(page, text)
                notices += short_tree(self._seen).notices
            if self._episode and self._episode.done:
                self._verdict = await _verdict_on(self._episode)
                return ActReply(self._verdict)
            progress = _progress(done, len(texts), failed) if len(texts) > 1 else ""
            if failed:
                break
        return ActReply(progress + self._news(page, error, notices, whole), failed)

    async def wait_for(self, text: str, gone: bool, seconds: float) -> ActReply:
        """Wait until the page has a text, or has it no longer."""
        if not (wanted := legible(text).casefold()):
            raise ForeclickError("Give a `text` to wait for. To let time pass, act with noop(1000).")
        page = await self._current()
        told = short_tree(self._seen).notices
        end, passed = monotonic() + seconds, 0.0
        while not (is_met := _has_text(seen := await self._look(page), wanted, gone) != gone):
            if self._is_abandoned or monotonic() >= end or passed >= seconds:
                break
            if has_clock(page):
                passed += (wait := min(max(passed, 1), seconds - passed, _LONGEST_NOOP))
                await page.step(f"noop({wait * 1000:.0f})")
            else:
                await asyncio.sleep(_LOOK_SECONDS)
        late = f"The text was {'still' if gone else 'not'} on the page after {seconds:g} seconds."
        notices = [each for each in short_tree(seen).notices if each not in told]
        news = self._news(page, "" if is_met else late, notices, whole=False)
        return ActReply(f"The text {'has gone' if gone else 'is there'}.\n" * is_met + news, not is_met)

    async def screenshot(self, marks: bool) -> bytes:
        return (await (await self._current()).observe(screenshot=True, marks=marks)).screenshot or b""

    async def console(self, errors_only: bool) -> str:
        page = await self._current()
        await page.observe()  # It learns the secrets that fields hold by now.
        self._console_errors = console_of(page).errors
        return describe_console(console_of(page), masker_of(page), errors_only, self._limits.max_chars)

    async def preview(self, texts: Sequence[str], fork: bool, goal: str) -> list[Preview | str]:
        """A preview or an error for each."""
        page = await self._current()
        context = self._context(page, await page.observe(), goal)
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
        elif self._can_ask and limits.may_ask(place):
            self.approvals.start = place
            opening = browse_with_approver(self._browser, place, self.approvals, **limits.options(place))
            self._page = await enter(opening)
        else:
            self._page = await enter(self._browser.browse(place, **limits.options(place)))
        carry_ids(self._page)
        return self._page

    def _context(self, page: Page, seen: Observation, goal: str = "") -> Context:
        return Context(
            self._episode.task.goal if self._episode else goal, page.history, seen, tuple(self._past)
        )

    async def _look(self, page: Page) -> Observation:
        await self.approvals.until_decided()
        self._seen = await page.observe()
        return self._seen

    async def _take(self, page: Page, text: str) -> tuple[str, bool]:
        """Take one action. Return its error, and whether it failed."""
        before, steps, decided = self._seen, len(page.history), len(self.approvals.outcomes)
        self.approvals.begin_action(self._context(page, before), recorded_action(text))
        try:
            self._seen = await (self._episode or page).step(text)
            if await self.approvals.until_decided():
                self._seen = await page.observe()
        finally:
            self.approvals.end_action()
        if len(page.history) > steps:
            self._past.append(Step(steps, before, page.history[-1]))
        # A page that the action opened may have a write of its own held back, which is no failure.
        seen, is_refused = self._seen, any(each.refusal for each in self.approvals.outcomes[decided:])
        has_arrived = seen.error.startswith(NO_WRITES) and seen.url != before.url
        return self._error_in(seen), is_refused or (bool(seen.error) and not has_arrived)

    def _error_in(self, seen: Observation) -> str:
        """A write that a person could have approved is told of with their answer."""
        if NO_WRITES not in seen.error:
            return seen.error
        if self.approvals.start:
            return seen.error.partition(NO_WRITES)[0].strip()
        return f"{seen.error} {self._limits.how_to_write}" if seen.error.startswith(NO_WRITES) else seen.error

    def _news(self, page: Page, error: str, notices: Sequence[str], whole: bool) -> str:
        tree, picture = short_tree(self._seen), self._picture
        head = self._head(page, self._seen, error, notices, tree.focus, with_goal=whole or picture.is_empty)
        return head + (picture.show if whole else picture.update)(tree.lines, document_of(page))

    def _head(
        self,
        page: Page,
        seen: Observation,
        error: str,
        notices: Sequence[str],
        focus: str,
        *,
        with_goal: bool,
    ) -> str:
        tabs = [f"{at}: {clip(tab.title, 60)}{' (active)' * tab.active}" for at, tab in enumerate(seen.tabs)]
        task = self._episode.task if self._episode and with_goal else None
        self._told, self.approvals.outcomes = self.approvals.outcomes, []
        errors, self._console_errors = console_of(page).errors - self._console_errors, console_of(page).errors
        facts = [
            ("Goal", task.goal if task else ""),
            ("Answer form", task.answer_form if task else ""),
            ("Most actions", str(task.max_steps) if task else ""),
            ("Result", self._verdict),
            ("Error", error),
            *map(_outcome_fact, self._told[:_OUTCOMES_NAMED]),
            ("Further writes", _further(self._told[_OUTCOMES_NAMED:])),
            *(("Notice", each) for each in notices),
            ("Console", f"{errors} new error{'s' * (errors > 1)}" * (errors > 0)),
            ("URL", clip(seen.url, 300)),
            ("Tabs", "; ".join(tabs) if len(tabs) > 1 else ""),
            ("Focus", focus and f"[{focus}]"),
        ]
        return "".join(f"{name}: {fact}\n" for name, fact in facts if fact) + "\n"


def _outcome_fact(outcome: WriteOutcome) -> tuple[str, str]:
    write, refusal, _ = outcome
    return ("Not sent", f"{write}, since {refusal}.") if refusal else ("Approved", write)


def _further(outcomes: Sequence[WriteOutcome]) -> str:
    refused = sum(bool(each.refusal) for each in outcomes)
    return f"{len(outcomes) - refused} approved, and {refused} not sent" * bool(outcomes)


def _progress(done: int, count: int, failed: bool) -> str:
    if not failed:
        return f"All {count} actions were taken.\n"
    return f"Action {done + 1} of {count} failed.{' The later ones were not taken.' * (done + 1 < count)}\n"


def _has_text(seen: Observation, text: str, gone: bool) -> bool:
    """Lines may part a text, even within a word. A message that came and went has both come and gone."""
    nodes = seen.parsed.nodes
    nodes = nodes[:1] + nodes[1 + len(short_tree(seen).notices) :] if gone else nodes
    shown = (word for node in nodes for word in f"{node.name} {node.value}".split())
    return "".join(text.split()) in "".join(shown).casefold()


async def _verdict_on(episode: Episode) -> str:
    grade = await episode.grade()
    # A failure quotes what was expected, and the client could open the task again. So only the log has it.
    log.info("%s %s. %s", episode.task.id, "passed" if grade.passed else "failed", " ".join(grade.failures))
    steps = f"Its {episode.task.max_steps} steps are used up. " if episode.answer is None else ""
    return f"{steps}The task {'passed' if grade.passed else 'failed'}."
