"""What a model says, apart from what it thought first, and asking again if that cannot be read."""

import re

from foreclick.core.text import clip
from foreclick.core.types import Message, Reply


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


def answered(reply: Reply, tag: str) -> str:
    """As `tagged`, where a wrong reading would count as a verdict. Empty if there is none."""
    if reply.cut_off and not reply.text.lower().startswith(f"<{tag}>"):
        return ""  # It may be unfinished reasoning whose opening tag was in the chat template.
    return tagged(reply.text, tag) or ""


def asking_again(reply: Reply, reminder: str) -> list[Message]:
    """The same question would get the same reply, from the model or its cache."""
    said = clip(reply.text, 400) or "…"  # Some servers refuse an empty turn.
    return [Message("assistant", said), Message("user", f"I could not read that. {reminder}")]
