"""Finding one write by exploring, and seeing which copies of the app know of it."""

import re
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any

from foreclick.app_check.findings import AppFinding, listed, page_of, reason_of
from foreclick.app_check.pages import failed_fork, load
from foreclick.browser.options import read_options
from foreclick.browser.page import Page
from foreclick.core.actions import Action
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.tasks import Change
from foreclick.core.tree import Tree
from foreclick.environment.browser import Browser
from foreclick.exploration.completion import marker_for
from foreclick.exploration.explorer import Explorer
from foreclick.exploration.frontier import ACTIONS_A_VISIT, StepPath
from foreclick.exploration.log import ExplorationLog
from foreclick.exploration.moves import Plan
from foreclick.exploration.sample_files import sample_folder
from foreclick.exploration.walker import BranchRecorder, Play, SignedOut, Walker, after_loading, repeatable
from foreclick.exploration.writes import intent_of
from foreclick.sites.command.site import CommandSite
from foreclick.sites.command.traits import place_of
from foreclick.store import StoreFolder

_ACTIONS, _SECONDS = 60, 60
_LEAST_ACTIONS = 30  # However slow the machine is.
_MADE_UP = re.compile(r"(?:[bdklmrstvz][aeio]){4}")
_MOST_FORMS = _MOST_PAGES = _MOST_PLACES = 3
_AFTER = "after a write"
_SHARED = "Find where the app keeps that, and move it under {state} or into {database}."


def unwritten(why: str, fix: str = "") -> list[AppFinding]:
    return [
        AppFinding("forks", "untried", f"No fork was made after a write, since {why}."),
        AppFinding("apart", "untried", f"Whether forks are kept apart is not known, since {why}.", fix),
    ]


class _Settled(Exception):
    """The search ends."""


@dataclass(frozen=True)
class _Write:
    """`word` was typed, and the page at `url` shows it. `changes` are its own, and not its parent's."""

    word: str
    url: str
    changes: tuple[Change, ...]

    @property
    def page(self) -> str:
        return f"page {page_of(self.url)}"


class WriteCheck:
    """`has_left_copy` says whether the app has been seen to use state outside its copy."""

    def __init__(
        self,
        browser: Browser,
        site: CommandSite,
        options: dict[str, Any],
        has_left_copy: Callable[[], Awaitable[bool]],
    ) -> None:
        self._browser, self._site, self._given, self._has_left_copy = browser, site, options, has_left_copy
        self._found: list[AppFinding] = []
        self._actions, self._writes = 0, set[frozenset[object]]()
        self._is_proved = False  # Further writes are then only watched, for state outside the copy.
        self._is_only_in_memory, self._deadline = False, monotonic() + _SECONDS

    async def run(self) -> list[AppFinding]:
        with StoreFolder(self._site.workspace.new_folder(), create=True) as store, sample_folder() as samples:
            given: dict[str, Any] = self._given | {"uploads": samples, "accept_dialogs": True} | repeatable(0)
            options = read_options(given.pop("url"), given)
            explored = ExplorationLog(store, options, 0, str(self._site.file.path))
            explorer = _WriteSeeker(explored, options, _ACTIONS, 0)

            try:
                async with self._browser.browse(**dict(options)) as page:
                    start = await after_loading(page, await page.observe(), options)
                    walker = _WatchedWalker(self._browser, page, options, explored.mask, start)
                    walker.take = self._take
                    with suppress(_Settled):
                        await explorer.run(walker, self._stop_if_late)
                    if self._is_proved:
                        walker.leave()  # The proof has moved its page.
                        with suppress(_Settled):
                            await explorer.run(walker, self._stop_if_late)
                why = f"no write was found in {explorer.spent} actions"
                if explorer.spent < _ACTIONS and monotonic() < self._deadline:
                    why = "the app has no write that could be found"
            except (ForeclickError, SignedOut) as error:
                reason = reason_of(error) if isinstance(error, ForeclickError) else "the session ended"
                why = f"the search for a write failed ({reason.rstrip('.')})"
        if self._is_only_in_memory and not self._found:
            text = "What was typed stays on the app's pages, but no write changed `state` or the database."
            fix = "If the app keeps its data in memory, have it save that under {state}."
            return [*unwritten(why), AppFinding("apart", "note", text, fix)]
        found = self._found or unwritten(why, "Name a page with a form as `start`, and give a `login`.")
        if self._writes:
            tried = f"The kinds of write that {self._actions} actions found: {len(self._writes)}."
            found.append(AppFinding("outside", "note", f"{tried} Other writes may use other files."))
        return found

    async def _take(self, branch: BranchRecorder, play: Play, parent: Page) -> None:
        """Play in a fork, and examine what that wrote."""
        self._stop_if_late()
        start, inherited = len(branch.path), await self._site.changes(branch.page.site_copy)
        try:
            await play(branch)
        finally:
            await self._stop_if_outside()
        self._actions += max(len(branch.path) - start, 1)
        writer, steps = branch.page, branch.path[start - 1 :]
        changes = tuple(e for e in await self._site.changes(writer.site_copy) if e not in inherited)
        texts = (step.action.text.lower() for step in steps if step.action and step.action.name == "fill")
        words = {word for text in texts for word in _MADE_UP.findall(text)}
        words = {word for word in words if word not in steps[0].observation.tree.lower()}
        is_meant = any(_is_no_link(steps, at) and e.observation.changes for at, e in enumerate(steps[1:]))
        if changes and is_meant:
            self._writes.add(frozenset((place_of(each), each.kind) for each in changes))
        if self._is_proved and changes:
            return
        if not (words or (changes and is_meant and not self._found)):
            return
        if not changes and any(word in steps[-1].observation.url.lower() for word in words):
            return  # A search.
        addresses = [each.observation.url for each in (steps[-1], steps[0], branch.path[0])]
        if changes:
            write, forked = await self._fork_after(writer, _Write("", "", changes), words, addresses)
        else:
            write, forked = await _shown(writer, _Write("", "", ()), words, addresses), None
        if write.word or (forked and not self._found):
            await self._compare(write, parent, forked)

    async def _fork_after(
        self, writer: Page, write: _Write, words: set[str], addresses: list[str]
    ) -> tuple[_Write, AppFinding]:
        try:
            async with writer.fork() as fork:
                inherited = await self._site.changes(fork.site_copy)
                if (write := await _shown(writer, write, words, addresses)).word:
                    if not await _shows(fork, write):
                        raise Unscored("fork", f"its {write.page} lacks what was written.")
                    return write, AppFinding(
                        "forks", "proved", f"It forks {_AFTER}, and the fork shows that."
                    )
                if not inherited:
                    raise Unscored("fork", "its data lacks what was written.")
                text = f"It forks {_AFTER}, and the fork's data has that."
                return write, AppFinding("forks", "proved", text)
        except Unscored as error:
            return await _shown(writer, write, words, addresses), failed_fork(_AFTER, error)

    async def _compare(self, write: _Write, parent: Page, forked: AppFinding | None) -> None:
        """A page that the search goes on from is not moved."""
        async with self._browser.browse(**self._given) as new:
            await self._site.restart(new.site_copy)
            await self._stop_if_seen(write, new, "a newly started copy")
        if not forked:
            self._is_only_in_memory = True
            return
        async with parent.fork() as sibling:
            await self._stop_if_seen(write, sibling, "a sibling")
        await self._stop_if_seen(write, parent, "the parent")
        others = "the parent, a sibling or a newly started copy"
        typed = [each for each in write.changes if write.word in repr(each).lower()]
        places = listed((each.table or each.file for each in typed or write.changes), _MOST_PLACES)
        text = f"Forks are kept apart: a write to {places} is not in the data of {others}"
        if write.word:
            self._found = [
                forked,
                AppFinding("apart", "proved", f"{text}, or on their {write.page}."),
            ]
            self._is_proved = True
            raise _Settled
        unseen = "No write was found whose text a page shows, so the forks' pages were not compared."
        self._found = [
            forked,
            AppFinding("apart", "proved", f"{text}."),
            AppFinding("apart", "untried", unseen),
        ]

    async def _stop_if_seen(self, write: _Write, other: Page, name: str) -> None:
        is_shown = bool(write.word) and await _shows(other, write)
        theirs = await self._site.changes(other.site_copy)
        if write.word:
            shared = [each for each in theirs if write.word in repr(each).lower()]
        else:  # A page may write the same to a cache in each copy.
            shared = list(write.changes) * all(each in theirs for each in write.changes)
        if not (is_shown or shared):
            return
        where = f"on the {write.page}" if is_shown else f"in {listed(e.table or e.file for e in shared)}"
        what = f"A text with the word {write.word!r}" if write.word else "A write"
        text = f"Forks are not kept apart. {what} was saved in one fork, and shows {where} of {name}."
        text += " It left no change in its own copy." * (not write.changes)
        self._found = [AppFinding("apart", "failed", f"{text} It is still there, so remove it.", _SHARED)]
        raise _Settled

    def _stop_if_late(self) -> None:
        if monotonic() > self._deadline and self._actions >= _LEAST_ACTIONS:
            raise _Settled

    async def _stop_if_outside(self) -> None:
        if await self._has_left_copy():
            if not self._is_proved:
                why = "the app used state outside its copy, and so the search for a write ended"
                self._found = unwritten(why)
            raise _Settled


async def _shown(writer: Page, write: _Write, words: set[str], addresses: list[str]) -> _Write:
    """Find a page that shows a word when it is loaded anew. One whose address has it may only repeat that."""
    plain = [each for each in dict.fromkeys(addresses) if not any(e in each.lower() for e in words)]
    for url in plain[:_MOST_PAGES] if words else ():
        tree = (await load(writer, url)).tree.lower()
        if word := next((each for each in sorted(words) if each in tree), ""):
            return replace(write, word=word, url=url)
    return write


async def _shows(page: Page, write: _Write) -> bool:
    return write.word in (await load(page, write.url)).tree.lower()


def _is_no_link(steps: StepPath, at: int) -> bool:
    """Opening a page may lock a record, or fill a cache."""
    action = steps[at].action
    return bool(action and (node := steps[at].observation.target_of(action)) and node.role != "link")


def _enters_something(action: Action) -> bool:
    return action.name == "upload_file" or bool(_MADE_UP.search(action.text.lower()))


class _WriteSeeker(Explorer):
    """It records nothing for good, so it runs no action twice, and tries forms before all else."""

    _salt = secrets.randbits(32)

    def _choose(self, tree: Tree, plans: list[Plan], most_actions: int, seeks: bool) -> list[Plan]:
        search = self._log.frontier.search
        assert search
        worth = {plan: search.worth(tree, plan, ()) for plan in plans if len(plan) <= most_actions}
        useful = sorted(filter(worth.get, worth), key=lambda plan: -worth[plan])
        forms = [plan for plan in useful if any(map(_enters_something, plan))]
        targets = ((plan, tree.nodes[tree.find(plan[-1].target) or 0]) for plan in useful)
        openers = [plan for plan, node in targets if len(plan) == 1 and intent_of(node) == "opens"]
        return (forms[:_MOST_FORMS] + openers)[:ACTIONS_A_VISIT] or super()._choose(
            tree, plans, most_actions, seeks
        )

    def _is_doubtful(self, branch: StepPath, start: int) -> bool:
        return False

    def _marker(self, path: StepPath) -> str:
        """Every form gets a word that no page has yet."""
        return marker_for(self._salt, len(path))


class _WatchedWalker(Walker):
    """Each play is given to `take`, with its fork and that fork's parent."""

    take: Callable[[BranchRecorder, Play, Page], Awaitable[None]]

    async def branch(self, path: StepPath, play: Play, room: int) -> StepPath:
        return await super().branch(path, lambda fork: self.take(fork, play, self.page), room)

    async def go_on(self, path: StepPath, play: Play, room: int) -> StepPath:
        raise Unscored("fork", "this kind of page could not be forked.")
