"""What `check` reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from foreclick.core.errors import ForeclickError, Unscored

Topic = Literal["starts", "copies", "login", "forks", "apart", "original", "outside", "noise"]
_MOST_LISTED = 5


@dataclass(frozen=True)
class AppFinding:
    """One thing that `check_app` found.

    Attributes:
        topic: "starts", "copies", "login", "forks", "apart", "original", "outside" or "noise".
        status: "proved", "failed", "untried" for what could not be tried, or "note".
        text, fix: What was found, and what to do about it.
    """

    topic: Topic
    status: Literal["proved", "failed", "untried", "note"]
    text: str
    fix: str = ""


@dataclass(frozen=True)
class AppReport:
    """What `check_app` found.

    Attributes:
        site: The path of the `site.toml`.
        passed: Whether nothing failed. Something may still be untried.
        findings: One for each line that the command prints.
        start_seconds, memory_bytes: What one server takes. They are None if it did not start.
        noise: The tables and files in which reading changes something, which `changes` leaves out.
    """

    site: str
    passed: bool
    findings: list[AppFinding]
    start_seconds: float | None
    memory_bytes: int | None
    noise: list[str]


def listed(names: Iterable[object], most: int = _MOST_LISTED) -> str:
    found = sorted(set(map(str, names)))
    return ", ".join(found[:most]) + f" and {len(found) - most:,} more" * (len(found) > most)


def page_of(url: str) -> str:
    """Only the path, since a query may hold a token."""
    return urlsplit(url).path


def reason_of(error: ForeclickError) -> str:
    return error.reason if isinstance(error, Unscored) else str(error)
