"""Each app's content is built once, and kept in a cache under a digest of all that it depends on."""

import logging
import os
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import IO

from filelock import FileLock

from foreclick.arena.catalogue import EPOCH, site_entry
from foreclick.core.errors import ForeclickError, how_to_install
from foreclick.core.text import clip, digest, legible

log = logging.getLogger(__name__)

DATABASE = "seed.sqlite"
_HOSTING = ("time-machine", "waitress", "whitenoise")
_PACKAGE = Path(__file__).parents[2]
# An app's content depends on these, `EPOCH`, and its own `app` and `seed`. Editing a task rebuilds nothing.
_SHARED_SOURCES = (
    "arena/company.py",
    "arena/host/django_apps.py",
    "arena/host/search.py",
    "sites/sqlite_diff.py",
)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "foreclick", "arena")


def seed_folder(site: str) -> Path:
    """Return the folder of a site's content, building it if need be. Other processes wait for the build."""
    app, root = site_entry(site).app, cache_folder()
    folder = root / f"{app}-{_version(site)}"
    if folder.is_dir():
        return folder
    root.mkdir(parents=True, exist_ok=True)
    with FileLock(root / f"{app}.lock"):
        if not folder.is_dir():
            log.info("Building the content of %s. This happens once.", site)
            _build(app, root / f"{app}.partial").rename(folder)
    return folder


def seed_rows(site: str, sql: str, *parameters: object) -> list[sqlite3.Row]:
    address = f"{(seed_folder(site) / DATABASE).as_uri()}?immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as db:
        db.row_factory = sqlite3.Row
        return db.execute(sql, parameters).fetchall()


def start_host(*arguments: object, errors: IO[bytes], sockets: Sequence[int] = ()) -> "subprocess.Popen[str]":
    """Start a process that builds or serves an app. It ends when its pipe closes, and not on Ctrl-C."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "foreclick.arena.host.server", *map(str, arguments)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        text=True,
        pass_fds=sockets,
        start_new_session=True,
        env=os.environ | {"PYTHONHASHSEED": "0"},  # Pages list what apps keep in sets.
    )


def last_error(errors: Path) -> str:
    lines = errors.read_text(errors="replace").strip().splitlines() or ["no output"]
    return f"{clip(legible(lines[-1]), 300)} (see {errors})"


def _build(app: str, scratch: Path) -> Path:
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    errors = scratch.with_suffix(".log")
    with errors.open("wb") as file, start_host("build", app, scratch, errors=file) as builder:
        if builder.wait():
            raise ForeclickError(f"The content of {app} could not be built: {last_error(errors)}.")
    return scratch


@cache
def _version(site: str) -> str:
    entry = site_entry(site)
    try:
        versions = [version(name) for name in (*_HOSTING, *entry.needs)][len(_HOSTING) :]
    except PackageNotFoundError as error:
        raise ForeclickError(f"The site {site} needs {error.name}. {how_to_install('arena')}") from None
    own = (_PACKAGE / "arena" / entry.app / part for part in ("app", "seed"))
    sources = [*sorted(file for part in own for file in part.rglob("*"))]
    sources += [_PACKAGE / name for name in _SHARED_SOURCES]
    contents = (each.read_bytes() for each in sources if each.is_file() and each.suffix != ".pyc")
    return digest(EPOCH, *versions, *contents)[:12]
