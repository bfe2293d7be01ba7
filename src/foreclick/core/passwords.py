"""Masking passwords wherever they turn up."""

import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

PASSWORD_LABEL = re.compile(r"pass(word|phrase|code)", re.IGNORECASE)
_SHORTEST_DISTINCTIVE = 6


def is_distinctive(password: str) -> bool:
    """Any other is masked only where it was typed, because it also occurs by chance."""
    return len(password) >= _SHORTEST_DISTINCTIVE and not PASSWORD_LABEL.fullmatch(password)


def bullets(password: str) -> str:
    return "•" * len(password)


def in_query(password: str) -> str:
    """As a browser's form writes it into a URL."""
    return quote_plus(password, safe="*", errors="replace").replace("~", "%7E")


def masked(text: str, passwords: Iterable[str]) -> str:
    """Each is found as it was typed, as a tree quotes it, and as a URL does."""
    for password in sorted(filter(None, passwords), key=len, reverse=True):
        quoted = repr(password)[1:-1], repr(f'{password}"')[1:-2]
        for spelling in (*quoted, password, in_query(password), quote(password, errors="replace")):
            text = text.replace(spelling, bullets(password))
    return text
