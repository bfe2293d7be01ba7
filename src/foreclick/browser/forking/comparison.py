"""Comparing a fork with its parent line by line, leaving out only what is known to vary."""

from collections.abc import Callable, Iterable
from itertools import zip_longest
from time import time

from foreclick.browser.forking.clocks import brought_forward
from foreclick.browser.forking.fingerprint import HIDDEN, LOOK, TREE, UNSEEN, ComparedLine, Fingerprint, Key
from foreclick.browser.forking.lists import in_one_order
from foreclick.browser.forking.patterns import is_measured_or_drawn, pattern_of, with_gaps, without_ignored
from foreclick.browser.forking.recents import RecentList, TreeRow, recent_lists
from foreclick.browser.forking.variation import Difference, KnownVariation, TextRule


class ForkComparison:
    """`restless` are the places of elements that keep changing by themselves.

    Attributes:
        differences: The parent's line and the fork's, wherever they differ. None stands for a missing one.
        ignored: What was left out, in words.
    """

    def __init__(
        self,
        parent: Fingerprint,
        fork: Fingerprint,
        known: KnownVariation,
        restless: tuple[str, ...],
        is_live: bool,
        mask: Callable[[str], str],
    ) -> None:
        self.parent, self.fork, self._known, self._is_live = parent, fork, known, is_live
        self._mask = mask
        self.differences: list[tuple[ComparedLine | None, ComparedLine | None]] = []
        self.ignored: list[str] = []
        self._sides = [parent.lines, fork.lines]
        self._leave_out("what keeps changing", [_under(side, restless) for side in self._sides])
        self._leave_out_lists()
        self._compare()
        if self.differences and (recents := [*known.recents, *self._recent_lists()]):
            self._leave_out_recents(recents)
            self._compare()
        self.ignored += self._words

    @property
    def unexplained(self) -> frozenset[Key]:
        """The lines that differ, matched by their places, so that a missing one does not shift the rest."""
        theirs, ours = ({line.key: line for line in side} for side in self._sides)
        found = {key for key in theirs.keys() & ours.keys() if self._explain(theirs[key], ours[key]) is None}
        return frozenset(found | (theirs.keys() ^ ours.keys()))

    @property
    def texts(self) -> Difference:
        """What each side has for the lines that are unexplained, wherever on the page they are."""
        theirs, ours = ({line.key: line.text for line in side} for side in self._sides)
        return frozenset((theirs.get(key, ""), ours.get(key, "")) for key in self.unexplained)

    @property
    def may_be_incidental(self) -> bool:
        """Whether only durations and random tokens differ. An action may have caused anything else."""
        if any(ours and ours.kind == HIDDEN for _, ours in self.differences):
            return False
        if not all(theirs and ours and theirs.what == ours.what for theirs, ours in self.differences):
            return False
        lines = ((theirs.parts, ours.parts) for theirs, ours in self.differences if theirs and ours)
        pairs = (pair for both in lines for pair in zip(*both, strict=True) if pair[0] != pair[1])
        return all(is_measured_or_drawn(pattern_of(pair, may_grow=False), pair) for pair in pairs)

    def _compare(self) -> None:
        self.differences = []
        self._words: list[str] = []
        for theirs, ours in zip_longest(*self._sides):
            if not (theirs and ours) or (said := self._explain(theirs, ours)) is None:
                self.differences.append((theirs, ours))
            elif said:
                self._words += [f"{HIDDEN} {self._mask(ours.name)!r}"] if ours.kind == HIDDEN else said

    def _explain(self, theirs: ComparedLine, ours: ComparedLine) -> list[str] | None:
        """Say what has to be left out for two lines to agree. None if they do not."""
        if theirs.text == ours.text:
            return []
        if without_ignored(theirs.text, self._known.patterns) == without_ignored(
            ours.text, self._known.patterns
        ):
            return [with_gaps(self._mask(theirs.text.strip()), self._mask(ours.text))]
        if theirs.what != ours.what:
            return None
        said = []
        for part, (one, other) in enumerate(zip(theirs.parts, ours.parts, strict=True)):
            one = brought_forward(one, other, self.parent.began, time()) if one != other else one
            if without_ignored(one, self._known.patterns) != without_ignored(other, self._known.patterns):
                rules = self._known.texts.get((ours.key, part), ())
                if not any(self._covers(rule, part, (theirs, one), (ours, other)) for rule in rules):
                    return None
            if theirs.parts[part] != other:
                said.append(
                    f"{ours.text.split()[0]} {with_gaps(self._mask(theirs.parts[part]), self._mask(other))!r}"
                )
        return said

    def _covers(self, rule: TextRule, part: int, *both: tuple[ComparedLine, str]) -> bool:
        if rule.url not in ("", self.fork.arrival.url):
            return False
        steady = []
        for side, (line, text) in zip((self.parent, self.fork), both, strict=True):
            if not (split := rule.pattern.split(text)):
                return False
            if (
                rule.as_loaded
                and line.kind != UNSEEN
                and not _came_with_page(side, line, part, split[1], rule)
            ):
                return False
            steady.append(split[0])
        return steady[0] == steady[1]

    def _leave_out_lists(self) -> None:
        for varying in self._known.lists.get(self.fork.arrival.url, {}).values():
            theirs, ours = varying.items_in(self.parent), varying.items_in(self.fork)
            if theirs is not None and ours is not None:
                self._leave_out("a list that varies", [theirs, ours])
                self._leave_out_order(varying.start)

    def _leave_out_order(self, start: str) -> None:
        """What stays of a list may have been shuffled."""
        insides = [_under(side, start) for side in self._sides]
        self._sides = [
            [*_without(side, inside), *in_one_order(inside, start)]
            for side, inside in zip(self._sides, insides, strict=True)
        ]
        self._note("the order of a list", insides)

    def _recent_lists(self) -> list[RecentList]:
        theirs, ours = _rows(self.parent), _rows(self.fork)
        opened, since = self._known.opened, self.parent.arrival.time
        found = recent_lists(theirs, ours, lambda row: opened.get(row.url or row.name, 0) > since)
        if not (self._is_live or self.parent.wrote):  # A reset forgets what other visits have opened.
            found += recent_lists(ours, theirs, lambda row: (row.url or row.name) in opened)
        return found

    def _leave_out_recents(self, recents: list[RecentList]) -> None:
        sides = [(side, _rows(side)) for side in (self.parent, self.fork)]
        items = [
            [side.lines[at] for each in recents for span in each.spans(rows) for at in span]
            for side, rows in sides
        ]
        if any(items):
            self._leave_out("a list of what was opened last", items)
            for side in self._sides:  # Its elements go too, which leaves those that hold another line.
                held = "\n" + "\n".join(line.place for line in side if line.kind == TREE)
                side[:] = [line for line in side if line.kind != LOOK or f"\n{line.place}" in held]

    def _leave_out(self, what: str, lines: list[list[ComparedLine]]) -> None:
        self._sides = [_without(side, gone) for side, gone in zip(self._sides, lines, strict=True)]
        self._note(what, lines)

    def _note(self, what: str, lines: list[list[ComparedLine]]) -> None:
        theirs, ours = ([line for line in side if line.kind == TREE and line.name] for side in lines)
        if [line.text for line in lines[0]] != [line.text for line in lines[1]]:
            shown = ", ".join(repr(self._mask(line.name)) for line in (theirs or ours)[:3])
            self.ignored.append(f"{what}: {shown or (lines[0] or lines[1])[0].text.split()[0]}")


def _came_with_page(
    side: Fingerprint, line: ComparedLine, part: int, varying: list[str], rule: TextRule
) -> bool:
    """An action may have moved the element, so any line of the page as it was loaded will do."""
    alike = (each for each in side.on_arrival.lines if each.kind == line.kind and part < len(each.parts))
    if side.on_arrival is side or any(each.parts[part] == line.parts[part] for each in alike):
        return True
    loaded = side.on_arrival.by_key.get(line.key)
    return bool(loaded and (split := rule.pattern.split(loaded.parts[part])) and split[1] == varying)


def _rows(side: Fingerprint) -> list[TreeRow]:
    lines = zip(side.view.lines, side.lines, strict=False)
    return [TreeRow(line.depth, line.role, line.name, compared.address) for line, compared in lines]


def _under(lines: Iterable[ComparedLine], places: str | tuple[str, ...]) -> list[ComparedLine]:
    return [line for line in lines if line.place.startswith(places)]


def _without(lines: Iterable[ComparedLine], gone: Iterable[ComparedLine]) -> list[ComparedLine]:
    keys = {line.key for line in gone}
    return [line for line in lines if line.key not in keys]
