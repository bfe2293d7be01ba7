"""Finding the lists of what a visitor opened last, which a site changes on mere reading."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from foreclick.browser.forking.patterns import has_words, outline


class TreeRow(NamedTuple):
    """A line of a tree."""

    depth: int
    role: str
    name: str
    url: str

    @property
    def label(self) -> str:
        return f"{self.role} {outline(self.name)}"


@dataclass(frozen=True)
class RecentList:
    """A list, known by the line with words before it. An `optional` label comes and goes with its list."""

    label: str
    optional: bool = False
    empty: str = ""  # The label of the line that stands in for an empty list.

    def spans(self, rows: Sequence[TreeRow]) -> Iterator[range]:
        """Where it is in a tree. An empty span is where it would be."""
        for position, row in enumerate(rows):
            if self.label.startswith(row.role) and row.label == self.label:
                end = _end_of_list(rows, position + 1)
                end += end < len(rows) and rows[end].label == self.empty
                yield range(position + (not self.optional), end)


def recent_lists(
    earlier: Sequence[TreeRow], later: Sequence[TreeRow], was_opened: Callable[[TreeRow], bool]
) -> list[RecentList]:
    """Find the lists of `later` that have only gained, or moved to an end, pages that were opened."""
    before, found = _lists(earlier), []
    for label, (items, following) in _lists(later).items():
        old, old_following = before.get(label, ([], ""))
        names, old_names = [each.name for each in items], [each.name for each in old]
        new = [each for each in items if each.name not in old_names]
        is_reordered = names != old_names and sorted(names) == sorted(old_names)
        if all(map(was_opened, new)) if new else is_reordered and any(map(was_opened, (items[0], items[-1]))):
            stands_in = not old and old_following not in (following, *(row.label for row in later))
            found.append(RecentList(label, label not in before, old_following if stands_in else ""))
    return found


def _lists(rows: Sequence[TreeRow]) -> dict[str, tuple[list[TreeRow], str]]:
    """By each label: the items of the list after it, and the label of the line after those."""
    lists, position = {}, 0
    while position < len(rows):
        end = _end_of_list(rows, position + 1)
        items = [row for row in rows[position + 1 : end] if row.name and not row.name.endswith(" ago")]
        items = [row for row in items if row.role == "link" or has_words(row.name)]
        lists[rows[position].label] = items, rows[end].label if end < len(rows) else ""
        position = max(position + 1, end - 1)  # A list's last item is the label of one that has no heading.
    return lists


def _end_of_list(rows: Sequence[TreeRow], start: int) -> int:
    """A list is one nameless container of items or links, or else links side by side."""
    end = start
    while end < len(rows) and rows[end].depth >= rows[start].depth:
        row, is_inside = rows[end], rows[end].depth > rows[start].depth
        is_link = row.role == "link" or (row.role == "StaticText" and not has_words(row.name))
        is_container = end == start and row.role in ("list", "navigation", "paragraph", "menu")
        if is_inside and rows[start].role == "paragraph" and not is_link:
            return start
        if not (is_inside or is_container or (is_link and rows[start].role in ("link", "StaticText"))):
            break
        end += 1
    return end
