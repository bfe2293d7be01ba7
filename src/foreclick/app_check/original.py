"""The user's own state: what in it leads out of a copy, and whether it is still as it was."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from foreclick.app_check.findings import AppFinding, listed
from foreclick.app_check.outside import LOG
from foreclick.sites.command.files import SIDE_FILES, scan
from foreclick.sites.command.own_path import has_text, is_settings_file, pattern_of
from foreclick.sites.command.site import CommandSite

_CODE = re.compile(
    r"^/(?:usr|lib\w*|s?bin|nix)/|/(?:node_modules|site-packages|vendor)(?:/|$)|\.(?:so[.\d]*|py|php|js|css|rb)$"
)


def files_of(state: Path) -> Iterator[Path]:
    if not state.is_dir():
        return (path for ending in ("", *SIDE_FILES) if (path := Path(f"{state}{ending}")).exists())
    paths = (state / each for each in scan(state) if each)
    return (path for each in paths for e in ("", *SIDE_FILES) if os.path.lexists(path := Path(f"{each}{e}")))


def digests_of(state: Path) -> dict[Path, str]:
    return {path: _digest(path) for path in files_of(state)}


def ways_out(state: Path) -> list[AppFinding]:
    """Name the links that leave the state, and the files that name its own path."""
    own_path = pattern_of(state)
    links: dict[bool, list[str]] = {True: [], False: []}  # By whether they are likely to do harm.
    naming: dict[bool, list[Path]] = {True: [], False: []}
    for path in files_of(state):
        inner = f"/{path.relative_to(state if state.is_dir() else state.parent)}"
        if path.is_symlink():
            if not (target := Path(os.path.realpath(path))).is_relative_to(state):
                is_code = _CODE.search(str(target)) or (target.is_file() and os.access(target, os.X_OK))
                links[not (is_code or target.is_relative_to("/dev"))].append(f"{path} (to {target})")
        elif not LOG.search(inner) and path.suffix != ".pyc" and has_text(path, own_path):
            naming[is_settings_file(inner)].append(path)
    found = []
    for is_harmful in (True, False):
        if links[is_harmful]:
            text = (
                f"A link leads out of `state`, so all forks share what is there: {listed(links[is_harmful])}."
            )
            fix = (
                "Put what it leads to in its place." if is_harmful else "That is fine for what is only read."
            )
            found.append(AppFinding("outside", "failed" if is_harmful else "note", text, fix))
        if naming[is_harmful]:
            text = f"The path of your own `state` is written in {listed(naming[is_harmful])}."
            fix = (
                "A copy that uses it leaves itself. Make it relative, or have `command` set it from {state}."
            )
            found.append(AppFinding("outside", "failed" if is_harmful else "note", text, fix))
    return found


def state_finding(state: Path, before: dict[Path, str]) -> AppFinding:
    if changed := {path for path, _ in before.items() ^ digests_of(state).items()}:
        fix = "Have the app keep that under {state}, and stop any other program that uses the folder."
        return AppFinding("original", "failed", f"Your own `state` has changed: {listed(changed)}.", fix)
    return AppFinding("original", "proved", "`state` is as it was, byte for byte.")


def changed_tables(site: CommandSite) -> list[str]:
    """Read the user's database again, and name what differs from the site's first state. This blocks."""
    from foreclick.sites.command.databases import connect
    from foreclick.sites.command.databases.address import DatabaseAddress
    from foreclick.sites.command.databases.copies import TrackedDatabase

    address, first = DatabaseAddress.parse(site.file.database), site.app.storages[0].first
    with closing(connect(address)) as server, closing(server.open_original()) as original:
        now = TrackedDatabase(address.name, original, site.workspace.new_folder()).capture()
    names = [rows.table.name for rows in (*now.unlike(first), *first.unlike(now))]
    return names or ["its next ids"] * (now.counters != first.counters)


def _digest(path: Path) -> str:
    with suppress(OSError):
        if path.is_symlink():
            return str(path.readlink())
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
