"""The data types. Everything reads or writes one graph of `state -action-> state`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from foreclick.core.actions import Action
from foreclick.core.arguments import check_fields
from foreclick.core.data_changes import Changes
from foreclick.core.elements import ElementKey
from foreclick.core.search_nodes import SearchNode
from foreclick.core.tasks import ANSWER_FORM
from foreclick.core.tree import Node, Tree, parse_tree

SplitBy = Literal["state", "page", "site", "all"]
Part = Literal["train", "validation", "test"]


class OpenTab(NamedTuple):
    """A tab of the browser: its `title`, its `url`, and whether it is the `active` one."""

    title: str
    url: str
    active: bool


class Dialog(NamedTuple):
    """A dialog that a page opened: its `type`, such as "confirm", and its `text`."""

    type: str
    text: str


class Box(NamedTuple):
    """Where an element lies, in the pixels of a screenshot, which are also those of the mouse actions."""

    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Observation:
    """What an agent sees of a page.

    Attributes:
        tree, url: The accessibility tree, with an id on each element to act on, and the page's address.
        error: Why the last action failed, if it did.
        screenshot, html, boxes: A PNG file, the markup and each element's box, where they were asked for.
        tabs: The open tabs.
        dialogs, downloads: What the last action opened and downloaded.
        blocked: Its writes that were not sent, each as "would submit …".
        settled: Why the wait for the page ended.
        changes: What the last action did to the site's data. None where that is unknown, as on a live site.
    """

    tree: str
    url: str = ""
    error: str = ""
    screenshot: bytes | None = field(default=None, repr=False)
    tabs: tuple[OpenTab, ...] = ()
    dialogs: tuple[Dialog, ...] = ()
    downloads: tuple[str, ...] = ()
    blocked: tuple[str, ...] = ()
    settled: str = ""
    html: str | None = field(default=None, repr=False)
    boxes: Mapping[str, Box] | None = field(default=None, repr=False, hash=False)
    changes: Changes | None = field(default=None, repr=False, compare=False)

    @cached_property
    def parsed(self) -> Tree:
        """The tree, with one node for each line."""
        return parse_tree(self.tree, self.url)

    def target_of(self, action: Action) -> Node | None:
        """Return the node that `action` acts on, or None if the page has none.

        Args:
            action: One that is taken on this observation.
        """
        line = self.parsed.find(action.target)
        return None if line is None else self.parsed.nodes[line]


@dataclass(frozen=True)
class Context:
    """All that is known when an action is chosen.

    Attributes:
        goal, observation: What the user has asked for, with the revisions so far, and the present page.
        history, past: The actions so far and, where they are known, the steps behind them.
        revised_at: For each revision, how much of `history` came before it.
        answer_form: How to answer and how to give up. Show it to your model beside the goal.
    """

    goal: str
    history: tuple[Action, ...]
    observation: Observation
    past: tuple["Step", ...] = field(default=(), compare=False, repr=False)
    revised_at: tuple[int, ...] = ()
    answer_form: str = field(default=ANSWER_FORM, repr=False)

    @property
    def since_revised(self) -> tuple["Step", ...]:
        """The steps since the goal last changed."""
        return self.past[max(self.revised_at, default=0) :]


@dataclass(frozen=True)
class Transition:
    """One edge of the graph: in a `context`, an `action` led to the observation `after`."""

    context: Context
    action: Action
    after: Observation

    @property
    def before(self) -> Observation:
        """The observation that the action was taken from."""
        return self.context.observation


@dataclass(frozen=True)
class Step:
    """One page of a trajectory, and what was done there.

    Attributes:
        number, observation: Its place in the trajectory, from 0, and what the agent saw.
        action: What it did. The last step may have none.
        thought, decision: Its reasoning and how it chose, where they were recorded.
    """

    number: int
    observation: Observation
    action: Action | None
    thought: str = ""
    decision: "Decision | None" = None

    @property
    def actions(self) -> tuple[Action, ...]:
        """The action that was taken, and every candidate's."""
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
    """One episode's path through the graph.

    Attributes:
        name: What its source calls it, so that parts which arrive separately are joined. It may be empty.
        site, goal, turns: Where it ran, its first instruction, and the revisions of that.
        steps: In order. Where their numbers skip, a step was lost and no transition spans the gap.
        reward: How well it did, if that is known.
    """

    name: str
    site: str
    goal: str
    steps: tuple[Step, ...]
    reward: float | None = None
    turns: tuple[Turn, ...] = ()

    def goal_at(self, step: int) -> str:
        """Return the goal that the agent was shown at the `step` of this number.

        Args:
            step: The step's number.
        """
        return next((turn.goal for turn in reversed(self.turns) if turn.step <= step), self.goal)

    def context(self, position: int) -> Context:
        """Return what the agent knew at the step in this `position` of `steps`.

        Args:
            position: An index into `steps`.
        """
        here = self.steps[position]
        turns = [turn for turn in self.turns if turn.step <= here.number]
        past = tuple(step for step in self.steps[:position] if step.action and remembers(turns, step.number))
        history = tuple(step.action for step in past if step.action)
        revised_at = tuple(sum(step.number < turn.step for step in past) for turn in turns)
        return Context(self.goal_at(here.number), history, here.observation, past, revised_at)


def remembers(turns: Iterable[Turn], step: int) -> bool:
    return not any(turn.forgets_from is not None and turn.forgets_from <= step < turn.step for turn in turns)


@dataclass(frozen=True)
class Claim:
    """One thing that a prediction says.

    Attributes:
        text: The claim as a plain sentence, such as `It shows "Order placed".`
        probability: The chance that it comes true.
        source: What it rests on: "general" for what most sites do, or "memory" for what this site did.
    """

    text: str
    probability: float
    source: str


@dataclass(frozen=True)
class Prediction:
    """What a world model expects an action to do.

    Attributes:
        text: The outcome, in words.
        confidence: The share of its claims that the model expects to come true, if it can tell.
        claims: What the text is made from, if the model lists that.
        evidence: What the model went by, in a sentence.
        writes_probability: The chance that the action changes the site's data, if the model can tell.
        irreversible_probability: The chance that it also cannot be undone.
    """

    text: str
    confidence: float | None = None
    claims: tuple[Claim, ...] = field(default=(), compare=False, repr=False)
    evidence: str = field(default="", compare=False, repr=False)
    writes_probability: float | None = field(default=None, compare=False, repr=False)
    irreversible_probability: float | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Candidate:
    """An action that might be taken.

    Attributes:
        action, thought: The action, and the reasoning for it.
        prediction, prior: What a world model expects of it, and the proposer's probability, if any.
        notes: What the proposer wrote at this step that is no candidate's thought.
    """

    action: Action
    thought: str = ""
    prediction: Prediction | None = None
    prior: float | None = None
    notes: str = field(default="", compare=False)


@dataclass(frozen=True)
class Ranking:
    """A ranker's opinion of some candidates.

    Attributes:
        scores: One for each candidate, in their order. Higher is better.
        verdicts: A language model's own words, if one was asked.
    """

    scores: tuple[float, ...]
    verdicts: tuple[str, ...] = ()

    @property
    def best(self) -> int:
        """The position of the highest score, or the first of those that tie."""
        return self.scores.index(max(self.scores))


class Cost(NamedTuple):
    """What a role spent on one decision: tokens in and out, dollars and seconds."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    dollars: float = 0.0
    seconds: float = 0.0


@dataclass(frozen=True)
class Decision:
    """How an action was chosen.

    Attributes:
        candidates, chosen, ranking: What was proposed, the position of the one taken, and their scores.
        costs: By role: policy, world and ranker.
        note: What the agent noticed, such as a loop.
        returns: Where each candidate was played out in a fork, how well that went: 0 for a failure, more for
            a shorter success, None if unscored.
        outcomes: What each candidate really changed there.
        tree, fork_steps: If the agent searched at this step, every action that it weighed, each after its
            parent, and how many steps it took in forks.
    """

    candidates: tuple[Candidate, ...]
    chosen: int = 0
    ranking: Ranking | None = None
    costs: Mapping[str, Cost] = field(default_factory=dict, hash=False)
    note: str = ""
    returns: tuple[float | None, ...] = ()
    outcomes: tuple[str, ...] = ()
    tree: tuple[SearchNode, ...] = field(default=(), repr=False)
    fork_steps: int = 0

    @property
    def taken(self) -> Candidate:
        """The candidate that was chosen."""
        return self.candidates[self.chosen]


@dataclass(frozen=True)
class Verdict:
    """A judge's answer to which state a prediction describes.

    Attributes:
        best: The positions of the states that fit best: several in a tie.
        cut: Whether the prediction was over the judge's limit, so that only its start was read.
    """

    best: tuple[int, ...]
    cut: bool = False

    def credit(self, answer: int) -> float:
        """Score it from 0 to 1, where `answer` is the true position. A tie earns what a guess would.

        Args:
            answer: The position of the true state.
        """
        return 1 / len(self.best) if answer in self.best else 0.0


@dataclass(frozen=True)
class Message:
    """One turn of a chat with a language model.

    Attributes:
        role: "system", "user" or "assistant".
        text, images: What it says, and any pictures as PNG files.
    """

    role: str
    text: str
    images: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class Reply:
    """What a language model answered.

    Attributes:
        text: The answer alone, without any reasoning before it.
        prompt_tokens, completion_tokens, dollars: What it cost. A reply from the cache costs no dollars.
        cut_off: Whether it reached the limit on new tokens.
    """

    text: str
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cut_off: bool = False
    dollars: float = field(default=0.0, compare=False)


@dataclass(frozen=True)
class Split:
    """How a store is divided into training, validation and test data. A trained model records its own.

    Args:
        by: What is held out whole: "state", "page" or "site". "all" holds out nothing.
        seed, site: They pick what is held out: at random, or a site by its name.
    """

    by: SplitBy = "state"
    seed: int = 0
    site: str | None = None

    def __post_init__(self) -> None:
        check_fields(self)
