"""The JavaScript that runs in pages. Values always reach it as JSON, never as source."""

import json
from functools import cache
from importlib.resources import files

WATCHER = 'window[Symbol.for("foreclick")]'
DATABASES = 'window[Symbol.for("foreclick databases")]'
HAND_FRAME = 'globalThis[Symbol.for("foreclick sockets")]'
LEFT_BEHIND = "foreclick: the session's storage holds"
MUTED = "foreclick: a message was not sent to"
CLIPBOARD = "foreclick: the clipboard is used"
NO_TAB_OPENED = "foreclick: no tab was opened"
BACKGROUND = "foreclickBackground"  # In the call stack of whatever a timer that is not waited for does.


@cache
def script(name: str, package: str = __name__) -> str:
    return f"(\n{files(package).joinpath(f'{name}.js').read_text(encoding='utf-8')})"


def call(function: str, *values: object) -> str:
    """Write the expression that calls a JavaScript function with these values."""
    return f"{function}({', '.join(map(json.dumps, values))})"
