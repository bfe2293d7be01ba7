"""Named arrays in one file, with no pickle either way."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from foreclick.core.cards import COMMAND
from foreclick.core.errors import ForeclickError
from foreclick.core.files import atomic_path
from foreclick.core.outputs import Output
from foreclick.core.text import digest

Arrays = dict[str, NDArray[Any]]
Built = TypeVar("Built")


def write_arrays(file: Path, arrays: Arrays) -> None:
    with atomic_path(file) as scratch:
        _save(scratch, arrays)


def read_arrays(file: Path, build: Callable[[Arrays], Built]) -> Built:
    """Read an archive and pass its arrays to `build`. One that `build` cannot use counts as damaged."""
    try:
        with file.open("rb") as stream:
            return build(dict(np.load(stream, allow_pickle=False)))
    except (OSError, EOFError, ValueError, KeyError, RuntimeError, BadZipFile, zlib.error) as error:
        raise ForeclickError(
            f"{file} is missing or damaged. Copy the model again, or train it anew in another folder."
        ) from error


@contextmanager
def new_edition(folder: Path, stem: str, arrays: Arrays) -> Iterator[str]:
    """Write `stem-NAME.npz` and yield NAME for a card. An earlier model stays whole until that is saved."""
    name = name_of_arrays(arrays)
    with Output(folder, COMMAND, is_earlier=_is_edition).replacing(f"{stem}-{name}.npz") as scratch:
        _save(scratch, arrays)
    yield name
    output = Output(folder, COMMAND, is_earlier=_is_edition)  # The card has joined the record.
    editions = folder.glob(f"{stem}-{'?' * len(name)}.npz")
    output.remove([file.name for file in editions if name not in file.name])
    output.finish()


def _save(file: Path, arrays: Arrays) -> None:
    with file.open("wb") as stream:
        np.savez_compressed(stream, allow_pickle=False, **arrays)


def name_of_arrays(arrays: Arrays) -> str:
    return digest(*(zlib.crc32(each.tobytes()) for each in arrays.values()))


def _is_edition(file: Path) -> bool:
    try:
        return file.stem.endswith(read_arrays(file, name_of_arrays))
    except ForeclickError:
        return False
