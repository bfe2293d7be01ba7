"""The rules file: which writes are sent, refused or asked about, whatever they look like."""

import glob
import json
import logging
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from foreclick.core.errors import ForeclickError
from foreclick.core.files import read_saved, read_toml, write_text
from foreclick.core.text import encodable, legible
from foreclick.guarding.write import Write

log = logging.getLogger(__name__)

RuleName = Literal["refuse", "allow", "ask"]

DEFAULT_RULES = "foreclick-rules.toml"
_HEAD = """\
# Rules for `foreclick guard`, which reads this file again whenever it changes.
# A write fits a rule if it fits all of its lines. In `url`, * stands for any text within
# one step of the path, and a last /** for all that follows. [[refuse]] comes before
# [[allow]], and that before [[ask]]. [[allow]] covers a write that cannot be undone
# only with `irreversible = true`.
version = 1
"""
_ID = re.compile(r"\d+|•+|(?=.*\d)[\da-f-]{16,}", re.IGNORECASE)
_ADDRESS = re.compile(r"(?:https?|wss?)://[^/?#\s]+(?:/[^?#\s]*)?", re.IGNORECASE)


class GuardRule(BaseModel):
    """A line that is left out fits any write."""

    model_config = ConfigDict(extra="forbid", strict=True)

    method: str | None = None
    url: str
    control: str | None = None
    fields: dict[str, str] = {}
    irreversible: bool = False

    @field_validator("url")
    @classmethod
    def _is_address(cls, url: str) -> str:
        if not _ADDRESS.fullmatch(url) or "**" in url.removesuffix("/**"):
            raise ValueError(
                'give one such as "https://example.com/cart/*", with no query and ** only as its last step'
            )
        _steps_of(url)
        return url

    @field_validator("method")
    @classmethod
    def _is_method(cls, method: str) -> str:
        if not re.fullmatch("[A-Za-z-]+", method):
            raise ValueError('give one, such as "POST" or "WEBSOCKET"')
        return method

    @classmethod
    def like(cls, write: Write) -> Self:
        """Make the rule for this write on any record."""
        origin, *steps = _steps_of(write.url.replace("*", "%2A"))
        url = "/".join([origin, *("*" if _ID.fullmatch(each) else each for each in steps)])
        rest = {"fields": dict(write.commands), "irreversible": write.preview.irreversible}
        return cls.model_validate({"method": write.method, "url": url, "control": write.control, **rest})

    def fits(self, write: Write) -> bool:
        given = {**write.fields, **write.commands}
        is_same = (
            self.control is None or legible(self.control) == legible(write.control)
        ) and self.fields.items() <= given.items()
        return (
            is_same and (self.method or write.method).upper() == write.method and self.fits_address(write.url)
        )

    def fits_address(self, url: str) -> bool:
        """Escapes are undone, since a browser sends "/über" as "/%C3%BCber"."""
        wanted, given = _steps_of(self.url), [unquote(each) for each in _steps_of(url)]
        if wanted[-1] == "**":
            wanted, given = wanted[:-1], given[: len(wanted) - 1]
        patterns = ("*".join(glob.escape(unquote(part)) for part in each.split("*")) for each in wanted)
        return len(wanted) == len(given) and all(map(fnmatchcase, given, patterns))

    def __str__(self) -> str:
        lines = {name: _in_toml(value) for name, value in self.model_dump(exclude_defaults=True).items()}
        return "".join(f"{name} = {value}\n" for name, value in lines.items())


class _RulesFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: Literal[1] = 1
    refuse: list[GuardRule] = []
    allow: list[GuardRule] = []
    ask: list[GuardRule] = []


class GuardRules:
    """A file that is missing has no rules. One that breaks while the guard runs allows nothing."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._stamp, self._rules = self._stamp_now(), _read(file)

    def verdict(self, write: Write) -> RuleName | None:
        rules = self._current()
        if any(each.fits(write) for each in rules.refuse):
            return "refuse"
        if any(each.fits(write) and each.irreversible >= write.preview.irreversible for each in rules.allow):
            return "allow"
        return "ask" if any(each.fits(write) for each in rules.ask) else None

    def names_get(self, url: str) -> bool:
        rules = self._current()
        return any(
            (each.method or "").upper() == "GET" and each.fits_address(url)
            for each in (*rules.refuse, *rules.ask)
        )

    def allow(self, writes: Sequence[Write]) -> None:
        """Add to the end of the file, so that a person's own rules and comments stay."""
        earlier = read_saved(self.file, f"the rules {self.file}") if self.file.exists() else ""
        try:
            added = dict.fromkeys(f"\n[[allow]]\n{GuardRule.like(each)}" for each in writes)
            text = (earlier.strip() or _HEAD.strip()) + "\n" + "".join(added)
            tomllib.loads(text)
            write_text(self.file.resolve(), text)
        except (ValueError, OSError) as error:
            why = getattr(error, "strerror", "it would not be valid")
            raise ForeclickError(f"No rule could be added to {self.file}: {why}. Check the file.") from None

    def _current(self) -> _RulesFile:
        if (stamp := self._stamp_now()) != self._stamp:
            self._stamp = stamp
            try:
                self._rules = _read(self.file)
            except ForeclickError as error:
                log.warning("%s. Until then, no rule allows a write.", str(error).rstrip("."))
                self._rules = self._rules.model_copy(update={"allow": []})
        return self._rules

    def _stamp_now(self) -> object:
        with suppress(OSError):
            return (found := self.file.stat()).st_mtime_ns, found.st_size
        return None


def _read(file: Path) -> _RulesFile:
    try:
        return _RulesFile.model_validate(read_toml(file) if file.exists() else {})
    except ValidationError as error:
        problem = error.errors()[0]
        raise ForeclickError(
            f"{file}, {_place(problem['loc'])}: {_advice(problem['type'], problem['msg'])}."
        ) from None


def _place(path: Sequence[str | int]) -> str:
    match path:
        case [name, int(number), *rest]:
            return ", ".join([f"[[{name}]] number {number + 1}", *(f"`{each}`" for each in rest)])
    return f"`{path[0]}`"


def _advice(kind: str, message: str) -> str:
    return {
        "extra_forbidden": "that name is not known. The file has [[allow]], [[ask]] and [[refuse]], "
        f"and each of those has {', '.join(GuardRule.model_fields)}",
        "literal_error": "only `version = 1`, with no quotes, can be read. Or upgrade Foreclick",
        "list_type": "write each rule under a heading with two brackets, such as [[allow]]",
        "missing": "every rule needs one",
        "string_type": "put quotes around its value",
    }.get(kind, message.removeprefix("Value error, "))


def _steps_of(url: str) -> list[str]:
    parts = urlsplit(url)
    host = parts.netloc.lower().removesuffix(":443" if parts.scheme in ("https", "wss") else ":80")
    return [
        f"{parts.scheme}://{host if host.isascii() else host.encode('idna').decode()}",
        *parts.path.rstrip("/").split("/")[1:],
    ]


def _in_toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_in_toml(name)} = {_in_toml(each)}" for name, each in value.items()) + " }"
    return encodable(json.dumps(value, ensure_ascii=False)).replace("\x7f", "\\u007f")
