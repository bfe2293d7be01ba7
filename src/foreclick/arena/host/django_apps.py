"""What the Django apps share: settings, a database that is swapped between requests, and a signed-in user."""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

import django
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.cache import caches
from django.core.files.base import ContentFile, File
from django.core.files.storage import Storage
from django.core.handlers.wsgi import WSGIHandler
from django.core.management import call_command
from django.db import connection
from django.utils._os import safe_join
from django.utils.encoding import filepath_to_uri
from django.utils.functional import SimpleLazyObject

from foreclick.arena.host import SITE_KEY, Application

SIGN_IN = f"{__name__}.sign_in"  # A middleware, to follow Django's own for authentication.
_UPLOADS = "/uploads/"
_ON_DISK = "django.core.files.storage.FileSystemStorage"


def configure(name: str, folder: Path, database: bytes | None = None, **own: Any) -> None:
    """Set Django up, on an empty database if none is given. `ARENA_USERS` maps each site to its user."""
    shared = {
        "SECRET_KEY": "The arena holds nothing secret.",
        "ALLOWED_HOSTS": ["127.0.0.1", "localhost"],
        "DATABASES": {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
        "MIGRATION_MODULES": _NoMigrations(),
        "DEFAULT_AUTO_FIELD": "django.db.models.AutoField",
        "TIME_ZONE": "UTC",
        "STATIC_URL": "/static/",
        "STATIC_ROOT": folder / "static",
        "MEDIA_URL": "/media/",
        "MEDIA_ROOT": folder / "media",
        "STORAGES": {
            "default": {"BACKEND": f"{__name__}.Uploads" if database else _ON_DISK},
            "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
        },
        # Every port of a host shares its cookies.
        "SESSION_COOKIE_NAME": f"{name}_session",
        "EMAIL_BACKEND": "django.core.mail.backends.dummy.EmailBackend",
        "PASSWORD_HASHERS": ["django.contrib.auth.hashers.MD5PasswordHasher"],
        "LOGGING": {
            "version": 1,
            "disable_existing_loggers": False,
            "handlers": {"log": {"class": "logging.StreamHandler", "level": "ERROR"}},
            "root": {"handlers": ["log"]},
        },
    }
    settings.configure(**shared | own)
    if database:
        _use(database)
    django.setup()
    if not database:
        (folder / "media").mkdir(exist_ok=True)
        call_command("migrate", run_syncdb=True, verbosity=0, skip_checks=True)
        call_command("collectstatic", interactive=False, verbosity=0, skip_checks=True)
        run_sql("CREATE TABLE arena_uploads (name TEXT PRIMARY KEY, content BLOB)")


def serialized() -> bytes:
    return bytes(connection.connection.serialize())


def application(forget: Callable[[], object] = lambda: None) -> Application:
    """Return the configured app. `forget` clears what it keeps in globals when its database is swapped."""
    handler = WSGIHandler()

    def wsgi(request: dict[str, Any], respond: Any) -> Any:
        name = request["PATH_INFO"].encode("latin-1").decode(errors="replace")
        if name.startswith(_UPLOADS) and (content := _upload(name.removeprefix(_UPLOADS))) is not None:
            respond("200 OK", [("Content-Disposition", "attachment")])
            return [content]
        return handler(request, respond)

    def swap(database: bytes) -> sqlite3.Connection:
        live = _use(database)
        forget()
        return live

    return Application(wsgi, swap, {"static": settings.STATIC_ROOT, "media": settings.MEDIA_ROOT})


def _use(database: bytes) -> sqlite3.Connection:
    """Load a database into a new connection: an old one's statements and indexes remember the old content."""
    if connection.connection:
        connection.connection.close()
    connection.connect()
    live: sqlite3.Connection = connection.connection
    live.deserialize(database)
    for cache in caches.all(initialized_only=True):
        cache.clear()
    return live


def sign_in(respond: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def middleware(request: Any) -> Any:
        name = settings.ARENA_USERS[request.META[SITE_KEY]]
        request.user = SimpleLazyObject(lambda: get_user_model().objects.get(username=name))
        return respond(request)

    return middleware


class Uploads(Storage):
    """The seed's files are read from disk. New ones go in the database, so that they fork with it."""

    def _open(self, name: str, mode: str = "rb") -> File:
        content = _upload(name)
        return ContentFile(self._seeded(name).read_bytes() if content is None else content, name)

    def _save(self, name: str, content: File) -> str:
        run_sql("INSERT OR REPLACE INTO arena_uploads VALUES (?, ?)", name, b"".join(content.chunks()))
        return name

    def exists(self, name: str) -> bool:
        return self._seeded(name).is_file() or _upload(name) is not None

    def delete(self, name: str) -> None:
        run_sql("DELETE FROM arena_uploads WHERE name = ?", name)

    def size(self, name: str) -> int:
        return int(self._open(name).size)

    def url(self, name: str) -> str:
        return f"{settings.MEDIA_URL if self._seeded(name).is_file() else _UPLOADS}{filepath_to_uri(name)}"

    def _seeded(self, name: str) -> Path:
        return Path(safe_join(settings.MEDIA_ROOT, name))


class _NoMigrations(dict[str, None]):
    """Tables are made from the models in a second, where migrating takes most of a minute."""

    def __contains__(self, app: object) -> bool:
        return True

    def __missing__(self, app: str) -> None: ...


def _upload(name: str) -> bytes | None:
    return next((row[0] for row in run_sql("SELECT content FROM arena_uploads WHERE name = ?", name)), None)


def run_sql(statement: str, *values: object) -> list[Any]:
    return list(connection.connection.execute(statement, values))
