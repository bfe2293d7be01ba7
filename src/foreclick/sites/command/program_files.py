"""Telling which of an app's replies are files of its program, and so are the same in every copy."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from foreclick.sites.command.exchange import Exchange

_MOST_FILES = 200_000


class ProgramFiles:
    """The files in `folder` whose names no file of `state` has. Listing them blocks."""

    def __init__(self, folder: Path, state: Path | None) -> None:
        self._folders: dict[str, list[str]] = defaultdict(list)  # By a file's name.
        for holder, name in islice(_files_in(folder), _MOST_FILES):
            self._folders[name].append(holder)
        for name in [state.name, *(name for _, name in _files_in(state))] if state else ():
            self._folders.pop(name, None)

    def answered(self, exchange: Exchange) -> bool:
        """Whether a script, style, font or picture has the name and the size of one of them."""
        is_asset = exchange.is_of_code or exchange.header("sec-fetch-dest") == "image"
        if not is_asset or exchange.status != 200 or exchange.reply_header("set-cookie"):
            return False
        name = exchange.path.rpartition("/")[2]
        for holder in self._folders.get(name, ()):
            with suppress(OSError):
                if str(Path(holder, name).stat().st_size) == exchange.reply_header("content-length"):
                    return True
        return False


def _files_in(folder: Path) -> Iterator[tuple[str, str]]:
    return ((holder, name) for holder, _, names in os.walk(folder) for name in names)
