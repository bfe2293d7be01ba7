"""Telling from a server's token counts that it read only a part of a prompt."""

import re
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from foreclick.core.text import count_tokens
from foreclick.core.types import Message

_SMALLEST_CONTEXT = 500  # No server cuts a prompt of fewer tokens.
_ESTIMATE_MARGIN = 0.95
_COUNTS_REMEMBERED = 16
_PROBE_CHARS = 200
_REPEATED_MARK = re.compile(r"([^\w\s])\1+")

Counting = Callable[[Sequence[Message]], Awaitable[int | None]]


def estimated_tokens(messages: Sequence[Message]) -> int:
    """Estimate a prompt's tokens on the low side. Real counts are up to twice as high."""
    texts = (_REPEATED_MARK.sub(r"\1", message.text) for message in messages)  # A tokenizer merges these.
    return sum(min(count_tokens(text), len(text) // 4 + 1) for text in texts)


class Truncation:
    """What one endpoint's counts have shown. `cut_counts` are those at which it is known to cut."""

    def __init__(self) -> None:
        self.cut_counts = set[int]()
        self._recent = deque[tuple[int, int]](maxlen=_COUNTS_REMEMBERED)  # Each count, and its prompt's size.

    async def is_cut(self, messages: Sequence[Message], counted: int, count: Counting) -> bool:
        """A count that is only suspect is tested: `count` sends a shorter prompt, which must count fewer."""
        estimate, size = (
            estimated_tokens(messages),
            sum(len(each.text.encode(errors="replace")) for each in messages),
        )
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
        is_repeated = any(
            each == counted and abs(other - size) >= _PROBE_CHARS for each, other in self._recent
        )
        return is_usual_context or is_repeated


def _shortened(messages: Sequence[Message]) -> list[Message]:
    longest = max(messages, key=lambda each: len(each.text))
    middle = len(longest.text) // 2
    text = longest.text[:middle] + longest.text[middle + _PROBE_CHARS :]
    return [replace(each, text=text) if each is longest else each for each in messages]
