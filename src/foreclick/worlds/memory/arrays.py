"""Named arrays in one file, with no pickle either way."""

import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from foreclick.core.errors import ForeclickError
from foreclick.core.files import replacing

Arrays = dict[str, NDArray[Any]]


def write_arrays(file: Path, arrays: Arrays) -> None:
    with replacing(file) as scratch, scratch.open("wb") as stream:
        np.savez_compressed(stream, allow_pickle=False, **arrays)


def read_arrays(file: Path) -> Arrays:
    try:
        with np.load(file, allow_pickle=False) as archive:
            return dict(archive)
    except (OSError, EOFError, ValueError, BadZipFile, zlib.error) as error:
        raise ForeclickError(
            f"{file} is missing or damaged. Copy the model again, or train it anew."
        ) from error
