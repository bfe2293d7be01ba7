"""Results kept in a store's folder, for the viewer. A measurement that is repeated replaces its old one."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from foreclick.core.errors import ForeclickError
from foreclick.core.files import write_text
from foreclick.core.text import digest, legible

log = logging.getLogger(__name__)

FOLDER = "results"
_GUESSES = ".guesses.jsonl"

Match = TypeVar("Match")
Rank = TypeVar("Rank")
Guess = TypeVar("Guess")


@dataclass(frozen=True)
class Curve:
    """A training curve. Each stage's points have `step`, and whatever was measured then."""

    model: str
    stages: dict[str, list[dict[str, float]]]


class StoredResult(BaseModel, Generic[Match, Rank]):
    """The content of a result file, which has one of the three. Its reader or writer names the types."""

    version: Literal[1, 2] = 2  # In 1, a matching result has no `truth`.
    match: Match | None = None
    rank: Rank | None = None
    curve: Curve | None = None


class ResultFile(NamedTuple):
    name: str
    modified: float


def keep_result(store: Path, name: str, result: StoredResult[Any, Any], guesses: bytes = b"") -> None:
    """Write a result, in place of one with the same name. `guesses` are JSON lines to keep beside it."""
    try:
        if guesses:
            write_text(store / FOLDER / f"{name}{_GUESSES}", guesses.decode())
        write_text(store / FOLDER / f"{name}.json", result.model_dump_json())
    except (OSError, ValueError) as error:  # A measurement must not be lost to a store that is read-only.
        log.warning("The result is not kept in %s, so the viewer will not show it: %s", store, error)


def keep_curve(store: Path, model: Path, points: Sequence[dict[str, object]]) -> None:
    """Keep the numbers that were logged while the model in this folder was trained."""
    stages: dict[str, list[dict[str, float]]] = {}
    for point in points:
        numbers = {key: value for key, value in point.items() if isinstance(value, int | float)}
        stages.setdefault(str(point["stage"]), []).append(numbers)
    curve = Curve(legible(model.resolve().name), stages)
    keep_result(store, f"curve-{digest(model.resolve())[:12]}", StoredResult(curve=curve))


def listed(store: Path) -> list[ResultFile]:
    """List a store's results, the newest first."""
    files = (file for file in (store / FOLDER).glob("*.json") if _is_inside(store, file))
    found = (ResultFile(file.stem, file.stat().st_mtime) for file in files)
    return sorted(found, key=lambda each: each.modified, reverse=True)


def read_kept(
    store: Path, kept: ResultFile, form: type[StoredResult[Match, Rank]] = StoredResult
) -> StoredResult[Match, Rank]:
    file = store / FOLDER / f"{kept.name}.json"
    try:
        return form.model_validate_json(file.read_bytes())
    except ValidationError:
        raise _unreadable(file) from None


def read_guesses(store: Path, kept: ResultFile, form: type[Guess]) -> Iterator[Guess]:
    if _is_inside(store, file := store / FOLDER / f"{kept.name}{_GUESSES}"):
        with file.open("rb") as lines:
            try:
                yield from map(TypeAdapter(form).validate_json, lines)
            except ValidationError:
                raise _unreadable(file) from None


def _is_inside(store: Path, file: Path) -> bool:
    return file.is_file() and file.resolve().is_relative_to(store.resolve())


def _unreadable(file: Path) -> ForeclickError:
    return ForeclickError(f"{file} is damaged, or of a newer format. Measure again, or upgrade Foreclick.")
