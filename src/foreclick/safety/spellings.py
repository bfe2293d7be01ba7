"""The ways in which a URL, a page or a tree writes one value."""

import base64
import re
from collections.abc import Iterator
from functools import cache, cached_property
from html.entities import html5
from itertools import groupby

_SHORTEST_CARD = 12
_SHORTEST_ENCODED = 8
_CONTROL_ESCAPES = {"\n": "n", "\r": "r", "\t": "t"}
_PLAIN_RUN = re.compile(r"[A-Za-z\d]+", re.ASCII)
_GAP = r"(?:[ +\xa0-]|%20|\\xa0|&nbsp;)?"
_ENDS_IN_ESCAPE = re.compile(r"(?:%(?:25)*[\dA-Fa-f]{2}|\\(?:[nrt]|x[\da-f]{2}|u[\da-f]{4}))\Z")
_BEFORE_ID_OR_ROLE = re.compile(r"(?:^|\t|  )(?:\[|\[[\w-]+\] )?\Z", re.MULTILINE)
_LONGEST_ID = 20
_DIGIT_BEFORE, _DIGIT_AFTER = re.compile(r"\d[.,]?\Z"), re.compile(r"[.,]?\d")
_LETTER_OR_DIGIT = re.compile(r"[A-Za-z\d\u00c0-\u052f]")  # Not \w: Chinese prose has no spaces.


class Spellings:
    """Finds a value as it was typed, percent-encoded, HTML-escaped, backslash-escaped or in Base64.

    A number, a word or a short value also occurs by chance inside others, so it is found only on its own.
    """

    def __init__(self, value: str) -> None:
        digits = value.replace(" ", "").replace("-", "")
        self._is_card = digits.isascii() and digits.isdigit() and len(digits) >= _SHORTEST_CARD
        self._value = digits if self._is_card else value
        is_mixed = not (self._value.isdigit() or value.isalpha())
        self._stands_alone = len(value) < (_SHORTEST_ENCODED if is_mixed else 20)
        self._cue = "" if self._is_card else max(_PLAIN_RUN.findall(value), key=len, default="")
        self._encoded = list(_in_base64(value)) if len(value) >= _SHORTEST_ENCODED else []

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each occurrence."""
        position = 0
        is_possible = self._cue in text  # Most texts end here, before a pattern is compiled.
        while is_possible and (found := self._pattern.search(text, position)):
            if self._stands_alone and self._is_by_chance(text, *found.span()):
                position = found.start() + 1
            else:
                position = found.end()
                yield found.span()
        for encoded in self._encoded:
            if encoded in text:
                yield from (found.span() for found in re.finditer(re.escape(encoded), text))

    @cached_property
    def cues(self) -> tuple[str, ...]:
        """Runs of letters, digits and `+/_-`. Wherever the value stands, one of them does."""
        return self._cue, *self._encoded

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        if self._is_card:
            return re.compile(_GAP.join(self._value))
        return re.compile("".join(_run(char, len(list(run))) for char, run in groupby(self._value)))

    def _is_by_chance(self, text: str, start: int, end: int) -> bool:
        """Whether it is part of a longer word or number, or is an id or a role in a tree."""
        if _is_id_or_role(text, start, end):
            return True
        before, after = text[max(start - 8, 0) : start], text[end : end + 2]
        before = "" if _ENDS_IN_ESCAPE.search(before) else before
        if self._value.isdigit() and (_DIGIT_BEFORE.search(before) or _DIGIT_AFTER.match(after)):
            return True
        edges = (before[-1:], self._value[0]), (after[:1], self._value[-1])
        return not self._is_card and any(all(map(_LETTER_OR_DIGIT.match, edge)) for edge in edges)


def _is_id_or_role(text: str, start: int, end: int) -> bool:
    before = _BEFORE_ID_OR_ROLE.search(text, max(start - _LONGEST_ID, 0), start)
    if before is None or not text[start:end].isalnum():
        return False
    return text.startswith("] " if before[0].endswith("[") else (" '", ' "'), end)


def _run(char: str, count: int) -> str:
    if char == "\\":  # As one repeat, or a run of them could be divided in exponentially many ways.
        return rf"(?:\\|%(?:25){{0,2}}5[Cc]){{{count},{4 * count}}}"
    return _character(char) * count


@cache
def _character(char: str) -> str:
    if _PLAIN_RUN.match(char):
        return char
    code = ord(char)
    units = char.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    escapes = [
        "".join(f"%(?:25){{0,2}}{byte:02x}" for byte in char.encode(errors="replace")),
        "".join(rf"\\{{1,2}}u{unit}" for unit in units),
        rf"\\{{1,2}}(?:x{code:02x}|U{code:08x})",
        rf"&(?:amp;)?#(?:0*{code}|x0*{code:x});",
        *(f"&(?:amp;)?{name}" for name, text in html5.items() if text == char and name.endswith(";")),
    ]
    if char in "'\"/":
        escapes.append(rf"\\{{1,3}}{char}")
    if char in _CONTROL_ESCAPES:
        escapes.append(rf"\\{{1,2}}{_CONTROL_ESCAPES[char]}")
    if char == " ":
        escapes.append(r"\+|%2b")
    return f"(?:(?i:{'|'.join(escapes)})|{re.escape(char)})"


def _in_base64(value: str) -> Iterator[str]:
    """Yield the characters that the value alone decides, at each offset that it can have in a longer text."""
    raw = value.encode(errors="replace")
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(raw).decode().rstrip("=")
        for offset, skipped in enumerate((0, 2, 3)):
            yield encode(bytes(offset) + raw).decode()[skipped : (offset + len(raw)) * 4 // 3]
