"""Deciding with a person, who gets one question for each action that changes something."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from time import monotonic
from typing import Literal
from urllib.parse import urlsplit

from foreclick.core.errors import ForeclickError
from foreclick.guarding.rules import GuardRules
from foreclick.guarding.rulings import Answer
from foreclick.guarding.wording import REPEATS
from foreclick.guarding.write import Write

log = logging.getLogger(__name__)

Choice = Literal["allow", "always", "refuse"]

_APPROVALS_KEPT = 20
_GATHER_SECONDS = 0.1  # For the requests that an action sends at once.
_FOLLOWS_SECONDS = 3  # For those that it sends one after another.


@dataclass(eq=False)
class WriteQuestion:
    """Once it is shown, its writes stay as they are. Its first one runs out at `ends_at`."""

    number: int
    writes: list[Write]
    ends_at: float
    answer: asyncio.Future[Answer] = field(default_factory=asyncio.Future)
    is_shown: bool = False
    active_at: float = 0.0  # When it was answered, or last covered another write.


def is_covered(write: Write, approved: Sequence[Write]) -> bool:
    """Whether a later write of an action is no graver than what was approved, and goes to the same host."""
    hosts = {urlsplit(each.url).netloc for each in approved}
    is_graver = write.preview.irreversible and not any(each.preview.irreversible for each in approved)
    return urlsplit(write.url).netloc in hosts and not is_graver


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
        ends_at = monotonic() + self._seconds
        while True:
            if (verdict := self.rules.verdict(write)) in ("allow", "refuse"):
                return Answer(verdict == "allow", "rule")
            if write.kind != "change" and not verdict:
                return Answer(True, "kind")
            earlier = self._latest.get(write.action)
            if earlier and not (earlier.is_shown or earlier.answer.done()):
                earlier.writes.append(write)
                return await self._wait_for(earlier)
            if earlier and not earlier.answer.done():
                await asyncio.shield(earlier.answer)
            elif earlier and (answer := _answer_with(earlier, write)):
                return answer
            else:
                return await self._wait_for(self._ask(write, ends_at))

    def answer(self, number: int, choice: Choice) -> None:
        """An answer to a question that is no longer open does nothing."""
        if question := next((each for each in self.shown if each.number == number), None):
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
        self._latest = {key: each for key, each in self._latest.items() if not _is_over(each)}
        question = self._latest[write.action] = WriteQuestion(next(self._numbers), [write], ends_at)
        asyncio.get_running_loop().call_later(_GATHER_SECONDS, self._show, question)
        return question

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
            question.active_at = monotonic()
            self._set_shown([each for each in self.shown if each is not question])

    def _set_shown(self, questions: list[WriteQuestion]) -> None:
        self.shown = questions
        for listener in self.listeners:
            listener()


def _is_over(question: WriteQuestion) -> bool:
    return question.answer.done() and monotonic() - question.active_at > _FOLLOWS_SECONDS


def _answer_with(question: WriteQuestion, write: Write) -> Answer | None:
    """Give a later write its action's answer. With no action, only a retry of what was refused gets one."""
    is_approved = question.answer.result().is_approved
    if write.action:
        follows = not is_approved or is_covered(write, question.writes)
    else:
        follows = not is_approved and _is_among(write, question.writes)
    if _is_over(question) or not follows:
        return None
    question.active_at = monotonic()
    return Answer(is_approved, "action")


def _is_among(write: Write, others: Iterable[Write]) -> bool:
    return any(
        (each.method, each.url, each.fields) == (write.method, write.url, write.fields) for each in others
    )
