"""What language models cost, by endpoint and by piece of work, and the caps on that."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from time import perf_counter

from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import Model
from foreclick.core.types import Cost, Reply
from foreclick.llm.settings import ModelSettings, Role

Costs = dict[str, Cost]

_REPLIES: ContextVar[list[Reply]] = ContextVar("replies")


class SpendingCapReached(ForeclickError):
    """A role has spent its cap. It is not `Unscored`: the run must stop, not carry on without results."""


@dataclass
class Usage:
    """What a language model was asked, and what that cost.

    Attributes:
        requests, cached: How many replies were paid for, and how many came from the cache.
        prompt_tokens, completion_tokens, dollars: The totals of those that were paid for.
    """

    requests: int = 0
    cached: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    dollars: float = 0.0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def charge(self, prompt_tokens: int, completion_tokens: int, settings: ModelSettings) -> None:
        self.requests += 1
        self.prompt_tokens += prompt_tokens
        self.completion_tokens += completion_tokens
        price = prompt_tokens * settings.input_price + completion_tokens * settings.output_price
        self.dollars += price / 1e6


@dataclass
class SpendingBudget:
    """What was spent against a cap, and the most that each request in flight may add."""

    spent: Usage = field(default_factory=Usage)
    in_flight: list[Usage] = field(default_factory=list)

    def has_room(self, settings: ModelSettings) -> bool:
        """False while requests in flight may yet reach a cap. Raises once one is reached."""
        if reached := _cap_reached([self.spent], settings):
            raise SpendingCapReached(reached)
        return not _cap_reached([self.spent, *self.in_flight], settings)


_COMMAND_BUDGETS: ContextVar[dict[Role, SpendingBudget]] = ContextVar("command_budgets")


@contextmanager
def shared_caps() -> Iterator[None]:
    """Count each role once, however many agents play it. An inner block joins the outer one's count."""
    token = _COMMAND_BUDGETS.set(_COMMAND_BUDGETS.get({}))
    try:
        yield
    finally:
        _COMMAND_BUDGETS.reset(token)


def shared_budgets(role: Role | None) -> list[SpendingBudget]:
    """The role's budget inside `shared_caps`, and none outside."""
    budgets = _COMMAND_BUDGETS.get(None)
    return [] if budgets is None or role is None else [budgets.setdefault(role, SpendingBudget())]


def usage_of(model: Model) -> Usage | None:
    """Return a model's usage, or None for one that keeps no count, such as a local one."""
    usage = getattr(model, "usage", None)
    return usage if isinstance(usage, Usage) else None


@contextmanager
def measure_cost(costs: Costs, role: str) -> Iterator[None]:
    """Add to `costs[role]` the time of the block, and the replies of this task and those that it starts."""
    replies: list[Reply] = []
    token, start = _REPLIES.set(replies), perf_counter()
    try:
        yield
    finally:
        _REPLIES.reset(token)
    spent = costs.get(role, Cost())
    costs[role] = Cost(
        spent.prompt_tokens + sum(each.prompt_tokens for each in replies),
        spent.completion_tokens + sum(each.completion_tokens for each in replies),
        spent.dollars + sum(each.dollars for each in replies),
        round(spent.seconds + perf_counter() - start, 4),
    )


def record_reply(reply: Reply) -> Reply:
    _REPLIES.get([]).append(reply)
    return reply


def _cap_reached(usages: list[Usage], settings: ModelSettings) -> str:
    for unit, cap in (("dollars", settings.cap_dollars), ("tokens", settings.cap_tokens)):
        if cap is not None and (spent := sum(getattr(each, unit) for each in usages)) >= cap:
            return (
                f"{settings.model} has used {spent:,.10g} {unit}, and its cap is {cap:,.10g}. "
                f"Raise cap_{unit}, and the same command goes on from there"
            )
    return ""
