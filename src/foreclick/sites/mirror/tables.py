"""A table whose rows a script asks for by `draw`, `start` and `length`, as DataTables does.

All of its rows are recorded once. Any page, order or search is then worked out from those.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from foreclick.sites.mirror.addresses import join_query, pairs_of, path_of, with_values, without_asides
from foreclick.sites.mirror.documents import HttpReply, texts_of, tree_of
from foreclick.sites.mirror.folder import Recording

WORDS = "/.words/"  # In a table's path, what follows this are the words of a search on the page around it.
_OWN_KEY = re.compile(r"draw|start|length|(?:columns|order|search)\[.*")
_ORDER_KEY = re.compile(r"order\[\d+\]\[(?:column|dir)\]")
_OF_A_RECORD = re.compile(r"([^?]*)/(\d+)/?")
_MOST_ROWS = "1000"
Texts = Mapping[str, Sequence[str]]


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


def has_all_rows(address: str) -> bool:
    return bool(table_of(address)) and address == all_rows_of(address)


def texts_by_id(recorded: Recording) -> dict[str, list[str]]:
    """Return what the pages that end in each id say, less what most pages of their kind do."""
    kinds, texts = defaultdict[str, dict[str, set[str]]](dict), defaultdict[str, list[str]](list)
    for address in recorded.addresses():
        if (found := _OF_A_RECORD.fullmatch(address)) and (page := recorded.reply(address, "")):
            kinds[found[1]][found[2]] = set(texts_of(tree_of(page))) if page.is_page else set()
    for pages in kinds.values():
        uses = Counter(text for each in pages.values() for text in each)
        for id, own in pages.items():
            texts[id].append(" ".join(e for e in own if 2 * uses[e] <= len(pages)).casefold())
    return texts


def table_page(address: str, whole: str, reply: HttpReply, texts: Texts | None = None) -> HttpReply | None:
    """Answer `address` from the `reply` to `whole`. None unless that has every row, and explains the rest.

    A search covers the `texts` of the rows' own pages too.
    """
    asked, known = dict(pairs_of(address)), dict(pairs_of(whole))
    differing = {key for key, _ in asked.items() ^ known.items() if key.endswith("[search][value]")}
    try:
        table, start, length = json.loads(reply.body), int(asked["start"]), int(asked["length"])
        rows, total, draw = list(table["data"]), int(table["recordsFiltered"]), int(asked["draw"])
        if differing or total > int(_MOST_ROWS) or (rows and len(rows) < total / 2):
            return None
        words = f"{asked.get('search[value]', '')} {unquote(path_of(address).partition(WORDS)[2])}"
        said = ((row, f"{_said(row)} {_page_of(row, texts or {})}") for row in rows)
        found = [row for row, text in said if all(word in text for word in words.casefold().split())]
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


def _page_of(row: Any, texts: Texts) -> str:
    """The text of the page that has a row's id and one of its phrases."""
    if not isinstance(row, dict):
        return ""
    phrases = [_said(each) for each in row.values() if isinstance(each, str) and " " in each]
    return next((e for e in texts.get(str(row.get("id")), ()) if any(each in e for each in phrases)), "")


def _sort_key(row: Any, column: str) -> list[Any]:
    """Numbers within a text count by their size."""
    for step in column.split("."):
        row = row[int(step)] if isinstance(row, list) else row[step]
    return [int(e) if at % 2 else e for at, e in enumerate(re.split(r"([0-9]{1,18})", _said(row)))]
