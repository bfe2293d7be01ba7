"""Having a model choose by letter. Only its `<answer>` field counts."""

import re
from string import ascii_uppercase

from foreclick.core.replies import asking_again, tagged
from foreclick.core.types import Message, Reply

LETTERS = ascii_uppercase

_LETTER = re.compile(r"\W*(?:(?:state|page|option) )?([A-Z])\W*", re.I | re.A)


def choices(count: int) -> str:
    """Such as "A, B or C"."""
    return f"{', '.join(LETTERS[: count - 1])} or {LETTERS[count - 1]}"


def write_choice(position: int) -> str:
    """A well-formed reply."""
    return f"<answer>{LETTERS[position]}</answer>"


def read_choice(reply: Reply, count: int) -> int | None:
    letter = _LETTER.fullmatch(tagged(reply.text, "answer") or "")
    position = LETTERS.index(letter[1].upper()) if letter else count
    return position if position < count else None


def correction(reply: Reply, count: int) -> list[Message]:
    return asking_again(reply, f"Reply with one letter, {choices(count)}, between <answer> and </answer>.")
