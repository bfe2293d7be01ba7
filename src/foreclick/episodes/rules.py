"""A rule says where in a tree's line some varying text stands."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from foreclick.core.caching import LINES, cached
from foreclick.core.tree import QUOTED, unquoted
from foreclick.episodes.variation import ANY_TEXT, MASK, has_words, skeleton

NAME, VALUE, URL = "name", "value", "url"

_FIELDS = {" ": NAME, " value=": VALUE, ", url=": URL}
_BODY = re.compile(r"(\S*)(.*)", re.DOTALL)
_FIELD = re.compile(rf"(^ | value=|, url=)({QUOTED})")


class LineParts(NamedTuple):
    """A line without its indent and id. `texts` are its name, value and URL, unquoted."""

    role: str
    rest: str
    texts: Mapping[str, str]

    def __str__(self) -> str:
        def spelled(found: re.Match[str]) -> str:
            text = self.texts[_FIELDS[found[1]]]
            return found[0] if text == unquoted(found[2]) else f"{found[1]}{text!r}"

        return self.role + _FIELD.sub(spelled, self.rest)


@cached(LINES)
def read_line(body: str) -> LineParts:
    [(role, rest)] = _BODY.findall(body)[:1]
    return LineParts(role, rest, {_FIELDS[lead]: unquoted(quoted) for lead, quoted in _FIELD.findall(rest)})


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
    """An empty `role` or `near` holds anywhere."""

    role: str
    field: str
    before: str
    shape: str
    after: str
    near: str = ""

    def applied(self, line: LineParts, landmark: Landmark) -> LineParts:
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
    return _labelled(line.role, line.texts.get(NAME, ""))


@cached(LINES)
def _labelled(role: str, name: str) -> str:
    return f"{role} {bare}" if has_words(bare := skeleton(name)) else ""
