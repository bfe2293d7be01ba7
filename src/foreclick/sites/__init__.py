"""Servers that fork: each episode has a private copy of the state, which a cookie names."""

import re
from collections.abc import Iterable

from foreclick.core.protocols import COPY_COOKIE

SHARED_COPY = ""  # The copy of visitors who name none.
NAMED_COPY = re.compile(rf"(?:^|;\s*){COPY_COOKIE}=([^;]*)")
# The content policy under which a page loads nothing from another origin.
OFFLINE_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
# The browser's options on a site of ours. A busy machine can take longer than the usual cap to load a page.
REPEATABLE = {"seed": 0, "settle_seconds": 10}


def is_textual(content_type: str) -> bool:
    """Whether a reply of this type may hold addresses."""
    return any(each in content_type for each in ("text/", "json", "javascript", "xml"))


def place_of(url: str, name: str, origins: Iterable[str]) -> str | None:
    """Put `name` in place of an address's origin, if that is one of the `origins`."""
    return next((name + url.removeprefix(at) for at in origins if url.startswith(f"{at}/")), None)
