"""Reading a mirror's folder: its manifest, its JSON files and its recording."""

import sqlite3
import threading
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from foreclick.core.errors import ForeclickError
from foreclick.sites.mirror.documents import HttpReply

FORMAT = 2
MANIFEST, RULES, RECORDED = "mirror.json", "site/rules.json", "site/recorded.sqlite"
PLACE = "mirror"  # What checks call its site, as in "mirror/basket/".

Content = TypeVar("Content", bound=BaseModel)
# `plain` is the address without the keys that change nothing.
SCHEMA = """
CREATE TABLE replies (
    address TEXT PRIMARY KEY, plain TEXT, status INTEGER, type TEXT, body BLOB, location TEXT
);
CREATE INDEX replies_by_plain ON replies (plain);
CREATE TABLE records (listing TEXT, markup TEXT, heading TEXT, more TEXT);
"""


class Manifest(BaseModel):
    """What a mirror is of: `source`, an origin or a `site.toml`, and `home` on it. `format` is its files'."""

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


class RecordRow(NamedTuple):
    """A record of a listing. `heading` is that of its group, and `more` the text of its own page."""

    markup: str
    heading: str = ""
    more: str = ""


class Recording:
    """A mirror's replies and records, opened so that nothing can change them."""

    def __init__(self, file: Path) -> None:
        self._file, self._lock = file, threading.Lock()
        if not file.is_file():
            raise ForeclickError(f"{file} is missing. To make it again, use `foreclick verify --rebuild`.")
        address = f"{file.resolve().as_uri()}?immutable=1"
        self._db = sqlite3.connect(address, uri=True, check_same_thread=False)
        self.reply("/", "/")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def reply(self, address: str, plain: str) -> HttpReply | None:
        columns = "status, type, CAST(body AS BLOB), location"
        sql = f"SELECT {columns} FROM replies WHERE address = ?1 OR plain = ?2 ORDER BY address != ?1 LIMIT 1"
        return next((HttpReply(*row) for row in self._rows(sql, address, plain)), None)

    def addresses(self) -> list[str]:
        return [address for [address] in self._rows("SELECT address FROM replies WHERE status = 200")]

    def kinds(self) -> list[tuple[str, str]]:
        """Return each address with the type of its reply."""
        return self._rows("SELECT address, type FROM replies")

    def records(self, listing: str) -> list[RecordRow]:
        sql = "SELECT markup, heading, more FROM records WHERE listing = ? ORDER BY rowid"
        return [RecordRow(*row) for row in self._rows(sql, listing)]

    def _rows(self, sql: str, *parameters: str) -> list[Any]:
        try:
            with self._lock:
                return self._db.execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            fix = "To make it again from the evidence, use `foreclick verify --rebuild`"
            raise ForeclickError(f"{self._file} is damaged ({error}). {fix}.") from None
