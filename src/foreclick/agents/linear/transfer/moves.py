"""Each move with its text, described without the goal's wording or the site's names."""

import re
from collections import Counter
from collections.abc import Iterator
from copy import copy
from functools import cached_property

from foreclick.agents.linear.moves import ANSWER, FILL, GIVE_UP, SUBMIT, Move, Moves
from foreclick.agents.linear.pages import url_outline
from foreclick.agents.linear.texts import look_of, spellings
from foreclick.agents.linear.transfer.forms import MOST_VALUES, PageForms, between, is_required
from foreclick.agents.linear.transfer.progress import SEARCHING, Progress, is_a_search, stems
from foreclick.agents.linear.transfer.scorer import OptionTable
from foreclick.core.tree import Node

Described = tuple[list[float], list[list[str]]]

_VERBS = ("click", FILL, SUBMIT, "select", "stop", ANSWER, GIVE_UP, "back", "tab")
_ROLES = ("link", "button", "checkbox", "radio", "tab", "textbox", "spinbutton", "combobox", "option")
_HOLDERS = (
    "navigation",
    "banner",
    "main",
    "contentinfo",
    "form",
    "dialog",
    "row",
    "complementary",
    "tooltip",
)
_STATES = ("expanded", "collapsed", "checked", "selected")
_RELATIONS = {"is": 3, "has": 2, "part": 1}
_FORMS = ("whole", "date", "number", "first word", "last word", "all but the last")
_NUMBER = re.compile(r"-?[\d.]+")
_MOST_FIELDS = 40
# As long as the lists of `_measure`, `Progress.of_values` and `_pair`.
_NO_ELEMENT, _NO_VALUE, _NO_PAIR = [0.0] * 64, [0.0] * 23, [0.0] * 9


def describe_moves(progress: Progress) -> tuple[list[tuple[Move, str]], OptionTable]:
    """List every move, one that types once for each text that it might type."""
    page = _PageMoves(progress)
    offered, described = zip(*page, strict=True)
    return list(offered), OptionTable.of(described)


def _typable(value: str, field: Node) -> list[tuple[str, str]]:
    """A date is typed whole, and a field for a number takes nothing else."""
    found = spellings(value)
    is_date = any(form == "date" for _, form in found)
    whole = (each for each in found if not is_date or each[1] in _FORMS[:2])
    return [
        e for e in whole if e[0] != field.value and (field.role != "spinbutton" or _NUMBER.fullmatch(e[0]))
    ]


class _PageMoves:
    def __init__(self, progress: Progress) -> None:
        self._progress, self._scene = progress, (scene := progress.scene)
        self._nodes, self._layout, past = scene.tree.nodes, scene.layout, scene.context.past
        self._moves = list(Moves(scene).bare())
        before = past[-1].observation.parsed if past else scene.tree
        self._known, self._moment = set(before.nodes), progress.measures()
        self._last = scene.tree.find(past[-1].action.target) if past and past[-1].action else None
        targets = (step.observation.target_of(step.action) for step in past if step.action)
        self._tried = Counter((node.role, node.name, node.url) for node in targets if node)
        self._visited = {step.observation.parsed.address for step in past}
        self._fields = list(dict.fromkeys(e.line for e in self._moves if e.verb in (FILL, "select")))
        buttons = [each.line for each in self._moves if each.line and self._nodes[each.line].role == "button"]
        self._forms = PageForms(progress, self._fields, buttons)
        self._elements: dict[int, list[float]] = {}

    def __iter__(self) -> Iterator[tuple[tuple[Move, str], Described]]:
        uses = self._progress.uses[:MOST_VALUES]
        for move in self._moves:
            if move.verb != "click" and move.line in self._settled:
                continue
            if move.line == self._way_to_search and move.verb == "click" and uses:
                yield from (((move, ""), each) for each in self._searches_behind(move.line))
            elif move.verb not in (FILL, SUBMIT):
                yield (move, ""), self._describe(move, *self._value_named_by(move))
            elif move.line in self._fields[:_MOST_FIELDS]:
                for at, use in enumerate(uses):
                    # A part of a value, such as a first name, goes into a form that has more to fill.
                    forms = _FORMS[:3] if use.is_quoted or move.verb == SUBMIT else _FORMS
                    for text, form in _typable(use.text, self._nodes[move.line]):
                        if form in forms:
                            yield (move, text), self._describe(move, at, -1 - _FORMS.index(form))

    def _searches_behind(self, line: int) -> Iterator[Described]:
        """Describe the link to a search as the search for each value, as if its box stood here."""
        twin, nodes = copy(self), self._nodes
        twin._nodes = (*nodes[:line], Node("searchbox", nodes[line].name), *nodes[line + 1 :])
        twin._known = self._known | {twin._nodes[line]}
        for at in range(len(self._progress.uses[:MOST_VALUES])):
            yield twin._describe(Move(SUBMIT, line), at, -1)

    @cached_property
    def _way_to_search(self) -> int | None:
        """The line of a link to the site's search, if the page has no box for it."""
        if any(is_a_search(self._nodes[line]) for line in self._fields):
            return None
        named = (e.line for e in self._moves if e.line and len(stems(self._nodes[e.line].name)) == 1)
        return next((line for line in named if SEARCHING.match(self._nodes[line].name)), None)

    def _value_named_by(self, move: Move) -> tuple[int | None, int]:
        """The value in its own name or, failing that, in its row or just before it."""
        if not move.line:
            return None, 0
        name = self._nodes[move.detail if move.verb == "select" else move.line].name
        if related := self._scene.relations(name):
            how, at = max(related, key=lambda e: (_RELATIONS[e[0]], not self._progress.uses[e[1]].is_used))
            return at, _RELATIONS[how]
        in_row = self._scene.in_records.get(self._layout.records[move.line], ())
        return min(in_row, default=(self._scene.mentions[move.line] or (None,))[0]), 0

    def _describe(self, move: Move, at: int | None, how: int) -> Described:
        """`how` is above 0 for a value in the name, and below for the form in which one is typed."""
        progress, scene, line = self._progress, self._scene, move.line
        node, use = self._nodes[line] if line else Node(""), None if at is None else progress.uses[at]
        element = self._element(line) if line else _NO_ELEMENT
        option = self._nodes[move.detail].name if move.verb == "select" else ""
        chosen = progress.fit(option)[:3] if option else [0, 0, 0]
        is_notable = not line or how > 0 or element[1] > 0 or chosen[1] > 0 or node.role == "button"
        measures = [
            *(move.verb == verb for verb in _VERBS),
            *(how == each for each in (3, 2, 1, -1, -2, -3)),
            how < -3,
            at is not None and not how,
            *chosen,
            *element,
            *(_NO_VALUE if at is None else progress.of_values[at]),
            *(self._pair(line, at) if at is not None and (how < 0 or option) else _NO_PAIR),
            *self._moment,
        ]
        kind = f"{move.verb} {node.role if line else ''}"
        label = self._forms.label(line) if line else ""
        what = f"{kind} {scene.blanked(label)}"
        what = f"{move.verb} search" if line and is_a_search(node) else what
        shape = look_of(use.text) if use and how < 0 else ""
        last, named = "".join(scene.trail[-1:]), stems(label)[:3] if how <= 0 else ()
        around = (use.before, *use.lead[-2:], *use.tail[:1]) if use and how else ()
        return measures, [
            [what],
            [f"{self._layout.kind} {what}"],
            [f"{last} {what}"],
            [f"{last} {kind} {how}"],
            [f"{kind} {stem}" for stem in named],
            [f"{stem} {what}" for stem in progress.said[:8]] if is_notable else [],
            [f"{word} {stem}" for word in around for stem in named or [""]],
            [f"{word} {kind} {how} {is_a_search(node)}" for word in around[:3]],
            [f"{shape} {how} {stem}" for stem in named or [kind]] if shape else [],
            [f"{kind} {url_outline(node.url)}"] if line and node.url else [],
            [f"{self._layout.kind} {progress.unsent > 0} {progress.since_write == 0} {what}"],
        ]

    def _element(self, line: int) -> list[float]:
        if line not in self._elements:
            self._elements[line] = self._measure(line)
        return self._elements[line]

    def _measure(self, line: int) -> list[float]:
        progress, scene, layout, node = self._progress, self._scene, self._layout, self._nodes[line]
        holders = {self._nodes[each].role for each in layout.holders[line]}
        series, form, mention = layout.series[line], self._forms.of(line), scene.mentions[line]
        fields, empty, buttons = form.fields, form.empty, form.buttons
        is_field, end = bool(between(fields, line - 1, line + 1)), len(self._nodes)
        last = -1 if self._last is None else self._last
        address = node.url.partition("#")[0]
        return [
            *progress.fit(self._forms.label(line)),
            *progress.fit(url_outline(node.url).partition("?")[0])[1:3],
            *progress.fit(layout.labels[line])[:2],
            len(stems(node.name)),
            *progress.wording(node.name),
            not progress.negated.isdisjoint(stems(node.name)),
            *(node.role == role for role in _ROLES),
            *(role in holders for role in _HOLDERS),
            *(state in node.states for state in _STATES),
            is_a_search(node),
            is_required(node),
            dict(node.properties).get("multiline") == "true",
            "haspopup" in {key.lower() for key, _ in node.properties},
            bool(node.value) + bool(scene.relations(node.value)),
            node not in self._known,
            self._tried[node.role, node.name, node.url],
            (address in self._visited) + 2 * (address == scene.tree.address) if address else 0,
            *(min(len(series), 30), min(between(series, -1, line), 30), line / end),
            layout.records[line] in scene.in_records,
            1 / (line - mention[1]) if mention else 0,
            not between(series, mention[1], line) if mention else 0,
            (line - last) ** -0.3 if 0 <= last < line and not is_field else 0,
            last >= 0 and self._forms.of(last) is form,
            *(len(fields), len(empty), between(fields, -1, line), between(empty, -1, line)),
            between(buttons, last, line) * (not is_field),
            between(buttons, line, end),
            between(buttons, fields[-1] if fields else 0, line),
            *form.totals,
        ]

    def _pair(self, line: int, at: int) -> list[float]:
        """How well a field and a value suit each other, beside their rivals."""
        forms, use, held = self._forms, self._progress.uses[at], self._nodes[line].value
        own, empty = forms.agreement(line, at), forms.of(line).empty
        return [
            own,
            bool(use.lead) and use.lead[-1] in stems(forms.label(line)),
            own - forms.best_other_agreement(line, at),
            own - max((forms.agreement(line, each) for each in forms.pending if each != at), default=0),
            len(set(use.lead) & set(stems(self._scene.tree.title))),
            between(empty, -1, line) - between(forms.pending, -1, at),
            len(empty) - len(forms.pending),
            bool(held) and held[0].isdigit() == use.text[:1].isdigit(),
            len(use.text) / 20,
        ]

    @cached_property
    def _settled(self) -> set[int]:
        """The fields of a form that hold what was entered in them. Another value is another branch."""
        tree, found = self._scene.tree, set()
        for step in self._scene.context.past:
            if step.action and step.action.text and (line := tree.find(step.action.target)):
                node = self._nodes[line]
                found |= {line} if node.value == step.action.text and not is_a_search(node) else set()
        return found
