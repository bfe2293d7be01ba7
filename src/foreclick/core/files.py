"""Files on disk: writes that a kill cannot leave half done, locks, private files, and saved settings."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from foreclick.core.errors import ForeclickError

LOCK_FILE = ".foreclick.lock"
MAX_SETTINGS_BYTES = 1 << 20
MAX_NESTING = 200  # Also the limit of pydantic's JSON parser, which reads logins and a mirror's files.
TOO_DEEP = f"nests too deeply: the limit is {MAX_NESTING} levels"

# tomllib takes quadratic time and memory for the parts of a dotted key, so they are counted first.
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_SITE_FILE = re.compile(r"([^?\0]*?\.toml)(/.*)?", re.IGNORECASE | re.DOTALL)
_DOTTED_KEY = re.compile(rf"(?:{_KEY_PART})++")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only when the block completes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder for one command at a time. The lock goes with its process, however that ends."""
    try:
        lock = FileLock(folder / LOCK_FILE, thread_local=False).acquire(blocking=False)
    except Timeout:
        raise ForeclickError(f"Another command is writing to {folder}. Wait for it to end.") from None
    with lock:
        yield


def make_private_folder(folder: Path) -> None:
    """Create a folder for its owner alone. One that exists may hold other things, and stays as it is."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def make_private_file(file: Path) -> None:
    """Create an empty file for its owner alone, or take away what others may do with one that exists."""
    # An existing file is not opened: closing it would drop the locks that SQLite holds in this process.
    with suppress(FileExistsError):
        os.close(os.open(file, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    _restrict_to_owner(file)


def _restrict_to_owner(file: Path) -> None:
    # It may be gone, belong to another user, or lie on a disk that has no modes.
    with suppress(OSError):
        if (mode := file.stat().st_mode) & 0o077:
            file.chmod(mode & 0o700)


def nests_too_deeply(data: object) -> bool:
    level = [data] if isinstance(data, dict | list) else []
    for _ in range(MAX_NESTING):
        items = (item for each in level for item in (each.values() if isinstance(each, dict) else each))
        if not (level := [item for item in items if isinstance(item, dict | list)]):
            return False
    return True


def written_path(path: str | Path, beside: Path) -> Path:
    """Resolve a path that a file in the folder `beside` names. A ~ that is nobody's home stays."""
    return beside / os.path.expanduser(path)  # noqa: PTH111


def site_file_in(place: str, beside: Path = Path()) -> tuple[Path, str] | None:
    """Split a place such as "app/site.toml/orders" into the file, and the page's path if it has one."""
    found = _SITE_FILE.fullmatch(place)
    return (written_path(found[1], beside), found[2] or "") if found and "://" not in found[1] else None


def read_saved(file: Path, name: str, max_bytes: int = MAX_SETTINGS_BYTES) -> str:
    """Read a settings, prompt or login file as text. `name` is what an error calls it."""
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
