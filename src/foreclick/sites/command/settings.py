"""Reading a `site.toml`, and filling in its command."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from foreclick.core.errors import ForeclickError
from foreclick.core.files import read_toml, written_path

EXAMPLE = 'command = "myapp serve --port {port} --data {state}"'

_KEYS = ("command", "state", "login", "start", "database", "noise", "data", "env")
_OF_DATABASE = ("database", *(f"database.{part}" for part in ("name", "host", "port", "user", "password")))
_NAMES = ("port", "state", "folder", *_OF_DATABASE)
_PLACEHOLDER = re.compile(r"(?<!\$)\{ *([A-Za-z][\w.]*) *\}")
_GAINS_PRIVILEGES = re.compile(r"(?<![\w.-])(?:sudo|su|doas|pkexec|podman|snap|flatpak)(?![\w.-])")
_SHELL_PART = re.compile(rf"""\\.|['"]|{_PLACEHOLDER.pattern}""")


@dataclass(frozen=True)
class SiteFile:
    """What a `site.toml` says, with its paths resolved."""

    path: Path
    command: str | tuple[str, ...] = field(repr=False)
    state: Path | None
    login: Path | None
    start: str
    database: str = field(repr=False)
    env: Mapping[str, str] = field(repr=False)
    noise: tuple[str, ...] = ()
    data: tuple[str, ...] = ()

    def words(self, values: Mapping[str, str]) -> list[str]:
        """Return the program to run and its arguments."""
        if isinstance(self.command, str):
            return ["/bin/sh", "-c", _filled_for_shell(self.command, values)]
        return [_filled(word, values) for word in self.command]

    def environment(self, values: Mapping[str, str]) -> dict[str, str]:
        return {name: _filled(text, values) for name, text in self.env.items()}

    @cached_property
    def needs_privileges(self) -> bool:
        """Whether its command gains some, which a process that an ordinary user has confined cannot."""
        words = self.text.split()
        programs = (shutil.which(each) or "" for each in words)  # A snap is a link in /snap/bin.
        return os.geteuid() != 0 and bool(_GAINS_PRIVILEGES.search(" ".join((*words, *programs))))

    @property
    def text(self) -> str:
        """All that may hold a placeholder."""
        words = [self.command] if isinstance(self.command, str) else self.command
        return "\n".join([*words, *self.env.values()])


def read_site_file(path: Path) -> SiteFile:
    given, path = read_toml(path), path.parent.resolve() / path.name
    try:
        site = _site_of(given, path)
        _check_placeholders(site)
        _check_paths(site)
    except ValueError as error:
        raise ForeclickError(f"{path}: {error}") from None
    return site


def _site_of(given: dict[str, Any], path: Path) -> SiteFile:
    if unknown := [key for key in given if key not in _KEYS]:
        close = get_close_matches(unknown[0].lower(), _KEYS, 1)
        fix = f"Did you mean `{close[0]}`?" if close else f"The settings are: {', '.join(_KEYS)}."
        raise ValueError(f"there is no setting `{unknown[0]}`. {fix}")
    if not isinstance(env := given.get("env", {}), dict):
        raise ValueError('`env` must be a table. Write [env], and under it lines such as NAME = "value".')
    if misplaced := [key for key in env if key in _KEYS and key not in given]:
        raise ValueError(f"`{misplaced[0]}` stands under [env]. Move it above that heading.")
    if bad := [name for name in env if not re.fullmatch(r"[^=\0]+", name)]:
        raise ValueError(f"no variable can be named {bad[0]!r}. Rename it under [env].")
    state, login, start, database = (_text(given, key) for key in ("state", "login", "start", "database"))
    if "://" in start.partition("?")[0]:
        raise ValueError('`start` is a path on the app, with no host. Write one such as start = "/admin/".')
    return SiteFile(
        path=path,
        command=_command(given.get("command")),
        state=written_path(state, path.parent).resolve() if state else None,
        login=written_path(login, path.parent) if login else None,
        start="/" + start.lstrip("/"),
        database=database,
        env={name: _word(value, f"env.{name}") for name, value in env.items()},
        noise=_names(given, "noise"),
        data=_names(given, "data"),
    )


def _names(given: dict[str, Any], key: str) -> tuple[str, ...]:
    names = given.get(key, [])
    if key == "data" and isinstance(names, str) and "state" not in given:
        raise ValueError("the folder that the app changes is named `state`. Write that in place of `data`.")
    return tuple(_word(each, key).strip() for each in (names if isinstance(names, list) else [names]))


def _text(given: dict[str, Any], key: str) -> str:
    if not isinstance(value := given.get(key, ""), str):
        raise ValueError(f"`{key}` must be one text, in quotes.")
    return _word(value, key).strip()


def _word(value: object, key: str) -> str:
    if not isinstance(value, str | int | float) or "\0" in str(value):
        raise ValueError(f"`{key}` must be text or a number, with no null character.")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _command(given: object) -> str | tuple[str, ...]:
    if isinstance(given, list) and len(given) == 1 and "{" in str(given[0]) and " " in str(given[0]):
        raise ValueError(
            "`command` is a list of one text. Leave out the brackets, or give each word by itself."
        )
    if isinstance(given, list) and given:
        return tuple(_word(each, f"command.{at}") for at, each in enumerate(given))
    if not (isinstance(given, str) and given.strip()):
        raise ValueError(f"`command` must say how the app starts, as in {EXAMPLE}.")
    return _word(given, "command").strip()


def _check_placeholders(site: SiteFile) -> None:
    used = set(_PLACEHOLDER.findall(site.text))
    # Any other word in braces is the app's own, as in a log format.
    for name in sorted(used.difference(_NAMES)):
        if close := get_close_matches(name.lower(), _NAMES, 1, cutoff=0.8):
            raise ValueError(f"there is no placeholder {{{name}}}. Did you mean {{{close[0]}}}?")
    for name in {"port", "state", "database"} - used:
        if f"${{{name}}}" in site.text:
            raise ValueError(f"a placeholder has no dollar sign. Write {{{name}}} in place of ${{{name}}}.")
    if "port" not in used:
        raise ValueError(
            f"each fork needs a port of its own. Put {{port}} in `command` or `env`, as in {EXAMPLE}."
        )
    if not (site.state or site.database):
        raise ValueError('name the folder that holds all that the app changes, as in state = "data".')
    for key, names in (("state", {"state"}), ("database", {"database", "database.name"})):
        if getattr(site, key) and used.isdisjoint(names):
            raise ValueError(
                f"the app would change your own `{key}`, and not a copy. Put {{{key}}} in `command` or `env`."
            )
        if not getattr(site, key) and any(name.partition(".")[0] == key for name in used & set(_NAMES)):
            raise ValueError(f"{{{key}}} is used, but `{key}` is not set. Add it.")


def _check_paths(site: SiteFile) -> None:
    if site.state and not site.state.exists():
        raise ValueError(f"`state` names {site.state}, which does not exist. Correct it, or make the folder.")
    if site.login and not site.login.is_file():
        raise ValueError(
            f"`login` names {site.login}, which is no file. Make one with `foreclick login URL`."
        )


def _filled(text: str, values: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text)


def _filled_for_shell(command: str, values: Mapping[str, str]) -> str:
    """Each value stays text, whether or not its placeholder stands in quotes."""
    quote = ""

    def fill(found: re.Match[str]) -> str:
        nonlocal quote
        if found[0] in ("'", '"') and quote in ("", found[0]):
            quote = "" if quote else found[0]
        elif found[0] == "\\'" and quote == "'":  # A backslash escapes nothing there.
            quote = ""
        if (value := values.get(found[1] or "")) is None:
            return found[0]
        return value if shlex.quote(value) == value else quote + shlex.quote(value) + quote

    return _SHELL_PART.sub(fill, command)
