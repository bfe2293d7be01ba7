"""What a visitor met on short walks through the source. The builder never reads it."""

from itertools import pairwise
from typing import Literal

from foreclick.core.checks import Record
from foreclick.core.grammar import parse_action
from foreclick.core.text import clip
from foreclick.core.tree import Tree
from foreclick.mirror.evidence import Note, PageMove

ReadingKind = Literal["menu", "record", "look-up", "page", "filter", "search"]
FormKind = Literal["create", "comment", "edit", "delete"]

PATIENCE = {"settle_seconds": 4}  # A page that never settles must not use up the time of all jobs.
_NAME_CHARS = 60


class Stop(Record):
    """A state at the source. `moves` lead to it from `start`, the page that its `parent` is on.

    With a `kind`, reaching it is a job. Without one, it is only on the way to others.
    """

    parent: int | None = None
    start: str
    moves: tuple[PageMove, ...] = ()
    kind: ReadingKind | None = None
    place: str
    lines: tuple[str, ...]
    links: tuple[tuple[str, str], ...]  # Each one's name and place.
    is_whole: bool = True  # If not, the source could not be asked, and `lines` are what it must show.


class FormOffer(Record):
    """A control that writes, on the page of `stop`. `record` is one of the records that it is about."""

    kind: FormKind
    stop: int
    name: str
    leads_to: str = ""
    field: str = ""  # Its name in its form, if the control is a field.
    record: str = ""
    title: str = ""
    listed_on: str = ""


class SourceSurvey(Note):
    """The stops, each after its parent, and one offer for each job with a form. `frame` is on most pages."""

    stops: tuple[Stop, ...]
    offers: tuple[FormOffer, ...]
    frame: frozenset[str]

    def way_to(self, number: int) -> list[int]:
        """Return the stops from the first page to this one."""
        parent = self.stops[number].parent
        return [number] if parent is None else [*self.way_to(parent), number]

    def steps_to(self, number: int) -> list[str]:
        stops = [self.stops[each] for each in self.way_to(number)]
        own = (e.moves[len(before.moves) * (e.start == before.start) :] for before, e in pairwise(stops))
        return [f"Open {stops[0].start}", *(describe_move(move) for moves in own for move in moves)]


def lines_of(tree: Tree) -> list[str]:
    """Return what a page says, once: the name of a cell or a link repeats the text within it."""
    is_leaf = [depth >= after for depth, after in zip(tree.depths, (*tree.depths[1:], 0), strict=True)]
    leaves = (node for node, leaf in zip(tree.nodes, is_leaf, strict=True) if leaf and node.role != "option")
    return [text for node in leaves if (text := f"{node.name} {node.value}".strip())]


def describe_move(move: PageMove) -> str:
    action, element = parse_action(move.action), move.element
    name = f'"{clip(element.name, _NAME_CHARS)}"' if element.name else f"the unnamed {element.role}"
    match action.name:
        case "fill":
            enters = " and press Enter" * bool(action.get("press_enter"))
            return f'Type "{clip(action.text, _NAME_CHARS)}" into {name}{enters}'
        case "select_option":
            return f'Choose "{action.get("options")}" in {name}'
        case "press":
            return f"Press {action.text} in {name}"
    return f"{action.name.capitalize()} {name}"
