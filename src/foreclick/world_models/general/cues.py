"""A cue: what is noticed and remembered of an action before it is taken. It holds no id, host or port."""

import re
from dataclasses import dataclass

from foreclick.core.actions import Action
from foreclick.core.text import clip, digest, legible
from foreclick.core.tree import FIELD_ROLES, Node, Tree, page_origin
from foreclick.core.types import Context, Observation
from foreclick.core.urls import origin_of

_NEARBY_LINES = 8
_MOST_FIELDS = 8
TEXT_CHARS = 300


@dataclass(frozen=True, slots=True)
class Cue:
    verb: str
    text: str  # What is typed, chosen or pressed.
    role: str  # Empty without a target; "missing" when the page has no such id.
    name: str
    value: str
    states: tuple[str, ...]
    link: str
    scope: str  # The roles and names around the element,
    neighbours: str  # the text before and after it,
    position: int  # and how many like it come first.
    title: str
    address: str
    fields: tuple[tuple[str, str], ...]  # The name and value of filled fields, nearest first.
    switches: str  # A digest of all that is expanded, checked or selected on the page.
    last_verb: str

    @property
    def family(self) -> str:
        """Only actions of one family are compared. Opening a URL is following a link."""
        return "click link" if self.verb == "goto" else f"{self.verb} {self.role}"

    @property
    def path(self) -> str:
        return self.address.partition("?")[0]


def extract_cue(context: Context, action: Action, tree: Tree | None = None) -> Cue:
    """Describe an action and its page. `tree`, if given, takes the place of the context's own."""
    tree = tree or context.observation.parsed
    line = tree.find(action.target)
    target = Node("missing" if action.target else "") if line is None else tree.nodes[line]
    switches = ((node.name, node.states) for node in tree.nodes if node.properties and node.states)
    verb, text = action.name, clip(legible(action.text), TEXT_CHARS) if action.name != "goto" else ""
    fields = _filled_fields(tree, line or 0)
    if action.get("press_enter"):  # What follows is the key's doing, and the text is one more filled field.
        typed = clip(target.name, 60), text
        verb, text, fields = "press", "Enter", (typed, *(each for each in fields if each[0] != typed[0]))
    return Cue(
        verb=verb,
        text=text,
        role=target.role,
        name=clip(target.name or (_inner_text(tree, line) if line is not None else ""), TEXT_CHARS),
        value=clip(target.value, TEXT_CHARS),
        states=target.states,
        link=_link(tree, line, action, context.observation)[:TEXT_CHARS],
        scope="" if line is None else _scope(tree, line),
        neighbours="" if line is None else _neighbours(tree, line),
        position=0 if line is None else tree.nodes[:line].count(target),
        title=clip(tree.title, TEXT_CHARS),
        address=tree.address[:TEXT_CHARS],
        fields=fields,
        switches=digest(*switches),
        last_verb=context.history[-1].name if context.history else "",
    )


def _link(tree: Tree, line: int | None, action: Action, seen: Observation) -> str:
    """The address that the action follows. One of this site has no origin."""
    if action.name == "goto":
        url, own = legible(action.text), page_origin(seen.tree, seen.url)
        return url if own and origin_of(url) not in (own, "") else re.sub(r"^https?://[^/?#]*/?", "/", url)
    is_followed = action.name in ("click", "dblclick") and action.get("button") != "right"
    if line is None or not (is_followed or action.text == "Enter"):
        return ""
    # A click on a picture or a word inside a link follows it, as one on an item that is only a link does.
    inside = tree.descendants(line)
    around = (tree.nodes[each] for each in (line, *tree.ancestors(line)[:2], *inside[: len(inside) < 4]))
    return next((node.url for node in around if node.role == "link"), "")


def _inner_text(tree: Tree, line: int) -> str:
    return next(filter(None, (tree.nodes[each].name for each in tree.descendants(line)[:_NEARBY_LINES])), "")


def _scope(tree: Tree, line: int) -> str:
    return " ".join(tree.nodes[each].role for each in tree.ancestors(line)[:4])


def _neighbours(tree: Tree, line: int) -> str:
    end = tree.descendants(line).stop
    before, after = tree.nodes[max(1, line - _NEARBY_LINES) : line], tree.nodes[end : end + _NEARBY_LINES]
    names = (next((node.name for node in side if node.name), "") for side in (reversed(before), after))
    return " | ".join(clip(name, 60) for name in names)


def _filled_fields(tree: Tree, line: int) -> tuple[tuple[str, str], ...]:
    filled = [at for at, node in enumerate(tree.nodes) if node.value and node.role in FIELD_ROLES]
    nearest = (tree.nodes[at] for at in sorted(filled, key=lambda at: abs(at - line))[:_MOST_FIELDS])
    return tuple((clip(node.name, 60), clip(node.value, TEXT_CHARS)) for node in nearest)
