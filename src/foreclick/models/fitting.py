"""Fitting a prompt to a context window whose size only the model knows."""

import warnings
from collections.abc import Callable, Sequence

from foreclick.core.errors import Unscored
from foreclick.core.protocols import Model
from foreclick.core.types import Message, Reply
from foreclick.models.metering import metered

_SMALLEST_BUDGET = 200


class PromptTooLong(Unscored):
    """The model refused a prompt for its length. A shorter one may work."""


async def complete_fitted(model: Model, build: Callable[[int], Sequence[Message]], max_chars: int) -> Reply:
    """`build` writes the prompt with a budget of characters for its trees, which is halved until it fits."""
    messages = build(max_chars)
    while True:
        try:
            return metered(await model.complete(messages))
        except PromptTooLong:
            refused = messages
            while messages == refused:  # Trees that are already under the new budget would be refused again.
                max_chars //= 2
                if max_chars < _SMALLEST_BUDGET:
                    raise
                messages = build(max_chars)
            warnings.warn("a prompt was too long for the model, so it sees less of the page", stacklevel=1)
