"""Files and folders that only their owner can read."""

import os
from contextlib import suppress
from pathlib import Path


def make_private_folder(folder: Path) -> None:
    """Create a folder for its owner alone. One that exists may hold other things, and stays as it is."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def make_private_file(file: Path) -> None:
    """Create an empty file for its owner alone, or take away what others may do with one that exists."""
    # An existing file is not opened: closing it would drop the locks that SQLite holds in this process.
    with suppress(FileExistsError):
        os.close(os.open(file, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    restrict_to_owner(file)


def restrict_to_owner(file: Path) -> None:
    # It may be gone, belong to another user, or lie on a disk that has no modes.
    with suppress(OSError):
        if (mode := file.stat().st_mode) & 0o077:
            file.chmod(mode & 0o700)
