"""What is secret in a login."""

import re
from urllib.parse import quote, unquote

from foreclick.browser.login import Login

_TOKEN = re.compile(r"(?=[\w.+/-]*\d)[\w.+/-]{16,}")
_WORD = re.compile(r"[A-Za-z][a-z]{0,11}")
_SHORTEST_SECRET = 8


def secrets_of(login: Login) -> set[str]:
    """A short value, such as a language, also occurs by chance."""
    values = {unquote(cookie.value.strip('"')) for cookie in login.cookies}
    values |= {cookie.value for cookie in login.cookies}
    values |= {item.value for origin in login.origins for item in origin.localStorage}
    values |= {token for value in values for token in _TOKEN.findall(value)}
    long = {value for value in values if len(value) >= _SHORTEST_SECRET and not _is_plain(value)}
    return long | {quote(value, safe="", errors="replace") for value in long}


def _is_plain(value: str) -> bool:
    """A remembered address or word, such as "expanded", is no secret, and masking it would hide the site."""
    return value.startswith(("/", "http://", "https://")) or bool(_WORD.fullmatch(value))
