"""Hosting the arena's apps. Each has a package `app` with the two functions of `AppModule`."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast
from wsgiref.types import WSGIApplication

SITE_KEY = "foreclick.site"  # In the WSGI environment: which of the app's sites was asked.


@dataclass(frozen=True)
class Application:
    """A loaded app. It keeps all its state in its database, and gets one request at a time.

    `use` swaps in another database and forgets whatever was cached from the last. It returns the connection
    that the app will write through. `files` maps a URL prefix to a folder that never changes.
    """

    wsgi: WSGIApplication
    use: Callable[[bytes], sqlite3.Connection]
    files: Mapping[str, Path]


@dataclass(frozen=True)
class Seed:
    """An app's first database. `counted` has the tables and columns that make a state, unlike view counts."""

    database: bytes
    counted: Mapping[str, Sequence[str]]


class AppModule(Protocol):
    def build(self, folder: Path) -> Seed:
        """Make the content, the same each time. `folder` is moved afterwards, so store no path into it."""

    def load(self, folder: Path, database: bytes) -> Application: ...


def app_module(app: str) -> AppModule:
    return cast(AppModule, import_module(f"foreclick.arena.{app}.app"))
