"""The files that a job reads. A worker gets copies in the same places, relative to its working folder."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from foreclick.core.errors import ForeclickError

MAX_BUNDLE_BYTES = 2 * 2**30


@dataclass
class FileBundle:
    """The contents of files and folders, by their paths."""

    _home: Path = field(default_factory=Path.cwd)
    _files: dict[Path, bytes] = field(default_factory=dict)
    _places: set[Path] = field(default_factory=set)
    _size: int = 0

    def carry(self, path: str | Path) -> str:
        """Add a file or a folder, and return the name that it has on a worker."""
        place = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 (a link keeps its own name)
        if place not in self._places:
            self._places.add(place)
            self._read([each for each in (place, *place.rglob("*")) if each.is_file()], path)
        return os.path.join(os.curdir, os.path.relpath(place, self._home))  # noqa: PTH118

    def unpack(self, root: Path) -> Path:
        """Write the files under `root`, and return the working folder there."""
        for path, content in self._files.items():
            copy = root / path.relative_to(path.anchor)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
        home = root / self._home.relative_to(self._home.anchor)
        home.mkdir(parents=True, exist_ok=True)
        return home

    def _read(self, files: list[Path], origin: str | Path) -> None:
        self._size += sum(each.stat().st_size for each in files)
        if self._size > MAX_BUNDLE_BYTES:
            raise ForeclickError(
                f"With {origin}, more than {MAX_BUNDLE_BYTES >> 30} GB would go to each worker. "
                "Serve a large model from an endpoint, or use --shard on a shared disk."
            )
        self._files |= {each: each.read_bytes() for each in files}
