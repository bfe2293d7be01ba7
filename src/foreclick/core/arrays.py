"""Named arrays in one file, with no pickle either way."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from foreclick.core.errors import ForeclickError
from foreclick.core.files import replacing
from foreclick.core.text import digest

Arrays = dict[str, NDArray[Any]]
Built = TypeVar("Built")


def write_arrays(file: Path, arrays: Arrays) -> None:
    with replacing(file) as scratch, scratch.open("wb") as stream:
        np.savez_compressed(stream, allow_pickle=False, **arrays)


def read_arrays(file: Path, build: Callable[[Arrays], Built]) -> Built:
    """An archive that `build` cannot use counts as damaged too."""
    try:
        with file.open("rb") as stream:
            return build(dict(np.load(stream, allow_pickle=False)))
    except (OSError, EOFError, ValueError, KeyError, RuntimeError, BadZipFile, zlib.error) as error:
        raise ForeclickError(
            f"{file} is missing or damaged. Copy the model again, or train it anew."
        ) from error


@contextmanager
def new_edition(folder: Path, stem: str, arrays: Arrays) -> Iterator[str]:
    """Write `stem-NAME.npz` and yield NAME for a card. An earlier model stays whole until that is saved."""
    name = digest(*(zlib.crc32(each.tobytes()) for each in arrays.values()))
    write_arrays(folder / f"{stem}-{name}.npz", arrays)
    yield name
    for file in folder.glob(f"{stem}-{'?' * len(name)}.npz"):
        if name not in file.name:
            file.unlink()
