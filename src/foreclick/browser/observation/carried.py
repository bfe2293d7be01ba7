"""Carrying ids over to a site's next page, for the parts that it shares with the last, such as its menus."""

import re

from foreclick.browser.observation.view import View
from foreclick.core.shared_lines import KeyedLine, shared_runs

_ADDRESS = re.compile(r"(?<=, url=.)[^#'\"]*")
_FEWEST_LINES = 3  # A lone button is no part of the site's frame, and may well act on something else now.


def carried_ids(last: View, view: View) -> list[int] | None:
    """Give an id or 0 for each line. None unless `view` is a new document of the same tab and origin."""
    left, top = last.lines[0].frame, view.lines[0].frame
    if top is left or top.id != left.id or top.origin != left.origin or top.ids:
        return None
    ids = [0] * len(view.lines)
    for run in shared_runs(_compared(last), _compared(view)):
        if run.length >= _FEWEST_LINES:
            ids[run.new : run.new + run.length] = last.ids[run.old : run.old + run.length]
    return ids


def _compared(view: View) -> list[KeyedLine]:
    """A menu's links to "#" have another address on each page."""
    own = found[0] if (found := _ADDRESS.search(view.lines[0].rest)) else ""
    return [
        KeyedLine(
            line.depth, (line.has_id, body.replace(f"{own}#", "#").replace(", focused", "")), line.has_id
        )
        for line, body in zip(view.lines, view.bodies, strict=True)
    ]
