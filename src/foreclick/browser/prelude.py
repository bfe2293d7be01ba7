"""The scripts that run in each document before the page's own: `LIBRARY`, and then a call that starts it."""

import json

from foreclick.browser.chance import SharedChance
from foreclick.browser.network import STUB_PATH
from foreclick.browser.options import Options
from foreclick.browser.scripts import CLIPBOARD, LEFT_BEHIND, MUTED, call, script

_START = 'window[Symbol.for("foreclick start")]'
_PARTS = (
    "watch", "clock", "chance", "keyed", "restless", "place", "misses", "messages", "replies", "loaded",
    "database", "mute", "clipboard", "inert", "speculation",
)  # fmt: skip
_VALUES = {"stub": STUB_PATH, "notices": {"clipboard": CLIPBOARD, "leftBehind": LEFT_BEHIND, "muted": MUTED}}
_FUNCTIONS = ", ".join(f"{name}: {script(name)}" for name in _PARTS)
LIBRARY = f"{_START} = {script('start')}.bind(null, {{ {_FUNCTIONS}, ...{json.dumps(_VALUES)} }})"


def prelude_for(options: Options, chance: SharedChance, step: int, read_only: bool) -> str:
    """Write the call for the documents that load during `step`."""
    cap_ms = options.cap_seconds * 1000
    settings = {
        "cap": cap_ms,
        "time": options.clock and options.clock.timestamp() * 1000 + step * (cap_ms + 1000),
        "keepsStorage": not (options.site or options.reset),  # Elsewhere a replay brings everything back.
        "readOnly": read_only,
    }
    return call(_START, settings | chance.for_documents())
