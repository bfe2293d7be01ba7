"""A model that says what it is told to."""

from collections.abc import Callable, Iterable, Sequence

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.replies import BOUNDARY, CUT_OFF, without_reasoning
from foreclick.core.text import count_tokens
from foreclick.core.types import Message, Reply

Line = str | Reply | Exception


class ScriptedModel:
    """`script` is the replies in order, or a function of the messages. An exception in it is raised."""

    def __init__(self, script: Iterable[Line] | Callable[[Sequence[Message]], Line]) -> None:
        self._script = script if callable(script) else iter([script] if isinstance(script, str) else script)
        self.calls: list[tuple[Message, ...]] = []

    async def complete(self, messages: Sequence[Message]) -> Reply:
        self.calls.append(tuple(messages))
        line = self._script(messages) if callable(self._script) else next(self._script, None)
        if line is None:
            raise ForeclickError(f"the script has no reply for call {len(self.calls)}. Add one")
        if isinstance(line, Exception):
            raise line
        return line if isinstance(line, Reply) else _reply(line, messages)


def _reply(text: str, messages: Sequence[Message]) -> Reply:
    answer = without_reasoning(text)
    if answer is None:
        raise Unscored(BOUNDARY, CUT_OFF)
    return Reply(answer, sum(count_tokens(message.text) for message in messages), count_tokens(text))
