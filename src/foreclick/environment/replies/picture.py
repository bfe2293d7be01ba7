"""What a client has been told of the page, so that a reply need only say what is new to it."""

from collections.abc import Sequence
from typing import NamedTuple

from foreclick.core.errors import ForeclickError
from foreclick.core.shared_lines import KeyedLine, SharedRun, shared_runs
from foreclick.core.text import clip
from foreclick.environment.replies.difference import difference
from foreclick.environment.replies.lines import ShortLine

UNCHANGED = "Nothing changed on the page."
CHANGES = "Changes (+ added, - removed, ~ changed):"
AS_BEFORE = "… As before:"

_FOOTER_CHARS = 160
_LINES_AROUND = 2


class _Row(NamedTuple):
    """A line of a reply, and the lines of the tree that it stands for."""

    text: str
    lines: range


class ClientPicture:
    """The last tree that a client was told of, and which of its lines it was really given."""

    def __init__(self, max_chars: int) -> None:
        self._room = max_chars - _FOOTER_CHARS
        self._lines: Sequence[ShortLine] = ()
        self._given: set[int] = set()
        self.document: object = None  # The one that the client was last given.

    @property
    def is_empty(self) -> bool:
        return not self._lines

    def forget(self) -> None:
        self._lines, self._given, self.document = (), set(), None

    def show(self, lines: Sequence[ShortLine], document: object, start: int = 1, find: str = "") -> str:
        """Give full lines from line `start` on. With `find`, only those with it, and their neighbours."""
        if not 1 <= start <= len(lines):
            raise ForeclickError(f"The tree has {len(lines):,} lines. Give a `start` from 1 to that.")
        rows = [_Row(lines[at].full, range(at, at + 1)) for at in _matching(lines, find) if at >= start - 1]
        if not rows:
            return f"No line has {clip(find, 40)!r}. Try a shorter word, or no `find`."
        text, given = self._cut(rows, len(lines), find)
        if lines == self._lines and document is self.document:
            self._given |= given
        elif start == 1 and not find:
            self._lines, self._given, self.document = lines, given, document
        elif not {lines[at] for at in given} <= set(self._lines):
            self.forget()  # The client now has parts of two trees, and no difference would fit both.
        return text

    def update(self, lines: Sequence[ShortLine], document: object) -> str:
        """Give the changes, or else the tree without the parts that the client has."""
        changes = self._changes(lines) if self._lines and document is self.document else None
        text, self._given = changes or self._cut(self._folded(lines), len(lines))
        self._lines, self.document = lines, document
        return text

    def _changes(self, lines: Sequence[ShortLine]) -> tuple[str, set[int]] | None:
        """None if they do not fit, are longer than the tree, or would make a move look like a deletion."""
        found = difference(self._lines, lines)
        text = "\n".join([CHANGES, *found.rows]) if found.rows else UNCHANGED
        whole = sum(line.depth + len(line.text) for line in lines)
        if found.has_moves or len(text) > self._room or sum(map(len, found.rows)) > whole:
            return None
        unseen = {at for at, earlier in found.unchanged.items() if earlier not in self._given}
        footer = f"\n{_cut_notice(min(unseen), len(lines))}" if unseen else ""
        return text + footer, set(range(len(lines))) - unseen

    def _folded(self, lines: Sequence[ShortLine]) -> list[_Row]:
        known = [
            KeyedLine(line.depth, line.text_with_address if at in self._given else None, bool(line.id))
            for at, line in enumerate(self._lines)
        ]
        compared = [KeyedLine(line.depth, line.text_with_address, bool(line.id)) for line in lines]
        rows, at = list[_Row](), 0
        for run in shared_runs(known, compared):
            fold = _fold(lines, run)
            if sum(len(lines[each].text) for each in fold.lines) > len(fold.text):
                rows += [*(_row(lines, each) for each in range(at, run.new)), fold]
                at = fold.lines.stop
        return rows + [_row(lines, each) for each in range(at, len(lines))]

    def _cut(self, rows: Sequence[_Row], count: int, find: str = "") -> tuple[str, set[int]]:
        """Join as many rows as fit. Also give the lines that they stand for."""
        room, shown, given, expected = self._room, list[str](), set[int](), rows[0].lines.start
        for row in rows:
            text = "…\n" * (row.lines.start > expected) + row.text
            if len(text) >= room and shown:
                shown.append(_cut_notice(row.lines.start, count, find))
                break
            shown.append(text if len(text) < room else text[: room - 2] + "…")
            given.update(row.lines)
            room, expected = room - len(shown[-1]) - 1, row.lines.stop
        return "\n".join(shown), given


def _row(lines: Sequence[ShortLine], at: int) -> _Row:
    return _Row(lines[at].indent + lines[at].text, range(at, at + 1))


def _fold(lines: Sequence[ShortLine], run: SharedRun) -> _Row:
    """Name a run by the ids at its ends, and by its first and last words."""
    first, last, span = lines[run.new], lines[run.last], range(run.new, run.new + run.length)
    ends = f"[{first.id}] {first.role}" + f" to [{last.id}] {last.role}" * (run.last != run.new)
    named = [lines[at] for at in span if len(lines[at].name) > len("''")]
    words = " … ".join(dict.fromkeys(each.short_name for each in (*named[:1], *named[-1:])))
    return _Row(f"{first.indent}{AS_BEFORE} {ends}{f', with {words}' * bool(words)}", span)


def _cut_notice(given: int, count: int, find: str = "") -> str:
    again = "the same `find` and " if find else ""
    return (
        f"… Cut at line {given} of {count}. "
        f"Call observe with {again}start={given + 1} for more, or with find='text' to search."
    )


def _matching(lines: Sequence[ShortLine], find: str) -> list[int]:
    text = find.casefold()
    hits = (at for at, line in enumerate(lines) if text in line.full.casefold())
    near = {each for at in hits for each in range(at - _LINES_AROUND, at + _LINES_AROUND + 1)}
    return [at for at in range(len(lines)) if at in near]
