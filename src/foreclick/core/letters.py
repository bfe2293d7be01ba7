"""Having a model choose by letter. Only its `<answer>` field counts."""

import re
from string import ascii_uppercase

from foreclick.core.replies import tagged
from foreclick.core.text import clip
from foreclick.core.types import Message, Reply

LETTERS = ascii_uppercase

_LETTER = re.compile(r"\W*(?:(?:state|page|option) )?([A-Z])\W*", re.I | re.A)
_REMINDER = "I could not read that. Reply with one letter, {choices}, between <answer> and </answer>."


def choices(count: int) -> str:
    """Such as "A, B or C"."""
    return f"{', '.join(LETTERS[: count - 1])} or {LETTERS[count - 1]}"


def write_choice(position: int) -> str:
    """A well-formed reply."""
    return f"<answer>{LETTERS[position]}</answer>"


def read_choice(reply: Reply, count: int) -> int | None:
    if reply.cut_off and not reply.text.lower().startswith("<answer>"):
        return None  # It may be unfinished reasoning whose opening tag was in the chat template.
    letter = _LETTER.fullmatch(tagged(reply.text, "answer") or "")
    position = LETTERS.index(letter[1].upper()) if letter else count
    return position if position < count else None


def correction(reply: Reply, count: int) -> list[Message]:
    """The turns that ask again. The same question would get the same reply, from the model or its cache."""
    said = clip(reply.text, 400) or "…"  # Some servers refuse an empty turn.
    return [Message("assistant", said), Message("user", _REMINDER.format(choices=choices(count)))]
