"""Accessibility trees, in BrowserGym's or WebArena's line form.

A `Node` holds only what is the same on every visit: no id, no focus, no host or port of the site itself.
Two trees with equal nodes at equal depths are therefore one state. Any text parses.
"""

import ast
import re
import warnings
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import cached_property
from sys import getsizeof
from typing import NamedTuple

from foreclick.core.cache import LINES, PAGES, cached
from foreclick.core.text import digest, legible
from foreclick.core.urls import origin_of, without_own_address, without_plain_address

MAX_TREE_CHARS = 5_000_000
MAX_TREE_DEPTH = 2_500  # Chromium nests HTML 512 deep at most, and a level may be written as four spaces.
ROOT = "RootWebArea"
FIELD_ROLES = frozenset({"textbox", "searchbox", "combobox", "spinbutton", "slider"})

_LINE_BYTES = 300
_TRIMMED = "...trimmed due to context size limit"
QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# An InlineTextBox only repeats the text above it.
_LINE = re.compile(r"^([\t ]*+)(?:\[([\w-]++)\] )?+(?!InlineTextBox )(\S.*)", re.MULTILINE)
_TOO_DEEP = re.compile(rf"\n[\t ]{{{MAX_TREE_DEPTH + 1}}}[\t ]*+\S")
_BLANK_START = re.compile(r"\ufeff*+(?:[\t \r]*+\n)*+")
_HEAD = re.compile(rf"([\w-]++)(?: ({QUOTED}))?(?=[ ,]|$)")
_PROPERTY = re.compile(rf",? (\w++)(?:=({QUOTED}|[^,]*+)|: (.*?)(?= \w++: |$))?")
_URL_PROPERTY = re.compile(rf", url=(?:{QUOTED})| url: \S+")
_FLAGS = frozenset({"required", "atomic"})


class Node(NamedTuple):
    """One line of a tree, with only what is the same on every visit."""

    role: str
    name: str = ""
    value: str = ""
    url: str = ""
    properties: tuple[tuple[str, str], ...] = ()

    @property
    def states(self) -> tuple[str, ...]:
        """The properties that an action can switch, as a person would say them."""
        if not self.properties:
            return ()
        return tuple(_STATES[pair] for pair in self.properties if pair in _STATES)

    def __str__(self) -> str:
        value = f" value={self.value!r}" if self.value else ""
        url = f", url={self.url!r}" if self.url else ""
        rest = "".join(f", {key}={setting}" for key, setting in self.properties)
        return f"{self.role} {self.name!r}{value}{url}{rest}"


_STATES = {
    ("expanded", "true"): "expanded",
    ("expanded", "false"): "collapsed",
    ("checked", "true"): "checked",
    ("checked", "false"): "unchecked",
    ("pressed", "true"): "pressed",
    ("selected", "true"): "selected",
    ("disabled", "true"): "disabled",
}


@dataclass(frozen=True, eq=False)
class Tree:
    """A parsed tree. Each tuple has one entry for each line. `nbytes` is about its size, for caches."""

    nodes: tuple[Node, ...]
    depths: tuple[int, ...]
    ids: tuple[str | None, ...]
    nbytes: int = 0

    @property
    def has_root(self) -> bool:
        return bool(self.nodes) and self.nodes[0].role == ROOT

    @cached_property
    def root(self) -> Node:
        return self.nodes[0] if self.has_root else Node(ROOT)

    @property
    def title(self) -> str:
        return self.root.name

    @property
    def address(self) -> str:
        """Path and query; empty when the tree has no URL."""
        return self.root.url.partition("#")[0]

    @property
    def page(self) -> str:
        """What the states of one page share: its path or, without a URL, its title."""
        return self.address.partition("?")[0] or self.title

    @cached_property
    def key(self) -> str:
        """Equal for two visits to one state."""
        return digest(self.depths, "".join(map(_node_key, self.nodes)))

    def find(self, element_id: str | None) -> int | None:
        """Return the line that has this id, or None.

        Args:
            element_id: The id, without its brackets.
        """
        return self.ids.index(element_id) if element_id and element_id in self.ids else None

    def ancestors(self, line: int) -> list[int]:
        """Return the lines that hold this one, innermost first.

        Args:
            line: An index into `nodes`.
        """
        found = []
        while (line := self._parents[line]) >= 0:
            found.append(line)
        return found

    @cached_property
    def _parents(self) -> list[int]:
        parents: list[int] = []
        for line, depth in enumerate(self.depths):
            parent = line - 1
            while parent >= 0 and self.depths[parent] >= depth:
                parent = parents[parent]
            parents.append(parent)
        return parents

    def descendants(self, line: int) -> range:
        """Return the lines that this one holds.

        Args:
            line: An index into `nodes`.
        """
        end = line + 1
        while end < len(self.depths) and self.depths[end] > self.depths[line]:
            end += 1
        return range(line + 1, end)


def checked_tree(text: str) -> str:
    """Return a tree from outside as it is, or raise `ValueError` if it is too large or too deep."""
    if len(text) > MAX_TREE_CHARS:
        raise ValueError(
            f"a tree is limited to {MAX_TREE_CHARS:,} characters, and this has {len(text):,}. "
            "Keep only its first lines"
        )
    if deep := _TOO_DEEP.search(text):
        line = text.count("\n", 0, deep.end()) + 1
        raise ValueError(
            f"a tree's depth is limited to {MAX_TREE_DEPTH:,} tabs or spaces, and its line {line} has more. "
            "Indent each level by one tab"
        )
    return text


def parse_tree(text: str, url: str = "") -> Tree:
    """Parse any text as a tree. `url` is the page's address, if the first line has none."""
    return _parse_tree(text, url, without_own_address)


def earlier_key(text: str, url: str) -> str | None:
    """The key that this state has in a store of format 3 or earlier, if that may be another."""
    own, whole = root_url(text) or url, f"{text}\n{url}"
    if without_plain_address(whole, own) == without_own_address(whole, own):
        return None
    return _parse_tree(text, url, without_plain_address).key


@cached(PAGES)
def _parse_tree(text: str, url: str, without_address: Callable[[str, str], str]) -> Tree:
    url = root_url(text) or url
    # Each line leaves four strings: what came before it, its indent, its id and the rest.
    pieces = _LINE.split(without_address(_without_frame(text), url))
    nodes = tuple(map(_parse_node, pieces[3::4]))
    depths, ids = tuple(map(len, pieces[1::4])), tuple(pieces[2::4])
    if not nodes:
        return Tree((), (), ())
    if nodes[0].role == ROOT and not nodes[0].url:
        nodes = (nodes[0]._replace(url=without_address(url, url)), *nodes[1:])
    return Tree(nodes, depths, ids, getsizeof(text) + _LINE_BYTES * len(nodes))


def heading_of(text: str, url: str) -> Tree:
    """Parse only the first line, which has the title and the address."""
    first = _LINE.search(_without_frame(text))
    return parse_tree(first[0] if first else "", url)


def node_with(text: str, element_id: str | None) -> Node | None:
    """Parse only the line that has this id. Its URL is as it was written."""
    return None if (body := written_after(text, element_id)) is None else _parse_node(body)


def written_after(text: str, element_id: str | None) -> str | None:
    """The rest of the line that starts with this id."""
    at = text.find(mark := f"[{element_id}] ") if element_id else -1
    while at >= 0 and text[text.rfind("\n", 0, at) + 1 : at].strip():  # It is inside a name.
        at = text.find(mark, text.find("\n", at))
    return None if at < 0 else text[at + len(mark) :].partition("\n")[0]


def source_lines(text: str) -> list[str]:
    """Return the lines as they were written, one for each node of the parsed tree."""
    return [found[0].rstrip() for found in _LINE.finditer(_without_frame(text))]


def root_url(text: str) -> str:
    """The full URL on a tree's first line, if it has one."""
    first = _LINE.search(_without_frame(text))
    return node.url if first and (node := _parse_node(first[3])).role == ROOT else ""


def page_origin(text: str, url: str) -> str:
    """The scheme, host and port of a tree's page. `url` is its address, if the first line has none."""
    return origin_of(root_url(text) or url)


def lines_within(tree: Tree, roles: Container[str]) -> set[int]:
    """The lines that an element of one of these roles holds."""
    return {at for line, node in enumerate(tree.nodes) if node.role in roles for at in tree.descendants(line)}


def without_urls(text: str, *, keep_root: bool = False) -> str:
    head, newline, rest = text.partition("\n")
    return (head if keep_root else _URL_PROPERTY.sub("", head)) + newline + _URL_PROPERTY.sub("", rest)


def _without_frame(text: str) -> str:
    """Drop WebArena's tab bar above the tree, and the line that a length limit cut in two."""
    text = _BLANK_START.sub("", text, count=1)
    if text.startswith("Tab 0"):
        text = _BLANK_START.sub("", text.partition("\n")[2], count=1)
    if _TRIMMED in text[-len(_TRIMMED) - 10 :]:
        text = text.rstrip().rpartition("\n")[0]
    return text


@cached(LINES)
def _parse_node(body: str) -> Node:
    body = body.rstrip()
    head = _HEAD.match(body)
    if head is None or (head[2] is None and body[head.end() :].startswith(" ")):
        return Node("StaticText", legible(body))
    properties = {}
    position = head.end()
    while found := _PROPERTY.match(body, position):
        key, quoted, plain = found.groups()
        properties[key] = "True" if quoted is None and plain is None else dequote(quoted or plain or "")
        position = found.end()
    value, url = properties.pop("value", ""), legible(properties.pop("url", ""))
    lasting = [
        (key, setting.lower() if setting in ("True", "False") else setting)
        for key, setting in sorted(properties.items())
        if key != "focused" and not (key in _FLAGS and setting == "False")
    ]
    return Node(head[1], legible(dequote(head[2] or "")), legible(value), url, tuple(lasting))


def dequote(literal: str) -> str:
    if len(literal) < 2 or literal[0] not in "'\"":
        return literal
    if "\\" not in literal:
        return literal[1:-1]
    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns about escapes such as \d.
            return str(ast.literal_eval(literal))
    except (SyntaxError, ValueError):
        return literal[1:-1]


@cached(LINES)
def _node_key(node: Node) -> str:
    return f"{node}\n"
