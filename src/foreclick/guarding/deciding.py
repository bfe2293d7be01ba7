"""From a held write to a logged answer. Whatever goes wrong on the way is a refusal."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import NamedTuple, Protocol

from foreclick.browser.secrets import Secrets
from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import WorldModel
from foreclick.core.user_code import describe_crash
from foreclick.guarding.action import AgentAction
from foreclick.guarding.kinds import Contents
from foreclick.guarding.rulings import Answer, RulingLog
from foreclick.guarding.tab import GuardedTab
from foreclick.guarding.wording import loss_of, refusal_of
from foreclick.guarding.write import Write, describe_write

log = logging.getLogger(__name__)


class Decider(Protocol):
    async def decide(self, write: Write) -> Answer: ...

    def wants(self, url: str) -> bool:
        """Whether a GET of this address is to be held, although it does not look like a write."""


class HeldWrite(NamedTuple):
    """`tab` is the one in which its action was taken."""

    contents: Contents
    tab: GuardedTab | None
    action: AgentAction | None


@dataclass
class WriteDecisions:
    """`start` is the guarded site's address, and `seconds` the time for an answer."""

    decider: Decider
    model: WorldModel
    secrets: Secrets
    rulings: RulingLog
    start: str
    seconds: float
    on_refusal: Callable[[GuardedTab, Write], None] = lambda tab, write: None
    _deadlines: set[asyncio.Timeout] = field(default_factory=set)
    _is_stopping: bool = False

    def wants(self, url: str) -> bool:
        return self.decider.wants(url)

    def stop(self) -> None:
        self._is_stopping = True
        for deadline in self._deadlines:
            if not deadline.expired():
                deadline.reschedule(0)

    async def decide(self, held: HeldWrite, *, shows_refusal: bool) -> tuple[Write, str]:
        """Also return what the agent is told of a refusal, which is nothing for an approved write."""
        contents, tab, action = held
        if (
            action
            and contents.request.has_write_method
            and contents.kind(action.cause.pressed, self.start) == "change"
        ):
            action.note_write()
        write, answer = await self._answer(held)
        answer = self._logged(write, answer)
        refusal = "" if answer.is_approved else refusal_of(write, answer)
        if action and write.kind == "change":
            action.note_answer(is_approved=answer.is_approved)
        if tab and refusal and write.kind == "change":
            self.on_refusal(tab, write)
            if shows_refusal:  # A script may ignore the refusal that it gets, and show success.
                tab.show(refusal)
        return write, refusal

    def note_lost(self, write: Write, tab: GuardedTab | None) -> None:
        """The page had given an approved write up, as one with a time-out of its own does."""
        self._logged(write, Answer(False, "page"))
        if tab and write.kind == "change":
            self.on_refusal(tab, write)
            tab.show(loss_of(write))

    async def _answer(self, held: HeldWrite) -> tuple[Write, Answer]:
        write, ends_at = None, monotonic() + self.seconds
        try:
            async with asyncio.timeout(0 if self._is_stopping else self.seconds) as deadline:
                self._deadlines.add(deadline)
                write = await self._describe(held)
                with held.tab.waiting() if held.tab and write.kind == "change" else nullcontext():
                    answer = await self.decider.decide(write)
        except Exception as error:
            answer = Answer(False, "error")
            if not deadline.expired():
                log.warning("Deciding on a write failed: %s", self.secrets.text(describe_crash(error)))
        self._deadlines.discard(deadline)
        if self._is_stopping or deadline.expired() or monotonic() > ends_at:  # A function may block the loop.
            answer = Answer(False, "stop" if self._is_stopping else "time-out")
        return write or await describe_write(
            held.contents, None, self.model, self.secrets, self.start
        ), answer

    async def _describe(self, held: HeldWrite) -> Write:
        contents, tab, action = held
        if tab:
            tab.learn_typed()
        cause = action.masked_cause(self.secrets) if action else None
        write = await describe_write(contents, cause, self.model, self.secrets, self.start)
        if action:
            write = replace(write, action=action.number, earlier=self.secrets.text(action.describe_earlier()))
        return replace(write, picture=await tab.picture(action)) if tab and write.kind == "change" else write

    def _logged(self, write: Write, answer: Answer) -> Answer:
        try:
            self.rulings.add(write, answer)
        except ForeclickError as error:
            log.warning("%s The write was refused.", error)
            return Answer(False, "error")
        return answer
