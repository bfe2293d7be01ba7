"""Fitting a prompt to a context window whose size only the model knows."""

import warnings
from collections.abc import Callable, Sequence

from foreclick.core.errors import Unscored
from foreclick.core.protocols import Model
from foreclick.core.replies import require_finished
from foreclick.core.types import Message, Reply
from foreclick.models.metering import metered

_SMALLEST_BUDGET = 200


class PromptTooLong(Unscored):
    """The model refused a prompt for its length, or read only a part. A shorter one may work.

    `share` is how much of it is known to fit. `on_giving_up` tells the model that none could be made to.
    """

    share: float = 1.0
    on_giving_up: Callable[[], None] | None = None


async def complete_fitted(model: Model, build: Callable[[int], Sequence[Message]], max_chars: int) -> Reply:
    """Get a finished reply, or raise `Unscored`.

    `build` writes the prompt with a budget of characters for its trees, which is halved until it fits.
    """
    messages = build(max_chars)
    while True:
        try:
            return require_finished(metered(await model.complete(messages)))
        except PromptTooLong as error:
            refused, most = messages, _length(messages) * error.share
            # Trees that are already under the new budget would be refused again.
            while (messages == refused or _length(messages) > most) and max_chars // 2 >= _SMALLEST_BUDGET:
                max_chars //= 2
                messages = build(max_chars)
            if messages == refused:
                if error.on_giving_up:
                    error.on_giving_up()
                raise
            warnings.warn("a prompt was too long for the model, so it sees less of the page", stacklevel=1)


def _length(messages: Sequence[Message]) -> int:
    return sum(len(message.text) for message in messages)
