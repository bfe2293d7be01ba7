"""A field's `pattern`: whether a text fits it, and a text that does.

A page's pattern is parsed and never run, since a careless one can keep `re` busy for hours.
"""

import re
import string
import warnings
from collections.abc import Iterator
from functools import cache
from itertools import cycle
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_Items = list[tuple[Any, Any]]  # A parsed pattern: each operation, with its argument.

_PROPERTY = re.compile(r"\\p\{(\w+)\}")
_STAND_INS = {"Lu": "A-Z", "Ll": "a-z", "L": "A-Za-z", "N": "0-9", "Nd": "0-9"}
_CATEGORIES = {"DIGIT": r"\d", "WORD": r"\w", "SPACE": r"\s"}
_CHARACTERS = string.ascii_letters + "1234567890" + string.punctuation + " "
_USUAL_REPEATS, _LONGEST = 8, 200


def fits_pattern(pattern: str, text: str) -> bool:
    """Whether the whole text fits. A pattern that cannot be read takes any text, as in a browser."""
    items = _parse(pattern)
    return items is None or len(text) in _ends(items, text, {0})


def text_for_pattern(pattern: str, letters: str) -> str:
    """A text that fits, spelled with `letters` where the pattern allows. Empty if none was found."""
    text = _spell(_parse(pattern) or [], cycle(letters))
    return text if fits_pattern(pattern, text) else ""


@cache
def _parse(pattern: str) -> _Items | None:
    def stand_in(found: re.Match[str]) -> str:
        before, letters = pattern[: found.start()], _STAND_INS.get(found[1], "_")
        return letters if before.rfind("[") > before.rfind("]") else f"[{letters}]"

    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_parser.parse(_PROPERTY.sub(stand_in, pattern))) if pattern else None
    except (re.error, OverflowError, RecursionError):
        return None


def _ends(items: _Items, text: str, starts: set[int]) -> set[int]:
    """Every position at which a match from one of `starts` can end."""
    for operation, argument in items:
        match operation.name:
            case "SUBPATTERN":
                starts = _ends(argument[-1], text, starts)
            case "BRANCH":
                starts = {end for each in argument[1] for end in _ends(each, text, starts)}
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, repeated = argument
                for _ in range(min(least, len(text) + 1)):
                    starts = _ends(repeated, text, starts)
                newest = starts
                for _ in range(min(most - least, len(text))):
                    if not (newest := _ends(repeated, text, newest) - starts):
                        break
                    starts = starts | newest
            case "ASSERT" | "ASSERT_NOT" if argument[0] > 0:
                wanted = operation.name == "ASSERT"
                starts = {at for at in starts if bool(_ends(argument[1], text, {at})) == wanted}
            case "AT" if "BOUNDARY" not in argument.name:
                starts = starts & {0 if "BEGINNING" in argument.name else len(text)}
            case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
                starts = {at + 1 for at in starts if at < len(text) and _takes(operation, argument, text[at])}
    return starts


def _takes(operation: Any, argument: Any, char: str) -> bool:
    match operation.name:
        case "LITERAL" | "NOT_LITERAL":
            return (ord(char) == argument) is (operation.name == "LITERAL")
        case "RANGE":
            return bool(argument[0] <= ord(char) <= argument[1])
        case "CATEGORY":
            is_in = bool(re.match(_CATEGORIES[argument.name.rpartition("_")[2]], char))
            return is_in != ("NOT" in argument.name)
        case "IN":
            is_in = any(_takes(part, setting, char) for part, setting in argument)
            return is_in is not (argument[0][0].name == "NEGATE")
    return bool(operation.name == "ANY")


def _spell(items: _Items, letters: Iterator[str]) -> str:
    text = ""
    for operation, argument in items:
        match operation.name:
            case "SUBPATTERN":
                text += _spell(argument[-1], letters)
            case "BRANCH":
                text += max((_spell(each, letters) for each in argument[1]), key=bool)
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, repeated = argument
                is_run = len(repeated) == 1 and repeated[0][0].name in ("IN", "ANY", "NOT_LITERAL")
                for _ in range(max(least, min(most, _USUAL_REPEATS) if is_run and most > 1 else 0)):
                    if len(text := text + (part := _spell(repeated, letters))) > _LONGEST or not part:
                        break
            case "LITERAL":
                text += chr(argument)
            case "NOT_LITERAL" | "ANY" | "IN":
                letter = next(letters)
                choices = f"{letter}{letter.upper()}{ord(letter) % 9 + 1}{_CHARACTERS}"
                text += next((char for char in choices if _takes(operation, argument, char)), "")
    return text
