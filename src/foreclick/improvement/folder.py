"""An improvement's folder. A stage's result is written whole or not at all, and is then never made again."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from foreclick.core.errors import ForeclickError
from foreclick.core.files import locked, write_text
from foreclick.training.folder import refuse_other_settings

FORMAT = 1
SETTINGS, EXPERIENCE, EVALUATION = "improve.json", "store", "evaluation"

Result = TypeVar("Result")


@dataclass(frozen=True)
class Folder:
    path: Path

    def cycle(self, number: int) -> Path:
        return self.path / f"cycle-{number}"

    def agent(self, number: int) -> Path:
        return self.cycle(number) / "agent"

    def once(self, file: Path, kind: type[Result], make: Callable[[], Result]) -> Result:
        adapter = TypeAdapter(kind)
        if not file.exists():
            write_text(file, adapter.dump_json(make(), indent=1).decode())
        try:
            return adapter.validate_json(file.read_bytes())
        except ValidationError:
            raise ForeclickError(f"{file} is damaged. Delete it, and run the same command again.") from None


@contextmanager
def claimed(path: Path, settings: Mapping[str, object]) -> Iterator[Folder]:
    """Only the same settings go on in it, and only one command at a time."""
    folder, now = Folder(path), json.loads(json.dumps({"format": FORMAT, **settings}))
    if not (path / SETTINGS).exists() and (path.is_file() or any(path.glob("[!.]*"))):
        raise ForeclickError(f"{path} is not empty, and `improve` did not make it. Choose a new folder.")
    begun = folder.once(path / SETTINGS, dict[str, object], lambda: now)
    if begun.get("format") != FORMAT:
        raise ForeclickError(
            f"{path} has format {begun.get('format')}, and this release reads {FORMAT}. Upgrade Foreclick."
        )
    if "teacher_identity" not in begun:  # Its teacher's name has no digest, or one that covered less.
        now.pop("teacher_identity", None)
        begun, now = (
            each | {"teacher": str(each.get("teacher")).partition(" #")[0]} for each in (begun, now)
        )
    refuse_other_settings(path, begun, now)
    with locked(path):
        yield folder
