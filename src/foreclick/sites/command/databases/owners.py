"""Which databases on a server are ours, and whether the process that made them is alive.

A copy's name begins with its owner's, so it is known as ours from the moment that it exists. The owner
creates databases on the connection that holds its claim, so the claim outlasts any CREATE DATABASE.
"""

import re
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from foreclick.sites.command.databases.protocols import DatabaseServer, QueryError

_NAME = re.compile(r"(foreclick_([0-9a-f]{16})[0-9a-f]{6})_\d+")


def owner_of(workspace: Path) -> str:
    return _with_check_digits(sha256(workspace.name.encode()).hexdigest()[:16])


def _with_check_digits(digits: str) -> str:
    """So that no name which a person chose is taken for ours."""
    return f"foreclick_{digits}{sha256(digits.encode()).hexdigest()[:6]}"


def _owner_in(name: str) -> str | None:
    found = _NAME.fullmatch(name)
    return found[1] if found and found[1] == _with_check_digits(found[2]) else None


def wait_for_end(server: DatabaseServer, owner: str, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while server.is_claimed(owner) and time.monotonic() < deadline:
        time.sleep(0.02)


def drop_owned(server: DatabaseServer, owner: str) -> None:
    for name in server.names():
        if _owner_in(name) == owner:
            server.drop(name)


def drop_abandoned(server: DatabaseServer, keep: str) -> None:
    # The server finishes a killed owner's statement, and only then sees that its client has gone.
    deadline = time.monotonic() + 60
    for statement in server.being_created():
        if found := _NAME.search(statement):
            while statement in server.being_created() and time.monotonic() < deadline:
                time.sleep(0.02)
            wait_for_end(server, found[1], seconds=0.5)
    for name in server.names():
        if name != keep and (owner := _owner_in(name)) and not server.is_claimed(owner):
            with suppress(QueryError):  # It may be another user's.
                server.drop(name)
