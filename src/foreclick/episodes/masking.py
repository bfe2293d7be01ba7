"""Masking what differs between identical runs. Masking a masked tree changes nothing."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from foreclick.browser.settle import QUIET
from foreclick.core.caching import PAGES, Cache
from foreclick.core.tree import ROOT, root_url
from foreclick.core.types import Observation, Step
from foreclick.episodes.rules import NAME, URL, Landmark, LineParts, MaskRule, read_line
from foreclick.episodes.variation import MASK, Variation, has_words, variations

_ROW = re.compile(r"^(\t*)((?:\[\d+\] )?)(.*)$", re.MULTILINE)
_TIME_OF_DAY = re.compile(r"(?<![\d:])(\d\d?):(\d\d)(?!\d)")
_AGE = re.compile(r"\d+(?= (?:second|minute)s? ago)")
_SUBMITTED = re.compile(r"would submit .*")
_FEW_LINES = 4


class Mask:
    """`rules` only grows. The pages that it is given have their secrets masked already."""

    def __init__(self, rules: Iterable[MaskRule] = ()) -> None:
        self.rules = list(rules)
        self._trees = Cache(self._tree, PAGES)
        self.tree = self._trees.__getitem__

    def text(self, text: str) -> str:
        """For text outside a tree, where only tokens in URLs can be told."""
        for rule in self.rules:
            if not rule.role:
                text = rule.in_text.sub(MASK, text)
        return text

    def observation(self, seen: Observation) -> Observation:
        """Only what the store keeps is left."""
        tree, error = self.tree(seen.tree), self.text(seen.error)
        # The error repeats what the tree says of a blocked write.
        notices = (line.texts.get(NAME, "") for line in _lines(tree) if line.role == "status")
        if _SUBMITTED.search(error) and (blocked := list(filter(_SUBMITTED.match, notices))):
            error = _SUBMITTED.sub(lambda _: f"{', and '.join(blocked)}.", error)
        return Observation(tree, root_url(tree) or self.text(seen.url), error, settled=seen.settled)

    def steps(self, steps: Iterable[Step]) -> tuple[Step, ...]:
        return tuple(replace(step, observation=self.observation(step.observation)) for step in steps)

    def state(self, seen: Observation) -> str:
        return Observation(self.tree(seen.tree), seen.url).parsed.key

    def learn(self, one: str, other: str, *, words: bool = True) -> None:
        """From two trees that should be equal. Without `words`, only numbers and tokens are learned.

        Trees that differ in structure or in most of their words are two pages, and teach nothing.
        """
        one, other = self.tree(one), self.tree(other)
        if one == other or _structure(one) != _structure(other):
            return
        pairs = list(zip(_lines(one), _lines(other), strict=True))
        if _are_two_pages(pairs):
            return
        steady = [ours for ours, theirs in pairs if ours.texts == theirs.texts]
        known, landmark = len(self.rules), Landmark()
        for ours, theirs in pairs:
            for field in [field for field in ours.texts if field in theirs.texts]:
                ours, theirs = (self._line(line, landmark, known) for line in (ours, theirs))
                for found in _differences(ours, theirs, field):
                    rule = _rule(found, ours, field, landmark, steady)
                    if rule not in self.rules and (words or found.kind != "words"):
                        self.rules.append(rule)
            landmark = landmark.past(self._line(ours, landmark, known))
        if len(self.rules) > known:
            self._trees.clear()

    def learn_clocks(self, tree: str) -> None:
        """Two runs fall within one minute, so a clock without seconds has to be known by its reading."""
        now = datetime.now(UTC)
        moments = (zoned - timedelta(minutes=ago) for zoned in (now, now.astimezone()) for ago in (0, 1))
        present = {(moment.hour % 12, moment.minute) for moment in moments}

        def later(time: re.Match[str]) -> str:
            return f"{time[0]}0" if (int(time[1]) % 12, int(time[2])) in present else time[0]

        self.learn(tree, _AGE.sub(r"\g<0>0", _TIME_OF_DAY.sub(later, tree)), words=False)

    def _tree(self, tree: str) -> str:
        if not self.rules:
            return tree
        rows, landmark = [], Landmark()
        for indent, element_id, body in _ROW.findall(tree):
            line = self._line(read := read_line(body), landmark)
            rows.append(f"{indent}{element_id}{body if line.texts == read.texts else line}")
            landmark = landmark.past(line)
        return "\n".join(rows)

    def _line(self, line: LineParts, landmark: Landmark, first_rule: int = 0) -> LineParts:
        # Names come first, because a masked name is what places the value or URL beside it.
        for rule in sorted(self.rules[first_rule:], key=lambda rule: rule.field != NAME):
            line = rule.applied(line, landmark)
        return line


class NoMask(Mask):
    """For a site that repeats itself exactly."""

    def learn(self, one: str, other: str, *, words: bool = True) -> None: ...

    def observation(self, seen: Observation) -> Observation:
        """What a quiet page was waited for depends on the machine's speed, so it is not kept."""
        return super().observation(replace(seen, settled=QUIET) if seen.settled.startswith(QUIET) else seen)


def _lines(tree: str) -> Iterator[LineParts]:
    return (read_line(body) for *_, body in _ROW.findall(tree))


def _structure(tree: str) -> list[tuple[str, str]]:
    return [(indent, read_line(body).role) for indent, _, body in _ROW.findall(tree)]


def _differences(ours: LineParts, theirs: LineParts, field: str) -> list[Variation]:
    one, other = ours.texts.get(field, ""), theirs.texts.get(field, "")
    return [] if one == other else variations(one, other, is_url=field == URL)


def _are_two_pages(pairs: list[tuple[LineParts, LineParts]]) -> bool:
    moved = any(found.kind != "token" for found in _differences(*pairs[0], URL))
    renamed = any(_differences(*pair, NAME) for pair in pairs if pair[0].role in (ROOT, "heading"))
    reworded = sum(any(found.kind == "words" for found in _differences(*pair, NAME)) for pair in pairs)
    return (moved and renamed) or reworded > max(_FEW_LINES, len(pairs) / 4)


def _rule(
    found: Variation, line: LineParts, field: str, landmark: Landmark, steady: list[LineParts]
) -> MaskRule:
    """A rule is tied to one place unless the words around it, or a token's name, mark it anywhere."""
    anywhere = MaskRule(line.role, field, found.before, found.shape, found.after)
    if field == URL:
        if found.kind == "token" and found.before.strip("/"):
            return replace(anywhere, role="")
    elif has_words(found.before + found.after) and all(
        anywhere.applied(each, landmark) == each for each in steady
    ):
        return anywhere
    return replace(anywhere, near=landmark.near(line, field))
