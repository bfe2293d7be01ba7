"""A mirror's folder, and the file that makes it one."""

from datetime import datetime
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from foreclick.core.errors import ForeclickError

FORMAT = 1
MANIFEST, RULES, RECORDED = "mirror.json", "site/rules.json", "site/recorded.sqlite"
PLACE = "mirror"  # What checks call its site, as in "mirror/basket/".

Content = TypeVar("Content", bound=BaseModel)


class Manifest(BaseModel):
    """`format` is that of every file in the folder. `source` is an origin, and `home` an address on it."""

    format: int = FORMAT
    source: str
    home: str
    captured_at: datetime


class _FormatVersion(BaseModel):
    format: int


def is_mirror(place: str | Path) -> bool:
    try:
        return bool(str(place)) and (Path(place).expanduser() / MANIFEST).is_file()
    except (OSError, RuntimeError):  # It may be an address, of any length.
        return False


def read_manifest(folder: Path) -> Manifest:
    if not is_mirror(folder):
        raise ForeclickError(
            f"{folder} is not a mirror. Check the path, or make one with `foreclick mirror`."
        )
    if (found := read_json(folder / MANIFEST, _FormatVersion).format) > FORMAT:
        raise ForeclickError(
            f"{folder} has format {found}, and this release reads {FORMAT}. Upgrade Foreclick."
        )
    return read_json(folder / MANIFEST, Manifest)


def read_json(file: Path, kind: type[Content]) -> Content:
    again = "run the same `foreclick mirror` command again"
    if file.name != MANIFEST and file.exists():
        again = "make it again with `foreclick verify --rebuild`"
    try:
        return kind.model_validate_json(file.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise ForeclickError(f"{file} is missing, so the mirror is not finished: {again}.") from None
    except UnicodeDecodeError:
        raise ForeclickError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = f" at `{'.'.join(map(str, problem['loc']))}`" if problem["loc"] else ""
        raise ForeclickError(f"{file} is wrong{place}: {problem['msg']}. Mend it, or {again}.") from None
