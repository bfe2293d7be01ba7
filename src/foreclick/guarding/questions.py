"""Deciding with a person, who gets one question for each action that changes something."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from time import monotonic
from typing import Literal
from urllib.parse import urlsplit

from foreclick.core.errors import ForeclickError
from foreclick.guarding.kinds import effect_of_request
from foreclick.guarding.rules import GuardRule, GuardRules
from foreclick.guarding.rulings import Answer
from foreclick.guarding.wording import REPEATS
from foreclick.guarding.write import Write

log = logging.getLogger(__name__)

Choice = Literal["allow", "always", "refuse"]

_APPROVALS_KEPT = 20
_GATHER_SECONDS = 0.1  # For the requests that an action sends at once.
_FOLLOWS_SECONDS = 3  # For those that it sends a little later, or one after another.


@dataclass(eq=False)
class WriteQuestion:
    """Once it is shown, its writes stay as they are. Its first one runs out at `ends_at`."""

    number: int
    writes: list[Write]
    ends_at: float
    answer: asyncio.Future[Answer] = field(default_factory=asyncio.Future)
    is_shown: bool = False
    was: tuple[int, ...] = ()  # Its numbers before it grew.
    since: float = field(default_factory=monotonic)  # When it was asked or, later, answered.
    covered: list[Write] = field(default_factory=list)  # Those that got its answer without being shown.

    @property
    def is_fresh(self) -> bool:
        return monotonic() - self.since < _FOLLOWS_SECONDS


def is_covered(write: Write, approved: Sequence[Write]) -> bool:
    """Whether a yes to an action's writes holds for one that follows, which the person has not seen.

    It must go to the same host, be no repeat, and plainly be this action's. One that deletes, pays or sends
    must also be like one of them.
    """
    is_at_home = urlsplit(write.url).netloc in {urlsplit(each.url).netloc for each in approved}
    if not is_at_home or _is_among(write, approved) or write.earlier:
        return False
    if effect_of_request(write.method, write.url, write.commands.values()).irreversible:
        return any(GuardRule.like(each).fits(write) for each in approved)
    return not write.preview.irreversible or any(each.preview.irreversible for each in approved)


class Questions:
    """`shown` are the open questions, the oldest first. The `listeners` hear when that list changes."""

    def __init__(self, rules: GuardRules, seconds: float) -> None:
        self.shown: list[WriteQuestion] = []
        self.listeners: list[Callable[[], None]] = []
        self.rules, self._seconds = rules, seconds
        self._latest: dict[int, WriteQuestion] = {}  # By action.
        self._numbers = count(1)
        self._approved: deque[Write] = deque(maxlen=_APPROVALS_KEPT)

    def wants(self, url: str) -> bool:
        return self.rules.names_get(url)

    async def decide(self, write: Write) -> Answer:
        ends_at, has_waited = monotonic() + self._seconds, False
        while True:
            if (verdict := self.rules.verdict(write)) in ("allow", "refuse"):
                return Answer(verdict == "allow", "rule")
            if write.kind != "change" and not verdict:
                return Answer(True, "kind")
            earlier = self._latest.get(write.action)
            if not earlier or earlier.answer.done():
                # What came before the answer is no consequence of it.
                answer = earlier and _answer_with(earlier, write, may_approve=not (verdict or has_waited))
                return answer or await self._wait_for(self._ask(write, ends_at))
            if self._joins(earlier, write):
                return await self._wait_for(earlier)
            await asyncio.shield(earlier.answer)
            has_waited = True

    def answer(self, number: int, choice: Choice) -> None:
        """An answer to a question that is no longer open does nothing. A no holds for one that has grown."""
        is_no = choice == "refuse"
        answered = (each for each in self.shown if number == each.number or (is_no and number in each.was))
        if question := next(answered, None):
            try:
                if choice == "always":
                    self.rules.allow(question.writes)
                    log.info("The rule is in %s.", self.rules.file)
            except ForeclickError as error:
                log.warning("%s It is allowed this once.", error)
            self._approved += question.writes * (choice != "refuse")
            self._close(question, Answer(choice != "refuse", "person"))

    def warning_for(self, question: WriteQuestion) -> str:
        """An agent that tires of waiting may press again, and a second yes would then pay twice."""
        return REPEATS * all(_is_among(each, self._approved) for each in question.writes)

    def _ask(self, write: Write, ends_at: float) -> WriteQuestion:
        self._latest = {
            key: each for key, each in self._latest.items() if each.is_fresh or not each.answer.done()
        }
        question = self._latest[write.action] = WriteQuestion(next(self._numbers), [write], ends_at)
        asyncio.get_running_loop().call_later(_GATHER_SECONDS, self._show, question)
        return question

    def _joins(self, question: WriteQuestion, write: Write) -> bool:
        """A question that was shown gets a new number, so that a yes to what it showed does nothing."""
        if not question.is_shown:
            question.writes.append(write)
            return True
        if not write.action or not question.is_fresh or _is_among(write, question.writes):
            return False
        writes, was = [*question.writes, write], (*question.was, question.number)
        grown = self._latest[write.action] = replace(
            question, number=next(self._numbers), writes=writes, was=was
        )
        self._set_shown([grown if each is question else each for each in self.shown])
        return True

    async def _wait_for(self, question: WriteQuestion) -> Answer:
        try:
            return await asyncio.shield(question.answer)
        finally:  # When the time of one write has run out, so has the question's.
            self._close(question, Answer(False, "time-out"))

    def _show(self, question: WriteQuestion) -> None:
        if not question.answer.done():
            question.is_shown = True
            self._set_shown([*self.shown, question])

    def _close(self, question: WriteQuestion, answer: Answer) -> None:
        if not question.answer.done():
            question.answer.set_result(answer)
            for each in (each for each in self._latest.values() if each.answer is question.answer):
                each.since = monotonic()
            self._set_shown([each for each in self.shown if not each.answer.done()])

    def _set_shown(self, questions: list[WriteQuestion]) -> None:
        self.shown = questions
        for listener in self.listeners:
            listener()


def _answer_with(question: WriteQuestion, write: Write, *, may_approve: bool) -> Answer | None:
    """Give a later write its action's answer. With no action, only a retry of what was refused gets one."""
    if not question.is_fresh:
        return None
    if not question.answer.result().is_approved:
        return Answer(False, "action") if write.action or _is_among(write, question.writes) else None
    if may_approve and write.action and is_covered(write, [*question.writes, *question.covered]):
        question.covered.append(write)
        return Answer(True, "action")
    return None


def _is_among(write: Write, others: Iterable[Write]) -> bool:
    return any(
        (each.method, each.url, each.fields) == (write.method, write.url, write.fields) for each in others
    )
