"""Separating what a model says from what it thought first."""

import re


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
