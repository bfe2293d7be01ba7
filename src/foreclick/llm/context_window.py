"""Fitting a prompt to a context window of unknown size, and noticing when a server has cut one."""

import re
import warnings
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from foreclick.core.errors import Unscored
from foreclick.core.protocols import Model
from foreclick.core.replies import correction, read_choice, require_finished
from foreclick.core.text import count_tokens
from foreclick.core.types import Message, Reply
from foreclick.llm.usage import record_reply

_SMALLEST_BUDGET = 200
_SMALLEST_CONTEXT = 500  # No server cuts a prompt of fewer tokens.
_ESTIMATE_MARGIN = 0.95
_COUNTS_REMEMBERED = 16
_PROBE_CHARS = 200
_REPEATED_MARK = re.compile(r"([^\w\s])\1+")

Counting = Callable[[Sequence[Message]], Awaitable[int | None]]


class PromptTooLong(Unscored):
    """The model refused a prompt for its length, or read only a part. A shorter one may work.

    `share` is how much of it is known to fit. `on_giving_up` tells the model that none could be made to.
    """

    share: float = 1.0
    on_giving_up: Callable[[], None] | None = None


async def complete_fitted(model: Model, build: Callable[[int], Sequence[Message]], max_chars: int) -> Reply:
    """Get a finished reply, or raise `Unscored`.

    `build` writes the prompt with a budget of characters for its trees, which is halved until it fits.
    """
    messages = build(max_chars)
    while True:
        try:
            return require_finished(record_reply(await model.complete(messages)))
        except PromptTooLong as error:
            refused, most = messages, _length(messages) * error.share
            # Trees that are already under the new budget would be refused again.
            while (messages == refused or _length(messages) > most) and max_chars // 2 >= _SMALLEST_BUDGET:
                max_chars //= 2
                messages = build(max_chars)
            if messages == refused:
                if error.on_giving_up:
                    error.on_giving_up()
                raise
            warnings.warn("a prompt was too long for the model, so it sees less of the page", stacklevel=1)


async def ask_for_choice(
    model: Model, build: Callable[[int], Sequence[Message]], max_chars: int, count: int
) -> tuple[Reply, int | None]:
    """Ask for one of `count` letters, twice if need be. Return the reply and the position that it names."""
    reply = await complete_fitted(model, build, max_chars)
    if read_choice(reply, count) is None:
        reminder = correction(reply, count)
        reply = await complete_fitted(model, lambda chars: [*build(chars), *reminder], max_chars)
    return reply, read_choice(reply, count)


def estimated_tokens(messages: Sequence[Message]) -> int:
    """Estimate a prompt's tokens on the low side. Real counts are up to twice as high."""
    texts = (_REPEATED_MARK.sub(r"\1", message.text) for message in messages)  # A tokenizer merges these.
    return sum(min(count_tokens(text), len(text) // 4 + 1) for text in texts)


class Truncation:
    """Tells from an endpoint's token counts that it cut a prompt. `cut_counts` are those known to be cuts."""

    def __init__(self) -> None:
        self.cut_counts = set[int]()
        self._recent = deque[tuple[int, int]](maxlen=_COUNTS_REMEMBERED)  # Each count, and its prompt's size.

    async def is_cut(self, messages: Sequence[Message], counted: int, count: Counting) -> bool:
        """A count that is only suspect is tested: `count` sends a shorter prompt, which must count fewer."""
        estimate = estimated_tokens(messages)
        size = sum(len(each.text.encode(errors="replace")) for each in messages)
        is_low = counted < estimate * _ESTIMATE_MARGIN and (estimate >= _SMALLEST_CONTEXT or self.cut_counts)
        is_suspect = self._is_suspect(counted, size)
        self._recent.append((counted, size))
        if is_low:
            self.cut_counts.add(counted)
        elif is_suspect and counted not in self.cut_counts:
            if (shorter := await count(_shortened(messages))) is None:
                return True  # In doubt, for this prompt alone.
            if shorter == counted:
                self.cut_counts.add(counted)
        return counted in self.cut_counts

    def _is_suspect(self, counted: int, size: int) -> bool:
        if not _SMALLEST_CONTEXT <= counted <= size / 2:  # Only a prompt with more tokens can be cut to it.
            return False
        is_usual_context = counted > 2000 and (counted + 1) % 2048 <= 5  # Ollama gives 2,050 and 4,096.
        other_sizes = (other for each, other in self._recent if each == counted)
        return is_usual_context or any(abs(other - size) >= _PROBE_CHARS for other in other_sizes)


def _shortened(messages: Sequence[Message]) -> list[Message]:
    longest = max(messages, key=lambda each: len(each.text))
    middle = len(longest.text) // 2
    text = longest.text[:middle] + longest.text[middle + _PROBE_CHARS :]
    return [replace(each, text=text) if each is longest else each for each in messages]


def _length(messages: Sequence[Message]) -> int:
    return sum(len(message.text) for message in messages)
