"""The latest console messages, uncaught errors and failed requests of a profile's pages."""

import json
from collections import deque
from http import HTTPStatus
from typing import Literal, NamedTuple

from foreclick.browser.cdp import Json
from foreclick.browser.scripts import CLIPBOARD, LEFT_BEHIND, MUTED, NO_TAB_OPENED

ConsoleLevel = Literal["error", "warning", "log"]

MESSAGES_KEPT = 200
_CHARS_KEPT, _MOST_VALUES = 4000, 20
_LEVELS: dict[str, ConsoleLevel] = {"error": "error", "assert": "error", "warning": "warning"}


class ConsoleMessage(NamedTuple):
    """Its text is not masked."""

    level: ConsoleLevel
    text: str


class ConsoleLog:
    """`count` and `errors` also count the messages that have been dropped."""

    def __init__(self) -> None:
        self.messages: deque[ConsoleMessage] = deque(maxlen=MESSAGES_KEPT)
        self.count = self.errors = 0

    def hear(self, event: str, details: Json) -> None:
        """Take any event of a tab or frame."""
        if event == "Runtime.consoleAPICalled":
            values = details["args"][:_MOST_VALUES]
            if values and values[0].get("value") not in (CLIPBOARD, LEFT_BEHIND, MUTED, NO_TAB_OPENED):
                self._add(_LEVELS.get(details["type"], "log"), " ".join(map(_text_of, values)))
        elif event == "Runtime.exceptionThrown":
            thrown = details["exceptionDetails"]
            what = _text_of(thrown["exception"]) if "exception" in thrown else ""
            self._add("error", f"{thrown['text']} {what}".strip())
        elif event == "Network.responseReceived" and details["response"]["status"] >= HTTPStatus.BAD_REQUEST:
            reply = details["response"]
            self._add("error", f"{reply['url'].partition('?')[0]} answered {reply['status']}")

    def _add(self, level: ConsoleLevel, text: str) -> None:
        self.messages.append(ConsoleMessage(level, text[:_CHARS_KEPT]))
        self.count += 1
        self.errors += level == "error"


def _text_of(value: Json) -> str:
    """Chromium describes an object by its first properties, and an error by its stack."""
    preview = value.get("preview")
    if preview and value.get("subtype") in (None, "array"):
        shown = {each["name"]: _shown(each) for each in preview["properties"]}
        return json.dumps(list(shown.values()) if value.get("subtype") else shown, ensure_ascii=False)
    return str(value.get("description", value.get("value", value["type"])))[:_CHARS_KEPT]


def _shown(about: Json) -> str:
    """Chromium cuts the middle out of a long text, and what is left of a secret would not be masked."""
    text = str(about.get("value", about["type"]))
    return "…" if about["type"] == "string" and "…" in text else text
