"""One guarded tab: what the agent last did in it, and reading it before it changes."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from secrets import token_hex
from typing import Any

from pydantic import ValidationError

from foreclick.browser.cdp import Json, Refused, Session
from foreclick.browser.cdp.frames import OBJECT_GROUP, Frame, FrameSet, frames_of
from foreclick.browser.observation.view import read_view
from foreclick.browser.scripts import call
from foreclick.browser.secrets import Secrets
from foreclick.core.types import Observation
from foreclick.guarding.action import AgentAction, PageReading
from foreclick.guarding.controls import ReportedControl
from foreclick.guarding.fields import learn_address
from foreclick.guarding.picture import take_picture
from foreclick.guarding.wording import REFUSED, WAITING

ACTIONS = f"foreclick{token_hex(4)}"  # The name of the world in which actions.js runs, and of its binding.

_START_SECONDS, _READ_SECONDS, _ASK_SECONDS, _AT_ONCE_SECONDS = 20, 3, 1, 0.05
_TIME, _MOST_POLLED = re.compile(r"\d{9,}"), 500


class GuardedTab:
    def __init__(self, session: Session, target: Json, secrets: Secrets) -> None:
        self.id, self.url, self.opener = target["targetId"], target["url"], target.get("openerId", "")
        self.sessions = [session]  # Its own, and those of frames in other processes.
        self.members = {self.id}  # The ids of its frames and dedicated workers.
        self.worlds: dict[tuple[Session, int], str] = {}  # The frame of each of our script's contexts.
        self.action: AgentAction | None = None
        self.reading: PageReading | None = None  # Only while no action has come after it.
        self.dialog: str | None = None  # The text of one that is open.
        self.undecided: set[asyncio.Task[None]] = set()  # Its writes, which leaving the page would cancel.
        self.held_pages = 0
        self._polled: set[str] = set()
        self._latest: AgentAction | None = None  # Even if it is over.
        self._picture: tuple[AgentAction | None, asyncio.Task[bytes | None]] | None = None
        self.loaded = asyncio.Event()
        self._secrets, self._frames = secrets, FrameSet(session, self.id)
        self._next_id = 1
        self._reported, self._report_due = asyncio.Event(), 0.0
        self._actions = self._questions = 0

    @property
    def session(self) -> Session:
        return self.sessions[0]

    @property
    def top(self) -> Frame | None:
        """The top document, in our script's world."""
        contexts = (context for (_, context), frame in self.worlds.items() if frame == self.id)
        return next((Frame(self.id, self.session, None, context=each) for each in contexts), None)

    def begin(self, action: AgentAction) -> None:
        """A secret is learnt when its typing is over, or each of its beginnings would be one."""
        if not action.goes_on_editing(self._latest):
            self.learn_typed()
        if self._latest:
            action.earlier, self._latest.earlier = self._latest, None
        self.action, self._latest, self.reading = action, action, None
        if action.name != "fill":
            self.learn_typed()
        self._actions += 1
        self._reported.set()

    def expect_action(self) -> None:
        self._reported.clear()
        self._report_due = asyncio.get_running_loop().time() + _ASK_SECONDS + _AT_ONCE_SECONDS

    @property
    def expects_action(self) -> bool:
        return not self._reported.is_set() and asyncio.get_running_loop().time() < self._report_due

    async def wait_for_action(self) -> None:
        """On a busy machine, a request can be paused before the press that sent it is reported."""
        with suppress(TimeoutError):
            async with asyncio.timeout_at(self._report_due):
                await self._reported.wait()

    def learn_typed(self) -> None:
        if self._latest:
            self._latest.teach(self._secrets)

    def note_document(self, url: str) -> None:
        self.url, self.action, self.reading = url, None, None
        self.learn_typed()
        self._latest = None
        self._polled.clear()
        learn_address(url, self._secrets)

    def has_pressed_link_to(self, url: str) -> bool:
        return self.action is not None and self.action.is_link_to(url)

    def note_read(self, url: str) -> None:
        if len(self._polled) < _MOST_POLLED:
            self._polled.add(_TIME.sub("", url))

    def has_read(self, url: str) -> bool:
        """Whether a script has read this address before, as one that polls has."""
        return _TIME.sub("", url) in self._polled

    async def wait_for_scripts(self) -> None:
        """A new tab that is sent to a page before it has taken our scripts runs that page's own first."""
        if not self.top:
            with suppress(Refused, TimeoutError):
                await asyncio.wait_for(self.session.send("Page.getFrameTree"), _START_SECONDS)

    async def read(self) -> None:
        """Keep the whole tab as `reading`, unless it is slow or an action comes first."""
        if not self._answers:
            return
        actions = self._actions
        with suppress(Refused, TimeoutError):
            async with asyncio.timeout(_READ_SECONDS):
                self.sessions = [self.session, *(each for each in self.sessions[1:] if not each.ended)]
                self._frames = await frames_of(self.sessions, self._frames)
                view = await read_view(self._frames)
            self._next_id = view.number(self._next_id)
            self._secrets.learn(view)
            if actions == self._actions:
                tree = self._secrets.text(_without_notice(view.render()))
                self.reading = PageReading(view, Observation(tree, self._secrets.text(self.url)))
        for session in self.sessions:
            session.send("Runtime.releaseObjectGroup", objectGroup=OBJECT_GROUP)

    async def ask(self, function: str, *values: object) -> Any:
        """Call a function of actions.js in the top document. None if it does not answer."""
        with suppress(Refused, TimeoutError):
            async with asyncio.timeout(_ASK_SECONDS):
                if self._answers and (top := self.top):
                    return await top.evaluate(in_our_world(function, *values))
        return None

    async def controls(self, function: str, *values: object) -> list[ReportedControl]:
        found = await self.ask(function, *values) or []
        with suppress(ValidationError):
            return [
                ReportedControl.model_validate(each)
                for each in (found if isinstance(found, list) else [found])
            ]
        return []

    def show(self, text: str) -> None:
        if top := self.top:
            top.send(in_our_world("show", text))

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Say on the page that a change waits. An agent that saw nothing happen would press again."""
        self._questions += 1
        timer = asyncio.get_running_loop().call_later(_AT_ONCE_SECONDS, self._show_waiting)
        try:
            yield
        finally:
            timer.cancel()
            self._questions -= 1
            self._show_waiting()

    def _show_waiting(self) -> None:
        if (top := self.top) and not (self._questions and self.held_pages):
            top.send(in_our_world("showWaiting", WAITING * bool(self._questions)))

    @contextmanager
    def holding_page(self) -> Iterator[None]:
        self.held_pages += 1
        try:
            yield
        finally:
            self.held_pages -= 1

    async def picture(self, action: AgentAction | None) -> bytes | None:
        """An action's writes share one, and so do those that come while it is being taken."""
        taken_for, taking = self._picture or (None, None)
        if not taking or taken_for is not action or (taking.done() and not action):
            self._picture = (
                action,
                (taking := asyncio.create_task(take_picture(self.session, self.id, action, self._secrets))),
            )
        return await asyncio.shield(taking)

    @property
    def _answers(self) -> bool:
        """No script runs while a dialog is open, or while the next page's request is held."""
        return self.dialog is None and not self.held_pages


def in_our_world(function: str, *values: object) -> str:
    return call(f'globalThis[Symbol.for("{ACTIONS}")].{function}', *values)


def _without_notice(tree: str) -> str:
    """Our own notice is no part of the site, so no model should learn it."""
    lines = tree.split("\n")
    ours = {at for at, line in enumerate(lines) if (REFUSED in line or WAITING in line) and at}
    ours |= {at - 1 for at in ours if lines[at - 1].endswith("alert ''")}
    return "\n".join(line for at, line in enumerate(lines) if at not in ours)
