"""What a person would try on a site that they have never seen. It knows no site, and learns nothing.

Each hunch has a strength, which its actions share, so a page of many links does not drown the others.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from foreclick.agents.linear.goals import Wording, read_goal
from foreclick.agents.linear.moves import ANSWER, FILL, GIVE_UP, SUBMIT, Move, Moves
from foreclick.agents.linear.pages import outline, spaced
from foreclick.agents.linear.progress import (
    CLICKED,
    ENTERED,
    LOOKED,
    OPENED,
    SEARCHED,
    SEARCHING,
    SENT,
    Progress,
    is_a_search,
)
from foreclick.agents.linear.scene import Scene
from foreclick.agents.linear.texts import cuts
from foreclick.core.actions import Action
from foreclick.core.text import words
from foreclick.core.types import Candidate, Context

Shares = Iterable[tuple[Action, float]]

_ASKING = frozenset({"what", "which", "who", "how", "when", "where", "tell", "count", "look"})
_SMALL_WORDS = frozenset("a an and as at by for from i in is it me my of on the this to with".split())  # noqa: SIM905
_STEM = 5
_LATER = 0.15  # What each place further down a goal, a form or a list leaves of a share.


@dataclass(frozen=True)
class Hunches:
    """`wordings` tell a goal's values from its words."""

    wordings: Sequence[Wording]

    async def propose(self, context: Context, count: int) -> list[Candidate]:
        odds: dict[Action, float] = defaultdict(float)
        for strength, actions in _Look(Scene(read_goal(context.goal, self.wordings), context)).hunches():
            shares = [each for each in actions if each[1] > 0]
            total = max(sum(share for _, share in shares), 1)  # Poor fits do not use all of it.
            for action, share in shares:
                odds[action] += strength * share / total
        total = sum(odds.values())
        return [Candidate(e, prior=odds[e] / total) for e in sorted(odds, key=lambda e: -odds[e])[:count]]


class _Look:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._nodes, self._progress = scene, scene.tree.nodes, Progress.of(scene)
        self._moves = [move for move, _ in Moves(scene)]
        self._clicks = [move for move in self._moves if move.verb == "click"]
        self._stems = {word[:_STEM] for word in scene.goal.words if word not in _SMALL_WORDS}

    def hunches(self) -> Iterator[tuple[float, Shares]]:
        """Each strength goes by what was done last. "" is for the start, and `None` for all else."""
        last, is_due = self._progress.last, not self._progress.pending
        asks = not _ASKING.isdisjoint(self._scene.goal.words)
        acts = not asks
        table: list[tuple[dict[str | None, float], Shares]] = [
            ({SEARCHED: 100, ENTERED: 0.1, None: 3}, self._open_a_value()),
            ({LOOKED: 100, ENTERED: 0.1, OPENED: 0.1 + 5 * asks, SEARCHED: 1, None: 3}, self._search()),
            ({OPENED: 100 * acts}, self._do_as_before()),
            ({"": 6, OPENED: 10 * acts, None: 0.2}, self._click_what_the_goal_says()),
            ({ENTERED: 50, CLICKED: 50, OPENED: 10, None: 0.05}, self._enter_a_value()),
            ({ENTERED: 20 if is_due else 2}, self._send_the_form()),
            ({None: asks * (20 if is_due and last != ENTERED else 0.02)}, self._answer()),
            (dict.fromkeys((SENT, CLICKED), acts * (20 if is_due else 0.05)), self._any_of([Move("stop")])),
            ({OPENED: 0.5, SEARCHED: 0.1, None: 0.001}, self._any_of([Move(GIVE_UP)])),
            ({None: 0.01}, self._any_of(self._clicks)),
        ]
        for strengths, shares in table:
            if strength := strengths.get(last, strengths.get(None, 0)):
                yield strength, shares

    def _open_a_value(self) -> Shares:
        for move in self._clicks:
            node = self._nodes[move.line]
            for relation, at in self._scene.relations(node.name) if node.role == "link" else ():
                if relation != "part" and at in self._progress.pending:
                    yield move.action(self._scene), self._turn(at) * (1 if relation == "is" else 0.05)

    def _search(self) -> Shares:
        wanted = [at for at in self._progress.pending if at not in self._progress.searched]
        boxes = [e for e in self._moves if e.verb == SUBMIT and is_a_search(self._nodes[e.line])]
        for box in boxes[:1]:
            yield from ((box.action(self._scene, self._text(at)), self._turn(at)) for at in wanted)
        if wanted and not boxes:
            ways = (move for move in self._clicks if SEARCHING.search(self._nodes[move.line].name))
            yield from ((move.action(self._scene), 1) for move in ways)

    def _do_as_before(self) -> Shares:
        """What was clicked first on the record before this one."""
        before = self._progress.clicks[-2][:1] if len(self._progress.clicks) > 2 else []
        twins = [move for move in self._clicks if outline(self._nodes[move.line].name) in before]
        return [(move.action(self._scene), 1) for move in twins[:1]]

    def _click_what_the_goal_says(self) -> Shares:
        earlier = Counter[str]()
        for move in self._clicks:
            node = self._nodes[move.line]
            if (name := outline(node.name)) not in self._progress.clicks[-1] and node.name:
                yield move.action(self._scene), self._said(node.name) * _LATER ** earlier[name]
                earlier[name] += 1

    def _enter_a_value(self) -> Shares:
        fields = [
            move
            for move in self._moves
            if move.verb == FILL
            and not is_a_search(node := self._nodes[move.line])
            and not self._scene.relations(node.value)
        ]
        choices = {move: self._nodes[move.detail].name for move in self._moves if move.verb == "select"}
        chosen = {at for name in choices.values() for how, at in self._scene.relations(name) if how == "is"}
        for move, name in choices.items():
            is_pending = any(
                how == "is" and at in self._progress.pending for how, at in self._scene.relations(name)
            )
            yield move.action(self._scene), 4 if is_pending else 0
        texts = [at for at in self._progress.pending if at not in chosen and not self._is_a_record(at)]
        for place, move in enumerate(fields):
            label = spaced(self._nodes[move.line].name) or self._scene.layout.labels[move.line]
            for turn, at in enumerate(texts):
                is_named = f" {self._scene.goal.values[at].before[:_STEM]}" in label
                share = _LATER ** (place + turn) * (8 if is_named else 1)
                yield move.action(self._scene, self._text(at)), share

    def _is_a_record(self, at: int) -> bool:
        """It stands in a list with a value that was opened, or follows the same word."""
        values, opened = self._scene.goal.values, self._progress.opened
        return bool(opened) and values[at].before in (",", "and", "or", values[opened[0]].before)

    def _send_the_form(self) -> Shares:
        tree = self._scene.tree
        line = tree.find(self._progress.last_field) or 0
        form = next((each for each in tree.ancestors(line) if tree.nodes[each].role in ("form", "search")), 0)
        rest = range(line, tree.descendants(form).stop)
        buttons = (e for e in self._clicks if e.line in rest and self._nodes[e.line].role == "button")
        return [(move.action(self._scene), _LATER ** (2 * place)) for place, move in enumerate(buttons)]

    def _answer(self) -> Shares:
        past = self._scene.context.past
        known = set(past[-1].observation.parsed.nodes) if past else set()
        for line, node in enumerate(self._nodes):
            if line and node.name and node not in known and node.role != "option":
                fit = 0.05 + self._said(self._scene.layout.labels[line])
                for place, (text, _) in enumerate(cuts(node.name)):
                    yield Move(ANSWER).action(self._scene, text), fit * _LATER**place

    def _said(self, name: str) -> float:
        """How well the goal's own words cover a name: best of all word for word."""
        own = [word for word in words(name) if word.isalpha() and word not in _SMALL_WORDS]
        share = sum(word[:_STEM] in self._stems for word in own) / max(len(own), 1)
        is_literal = bool(own) and all(word in self._scene.goal.words for word in own)
        return share**2 * (5 if is_literal else 1)

    def _any_of(self, moves: Iterable[Move]) -> Shares:
        return ((move.action(self._scene), 1) for move in moves)

    def _turn(self, at: int) -> float:
        return _LATER ** self._progress.pending.index(at)

    def _text(self, at: int) -> str:
        return self._scene.goal.values[at].text
