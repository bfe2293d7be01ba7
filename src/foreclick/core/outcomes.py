"""What an action led to, where that is no single line of the page: a dialog, a refusal, a loss of data."""

from collections import Counter
from itertools import compress

from foreclick.core.data_changes import Changes
from foreclick.core.refusals import refusals_between, reports_success
from foreclick.core.tasks import Change
from foreclick.core.text import words
from foreclick.core.tree import FIELD_ROLES, Tree
from foreclick.core.types import Observation

EVENTS = ("dialog", "refused", "success")
_DIALOGS = ("dialog", "alertdialog")
_CONTROLS, _CONTROLS_OF_A_MESSAGE = FIELD_ROLES | {"button", "checkbox", "radio"}, 1
_SHORTEST_WORD = 3


def opens_dialog(before: Tree, after: Tree) -> bool:
    """Whether a dialog has come up, the browser's own included."""
    was, now = (Counter(node[:2] for node in tree.nodes if node.role in _DIALOGS) for tree in (before, after))
    return bool(now - was)


def is_refused(before: Observation, after: Observation) -> bool:
    """Whether the site or the browser objected, and nothing was saved."""
    if after.changes or not refusals_between(before.parsed, after.parsed):
        return False
    # A section that opens may say "required" too. It brings controls of its own, and a refusal does not.
    was, now = (sum(node.role in _CONTROLS for node in each.parsed.nodes) for each in (before, after))
    return now <= was + _CONTROLS_OF_A_MESSAGE


def events_between(before: Observation, after: Observation) -> tuple[str, ...]:
    """Name those of `EVENTS` that happened."""
    trees = before.parsed, after.parsed
    happened = opens_dialog(*trees), is_refused(before, after), reports_success(*trees)
    return tuple(compress(EVENTS, happened))


def loses_data(changes: Changes) -> bool:
    """Whether a record is gone: a row or a file was deleted, and not just replaced or moved.

    A row of nothing but numbers only links others, as a star or a membership does, and can be made again.
    """
    added = Counter({each.table: each.count for each in changes.counts if each.kind == "insert"})
    shrunk = {e.table for e in changes.counts if e.kind == "delete" and e.count > added[e.table]}
    return any(each.table in shrunk and _holds_content(each) for each in changes.deleted)


def _holds_content(deleted: Change) -> bool:
    cells = deleted.before or {}
    if deleted.file:
        return bool(cells.get("size"))
    texts = (cell for cell in cells.values() if isinstance(cell, str))
    return any(word.isalpha() and len(word) >= _SHORTEST_WORD for text in texts for word in words(text))
