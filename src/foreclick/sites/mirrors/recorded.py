"""A mirror's replies and records, opened so that nothing can change them."""

import sqlite3
import threading
from pathlib import Path
from typing import Any, NamedTuple

from foreclick.core.errors import ForeclickError
from foreclick.sites.mirrors.documents import HttpReply

# `plain` is the address without the keys that change nothing.
SCHEMA = """
CREATE TABLE replies (
    address TEXT PRIMARY KEY, plain TEXT, status INTEGER, type TEXT, body BLOB, location TEXT
);
CREATE INDEX replies_by_plain ON replies (plain);
CREATE TABLE records (listing TEXT, markup TEXT, heading TEXT, more TEXT);
"""


class RecordRow(NamedTuple):
    """A record of a listing. `heading` is that of its group, and `more` the text of its own page."""

    markup: str
    heading: str = ""
    more: str = ""


class Recorded:
    def __init__(self, file: Path) -> None:
        self._file, self._lock = file, threading.Lock()
        if not file.is_file():
            raise ForeclickError(f"{file} is missing. To make it again, use `foreclick verify --rebuild`.")
        self._db = sqlite3.connect(
            f"{file.resolve().as_uri()}?immutable=1", uri=True, check_same_thread=False
        )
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
