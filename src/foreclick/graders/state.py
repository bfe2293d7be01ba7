"""Checks on an episode's end state: its address, its last page, the pages it saw, and the site's data."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from urllib.parse import parse_qs, unquote, urlsplit

from foreclick.core.checks import (
    Cell,
    Check,
    Contains,
    Database,
    NoSideEffects,
    PageContent,
    Reward,
    Rows,
    StateCheck,
    Url,
    Visited,
)
from foreclick.core.errors import Unscored
from foreclick.core.tasks import Change, Event, Evidence, Task
from foreclick.core.text import clip, legible, split_camel_case
from foreclick.core.tree import FIELD_ROLES, Node, parse_tree
from foreclick.core.urls import origin_of
from foreclick.graders.statements import quote
from foreclick.safety.masker import Masker


def state_failure(check: StateCheck, task: Task, evidence: Evidence) -> str:
    """Say why a check on the end state fails, or return an empty text."""
    match check:
        case Url():
            return _url_failure(check, evidence.url)
        case PageContent():
            return _page_failure(check, evidence.tree)
        case Visited():
            return _visit_failure(check, evidence.events or ())
        case Database():
            return database_failure(check, evidence.changes)
        case NoSideEffects():
            return side_effect_beyond(check, task.checks, evidence.changes)
        case Reward():
            return _reward_failure(evidence.readings.get("reward"))


def database_failure(check: Database, changes: Sequence[Change]) -> str:
    found = sum(_fits(change, check.rows) for change in changes)
    if found == check.count:
        return ""
    rows = check.rows
    wanted = f"{rows.change or 'change'} in {rows.table or rows.file} with {dict(rows.where)}"
    return f"Expected {check.count} {wanted}, and found {found}."


def side_effect_beyond(check: NoSideEffects, checks: Iterable[Check], changes: Sequence[Change]) -> str:
    """Describe the first change that no database check asks for and `check` does not allow, if any."""
    for rows in (*(each.rows for each in checks if isinstance(each, Database)), *check.allow):
        changes = [change for change in changes if not _fits(change, rows)]
    if not changes:
        return ""
    first = Masker().value(changes[0])
    row = first.after or first.before or {}
    shown = {column: row.get(column) for column in first.columns}
    return f"An unintended {first.kind} in {first.table or first.file}: {clip(str(shown), 300)}."


def _url_failure(check: Url, url: str) -> str:
    if any(is_at(url, wanted) for wanted in check.any_of):
        return ""
    return f"The episode ended at {url or 'no address'}, not at {' or '.join(check.any_of)}."


def is_at(url: str, wanted: str) -> bool:
    """Whether it is the wanted address. Further query keys, and an unwanted fragment, are ignored."""
    query, fragment = _query(url), urlsplit(wanted).fragment
    return (
        location(url) == location(wanted)
        and all(query.get(key) == values for key, values in _query(wanted).items())
        and fragment in ("", urlsplit(url).fragment)
    )


def location(url: str) -> str:
    """Host, port and path. An arena place has its site at the start of its path."""
    host = origin_of(url).partition("://")[2].removeprefix("www.")
    return host + unquote(urlsplit(url).path).rstrip("/")


def _page_failure(check: PageContent, tree: str) -> str:
    nodes = _own_nodes(tree)
    if missing := [text for text in check.shows if not _shows(nodes, text)]:
        return f"The last page does not show {quote(missing[0])}."
    if present := [text for text in check.hides if _shows(nodes, text)]:
        return f"The last page shows {quote(present[0])}, and should not."
    return ""


def first_visit(check: Visited, events: Iterable[Event]) -> Event | None:
    """Find the first page that the check describes among those that an episode saw."""
    for event in events:
        names = event.subject, split_camel_case(event.subject)  # A wiki names its pages in CamelCase.
        is_of_the_kind = event.verb != "committed" and check.page in ("", event.page)
        if is_of_the_kind and any(has_phrase(name, check.about) for name in names):
            return event
    return None


def _visit_failure(check: Visited, events: Iterable[Event]) -> str:
    if first_visit(check, events):
        return ""
    about = f" about {quote(check.about)}" if check.about else ""
    return f"It never opened a page{about} of the kind {check.page or 'any'}."


def has_phrase(text: str, phrase: str) -> bool:
    """Whether the text has it in any case and spacing, but not as a piece of a longer word or number."""
    phrase = legible(phrase).casefold()
    before = r"(?<!\w)(?<!\d[.,](?=\d))" if phrase[:1].isalnum() else ""
    after = r"(?!\w|(?<=\d)[.,]0*[1-9]|(?<=\d),000)" if phrase[-1:].isalnum() else ""
    return bool(re.search(before + re.escape(phrase) + after, legible(text).casefold()))


def _query(url: str) -> dict[str, set[str]]:
    pairs = parse_qs(urlsplit(url).query).items()
    return {key: {legible(value).casefold() for value in values} for key, values in pairs}


def _own_nodes(text: str) -> list[Node]:
    """Without what an agent can put there by itself: addresses, and what fields hold."""
    tree = parse_tree(text)
    fields = (line for line, node in enumerate(tree.nodes) if node.role in FIELD_ROLES)
    typed = {inner for line in fields for inner in tree.descendants(line)}
    if len(tree.address) > 1 and tree.title.endswith(unquote(tree.address)):
        typed.add(0)  # A page without a title is named by its address.
    return [node._replace(url="", value="") for line, node in enumerate(tree.nodes) if line not in typed]


def _shows(nodes: list[Node], text: str) -> bool:
    is_line = "'" in text and any(str(node).startswith(text) for node in nodes)
    return is_line or has_phrase(" ".join(node.name for node in nodes), text)


def _reward_failure(reward: str | None) -> str:
    if reward is None:
        return "The page gave no reward."
    try:
        return "" if float(reward) > 0 else f"The page gave a reward of {reward}."
    except ValueError:
        raise Unscored("grader", f"the page's reward is {quote(reward)}, which is no number") from None


def _fits(change: Change, rows: Rows) -> bool:
    row, kind = change.after or change.before or {}, change.kind
    if change.table != rows.table or rows.change not in (None, kind):
        return False
    if change.file != rows.file and not fnmatchcase(change.file, rows.file):
        return False
    if kind == "update" and rows.columns is not None and set(change.columns) - set(rows.columns):
        return False
    return all(column in row and _is(row[column], wanted) for column, wanted in rows.where.items())


def _is(cell: Cell, wanted: Cell | Contains) -> bool:
    """Browsers and apps change the white space of what is typed."""
    if isinstance(wanted, Contains):
        return legible(wanted.contains).casefold() in legible(str(cell or "")).casefold()
    if isinstance(cell, str) and isinstance(wanted, str):
        return legible(cell) == legible(wanted)
    return cell == wanted
