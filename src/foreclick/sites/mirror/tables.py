"""A table whose rows a script asks for by `draw`, `start` and `length`, as DataTables does.

All of its rows are recorded once. Any page, order or search is then worked out from those.
"""

import json
import re
from typing import Any
from urllib.parse import unquote

from foreclick.sites.mirror.addresses import join_query, pairs_of, path_of, with_values, without_asides
from foreclick.sites.mirror.documents import HttpReply

WORDS = "/.words/"  # In a table's path, what follows this are the words of a search on the page around it.
_OWN_KEY = re.compile(r"draw|start|length|(?:columns|order|search)\[.*")
_ORDER_KEY = re.compile(r"order\[\d+\]\[(?:column|dir)\]")
_MOST_ROWS = "1000"


def table_of(address: str) -> str:
    """Return what all requests for one table have in common, or nothing if the address is for none."""
    pairs = pairs_of(without_asides(address))
    if not {"draw", "start", "length"} <= dict(pairs).keys():
        return ""
    own = (each for each in pairs if not _OWN_KEY.fullmatch(each[0]))
    return join_query(path_of(address).partition(WORDS)[0], own)


def all_rows_of(address: str) -> str:
    """Return the address that asks a table for all of its rows."""
    values = {"draw": "1", "start": "0", "length": _MOST_ROWS, "search[value]": ""}
    return with_values(without_asides(address), values)


def table_page(address: str, whole: str, reply: HttpReply) -> HttpReply | None:
    """Answer `address` from the `reply` to `whole`. None unless that has every row, and explains the rest."""
    asked, known = dict(pairs_of(address)), dict(pairs_of(whole))
    differing = {key for key, _ in asked.items() ^ known.items() if key.endswith("[search][value]")}
    try:
        table, start, length = json.loads(reply.body), int(asked["start"]), int(asked["length"])
        rows, total, draw = list(table["data"]), int(table["recordsFiltered"]), int(asked["draw"])
        if differing or total > int(_MOST_ROWS) or (rows and len(rows) < total / 2):
            return None
        words = f"{asked.get('search[value]', '')} {unquote(path_of(address).partition(WORDS)[2])}"
        found = [each for each in rows if all(word in _said(each) for word in words.casefold().split())]
        if any(map(_ORDER_KEY.fullmatch, dict(asked.items() - known.items()))):
            column = asked[f"columns[{asked['order[0][column]']}][data]"]
            found.sort(key=lambda row: _sort_key(row, column), reverse=asked["order[0][dir]"] == "desc")
    except (ValueError, LookupError, TypeError):
        return None
    shown = found[start : start + length if length >= 0 else None]
    table |= {"draw": draw, "data": shown, "recordsTotal": len(rows), "recordsFiltered": len(found)}
    return reply._replace(body=json.dumps(table).encode())


def _said(value: Any) -> str:
    if isinstance(value, dict | list):
        return " ".join(map(_said, value.values() if isinstance(value, dict) else value))
    return "" if value is None else re.sub(r"<[^>]*>", "", str(value)).casefold()


def _sort_key(row: Any, column: str) -> list[Any]:
    """Numbers within a text count by their size."""
    for step in column.split("."):
        row = row[int(step)] if isinstance(row, list) else row[step]
    return [int(e) if at % 2 else e for at, e in enumerate(re.split(r"([0-9]{1,18})", _said(row)))]
