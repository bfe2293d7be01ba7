"""Reading a model's reply: its answer without its reasoning, a choice by letter, and asking again."""

import re
from string import ascii_uppercase

from foreclick.core.errors import Unscored
from foreclick.core.text import clip
from foreclick.core.types import Message, Reply

BOUNDARY = "model"
CUT_OFF = (
    "the reply was cut off while reasoning or answering. Raise max_tokens, "
    "or set extra_body.chat_template_kwargs.enable_thinking = false"
)
EMPTY = "the reply was empty. Check the server's log, or raise max_tokens"
LETTERS = ascii_uppercase

_LETTER = re.compile(r"\W*(?:(?:state|page|option) )?([A-Z])\W*", re.I | re.A)


def require_finished(reply: Reply) -> Reply:
    """Return the reply, or raise `Unscored` if it is cut off or empty."""
    if reply.cut_off or not reply.text.strip():
        raise Unscored(BOUNDARY, CUT_OFF if reply.cut_off else EMPTY)
    return reply


def without_reasoning(reply: str) -> str | None:
    """The text after any reasoning, or None when the reply was cut off while reasoning.

    Some chat templates write the opening tag themselves, so a closing tag counts alone.
    """
    answer = reply.rpartition("</think>")[2]
    return None if "<think>" in answer else answer.strip()


def tagged(reply: str, tag: str) -> str | None:
    """The text inside the last complete `<tag>…</tag>` of a reply."""
    found = re.findall(rf"<{tag}>((?:(?!<{tag}>).)*?)</{tag}>", reply, re.DOTALL | re.IGNORECASE)
    return found[-1].strip() if found else None


def asking_again(reply: Reply, reminder: str) -> list[Message]:
    """Return the messages that ask again. The same question would get the same reply."""
    said = clip(reply.text, 400)
    return [Message("assistant", said), Message("user", f"I could not read that. {reminder}")]


def choices(count: int) -> str:
    """List the first `count` letters, as in "A, B or C"."""
    return f"{', '.join(LETTERS[: count - 1])} or {LETTERS[count - 1]}"


def write_choice(position: int) -> str:
    """Return the well-formed reply that chooses this position."""
    return f"<answer>{LETTERS[position]}</answer>"


def read_choice(reply: Reply, count: int) -> int | None:
    """Return the position that the reply's `<answer>` field names, or None."""
    letter = _LETTER.fullmatch(tagged(reply.text, "answer") or "")
    position = LETTERS.index(letter[1].upper()) if letter else count
    return position if position < count else None


def correction(reply: Reply, count: int) -> list[Message]:
    return asking_again(reply, f"Reply with one letter, {choices(count)}, between <answer> and </answer>.")
