"""The walks that were taken at the source, taken again in the mirror."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from difflib import SequenceMatcher
from functools import partial

from foreclick.core.grammar import parse_action
from foreclick.core.progress import progress
from foreclick.core.selection import in_turns
from foreclick.core.text import clip, words
from foreclick.mirror.verdicts import JobVerdict
from foreclick.mirror.verify.client import MirrorClient
from foreclick.mirror.verify.visitor import Stopped, Visitor
from foreclick.mirror.walks import SourceSurvey, Stop, lines_of

_LEAST_WORDS, _LEAST_RESULTS, _LEAST_ORDER = 0.85, 0.8, 0.85
_LINKS_OF_A_PAGE = 25


class WalkChecker:
    """Walks to the stops of a survey. A way that is shared is clicked through once."""

    def __init__(self, survey: SourceSurvey, visitor: Visitor) -> None:
        self._survey, self._visitor = survey, visitor
        self._ways: dict[
            int, tuple[int, Stopped | None]
        ] = {}  # By stop, the steps taken, and what stopped it.

    async def check_jobs(self, deadline: float) -> list[JobVerdict]:
        jobs = [(at, each.kind) for at, each in enumerate(self._survey.stops) if each.kind]
        return [
            await self._visitor.attempt(
                kind, " ".join(self._survey.steps_to(at)), partial(self._do, at), deadline
            )
            for at, kind in progress(in_turns(jobs, lambda each: each[1]), "Trying jobs that read")
        ]

    async def clear_way(self, number: int) -> None:
        """Raise `Stopped` unless a visitor can get to a stop from the first page."""
        for each in self._survey.way_to(number):
            if each not in self._ways:
                await self._walk(each)
            count, stopped = self._ways[each]
            self._visitor.steps = self._survey.steps_to(each)[:count]
            if stopped:
                raise stopped

    async def _walk(self, number: int) -> None:
        stop, visitor, stopped = self._survey.stops[number], self._visitor, None
        visitor.steps, visitor.misses = [], []
        try:
            await visitor.open(stop.start)
            for move in stop.moves:
                await visitor.take(move)
        except Stopped as error:
            stopped = error
        untaken = 1 + len(stop.moves) - len(visitor.steps)
        self._ways[number] = max(len(self._survey.steps_to(number)) - untaken, 1), stopped

    async def _do(self, number: int) -> None:
        self._ways.pop(number, None)
        await self.clear_way(number)
        stop, visitor = self._survey.stops[number], self._visitor
        before = self._survey.stops[stop.parent or 0]
        shown = lines_of(visitor.tree)
        if difference := differs(stop, before, self._survey.frame, shown, visitor.links()):
            raise visitor.stop(difference)


def differs(
    stop: Stop, before: Stop, frame: Collection[str], lines: Sequence[str], links: Sequence[tuple[str, str]]
) -> str:
    """Say how the mirror's page differs from the source's, if a visitor would be misled by it."""
    said = _words(lines)
    lacking = [each for each in stop.lines if _words([each]) - said]
    example = f', such as "{clip(max(lacking, key=len), 80)}"' if lacking else ""
    if not stop.is_whole:
        return f'It does not find "{lacking[0]}"' if lacking else ""
    if stop.kind == "search" and (wanted := _results(stop.links, stop, frame)):
        word = parse_action(stop.moves[-1].action).text
        wanted = {
            each for each in wanted if word in each
        } or wanted  # A result's tags and author matter less.
        others = _names(name for name, _ in stop.links) - wanted
        found = _results(links, stop, frame) - others
        is_right = 2 * len(wanted & found) >= _LEAST_RESULTS * (len(wanted) + len(found))
        counts = (
            f"{len(wanted & found)} of the source's {len(wanted)} links, and {len(found - wanted)} others"
        )
        return "" if is_right else f"The results have {counts}"
    theirs, ours, earlier = ([e for e in own if e not in frame] for own in (stop.lines, lines, before.lines))
    # In a small change to a large page, all that matters is the change.
    if (likeness := _likeness(theirs, ours)) < _LEAST_WORDS or likeness <= _likeness(theirs, earlier) < 1:
        return f"It lacks what the source showed{example}" if lacking else "It shows more than the source did"
    if stop.kind == "filter" and _order(theirs, ours) < _LEAST_ORDER:
        return "Its records are in another order than the source's"
    return ""


def links_not_captured(survey: SourceSurvey, client: MirrorClient) -> tuple[int, dict[str, str]]:
    """Count a sample of each page's links, and return those that the mirror lacks, with their names."""
    links: dict[str, str] = {}
    for stop in (each for each in survey.stops if each.is_whole):
        own = [(place.partition("#")[0], name) for name, place in stop.links]
        links |= own[:: len(own) // _LINKS_OF_A_PAGE + 1]
    return len(links), {at: name for at, name in links.items() if not client.follow(at).is_captured}


def _results(links: Iterable[tuple[str, str]], stop: Stop, frame: Collection[str]) -> set[str]:
    """The names of the links to other pages. Those that sort or page the results depend on the words."""
    word = parse_action(stop.moves[-1].action).text
    named = (name for name, place in links if name not in frame and f"={word}" not in place.lower())
    return _names(named)


def _names(names: Iterable[str]) -> set[str]:
    return {"".join(words(name)) for name in names if sum(map(str.isalpha, name)) > 2}


def _words(lines: Iterable[str]) -> Counter[str]:
    return Counter(word for each in lines for word in words(each))


def _likeness(lines: Iterable[str], others: Iterable[str]) -> float:
    one, other = _words(lines), _words(others)
    return 2 * (one & other).total() / (one.total() + other.total()) if one or other else 1


def _order(lines: Sequence[str], others: Sequence[str]) -> float:
    """How alike the order is of the lines that each page has once."""
    one, other = Counter(lines), Counter(others)
    theirs, ours = ([each for each in own if one[each] == other[each] == 1] for own in (lines, others))
    return SequenceMatcher(None, theirs, ours, autojunk=False).ratio()
