"""Servers that fork: each episode has a private copy of the state, which a cookie names."""

import re

from foreclick.core.protocols import COPY_COOKIE

SHARED_COPY = ""  # The copy of visitors who name none.
NAMED_COPY = re.compile(rf"(?:^|;\s*){COPY_COOKIE}=([^;]*)")
# The content policy under which a page loads nothing from another origin.
OFFLINE_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
# The browser's options on a site of ours. A busy machine can take longer than the usual cap to load a page.
REPEATABLE = {"seed": 0, "settle_seconds": 10}
