"""The pages and actions of Playwright, agent-browser and browser-use, rewritten in BrowserGym's form."""

import json
import re

from foreclick.core.tree import ROOT, checked_tree, source_lines
from foreclick.core.tree_forms import FORMS
from foreclick.datasets.peer_forms.lines import ListedPage
from foreclick.datasets.peer_forms.snapshots import is_snapshot, read_snapshot
from foreclick.datasets.peer_forms.state_lists import is_state_list, read_state_list
from foreclick.datasets.peer_forms.tags import is_element_list, is_ref_list, read_element_list, read_ref_list

_ROOT_FIRST = re.compile(rf"\s*+(?:Tab 0.*+\s*+)?(?:\[[\w-]++\] )?{ROOT}\b")
_JSON = re.compile(r"""\s*+(?:\[\s*+)?\{\s*+["']""")
_MARKUP = re.compile(r"\s*+<[!?A-Za-z]")
_ONLY_CHANGES = (
    "agent-browser's answer has only what changed since its last snapshot. Send a whole one, from `snapshot`"
)


def read_tree(text: str, url: str = "") -> str:
    """Return a tree from outside in BrowserGym's or WebArena's form, which the rest of Foreclick reads.

    `url` is the page's address, against which links are resolved if the text has none. It raises `ValueError`
    past a limit, and for markup. Plain text stays: see `check_tree_is_understood`.
    """
    bare = checked_tree(text).lstrip("\ufeff")
    page = _page_in(bare)
    return page.render(url) if page else text


def _page_in(text: str) -> ListedPage | None:
    """A page's own words may look like any form. So the forms that are known by their start come first."""
    if _ROOT_FIRST.match(text):
        is_mixed = is_element_list(text)
        return read_element_list("\n".join(source_lines(text)), is_in_a_tree=True) if is_mixed else None
    if _JSON.match(text):
        return _page_in_json(text)
    if text.lstrip().startswith("unchanged (revision"):
        raise ValueError(_ONLY_CHANGES)
    text = text.replace("\r\n", "\n")
    if is_snapshot(text):
        return read_snapshot(text)
    if is_ref_list(text):
        return read_ref_list(text)
    if is_state_list(text):
        return read_state_list(text)
    if is_element_list(text):
        return read_element_list(text, is_in_a_tree=False)
    if _MARKUP.match(text):
        raise ValueError(f"the tree is HTML or XML, which is not read. {FORMS}")
    return None


def _page_in_json(text: str) -> ListedPage:
    """Only agent-browser's answer to `snapshot --json` is read."""
    try:
        answer = json.loads(text)
    except (ValueError, RecursionError):
        answer = None
    match answer:
        case {"data": {"snapshot": str(tree) | {"tree": str(tree)}, **about}}:
            page = read_snapshot(checked_tree(tree), hides_passwords=True)
            return page._replace(url=origin) if isinstance(origin := about.get("origin"), str) else page
        case {"data": {"snapshot": {"kind": _}}} | {"kind": "delta" | "unchanged"}:
            raise ValueError(_ONLY_CHANGES)
    raise ValueError(f"the tree is JSON that holds no snapshot of agent-browser's, and is not read. {FORMS}")
