"""Every verb and element that could come next. What is typed or answered is chosen afterwards."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from foreclick.agents.linear.pages import outline, quantity, url_outline
from foreclick.agents.linear.scene import Scene
from foreclick.core.actions import ANSWERS, Action
from foreclick.core.grammar import make_action
from foreclick.core.text import words
from foreclick.core.tree import FIELD_ROLES, Node

FILL, SUBMIT, ANSWER, GIVE_UP = "fill", "submit", "answer", "give up"
_CLICKED = frozenset({"button", "checkbox", "combobox", "link", "menuitem", "radio", "switch", "tab"})
_TYPED_INTO = FIELD_ROLES | {"Date", "DateTime", "InputTime"}
_OPTIONS_BESIDE_THE_GOAL = 12
_MOST_NEW_LINES = 30
_AMOUNT = re.compile(r"[#€$£]?(\d+(?:\.\d+)?)(?: ?[a-z%]{1,3})?")


class Move(NamedTuple):
    """`line` is 0 for a move without an element. `detail` is an option's line, or a tab's index."""

    verb: str
    line: int = 0
    detail: int = 0

    @property
    def takes_text(self) -> bool:
        return self.verb in (FILL, SUBMIT, ANSWER)

    def action(self, scene: Scene, text: str = "") -> Action:
        element = scene.tree.ids[self.line] if self.line else None
        match self.verb:
            case "click":
                return make_action("click", element)
            case "fill" | "submit":
                return make_action("fill", element, text, press_enter=self.verb == SUBMIT)
            case "select":
                return make_action("select_option", element, scene.tree.nodes[self.detail].name)
            case "tab":
                return make_action("tab_focus", self.detail)
            case "back":
                return make_action("go_back")
            case "give up":
                return make_action("report_infeasible", "The site does not allow this.")
        return make_action("stop", text)


def is_move(move: Move, action: Action, scene: Scene) -> bool:
    """Whether a recorded action is this move, whatever its text."""
    if action.name in ("stop", "send_msg_to_user"):
        return move.verb == (ANSWER if action.text else "stop")
    if action.name == "report_infeasible":
        return move.verb == GIVE_UP
    on_target = (scene.tree.ids[move.line] if move.line else None) == action.target
    return on_target and move.action(scene, action.text) == action


def is_equivalent(action: Action, shown: Action) -> bool:
    """Whether an action does what a demonstration did. An answer may differ in order, case and unit."""
    if "report_infeasible" in (action.name, shown.name):
        return action.name == shown.name
    if action.name in ANSWERS and shown.name in ANSWERS:
        return _gist(action.text) == _gist(shown.text)
    return action == shown


def _gist(answer: str) -> float | list[str]:
    amount = _AMOUNT.fullmatch(answer)
    return float(amount[1]) if amount else sorted(words(answer))


class Moves:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._tree, self._layout = scene, scene.tree, scene.layout
        past = scene.context.past
        before = past[-1].observation.parsed if past else scene.tree
        self._known = set(before.nodes)
        self._stayed = before.page == scene.tree.page
        self._last_line = scene.tree.find(past[-1].action.target) if past and past[-1].action else None
        targets = (step.observation.target_of(step.action) for step in past if step.action)
        self._tried = Counter((node.role, node.name, node.url) for node in targets if node)

    def __iter__(self) -> Iterator[tuple[Move, list[str]]]:
        """Each move with its traits."""
        for line, moves in groupby(self.bare(), lambda move: move.line):
            traits = self.traits(line) if line else []
            yield from ((move, self._traits_of(move, traits)) for move in moves)

    def bare(self) -> Iterator[Move]:
        lists: range = range(0)
        for line, node in enumerate(self._tree.nodes):
            if not line or not self._tree.ids[line] or line in lists or "disabled" in node.states:
                continue
            if node.role == "combobox" and "expanded" not in node.states and (options := self._options(line)):
                lists = self._tree.descendants(line)
                yield from self._selections(line, options)
            else:
                yield from self._on_element(line, node)
        yield from self._without_element()

    def _on_element(self, line: int, node: Node) -> Iterator[Move]:
        flags = dict(node.properties)
        if node.role in _TYPED_INTO and flags.get("readonly") != "true":
            yield from (Move(FILL, line), Move(SUBMIT, line))
        if node.role in _CLICKED or node.role == "option" or "clickable" in flags:
            yield Move("click", line)

    def _traits_of(self, move: Move, traits: list[str]) -> list[str]:
        """`traits` are those of its element."""
        if not move.line:
            return self._traits_without_element(move)
        if move.verb == "select":
            scene, name = self._scene, self._tree.nodes[move.detail].name
            title = scene.blanked(self._tree.nodes[move.line].name) or self._layout.labels[move.line]
            own = [f"said {scene.overlap(name)}", scene.blanked(name), *scene.about(name)]
            shared = [f"select {each}" for each in traits[:10]]
            return [*shared, *(f"option {each}" for each in own), *(f"{title} {each}" for each in own)]
        # Filling and submitting share what says that a field is the right one.
        shared = [f"type {each}" for each in traits] if move.verb != "click" else traits[3:]
        return [*(f"{move.verb} {each}" for each in traits[:3]), *shared]

    def traits(self, line: int) -> list[str]:
        """The first three say what it is."""
        scene, node = self._scene, self._tree.nodes[line]
        role, name, label = node.role, scene.blanked(node.name), self._layout.labels[line]
        series, holders = self._layout.series[line], self._layout.holders[line]
        what = f"{role} {name or label}"
        content = "empty" if not node.value else "value" if scene.relations(node.value) else "other"
        tried = min(self._tried[role, node.name, node.url], 2)
        return [
            role,
            what,
            f"{what} {node.states} {content}",
            f"{role} {node.states} {content}",
            f"{what} label {label}",
            f"{role} url {url_outline(node.url)} {name if node.url.count('/') < 2 else ''}",
            f"{role} in {[self._tree.nodes[each].role for each in holders[:3]]}",
            f"{role} said {scene.overlap(node.name or label)} {content}",
            f"{role} tried {tried}",
            f"{what} tried {tried}",
            f"{role} {place_in(series, line)} of {url_outline(node.url) or name}",
            f"{role} new {node not in self._known} {self._stayed} {self._from_last(line)}",
            *(f"{role} word {word}" for word in name.split()[:3]),
            *(f"{role} {each}" for each in scene.about(node.name)),
            *surroundings(scene, line, what),
        ]

    def _options(self, line: int) -> list[int]:
        return [each for each in self._tree.descendants(line) if self._tree.nodes[each].role == "option"]

    def _selections(self, line: int, options: list[int]) -> Iterator[Move]:
        scene, nodes = self._scene, self._tree.nodes
        for position, option in enumerate(options):
            name = nodes[option].name
            is_said = scene.overlap(name) in ("all", "3") or scene.relations(name)
            if (
                name
                and (is_said or position < _OPTIONS_BESIDE_THE_GOAL)
                and "selected" not in nodes[option].states
            ):
                yield Move("select", line, option)

    def _without_element(self) -> Iterator[Move]:
        yield from map(Move, ("stop", ANSWER, GIVE_UP, *["back"] * bool(self._scene.context.past)))
        yield from (Move("tab", detail=index) for index in self._other_tabs())

    def _traits_without_element(self, move: Move) -> list[str]:
        scene, verb = self._scene, move.verb
        if verb in ("back", "tab"):
            return (
                ["back", "back 1", "back 2"] if verb == "back" else ["tab", f"tab {move.detail}", "tab again"]
            )
        title = scene.about(self._tree.title)
        if verb != GIVE_UP:
            return [f"{verb} {each}" for each in ("", "1", "2", "3", *title)]
        # Whether to give up hangs on what the page has just said, such as "No results".
        new = (node for node in self._tree.nodes if node not in self._known and not node.url)
        said = [name for node in new if node.role != "option" and (name := scene.blanked(node.name))]
        return [f"{GIVE_UP} {each}" for each in ("", *list(dict.fromkeys(said))[:_MOST_NEW_LINES], *title)]

    def _other_tabs(self) -> list[int]:
        """A stored step does not list its tabs, so the second is always on offer there."""
        tabs = self._scene.context.observation.tabs
        return [index for index, tab in enumerate(tabs) if not tab.active] if tabs else [0, 1]

    def _from_last(self, line: int) -> str:
        if self._last_line is None or not self._stayed:
            return ""
        return "same" if line == self._last_line else "above" if line < self._last_line else "below"


def place_in(series: list[int], line: int) -> str:
    if len(series) == 1:
        return "only"
    return "first" if line == series[0] else "last" if line == series[-1] else "amid"


def surroundings(scene: Scene, line: int, what: str) -> Iterator[str]:
    """The values that are named in a line's row, or just before it: they tell one twin from another."""
    layout = scene.layout
    series, record = layout.series[line], layout.records[line]
    for at in sorted(scene.in_records.get(record, ()))[:3]:
        for detail in ("", scene.standing(at), scene.names_of(at)[0]):
            yield f"row {detail}"
            yield f"{what} row {detail}"
    if len(series) > 1 and (position := series.index(line)):
        earlier = layout.records[series[position - 1]]
        if earlier != record and scene.in_records.get(earlier):
            yield f"{what} under a row"
    if mention := scene.mentions[line]:
        at, where = mention
        if not any(where < other < line for other in series):
            for detail in ("", scene.standing(at), scene.names_of(at)[0]):
                yield f"follows {detail}"
                yield f"{what} follows {detail}"


def extremes(scene: Scene, line: int) -> Iterator[str]:
    """Whether the numbers between this line and the next of its series are the largest or the smallest."""
    series, nodes = scene.layout.series[line], scene.tree.nodes
    if not 1 < len(series) <= 40:
        return
    found: dict[str, dict[int, float]] = {}
    for start, end in zip(series, [*series[1:], min(series[-1] + 30, len(nodes))], strict=True):
        for node in nodes[start:end]:
            if len(node.name) < 40 and (number := quantity(node.name)) is not None:
                found.setdefault(outline(node.name)[-8:], {}).setdefault(start, number)
    for label, numbers in found.items():
        for but, members in (("", numbers), ("later ", {k: v for k, v in numbers.items() if k != series[0]})):
            if line in members and len(members) > 1:
                if members[line] == max(members.values()):
                    yield f"most {but}{label}"
                if members[line] == min(members.values()):
                    yield f"least {but}{label}"
