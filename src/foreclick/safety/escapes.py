"""Text with its backslash and percent escapes undone, and the way back to positions in the original."""

import re
from bisect import bisect_left
from urllib.parse import unquote

# A URL in a URL is encoded twice, and so is a string in a string.
_ESCAPE = re.compile(
    r"%(?:25){0,2}(?P<percent>[0-7][\da-f]|[c-f][\da-f](?:%[89ab][\da-f]){1,3})"
    r"|(?-i:\\{1,4}(?:[nrt]|x(?P<byte>[\da-fA-F]{2})|u(?P<point>[\da-fA-F]{4})|(?P<quote>'(?=\w))))",
    re.IGNORECASE | re.ASCII,
)


class Unescaped:
    """Each escape is one character of `text`, so replacing a span never cuts an escape in two."""

    def __init__(self, original: str) -> None:
        self._positions: list[int] = []
        self._shifts = [0]
        self.text = _ESCAPE.sub(self._undo, original) if "%" in original or "\\" in original else original

    def original_position(self, position: int) -> int:
        return position + self._shifts[bisect_left(self._positions, position)]

    def _undo(self, escape: re.Match[str]) -> str:
        self._positions.append(escape.start() - self._shifts[-1])
        self._shifts.append(self._shifts[-1] + len(escape[0]) - 1)
        if escape["percent"]:
            return unquote(f"%{escape['percent']}")[0]
        code = escape["byte"] or escape["point"]
        return chr(int(code, 16)) if code else escape["quote"] or "\n"
