"""The script that runs in each document before the page's own."""

import json

from foreclick.browser.chance import SharedChance
from foreclick.browser.options import Options
from foreclick.browser.scripts import CLIPBOARD, LEFT_BEHIND, MUTED, WATCHER, call, script


def prelude_for(options: Options, chance: SharedChance, step: int, read_only: bool) -> str:
    """Write the script that runs before the scripts of a document that loads during `step`."""
    cap_ms = options.cap_seconds * 1000
    clock = "null"
    if options.clock:
        clock = "() => " + call(script("clock"), options.clock.timestamp() * 1000 + step * (cap_ms + 1000))
    sockets = call(script("mute"), MUTED) if read_only else ""
    is_live = not (options.site or options.reset)  # Elsewhere a replay brings everything back.
    kept = f"{script('loaded')}({script('database')}, {json.dumps(LEFT_BEHIND)})" if is_live else ""
    restless = f"{script('restless')}({script('place')})"
    parts = ", ".join(map(script, ("misses", "messages", "replies")))
    watch = f"{script('watch')}({cap_ms}, {clock}, {chance.for_documents()}, {restless}, {parts})"
    return f"if (!{WATCHER}) {{ {kept}; {watch}; {sockets}; {call(script('clipboard'), CLIPBOARD)} }}"
