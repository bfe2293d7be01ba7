"""Telling a table of data from one for layout, which Chromium takes most without headers to be."""

from collections import Counter

from foreclick.browser.observation.dom import Dom

_STRUCTURE = frozenset(
    {"TABLE", "NAV", "UL", "OL", "H1", "H2", "H3", "H4", "HR", "IFRAME", "ARTICLE", "SECTION"}
)
_FIELDS = frozenset({"INPUT", "SELECT", "TEXTAREA"})
_CELL_CHARS = 300
_REGULAR_SHARE = 0.6


def holds_data(dom: Dom, table: int) -> bool:
    """Whether it is a regular grid of short cells, and no form of labels beside their fields."""
    tags = {node: dom.tag(node) for node in dom.inside(table)[1:]}
    if dom.tag(table) != "TABLE" or not _STRUCTURE.isdisjoint(tags.values()):
        return False
    rows = [
        [cell for cell in dom.children(row) if tags[cell] in ("TD", "TH")]
        for row, tag in tags.items()
        if tag == "TR"
    ]
    columns, regular = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    if columns < 2 or regular < max(2, _REGULAR_SHARE * len(rows)):
        return False
    last_cells = (cell for row in rows if len(row) == 2 for cell in dom.inside(row[1]))
    is_form = columns == 2 and any(tags[each] in _FIELDS and dom.is_visible(each) for each in last_cells)
    texts = [[dom.text(cell) for cell in row] for row in rows]
    is_short = all(len(text) <= _CELL_CHARS for row in texts for text in row)
    return is_short and not is_form and sum(map(any, texts)) >= 2
