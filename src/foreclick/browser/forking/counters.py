"""Telling a page that adds to something each time it is opened from one that counts its views."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import pairwise
from math import isclose

from foreclick.browser.forking.comparison import ForkComparison
from foreclick.browser.forking.fingerprint import TREE, ComparedLine, Fingerprint
from foreclick.browser.forking.patterns import has_words, numbers_in, outline, without_times
from foreclick.core.errors import Unscored

_VIEWS = re.compile(
    r"\b(?:(?:page ?)?view(?:s|ed|ers?)?|visit(?:s|ed|ors?)?|hits?|reads?|readers?|seen|impressions?"
    r"|requests?|served|load(?:s|ed))\b",
    re.IGNORECASE,
)
_MOST_READINGS = 5  # So many in a row seldom rise by chance.

Load = Callable[[], Awaitable[Fingerprint]]


async def added_by_loading(
    found: ForkComparison, load: Load, load_first_page: Load, earlier: dict[tuple[str, str], list[str]]
) -> ComparedLine | None:
    """Return a line whose number rises with each load, and is no count of views.

    Each load may add again, so it stops as soon as it knows. `earlier` keeps the readings for later forks.
    """
    url, readings = found.fork.arrival.url, {}
    for theirs, ours in found.differences:
        if theirs and ours and theirs.kind == ours.kind == TREE and not _counts_views(ours, found.fork):
            before = earlier.get((url, ours.place), [])
            readings[ours] = [*before, *([] if _text(theirs) in before else [_text(theirs)]), _text(ours)]
            if not _steps(readings[ours]):
                readings[ours] = [_text(theirs), _text(ours)]
    with suppress(Unscored):  # A load that fails shows nothing.
        while readings := {line: texts for line, texts in readings.items() if _steps(texts)}:
            if line := next((line for line, texts in readings.items() if _is_steady(texts)), None):
                texts = readings.pop(line)
                if not await _rises_on(load_first_page, outline(texts[0])):
                    earlier[url, line.place] = texts
                    return line
                continue
            again = (await load()).by_key
            for line, texts in readings.items():
                texts.append(_text(again[line.key]) if line.key in again else "")
    return None


def _text(line: ComparedLine) -> str:
    return without_times(f"{line.name} {line.value}")


def _counts_views(line: ComparedLine, side: Fingerprint) -> bool:
    """A bare number has its words in the line before it or after it."""
    beside = side.view.lines[max(line.position - 1, 0) : line.position + 2]
    words = (
        line.name if has_words(line.name) else " ".join(each.name for each in beside if each.role != "link")
    )
    return _VIEWS.search(words) is not None


def _steps(texts: list[str]) -> list[list[float]]:
    """For each number that rises from every reading to the next, by how much."""
    if len(set(map(outline, texts))) > 1:
        return []
    columns = zip(*map(numbers_in, texts), strict=False)
    steps = ([later - one for one, later in pairwise(column)] for column in columns)
    return [each for each in steps if min(each) > 0]


def _is_steady(texts: list[str]) -> bool:
    is_even = len(texts) > 2 and any(isclose(*each[-2:]) for each in _steps(texts))
    return is_even or len(texts) >= _MOST_READINGS


async def _rises_on(load: Load, shape: str) -> bool:
    async def read() -> list[str]:
        texts = (_text(line) for line in (await load()).lines if line.kind == TREE)
        return [text for text in texts if outline(text) == shape]

    first = await read()
    return bool(first) and any(_steps(list(pair)) for pair in zip(first, await read(), strict=False))
