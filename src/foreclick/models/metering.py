"""What one piece of work spent on language models, while other work shares those models."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter

from foreclick.core.types import Cost, Reply

Costs = dict[str, Cost]

_REPLIES: ContextVar[list[Reply]] = ContextVar("replies")


@contextmanager
def metering(costs: Costs, role: str) -> Iterator[None]:
    """It counts the replies of this task, and of the tasks that it starts."""
    replies: list[Reply] = []
    token, start = _REPLIES.set(replies), perf_counter()
    try:
        yield
    finally:
        _REPLIES.reset(token)
    costs[role] = Cost(
        sum(each.prompt_tokens for each in replies),
        sum(each.completion_tokens for each in replies),
        sum(each.dollars for each in replies),
        round(perf_counter() - start, 4),
    )


def metered(reply: Reply) -> Reply:
    _REPLIES.get([]).append(reply)
    return reply
