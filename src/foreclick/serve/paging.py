"""A tree in parts that fit a budget. Each part ends by saying how to see the rest."""

from foreclick.core.errors import ForeclickError
from foreclick.core.text import clip

_FOOTER_CHARS = 160
_LINES_AROUND = 2


def part_of(tree: str, max_chars: int, start: int = 1, find: str = "") -> str:
    """Whole lines from line `start` on. With `find`, only those that have it, and their neighbours."""
    lines = tree.split("\n")
    if not 1 <= start <= len(lines):
        raise ForeclickError(f"The tree has {len(lines):,} lines. Give a `start` from 1 to that.")
    wanted = [at for at in _matching(lines, find) if at >= start - 1]
    if not wanted:
        return f"No line has {clip(find, 40)!r}. Try a shorter word, or no `find`."
    room, shown, last = max_chars - _FOOTER_CHARS, list[str](), wanted[0] - 1
    for at in wanted:
        line = "…\n" * (at > last + 1) + lines[at]
        if len(line) >= room and shown:
            again = "the same `find` and " if find else ""
            shown.append(
                f"… Cut at line {at} of {len(lines)}. "
                f"Call observe with {again}start={at + 1} for more, or with find='text' to search."
            )
            break
        shown.append(line if len(line) < room else line[: room - 2] + "…")
        room, last = room - len(shown[-1]) - 1, at
    return "\n".join(shown)


def _matching(lines: list[str], find: str) -> list[int]:
    text = find.casefold()
    hits = (at for at, line in enumerate(lines) if text in line.casefold())
    near = {each for at in hits for each in range(at - _LINES_AROUND, at + _LINES_AROUND + 1)}
    return [at for at in range(len(lines)) if at in near]
