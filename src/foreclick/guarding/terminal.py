"""Putting the guard's questions to a person on the terminal, one at a time."""

import asyncio
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic

from foreclick.guarding.questions import Choice, Questions, WriteQuestion
from foreclick.guarding.wording import describe_question

_CHOICES: dict[str, Choice] = {
    "y": "allow",
    "yes": "allow",
    "a": "always",
    "always": "always",
    "n": "refuse",
    "no": "refuse",
}
_PROMPT = "Send it? y = yes, n = no, a = always allow this: "
_TOO_SOON_SECONDS = 0.5  # A yes that comes so soon was meant for the question before.


@contextmanager
def asking_on_terminal(questions: Questions, page: str) -> Iterator[None]:
    """Without a terminal to answer on, the questions are only printed. `page` is where else to answer."""
    terminal = _Terminal(questions, page)
    questions.listeners.append(terminal.update)
    try:
        yield
    finally:
        questions.listeners.remove(terminal.update)
        terminal.stop_reading()


class _Terminal:
    def __init__(self, questions: Questions, page: str) -> None:
        self._questions, self._page = questions, page
        self._asked: WriteQuestion | None = None
        self._input: int | None = None
        self._listens_from = 0.0

    def update(self) -> None:
        question = next(iter(self._questions.shown), None)
        if question is self._asked:
            return
        is_replaced = self._input is not None
        _write("\n" * is_replaced)
        self.stop_reading()
        self._asked, self._listens_from = question, monotonic() + _TOO_SOON_SECONDS * is_replaced
        if question:
            first, *rest = describe_question(question.writes)
            rest += filter(None, [self._questions.warning_for(question)])
            seconds = max(question.ends_at - monotonic(), 0)
            rest.append(f"It is refused in {seconds:.0f} seconds. To see the page, open {self._page}")
            _write(f"\nQuestion {question.number}: {first}\n" + "".join(f"  {each}\n" for each in rest))
            self._start_reading()

    def stop_reading(self) -> None:
        if self._input is not None:
            asyncio.get_running_loop().remove_reader(self._input)
            self._input = None

    def _start_reading(self) -> None:
        import termios

        with suppress(OSError, ValueError, AttributeError):
            # A job in the background would be stopped if it read. What is no terminal raises here.
            if os.tcgetpgrp(number := sys.stdin.fileno()) == os.getpgrp():
                termios.tcflush(number, termios.TCIFLUSH)  # What was typed before answers nothing.
                asyncio.get_running_loop().add_reader(number, self._read, number)
                self._input = number
                _write(_PROMPT)

    def _read(self, number: int) -> None:
        try:
            line = os.read(number, 4096)
        except OSError:
            line = b""
        choice = _CHOICES.get(line.decode(errors="replace").strip().lower())
        if not line:
            self.stop_reading()
        elif choice and self._asked and (choice == "refuse" or monotonic() >= self._listens_from):
            self.stop_reading()
            self._questions.answer(self._asked.number, choice)
        else:
            _write(_PROMPT)


def _write(text: str) -> None:
    with suppress(OSError):  # The terminal has gone, and the page may still be there.
        print(text, end="", file=sys.stderr, flush=True)
