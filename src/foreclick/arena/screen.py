"""A page as a reference solution reads it, and the actions that it can answer with."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

from foreclick.core.tree import FIELD_ROLES, Node, Tree
from foreclick.core.types import Observation

Name = str | re.Pattern[str] | None  # A whole name, a pattern to search for, or any.
Item = TypeVar("Item")
Pick = Callable[[int], int]  # From the number of ways at a deciding step to the position of the one taken.
_CHOICES = frozenset({"checkbox", "radio", "switch"})


class SiteLocator(Protocol):
    """Translates between a place, such as "shop/basket/", and the URL where it is served."""

    def url(self, place: str) -> str: ...

    def place(self, url: str) -> str: ...


class Lost(Exception):
    """The page lacks what the solution looked for."""


@dataclass(frozen=True)
class ScreenElement:
    """One line of the tree, with those below it."""

    tree: Tree
    line: int

    @property
    def node(self) -> Node:
        return self.tree.nodes[self.line]

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def texts(self) -> list[str]:
        """The names of this line and of those below it."""
        lines = (self.line, *self.tree.descendants(self.line))
        return [self.tree.nodes[each].name for each in lines if self.tree.nodes[each].name]

    @property
    def text(self) -> str:
        return " ".join(self.texts)

    def all(self, role: str | None, name: Name = None) -> list["ScreenElement"]:
        return list(self._among(self.tree.descendants(self.line), role, name))

    def find(self, role: str | None, name: Name = None) -> "ScreenElement | None":
        return next(self._among(self.tree.descendants(self.line), role, name), None)

    def get(self, role: str | None, name: Name = None) -> "ScreenElement":
        return _found(self.find(role, name), role, name)

    def holder(self, role: str) -> "ScreenElement":
        return _found(next(self._among(self.tree.ancestors(self.line), role, None), None), role, None)

    def next(self, role: str | None, name: Name = None) -> "ScreenElement":
        """The first that comes after this line, at any depth."""
        later = range(self.line + 1, len(self.tree.nodes))
        return _found(next(self._among(later, role, name), None), role, name)

    def click(self) -> str:
        return f"click({self._id!r})"

    def fill(self, value: object, *, enter: bool = False) -> str:
        return f"fill({self._id!r}, {str(value)!r}{', press_enter=True' * enter})"

    def set(self, value: object) -> str | None:
        """The action that gives this field, list or box the value. None if it has it."""
        if self.node.role in _CHOICES:
            return None if ("checked" in self.node.states) == value else self.click()
        if self.node.value == " ".join(str(value).split()):
            return None
        return f"select_option({self._id!r}, {str(value)!r})" if self.find("option") else self.fill(value)

    def fill_in(self, form: Mapping[Name, object]) -> str | None:
        """The next action towards these values of the fields below. None once they all hold."""
        fields = [each for each in self.all(None) if each.node.role in FIELD_ROLES | _CHOICES]
        for name, value in form.items():
            field = _found(next((each for each in fields if _is_named(each.node, name)), None), "field", name)
            if action := field.set(value):
                return action
        return None

    @property
    def _id(self) -> str | None:
        return self.tree.ids[self.line]

    def _among(self, lines: range | list[int], role: str | None, name: Name) -> Iterator["ScreenElement"]:
        for line in lines:
            node = self.tree.nodes[line]
            if role in (None, node.role) and _is_named(node, name):
                yield ScreenElement(self.tree, line)


class Screen(ScreenElement):
    """The whole page. `notes` last for an episode, and start empty for a solution that takes over midway."""

    def __init__(
        self, seen: Observation, arena: SiteLocator, notes: dict[str, Any], pick: Pick = lambda count: 0
    ) -> None:
        super().__init__(seen.parsed, 0)
        self.seen, self.notes, self._arena, self._pick = seen, notes, arena, pick
        self.site, _, rest = arena.place(seen.url).partition("/")
        address = urlsplit(f"/{rest}")
        self.path, self.query = unquote(address.path), dict(parse_qsl(address.query))

    def choose(self, right: Item, *wrong: Item) -> Item:
        """Return the right one of the ways that look right. A control is given any, and keeps to it."""
        return (right, *wrong)[self._pick(1 + len(wrong))]

    def shows(self, text: str) -> bool:
        return text in self.text

    def home(self, site: str | None = None) -> str:
        return f"goto({self._arena.url(site or self.site)!r})"

    def switch_to(self, site: str) -> str | None:
        """None if this is that site already."""
        sites = [self._arena.place(tab.url).partition("/")[0] for tab in self.seen.tabs]
        if self.site == site:
            return None
        return f"tab_focus({sites.index(site)})" if site in sites else self.home(site)


def each_in_turn(screen: Screen, items: Iterable[Item], step: Callable[[Item], str | None]) -> str | None:
    """Return the next action for the first item that `step` has not finished with, or None after the last."""
    finished = screen.notes.setdefault("finished", set())
    for item in items:
        if item not in finished and (action := step(item)):
            return action
        finished.add(item)
    return None


def stop(answer: object = "") -> str:
    return f"stop({str(answer)!r})"


def impossible(reason: str) -> str:
    return f"report_infeasible({reason!r})"


def carry(
    screen: Screen,
    sites: tuple[str, str],
    *,
    reach: Callable[[], str | None],
    read: Callable[[], str],
    use: Callable[[str], str],
) -> str:
    """Carry a fact from the first site to the second: `reach` its page, `read` it, and `use` it there."""
    source, target = sites
    if "carried" not in screen.notes:
        if action := screen.switch_to(source) or reach():
            return action
        screen.notes["carried"] = read()
    return screen.switch_to(target) or use(screen.notes["carried"])


def _is_named(node: Node, name: Name) -> bool:
    return name is None or (node.name == name if isinstance(name, str) else bool(name.search(node.name)))


def _found(element: ScreenElement | None, role: str | None, name: Name) -> ScreenElement:
    if element is None:
        raise Lost(f"no {role or 'element'} {name or ''}".strip())
    return element
