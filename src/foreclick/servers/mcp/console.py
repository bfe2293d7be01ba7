"""A page's console as a client reads it: masked, and cut to the latest messages that fit."""

import re
from itertools import groupby

from foreclick.browser.console import ConsoleLog, ConsoleMessage
from foreclick.core.text import clip, legible
from foreclick.guarding.fields import masked_address, masked_fields
from foreclick.safety.masker import Masker

_MESSAGE_CHARS, _HEAD_CHARS = 500, 60
_ADDRESS = re.compile(r"(?:https?|wss?)://[^\s\"')]+")


def describe_console(log: ConsoleLog, masker: Masker, errors_only: bool, max_chars: int) -> str:
    wanted = [each for each in log.messages if each.level == "error" or not errors_only]
    left, room, shown = log.errors if errors_only else log.count, max_chars - _HEAD_CHARS, list[str]()
    for message, repeats in groupby(reversed(wanted)):
        count = len(list(repeats))
        line = f"{message.level}: {_masked(message, masker)}{f' ({count} times)' * (count > 1)}"
        if (room := room - len(line) - 1) < 0:
            break
        shown.append(line)
        left -= count
    shown += [f"… {left:,} earlier messages are left out."] * bool(left)
    return "\n".join(reversed(shown)) or f"The console has no {'errors' if errors_only else 'messages'}."


def _masked(message: ConsoleMessage, masker: Masker) -> str:
    [text] = masked_fields([message], masker).values()
    return clip(legible(_ADDRESS.sub(lambda found: masked_address(found[0], masker), text)), _MESSAGE_CHARS)
