"""Text that people write and save: how large it may be, how deeply it may nest, and how it is decoded."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from foreclick.core.errors import ForeclickError

MAX_SETTINGS_BYTES = 1 << 20
MAX_NESTING = 200  # Also the limit of pydantic's JSON parser, which reads logins and a mirror's files.
TOO_DEEP = f"nests too deeply: the limit is {MAX_NESTING} levels"

# tomllib takes quadratic time and memory for the parts of a dotted key, so they are counted first.
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DOTTED_KEY = re.compile(rf"(?:{_KEY_PART})++")


def nests_too_deeply(data: object) -> bool:
    level = [data] if isinstance(data, dict | list) else []
    for _ in range(MAX_NESTING):
        items = (item for each in level for item in (each.values() if isinstance(each, dict) else each))
        if not (level := [item for item in items if isinstance(item, dict | list)]):
            return False
    return True


def written_path(path: str | Path, beside: Path) -> Path:
    """A path that a file in the folder `beside` names. A ~ that is nobody's home stays as it is."""
    return beside / os.path.expanduser(path)  # noqa: PTH111


def read_saved(file: Path, name: str, max_bytes: int = MAX_SETTINGS_BYTES) -> str:
    """A settings, prompt or login file. `name` is what an error calls it."""
    try:
        if file.stat().st_size > max_bytes:
            raise ForeclickError(
                f"{name} is over the limit of {max_bytes >> 20} MB. Check that it is the right file"
            )
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ForeclickError(f"cannot read {name}. Save it as UTF-8 text") from None
    except (OSError, ValueError) as error:  # No path can hold a null character.
        why = getattr(error, "strerror", error)
        raise ForeclickError(f"cannot read {name}: {why}. Check its path") from None


def read_toml(file: Path) -> dict[str, Any]:
    text = read_saved(file, f"the settings {file}")
    for key in _DOTTED_KEY.finditer(text):
        if key[0].count(".") >= MAX_NESTING:
            line = text.count("\n", 0, key.start()) + 1
            raise ForeclickError(f"{file}, line {line}: a key {TOO_DEEP}. Shorten it")
    try:
        settings = tomllib.loads(text)
    except ValueError as error:
        raise ForeclickError(f"{file} is not valid TOML: {error}. {_toml_advice(text, error)}") from None
    except RecursionError:
        settings = None
    if settings is None or nests_too_deeply(settings):
        raise ForeclickError(f"{file} {TOO_DEEP}. Check its brackets")
    return settings


def _toml_advice(text: str, error: ValueError) -> str:
    at = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(at[1]) - 1 if at else -1]
    if re.search("[\u2018\u2019\u201c\u201d\u00a0]", line):
        return "Type plain quotes and spaces there, in place of a word processor's"
    if "\\" in line:
        return "Write a path with / or in single quotes"
    if re.search("overwrite|twice", str(error)):
        return "Give each heading and setting once"
    return "Write name = value, with quotes around text"
