"""The `site.toml` files that this user has started. A store, which may be anyone's, starts only those."""

import os
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from foreclick.arena.catalogue import site_in
from foreclick.core.errors import Unscored
from foreclick.core.files import site_file_in
from foreclick.core.text import digest


def app_in(place: str, beside: Path = Path()) -> tuple[Path, str] | None:
    """Give the `site.toml` and the page that a place names. A page of the arena may end in .toml too."""
    found = site_file_in(place, beside)
    return found if found and (not site_in(place) or found[0].is_file()) else None


def remember_app(file: Path) -> None:
    with suppress(OSError):
        (note := _note_of(file)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        note.touch()


def require_known_apps(places: Iterable[str]) -> None:
    """Raise if a place that was read from a store would run a command that the user has never run."""
    for place in places:
        if not (found := app_in(place)):
            continue
        with suppress(OSError):
            if found[0].is_file() and _note_of(found[0]).exists():
                continue
        raise Unscored(
            "site",
            f"{found[0]} runs a command, and you have not started that file as it is now. If you trust it, "
            f"start it once with `foreclick check {shlex.quote(str(found[0]))}`, and try again.",
        )


def _note_of(file: Path) -> Path:
    """The same command may be another program in another folder."""
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache, "foreclick", "apps", digest(file.parent.resolve() / file.name, file.read_bytes()))
