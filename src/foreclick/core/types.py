"""The nouns. Everything reads or writes one graph of `state -action-> state`."""

from dataclasses import dataclass
from functools import cached_property

from foreclick.core.actions import Action
from foreclick.core.tree import Node, Tree, parse_tree


@dataclass(frozen=True)
class Observation:
    """What an agent sees at one moment. `error` is the last action's."""

    tree: str
    url: str = ""
    error: str = ""
    screenshot: bytes | None = None  # A PNG file

    @cached_property
    def parsed(self) -> Tree:
        return parse_tree(self.tree, self.url)

    def target_of(self, action: Action) -> Node | None:
        line = self.parsed.find(action.target)
        return None if line is None else self.parsed.nodes[line]


@dataclass(frozen=True)
class Context:
    """All that is known when an action is chosen."""

    goal: str
    history: tuple[Action, ...]
    observation: Observation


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


@dataclass(frozen=True)
class Prediction:
    """`confidence`, from a model that has one, is the share of these claims that it expects to come true."""

    text: str
    confidence: float | None = None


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
