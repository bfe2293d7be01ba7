"""Messages that an action brought up, and that had gone again before the page settled."""

import re
from collections.abc import Iterable
from itertools import accumulate

from foreclick.browser.activity import EVENTS_KEPT
from foreclick.browser.cdp import Json
from foreclick.browser.observation.dom import Dom
from foreclick.browser.observation.view import View
from foreclick.core.text import legible


def passing_messages(reports: Iterable[Json], before: View | None) -> list[str]:
    """List the new text that went. If newer text came at that time, only an alert or a toast counts."""
    departures = [each for report in reports for each in report.get("departures", ())]
    if not departures:
        return []
    known = _KnownText(before.doms.values() if before else ())
    messages = []
    for each in departures:
        is_replaced = any(line not in known for line in each["came"])
        lines = (line for line in each["went"] if not is_replaced or line in each["messages"])
        messages.append(legible(" ".join(line for line in lines if line not in known)))
    return list(dict.fromkeys(filter(None, messages)))[:EVENTS_KEPT]


class _KnownText:
    """Holds each line that some pieces of a page's text, whole and in a row, add up to."""

    def __init__(self, doms: Iterable[Dom]) -> None:
        pieces = [_squeezed(line) for dom in doms for text in dom.shown_texts for line in text.splitlines()]
        self._text, self._ends = "".join(pieces), {0, *accumulate(map(len, pieces))}

    def __contains__(self, line: str) -> bool:
        found = re.finditer(re.escape(_squeezed(line)), self._text)
        return any(self._ends.issuperset(each.span()) for each in found)


def _squeezed(text: str) -> str:
    return "".join(text.split()).casefold()
