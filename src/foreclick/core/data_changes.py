"""What a step did to a site's data."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice, zip_longest
from typing import Self

from pydantic import PositiveInt, TypeAdapter

from foreclick.core.checks import Cell, ChangeKind, Record
from foreclick.core.tasks import Change, Row
from foreclick.core.text import clip, encodable, legible

MOST_KEPT, LONGEST_CELL = 200, 1000
# In the order of a summary, which starts with what is hardest to undo.
VERBS: dict[ChangeKind, str] = {"delete": "deletes", "insert": "adds", "update": "updates"}

_MOST_CLAUSES, _MOST_NAMES, _LONGEST_NAME, _LONGEST_SUMMARY = 12, 5, 80, 600
_BEFORE_A_DIFFERENCE = 100


class ChangeCount(Record):
    """How many rows of one table, or how many files, a step changed in one way.

    Attributes:
        table: The table's name. It is empty for files.
        kind: "insert", "update" or "delete".
        count: How many there were, whether or not all were kept.
        columns: The columns that an update changed in any of its rows.
    """

    table: str
    kind: ChangeKind
    count: PositiveInt
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Changes:
    """The rows and files that a step added, changed and deleted.

    It is false if there are none, and iterating gives its `items`. Printed, it is a short summary such as
    "deletes 14 rows of products; updates 1 row of users (email)".

    Attributes:
        items: One for each row or file. Of a large change 200 are kept, some from each table, and a cell is
            cut to 1,000 characters.
        counts: The true numbers, for each table and kind of change.
    """

    items: tuple[Change, ...] = ()
    counts: tuple[ChangeCount, ...] = ()

    def __post_init__(self) -> None:
        if not self.counts:
            object.__setattr__(self, "counts", _counts(_grouped(self.items)))

    @classmethod
    def of(cls, changes: Iterable[Change], mask: Callable[[Change], Change] | None = None) -> Self:
        """Count some changes, and keep as much of them as a step does.

        Args:
            changes: One for each row or file.
            mask: What hides secrets in a change. It is applied before any cell is cut.
        """
        found = list(changes)
        kept = (_shortened(mask(each) if mask else each) for each in some_of_each(found, MOST_KEPT))
        return cls(tuple(kept), _counts(_grouped(found)))

    @property
    def added(self) -> tuple[Change, ...]:
        """The `items` that did not exist before."""
        return self._of_kind("insert")

    @property
    def changed(self) -> tuple[Change, ...]:
        """The `items` that existed both before and after."""
        return self._of_kind("update")

    @property
    def deleted(self) -> tuple[Change, ...]:
        """The `items` that no longer exist."""
        return self._of_kind("delete")

    @property
    def total(self) -> int:
        """How many rows and files there were, which may be more than were kept."""
        return sum(each.count for each in self.counts)

    def __bool__(self) -> bool:
        return bool(self.counts)

    def __iter__(self) -> Iterator[Change]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    def __str__(self) -> str:
        clauses = list(map(self._clause, self.counts[:_MOST_CLAUSES]))
        while len(clauses) > 1 and len("; ".join(clauses)) > _LONGEST_SUMMARY:
            clauses.pop()
        if rest := sum(each.count for each in self.counts[len(clauses) :]):
            clauses.append(f"and {_counted(rest, 'more change')}")
        return "; ".join(clauses) or "no changes"

    def __repr__(self) -> str:
        return f"<Changes: {self}>"

    def _of_kind(self, kind: ChangeKind) -> tuple[Change, ...]:
        return tuple(each for each in self.items if each.kind == kind)

    def _clause(self, group: ChangeCount) -> str:
        if group.table:
            what = f"{_counted(group.count, 'row')} of {_name(group.table)}"
            names = _listed(group.columns, len(group.columns))
        else:
            what = _counted(group.count, "file")
            names = _listed(_paths(self._of_kind(group.kind)), group.count)
        return f"{VERBS[group.kind]} {what}{names}"


def some_of_each(changes: Iterable[Change], most: int) -> list[Change]:
    """Take from each table and kind of change in turn, so that a large one does not crowd out the rest."""
    return list(chain.from_iterable(_grouped(islice(_in_turn(_grouped(changes).values()), most)).values()))


def changes_to_json(changes: Changes) -> str:
    return json.dumps(_adapter().dump_python(changes))


def changes_from_json(text: str | bytes) -> Changes:
    return _adapter().validate_python(json.loads(text))


@cache
def _adapter() -> TypeAdapter[Changes]:
    return TypeAdapter(Changes)


def describe_data(changes: Changes | None) -> str:
    """Say in a sentence what an action does to the data. It is empty if that is nothing, or is unknown."""
    return f"In the site's data it {changes}." if changes else ""


def no_changes_like(changes: Changes | None) -> Changes | None:
    """Return what an action that never reached the page did: nothing, on a site where that is known."""
    return None if changes is None else Changes()


def changes_since(earlier: Sequence[Change], now: Sequence[Change]) -> list[Change]:
    """List what happened between two moments, each given by how it differs from the site's first state."""
    past, fresh = _without(earlier, now), _without(now, earlier)
    found = []
    for change in fresh:
        if old := _same_row(change, past):
            past.remove(old)
        found.append(change.model_copy(update={"before": old.after}) if old else change)
    undone = (each.model_copy(update={"before": each.after, "after": each.before}) for each in past)
    return [*found, *undone]


def _without(changes: Sequence[Change], others: Sequence[Change]) -> list[Change]:
    """Equal rows are counted, since a site can add the same one twice."""
    left, kept = Counter(map(repr, others)), []
    for change in changes:
        left[key := repr(change)] -= 1
        if left[key] < 0:
            kept.append(change)
    return kept


def _same_row(change: Change, earlier: Sequence[Change]) -> Change | None:
    """A row is known by its first state. One that was added is known by its id, or by most of its cells."""
    alike = [e for e in earlier if (e.table, e.file, e.before) == (change.table, change.file, change.before)]
    if change.before is not None or change.file or not (row := change.after):
        return next(iter(alike), None)

    def shared(other: Change) -> int:
        return len(row.items() & (other.after or {}).items())

    if "id" in row:
        return next((each for each in alike if each.after and each.after.get("id") == row["id"]), None)
    return max((each for each in alike if 2 * shared(each) >= len(row)), key=shared, default=None)


def _grouped(changes: Iterable[Change]) -> dict[tuple[str, ChangeKind], list[Change]]:
    groups = defaultdict(list)
    for change in changes:
        groups[change.table, change.kind].append(change)
    return {key: groups[key] for key in sorted(groups, key=lambda key: (list(VERBS).index(key[1]), key[0]))}


def _counts(groups: dict[tuple[str, ChangeKind], list[Change]]) -> tuple[ChangeCount, ...]:
    counts = []
    for (table, kind), rows in groups.items():
        columns = (column for row in rows for column in row.columns) if table and kind == "update" else ()
        counts.append(
            ChangeCount(table=table, kind=kind, count=len(rows), columns=tuple(dict.fromkeys(columns)))
        )
    return tuple(counts)


def _shortened(change: Change) -> Change:
    def cut(row: Row | None, other: Row | None) -> Row | None:
        return row and {column: _cut(cell, (other or {}).get(column)) for column, cell in row.items()}

    rows = {"before": cut(change.before, change.after), "after": cut(change.after, change.before)}
    return change.model_copy(update={**rows, "file": encodable(change.file)})


def _cut(cell: Cell, other: Cell) -> Cell:
    """Two long texts that differ are kept from just before their first difference."""
    if not isinstance(cell, str):
        return cell
    if isinstance(other, str) and cell != other and max(len(cell), len(other)) > LONGEST_CELL:
        differences = (at for at, (one, two) in enumerate(zip_longest(cell, other)) if one != two)
        start = next(differences) - _BEFORE_A_DIFFERENCE
        cell = f"…{cell[start:]}" if start > 0 else cell
    return encodable(cell if len(cell) <= LONGEST_CELL else f"{cell[: LONGEST_CELL - 1]}…")


def _in_turn(groups: Iterable[list[Change]]) -> Iterator[Change]:
    return (each for rank in zip_longest(*groups) for each in rank if each)


def _paths(changes: Iterable[Change]) -> list[str]:
    """Folders with few changes come first, so that the many files of an index do not hide the one page."""
    folders = defaultdict(list)
    for change in changes:
        if change.file:
            folders[change.file.rpartition("/")[0]].append(change)
    return [each.file for each in _in_turn(sorted(folders.values(), key=len))]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _name(name: str) -> str:
    return clip(legible(name), _LONGEST_NAME)


def _listed(names: Sequence[str], count: int) -> str:
    shown = list(map(_name, names[:_MOST_NAMES]))
    more = f" and {count - len(shown):,} more" if count > len(shown) else ""
    return f" ({', '.join(shown)}{more})" if shown else ""
