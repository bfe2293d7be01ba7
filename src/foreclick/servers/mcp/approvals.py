"""The questions for the person behind an MCP client, and what the agent is told of their answers."""

import asyncio
import logging
from contextlib import nullcontext
from dataclasses import replace
from time import monotonic
from typing import NamedTuple

from foreclick.browser.approval import PendingWrite
from foreclick.browser.network import PausedRequest, short_address
from foreclick.core.actions import Action
from foreclick.core.protocols import WorldModel
from foreclick.core.types import Context
from foreclick.guarding.kinds import Contents
from foreclick.guarding.questions import Questions, WriteQuestion, is_covered
from foreclick.guarding.rules import GuardRules
from foreclick.guarding.write import DELAY_SECONDS, Cause, Write, describe_write

log = logging.getLogger(__name__)

DECLINED = "the person refused it. Do not try another way: tell the user"
_NO_ANSWER = "the person did not answer in time"
_GIVEN_UP = "the page had given it up when the person said yes. Try again"
_FAILED = "the question could not be made"


class WriteOutcome(NamedTuple):
    """`refusal` says why the write was not sent, and is empty if it was approved."""

    write: str
    refusal: str
    request_id: str = ""


class _NoRules(GuardRules):
    """A client starts the server in any folder, so a rules file that lies there must allow nothing."""

    def __init__(self) -> None: ...

    def verdict(self, write: Write) -> None: ...


class Approvals:
    """Holds each change until a person has answered. One that comes between calls waits for the next."""

    def __init__(self, model: WorldModel, seconds: float) -> None:
        self.outcomes: list[WriteOutcome] = []  # The agent has yet to be told of them.
        self.start = ""  # The address that the page was opened at, if its writes are asked about.
        self._model, self._seconds = model, seconds
        self._questions = Questions(_NoRules(), seconds)
        self._changed = asyncio.Event()
        self._questions.listeners.append(self._changed.set)
        self._held: dict[asyncio.Timeout, str] = {}  # Each with what to say if it ends with no answer.
        self._refusal = ""  # Why every write is refused for now, if it is.
        self._answer = DECLINED  # Why the last question that was not approved was not.
        self._declined = ""  # The same, for the rest of that question's action or call.
        self._approved: list[Write] = []  # In the action under way.
        self._actions, self._is_acting = 0, False
        self._context: Context | None = None
        self._cause: Cause | None = None
        # This action and the one before it, each with its time, while it has sent nothing.
        self._unsent: tuple[Cause, float] | None = None
        self._earlier: tuple[Cause, float] | None = None

    def begin_action(self, context: Context, action: Action) -> None:
        self._earlier, self._unsent = self._unsent, (Cause(context, action, {}), monotonic())
        self._actions, self._context, self._cause = self._actions + 1, context, None
        self._approved, self._declined, self._is_acting = [], "", True

    def end_action(self) -> None:
        """From here on, a write has a cause only if the browser knows of one."""
        self._cause, self._approved, self._is_acting = None, [], False

    async def approves(self, pending: PendingWrite) -> bool:
        request = pending.request
        name = pending.masker.text(f"{request.method} {short_address(request.url, self.start)}")
        try:
            if pending.taken and self._context:
                self._cause = Cause(self._context, *pending.taken)
            contents, cause = Contents(request), self._cause
            kind = contents.kind(cause.pressed if cause else None, self.start)
            if kind != "change" or contents.is_graphql_query:
                return True
            self._unsent = None
            refusal = self._refusal or self._declined or await self._decide(pending, contents, cause)
        except Exception:  # A request that is left undecided would be sent when the browser is left.
            log.exception("%s was held back.", name)
            refusal = _FAILED
        outcome = WriteOutcome(name, refusal, "" if refusal else request.id)
        if not refusal or outcome not in self.outcomes:  # What is sent twice is told twice.
            self.outcomes.append(outcome)
        return not refusal

    def note_lost(self, request: PausedRequest) -> None:
        for at, outcome in enumerate(self.outcomes):
            if outcome.request_id == request.id:
                self.outcomes[at] = WriteOutcome(outcome.write, _GIVEN_UP)

    async def next_question(self) -> WriteQuestion:
        while not self._questions.shown:
            await self._change()
        return self._questions.shown[0]

    def answer(self, question: WriteQuestion, refusal: str) -> None:
        """Approve its writes, unless there is a `refusal`. A late answer does nothing."""
        if not question.answer.done():
            self._answer = refusal or self._answer
            self._questions.answer(question.number, "refuse" if refusal else "allow")

    def refuse_all(self, why: str) -> None:
        """Refuse what is held and what is yet to come, until `resume`."""
        self._refusal = why
        self._end_waits(why)

    async def refuse_held(self, why: str) -> None:
        while self._held:
            self._end_waits(why)
            await self._change()

    def resume(self) -> None:
        self._refusal = self._declined = ""

    async def until_decided(self) -> bool:
        """Wait until nothing is held. Return whether anything was."""
        was_holding = bool(self._held)
        while self._held:
            await self._change()
        return was_holding

    async def _decide(self, pending: PendingWrite, contents: Contents, cause: Cause | None) -> str:
        """Return why the write is refused, or nothing."""
        action, approved, limit = (
            self._actions if cause else 0,
            self._approved,
            asyncio.timeout(self._seconds),
        )
        try:
            async with limit:
                self._held[limit] = _NO_ANSWER
                # A page that writes without end must not stop its step's time without end.
                with nullcontext() if approved else pending.pause.waiting():
                    write = await describe_write(contents, cause, self._model, pending.masker, self.start)
                write = replace(write, earlier=pending.masker.text(self._describe_earlier(cause)))
                if action and is_covered(write, approved):  # However slow the site is, while the step lasts.
                    return self._declined
                with pending.pause.waiting():
                    answer = await self._questions.decide(replace(write, action=action))
            if answer.is_approved:
                approved += [write] * bool(action and self._is_acting)
                return ""
            self._declined = self._held[limit] if answer.by == "time-out" else self._answer
        except TimeoutError:
            self._declined = self._answer = self._held[limit]
        finally:
            self._held.pop(limit, None)
            self._changed.set()
        return self._declined

    def _describe_earlier(self, cause: Cause | None) -> str:
        if not (cause and self._earlier) or monotonic() - self._earlier[1] > DELAY_SECONDS:
            return ""
        earlier = self._earlier[0]
        is_same_page = earlier.context.observation.url == cause.context.observation.url
        return cause.describe_earlier(earlier) if is_same_page else ""

    def _end_waits(self, why: str) -> None:
        for limit in self._held:
            if not limit.expired():
                self._held[limit] = why
                limit.reschedule(0)

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()
