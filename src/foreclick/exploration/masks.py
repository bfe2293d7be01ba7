"""Masking what differs between identical runs. Masking a masked tree changes nothing."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

from foreclick.browser.forking.recents import RecentList, TreeRow, recent_lists
from foreclick.browser.settle import QUIET
from foreclick.core.cache import LINES, PAGES, Cache, cached
from foreclick.core.tree import QUOTED, ROOT, dequote, root_url
from foreclick.core.types import Observation, Step
from foreclick.exploration.variation import ANY_TEXT, MASK, Variation, has_words, skeleton, variations

NAME, VALUE, URL = "name", "value", "url"

_FIELDS = {" ": NAME, " value=": VALUE, ", url=": URL}
_BODY = re.compile(r"(\S*)(.*)", re.DOTALL)
_FIELD = re.compile(rf"(^ | value=|, url=)({QUOTED})")
_ROW = re.compile(r"^(\t*)((?:\[\d+\] )?)(.*)$", re.MULTILINE)
_TIME_OF_DAY = re.compile(r"(?<![\d:])(\d\d?):(\d\d)(?!\d)")
_AGE = re.compile(r"\d+(?= (?:second|minute)s? ago)")
_SUBMITTED = re.compile(r"would submit .*")
_FEW_LINES = 4
_MASKED_LIST = f"note {MASK!r}"


class LineParts(NamedTuple):
    """A line without its indent and id. `texts` are its name, value and URL, unquoted."""

    role: str
    rest: str
    texts: Mapping[str, str]

    def __str__(self) -> str:
        def spelled(found: re.Match[str]) -> str:
            text = self.texts[_FIELDS[found[1]]]
            return found[0] if text == dequote(found[2]) else f"{found[1]}{text!r}"

        return self.role + _FIELD.sub(spelled, self.rest)


@cached(LINES)
def _read_line(body: str) -> LineParts:
    [(role, rest)] = _BODY.findall(body)[:1]
    return LineParts(role, rest, {_FIELDS[lead]: dequote(quoted) for lead, quoted in _FIELD.findall(rest)})


class Landmark(NamedTuple):
    """The nearest line above that has words, and how far above it is."""

    text: str = ""
    distance: int = 0

    def past(self, line: LineParts) -> "Landmark":
        """The landmark of the line that follows `line`."""
        return Landmark(text, 1) if (text := _label(line)) else Landmark(self.text, self.distance + 1)

    def near(self, line: LineParts, field: str) -> str:
        """A value or a URL is placed by its own line's name, where that has words."""
        return (field != NAME and _label(line)) or f"{self.text} +{self.distance}"


@dataclass(frozen=True)
class MaskRule:
    """Where in a tree's line some varying text stands. An empty `role` or `near` holds anywhere."""

    role: str
    field: str
    before: str
    shape: str
    after: str
    near: str = ""

    def apply(self, line: LineParts, landmark: Landmark) -> LineParts:
        if self.role not in ("", line.role) or self.field not in line.texts:
            return line
        if self.near and self.near != landmark.near(line, self.field):
            return line
        text = self.in_text.sub(MASK, line.texts[self.field])
        return line._replace(texts={**line.texts, self.field: text})

    @cached_property
    def in_text(self) -> re.Pattern[str]:
        start = f"(?<={re.escape(self.before)})" if self.before else "^"
        end = f"(?={re.escape(self.after)})" if self.after else r"(?!\w)"
        # Never empty, or masking a masked text would add a second mask.
        return re.compile(f"{start}{'.+' if self.shape == ANY_TEXT else self.shape}{end}", re.DOTALL)

    @cached_property
    def in_line(self) -> re.Pattern[str]:
        """For a line as it is written, quotes and all. It knows no landmark, so it covers more."""
        before = re.split(r"""['"\\]|[^\S ]""", self.before)[-1]
        if self.shape != ANY_TEXT:
            return re.compile(f"(?<={re.escape(before)}){self.shape}" if before else rf"\b{self.shape}")
        rest = f"(?<={re.escape(self.role)} ).*{re.escape(before)}.*"
        return re.compile(f"{rest}|(?<= tab ).*" if self.field == URL else rest)


def _label(line: LineParts) -> str:
    return _label_of(line.role, line.texts.get(NAME, ""))


@cached(LINES)
def _label_of(role: str, name: str) -> str:
    return f"{role} {bare}" if has_words(bare := skeleton(name)) else ""


class Mask:
    """Learns and applies rules, which only grow. The pages that it is given have their secrets masked."""

    def __init__(self, rules: Iterable[MaskRule] = (), lists: Iterable[RecentList] = ()) -> None:
        self.rules, self.lists = list(rules), list(lists)
        self._opened: set[str] = set()  # The addresses, titles and headings of the pages seen.
        self._trees = Cache(self._tree, PAGES)
        self.tree = self._trees.__getitem__

    @property
    def size(self) -> int:
        return len(self.rules) + len(self.lists)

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
        return Observation(
            tree, root_url(tree) or self.text(seen.url), error, settled=seen.settled, changes=seen.changes
        )

    def steps(self, steps: Iterable[Step]) -> tuple[Step, ...]:
        return tuple(replace(step, observation=self.observation(step.observation)) for step in steps)

    def state(self, seen: Observation) -> str:
        return Observation(self.tree(seen.tree), seen.url).parsed.key

    def learn(self, one: str, other: str, *, words: bool = True) -> None:
        """From two trees that should be equal. Without `words`, only numbers and tokens are learned.

        Trees that differ in structure or in most of their words are two pages, and teach nothing.
        """
        self._learn_lists(one, other)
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

    def note_seen(self, seen: Observation) -> None:
        heading = next((node.name for node in seen.parsed.nodes if node.role == "heading"), "")
        self._opened.update((seen.url, seen.parsed.title, heading))
        self.learn_clocks(seen.tree)

    def learn_clocks(self, tree: str) -> None:
        """Two runs fall within one minute, so a clock without seconds has to be known by its reading."""
        now = datetime.now(UTC)
        moments = (zoned - timedelta(minutes=ago) for zoned in (now, now.astimezone()) for ago in (0, 1))
        present = {(moment.hour % 12, moment.minute) for moment in moments}

        def later(time: re.Match[str]) -> str:
            return f"{time[0]}0" if (int(time[1]) % 12, int(time[2])) in present else time[0]

        self.learn(tree, _AGE.sub(r"\g<0>0", _TIME_OF_DAY.sub(later, tree)), words=False)

    def _learn_lists(self, *trees: str) -> None:
        """Lists of what was opened last count only if the trees have one structure without them."""
        one, other = (_without_lists(tree, self.lists) for tree in trees)
        if one == other:
            return
        for earlier, later in permutations(map(_rows, (one, other))):
            found = recent_lists(earlier, later, lambda row: (row.url or row.name) in self._opened)
            new = [each for each in found if each not in self.lists]
            if new and _structure(_without_lists(one, new)) == _structure(_without_lists(other, new)):
                self.lists += new
                self._trees.clear()
                return

    def _tree(self, tree: str) -> str:
        tree = _without_lists(tree, self.lists)
        if not self.rules:
            return tree
        rows, landmark = [], Landmark()
        for indent, element_id, body in _ROW.findall(tree):
            line = self._line(read := _read_line(body), landmark)
            rows.append(f"{indent}{element_id}{body if line.texts == read.texts else line}")
            landmark = landmark.past(line)
        return "\n".join(rows)

    def _line(self, line: LineParts, landmark: Landmark, first_rule: int = 0) -> LineParts:
        # Names come first, because a masked name is what places the value or URL beside it.
        for rule in sorted(self.rules[first_rule:], key=lambda rule: rule.field != NAME):
            line = rule.apply(line, landmark)
        return line


class NoMask(Mask):
    """For a site that repeats itself exactly."""

    def learn(self, one: str, other: str, *, words: bool = True) -> None: ...

    def observation(self, seen: Observation) -> Observation:
        """What a quiet page was waited for depends on the machine's speed, so it is not kept."""
        return super().observation(replace(seen, settled=QUIET) if seen.settled.startswith(QUIET) else seen)


def _lines(tree: str) -> Iterator[LineParts]:
    return (_read_line(body) for *_, body in _ROW.findall(tree))


def _rows(tree: str) -> list[TreeRow]:
    lines = ((len(indent), _read_line(body)) for indent, _, body in _ROW.findall(tree))
    return [
        TreeRow(depth, line.role, line.texts.get(NAME, ""), line.texts.get(URL, "")) for depth, line in lines
    ]


def _without_lists(tree: str, lists: Iterable[RecentList]) -> str:
    """A line takes the place of a list whose label stays, or masking again would take what follows."""
    for each in lists:
        lines, rows = tree.split("\n"), _rows(tree)
        for span in reversed(list(each.spans(rows))):
            is_marked = each.optional or "".join(lines[span.stop : span.stop + 1]).endswith(_MASKED_LIST)
            lines[span.start : span.stop] = (
                [] if is_marked else ["\t" * rows[span.start - 1].depth + _MASKED_LIST]
            )
        tree = "\n".join(lines)
    return tree


def _structure(tree: str) -> list[tuple[str, str]]:
    return [(indent, _read_line(body).role) for indent, _, body in _ROW.findall(tree)]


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
    elif has_words(found.before + found.after) and all(anywhere.apply(e, landmark) == e for e in steady):
        return anywhere
    return replace(anywhere, near=landmark.near(line, field))
