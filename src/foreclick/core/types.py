"""The nouns. Everything reads or writes one graph of `state -action-> state`.

How a store is divided, as plain data. A trained model records the split that it saw.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from foreclick.core.actions import Action
from foreclick.core.arguments import check_fields
from foreclick.core.elements import ElementKey
from foreclick.core.tasks import ANSWER_FORM
from foreclick.core.tree import Node, Tree, parse_tree

SplitBy = Literal["state", "page", "site", "all"]
Part = Literal["train", "validation", "test"]


class OpenTab(NamedTuple):
    title: str
    url: str
    active: bool


class Dialog(NamedTuple):
    type: str
    text: str


class Box(NamedTuple):
    """In the pixels of a screenshot, which are also those of the mouse actions."""

    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Observation:
    """What an agent sees. `error`, and all from `dialogs` to `settled`, are the last action's."""

    tree: str
    url: str = ""
    error: str = ""
    screenshot: bytes | None = field(default=None, repr=False)  # A PNG file
    tabs: tuple[OpenTab, ...] = ()
    dialogs: tuple[Dialog, ...] = ()
    downloads: tuple[str, ...] = ()
    blocked: tuple[str, ...] = ()  # Writes that were not sent, each as "would submit …".
    settled: str = ""  # Why the wait for the page ended.
    html: str | None = field(default=None, repr=False)
    boxes: Mapping[str, Box] | None = field(default=None, repr=False, hash=False)

    @cached_property
    def parsed(self) -> Tree:
        return parse_tree(self.tree, self.url)

    def target_of(self, action: Action) -> Node | None:
        line = self.parsed.find(action.target)
        return None if line is None else self.parsed.nodes[line]


@dataclass(frozen=True)
class Context:
    """All that is known when an action is chosen. `past` has the steps behind `history`, where known.

    `goal` includes the revisions so far. `revised_at` has, for each, how much of `history` came before it.
    `answer_form` says how to answer and how to give up. Show it to your model beside the goal.
    """

    goal: str
    history: tuple[Action, ...]
    observation: Observation
    past: tuple["Step", ...] = field(default=(), compare=False, repr=False)
    revised_at: tuple[int, ...] = ()
    answer_form: str = field(default=ANSWER_FORM, repr=False)

    @property
    def since_revised(self) -> tuple["Step", ...]:
        return self.past[max(self.revised_at, default=0) :]


@dataclass(frozen=True)
class Transition:
    context: Context
    action: Action
    after: Observation

    @property
    def before(self) -> Observation:
        return self.context.observation


@dataclass(frozen=True)
class Step:
    """An observation and the action taken from it. A trajectory's last step may have no action."""

    number: int
    observation: Observation
    action: Action | None
    thought: str = ""
    decision: "Decision | None" = None

    @property
    def actions(self) -> tuple[Action, ...]:
        """The one that was taken, and every candidate's."""
        proposed = (each.action for each in self.decision.candidates) if self.decision else ()
        return tuple(filter(None, (self.action, *proposed)))

    @property
    def key(self) -> ElementKey | None:
        """What was acted on, in terms that hold on another visit."""
        return ElementKey.of(self.observation.parsed, self.action.target if self.action else None)


@dataclass(frozen=True)
class Turn:
    """A revision as it was delivered: from `step` on, the agent is shown `goal`.

    It `is_forced` by an early answer. The agent's history loses the steps from `forgets_from` on, and the
    page is put back as it was at the step `back_to`.
    """

    step: int
    goal: str
    is_forced: bool = False
    forgets_from: int | None = None
    back_to: int | None = None


@dataclass(frozen=True)
class Trajectory:
    """A path through the graph. Where step numbers skip, a step was lost and no transition spans the gap.

    `name` is what its source calls it, so that parts which arrive separately are joined. It may be empty.
    """

    name: str
    site: str
    goal: str
    steps: tuple[Step, ...]
    reward: float | None = None
    turns: tuple[Turn, ...] = ()

    def goal_at(self, step: int) -> str:
        return next((turn.goal for turn in reversed(self.turns) if turn.step <= step), self.goal)

    def context(self, position: int) -> Context:
        """What was known at `steps[position]`."""
        here = self.steps[position]
        turns = [turn for turn in self.turns if turn.step <= here.number]
        past = tuple(step for step in self.steps[:position] if step.action and remembers(turns, step.number))
        history = tuple(step.action for step in past if step.action)
        revised_at = tuple(sum(step.number < turn.step for step in past) for turn in turns)
        return Context(self.goal_at(here.number), history, here.observation, past, revised_at)


def remembers(turns: Iterable[Turn], step: int) -> bool:
    return not any(turn.forgets_from is not None and turn.forgets_from <= step < turn.step for turn in turns)


@dataclass(frozen=True)
class Prediction:
    """`confidence`, from a model that has one, is the share of these claims that it expects to come true."""

    text: str
    confidence: float | None = None


@dataclass(frozen=True)
class Candidate:
    """An action that might be taken. `prior` is its probability, from a proposer that has one.

    `notes` is what the proposer wrote at this step that is no candidate's thought.
    """

    action: Action
    thought: str = ""
    prediction: Prediction | None = None
    prior: float | None = None
    notes: str = field(default="", compare=False)


@dataclass(frozen=True)
class Ranking:
    """A score for each candidate, in their order. Higher is better. `verdicts` are a model's own words."""

    scores: tuple[float, ...]
    verdicts: tuple[str, ...] = ()

    @property
    def best(self) -> int:
        """The first of those that tie."""
        return self.scores.index(max(self.scores))


class Cost(NamedTuple):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    dollars: float = 0.0
    seconds: float = 0.0


@dataclass(frozen=True)
class Decision:
    """How an action was chosen. `costs` is by role: policy, world and ranker.

    `returns`, where each candidate was tried in a fork and the task played out, is how well that went: 0 for
    a failure, more for a shorter success, None if unscored. `outcomes` describes what each really changed.
    """

    candidates: tuple[Candidate, ...]
    chosen: int = 0
    ranking: Ranking | None = None
    costs: Mapping[str, Cost] = field(default_factory=dict, hash=False)
    note: str = ""  # What the agent noticed, such as a loop.
    returns: tuple[float | None, ...] = ()
    outcomes: tuple[str, ...] = ()

    @property
    def taken(self) -> Candidate:
        return self.candidates[self.chosen]


@dataclass(frozen=True)
class Verdict:
    """The positions of the states that fit a prediction best: several in a tie."""

    best: tuple[int, ...]
    cut: bool = False  # The prediction was over the judge's limit, and only its start was read.

    def credit(self, answer: int) -> float:
        """A tie earns what a guess among the tied would earn on average."""
        return 1 / len(self.best) if answer in self.best else 0.0


@dataclass(frozen=True)
class Message:
    role: str
    text: str
    images: tuple[bytes, ...] = ()  # PNG files


@dataclass(frozen=True)
class Reply:
    """`text` is the answer alone, without any reasoning before it."""

    text: str
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cut_off: bool = False  # It reached the limit on new tokens.
    dollars: float = field(default=0.0, compare=False)  # Nothing, if it came from the cache.


@dataclass(frozen=True)
class Split:
    """`by` names what is held out whole; "all" holds out nothing. `site` picks the held-out site."""

    by: SplitBy = "state"
    seed: int = 0
    site: str | None = None

    def __post_init__(self) -> None:
        check_fields(self)
