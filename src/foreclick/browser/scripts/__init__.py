"""The JavaScript that runs in pages. Values always reach it as JSON, never as source."""

import json
from functools import cache
from importlib.resources import files

from foreclick.browser.options import Options

WATCHER = 'window[Symbol.for("foreclick")]'
MUTED = "foreclick: a message was not sent to"
BACKGROUND = "foreclickBackground"  # In the call stack of whatever a timer that is not waited for does.


@cache
def script(name: str) -> str:
    return f"(\n{files(__name__).joinpath(f'{name}.js').read_text(encoding='utf-8')})"


def call(function: str, *values: object) -> str:
    return f"{function}({', '.join(map(json.dumps, values))})"


def prelude(options: Options, step: int, read_only: bool) -> str:
    """What runs before the scripts of a document that loads during `step`."""
    cap_ms = options.cap_seconds * 1000
    chance = "" if options.seed is None else call(script("chance"), f"{options.seed} {step}")
    clock = "null"
    if options.clock:
        clock = "() => " + call(script("clock"), options.clock.timestamp() * 1000 + step * (cap_ms + 1000))
    sockets = call(script("mute"), MUTED) if read_only else ""
    watch = f"{script('watch')}({cap_ms}, {clock}, {script('restless')}, {script('misses')})"
    return f"if (!{WATCHER}) {{ {chance}; {sockets}; {watch} }}"
