"""Keys, by the names that Playwright and the agents' papers use, on a US layout."""

import asyncio
import string
import sys
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from foreclick.browser.cdp import Json, Session
from foreclick.core.errors import ActionError


class Key(NamedTuple):
    name: str
    code: str = ""
    number: int = 0  # Windows' virtual key code, which Chromium uses everywhere.
    text: str = ""


_BITS = {"Alt": 1, "Control": 2, "Meta": 4, "Shift": 8}
_MODIFIERS = {"Shift": 16, "Control": 17, "Alt": 18, "Meta": 91}
_SHORTCUT = "Meta" if sys.platform == "darwin" else "Control"
# On macOS the system, not the page, turns these shortcuts into edits.
_COMMANDS = {
    (_SHORTCUT, "a"): "selectAll", (_SHORTCUT, "z"): "undo", (_SHORTCUT, "Shift", "v"): "pasteAndMatchStyle",
    (_SHORTCUT, "c"): "copy", (_SHORTCUT, "x"): "cut", (_SHORTCUT, "v"): "paste",
    ("Control", "insert"): "copy", ("Shift", "delete"): "cut", ("Shift", "insert"): "paste",
}  # fmt: skip
_CLIPBOARD_COMMANDS = ("copy", "cut", "paste", "pasteAndMatchStyle")
_UNSHIFTED = "`1234567890-=[]\\;',./" + string.ascii_lowercase
_SHIFTED = dict(zip(_UNSHIFTED, '~!@#$%^&*()_+{}|:"<>?' + string.ascii_uppercase, strict=True))
_NAMED = {
    "Backspace": 8, "Tab": 9, "Pause": 19, "CapsLock": 20, "Escape": 27, "PageUp": 33, "PageDown": 34,
    "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40, "Insert": 45,
    "Delete": 46, "ContextMenu": 93, **{f"F{number}": 111 + number for number in range(1, 13)},
}  # fmt: skip
_PUNCTUATION = {
    " ": ("Space", 32), ";": ("Semicolon", 186), "=": ("Equal", 187), ",": ("Comma", 188),
    "-": ("Minus", 189), ".": ("Period", 190), "/": ("Slash", 191), "`": ("Backquote", 192),
    "[": ("BracketLeft", 219), "\\": ("Backslash", 220), "]": ("BracketRight", 221), "'": ("Quote", 222),
}  # fmt: skip
_ALIASES = {
    "ctrl": "control", "cmd": "meta", "command": "meta", "option": "alt", "controlormeta": _SHORTCUT.lower(),
    "return": "enter", "\n": "enter", "\t": "tab", "esc": "escape", "del": "delete", "up": "arrowup",
    "down": "arrowdown", "left": "arrowleft", "right": "arrowright",
}  # fmt: skip

_PLAIN = [
    *(Key(char, f"Key{char.upper()}", ord(char.upper()), char) for char in string.ascii_lowercase),
    *(Key(char, f"Digit{char}", ord(char), char) for char in string.digits),
    *(Key(char, code, number, char) for char, (code, number) in _PUNCTUATION.items()),
]
_SPECIAL = [
    Key("Enter", "Enter", 13, "\r"),
    *(Key(name, name, number) for name, number in _NAMED.items()),
    *(Key(name, f"{name}Left", number) for name, number in _MODIFIERS.items()),
]
_BY_CHAR = {key.name: key for key in _PLAIN}
_BY_CHAR |= {upper: _BY_CHAR[lower]._replace(name=upper, text=upper) for lower, upper in _SHIFTED.items()}
_BY_NAME = {key.code.lower(): key for key in _PLAIN + _SPECIAL} | {key.name.lower(): key for key in _SPECIAL}


def key_named(name: str) -> Key:
    if key := _BY_CHAR.get(name) or _BY_NAME.get(_ALIASES.get(name.lower(), name.lower())):
        return key
    if len(name) == 1:
        return Key(name, text=name)
    raise ActionError(f"There is no key {name!r}. Name one such as 'a', 'Enter', 'ArrowDown' or 'Control+a'.")


def _keys_in(combination: str) -> list[Key]:
    """The keys of "Control+Shift+a", or of "Shift++"."""
    if len(combination) == 1:
        return [key_named(combination)]
    names = [*combination[:-2].split("+"), "+"] if combination.endswith("++") else combination.split("+")
    return [key_named(name.strip() or name) for name in names]


class Keyboard:
    """`prepare_clipboard` is told of a command before its key goes down, and says if it has done the work."""

    def __init__(self, session: Session, prepare_clipboard: Callable[[str], Awaitable[bool]]) -> None:
        self._session, self._prepare_clipboard = session, prepare_clipboard
        self.held: set[str] = set()

    @property
    def modifiers(self) -> int:
        return sum(_BITS.get(name, 0) for name in self.held)

    async def down(self, key: Key) -> None:
        self.held.add(key.name)
        command = _COMMANDS.get((*sorted(self.held & _BITS.keys()), key.name.lower()))
        if command in _CLIPBOARD_COMMANDS and await self._prepare_clipboard(command):
            return
        commands = [command] if command else []
        shown = self._shifted(key)
        text = "" if self.modifiers & ~_BITS["Shift"] else shown.text
        await self._send(
            "keyDown" if text else "rawKeyDown", shown, self.modifiers, text=text, commands=commands
        )

    async def up(self, key: Key) -> None:
        self.held.discard(key.name)
        await self._send("keyUp", self._shifted(key), self.modifiers)

    async def press(self, combination: str) -> None:
        keys = _keys_in(combination)
        for key in keys:
            await self.down(key)
        for key in reversed(keys):
            await self.up(key)

    async def type(self, text: str) -> None:
        for char in text:
            await (self.press(char) if char in _BY_CHAR or char == "\n" else self.insert(char))

    async def insert(self, text: str) -> None:
        await self._session.send("Input.insertText", text=text)

    async def strike(self, key: Key, text: str = "") -> None:
        """Press a key and insert `text` while it is down, whatever else is held. All are sent together."""
        down = self._send("keyDown" if key.text else "rawKeyDown", key, 0, text=key.text)
        inserted = [self._session.send("Input.insertText", text=text)] if text else []
        await asyncio.gather(down, *inserted, self._send("keyUp", key, 0))

    def _shifted(self, key: Key) -> Key:
        return _BY_CHAR[_SHIFTED[key.name]] if "Shift" in self.held and key.name in _SHIFTED else key

    def _send(self, kind: str, key: Key, modifiers: int, **more: object) -> asyncio.Future[Json]:
        details = {"type": kind, "key": key.name, "code": key.code, "windowsVirtualKeyCode": key.number}
        return self._session.send("Input.dispatchKeyEvent", **details, modifiers=modifiers, **more)
