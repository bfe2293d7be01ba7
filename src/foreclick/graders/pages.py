"""Checks on the page where an episode ended, and on those that it saw."""

import re
from collections.abc import Iterable
from urllib.parse import parse_qs, unquote, urlsplit

from foreclick.core.checks import PageContent, Url, Visited
from foreclick.core.tasks import Event
from foreclick.core.text import legible, split_camel_case
from foreclick.core.tree import FIELD_ROLES, Node, parse_tree
from foreclick.core.urls import origin_of
from foreclick.graders.answers import quoted


def url_failure(check: Url, url: str) -> str:
    if any(is_at(url, wanted) for wanted in check.any_of):
        return ""
    return f"The episode ended at {url or 'no address'}, not at {' or '.join(check.any_of)}."


def is_at(url: str, wanted: str) -> bool:
    """The query may have more keys than are wanted, and a fragment counts only where one is wanted."""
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


def page_failure(check: PageContent, tree: str) -> str:
    nodes = _shown(tree)
    if missing := [text for text in check.shows if not _shows(nodes, text)]:
        return f"The last page does not show {quoted(missing[0])}."
    if present := [text for text in check.hides if _shows(nodes, text)]:
        return f"The last page shows {quoted(present[0])}, and should not."
    return ""


def first_visit(check: Visited, events: Iterable[Event]) -> Event | None:
    for event in events:
        names = event.subject, split_camel_case(event.subject)  # A wiki names its pages in CamelCase.
        is_of_the_kind = event.verb != "committed" and check.page in ("", event.page)
        if is_of_the_kind and any(has_phrase(name, check.about) for name in names):
            return event
    return None


def visit_failure(check: Visited, events: Iterable[Event]) -> str:
    about = f" about {quoted(check.about)}" if check.about else ""
    return (
        ""
        if first_visit(check, events)
        else f"It never opened a page{about} of the kind {check.page or 'any'}."
    )


def has_phrase(text: str, phrase: str) -> bool:
    """In any case and spacing, but not as a piece of a longer word or number."""
    phrase = legible(phrase).casefold()
    before = r"(?<!\w)(?<!\d[.,](?=\d))" if phrase[:1].isalnum() else ""
    after = r"(?!\w|(?<=\d)[.,]0*[1-9]|(?<=\d),000)" if phrase[-1:].isalnum() else ""
    return bool(re.search(before + re.escape(phrase) + after, legible(text).casefold()))


def _query(url: str) -> dict[str, set[str]]:
    pairs = parse_qs(urlsplit(url).query).items()
    return {key: {legible(value).casefold() for value in values} for key, values in pairs}


def _shown(text: str) -> list[Node]:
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
