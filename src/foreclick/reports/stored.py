"""Results kept in a store's folder, for the viewer. A measurement that is repeated replaces its old one."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, TypeAdapter, ValidationError

from foreclick.core.errors import ForeclickError
from foreclick.core.files import write_text
from foreclick.core.text import digest, legible
from foreclick.evaluation.matching.metrics import MatchResult
from foreclick.evaluation.ranking.metrics import RankResult

log = logging.getLogger(__name__)

FOLDER = "results"
_GUESSES = ".guesses.jsonl"


@dataclass(frozen=True)
class Curve:
    """Each stage's points have `step`, and whatever was measured then."""

    model: str
    stages: dict[str, list[dict[str, float]]]


@dataclass(frozen=True)
class StoredPrediction:
    """A prediction on one question. `choices` has, by judge, the keys of the states that fitted it best."""

    state: str
    move: str
    outcome: str
    model: str
    text: str
    confidence: float | None
    choices: dict[str, list[str]]
    fingerprint: str = ""  # Of the model's content. Empty where that is not known.


class StoredResult(BaseModel):
    """It has one of the three."""

    version: Literal[1] = 1
    match: MatchResult | None = None
    rank: RankResult | None = None
    curve: Curve | None = None


class ResultFile(NamedTuple):
    name: str
    modified: float


_GUESS = TypeAdapter(StoredPrediction)


def keep_match(store: Path, result: MatchResult, guesses: Iterable[StoredPrediction]) -> None:
    """Keep it, in place of a result that has the same questions, scored rows and language models."""
    rows = result.scored_rows()
    asked = result.split, result.part, result.all_outcomes, result.hidden_urls, result.questions, rows
    lines = b"\n".join(map(_GUESS.dump_json, guesses)).decode()
    _keep(store, f"match-{digest(*asked, *result.models.items())[:12]}", StoredResult(match=result), lines)


def keep_rank(store: Path, result: RankResult) -> None:
    rows = [label for label, score in result.scores.items() if score.unscored < result.preferences]
    asked = result.ranker, result.part, result.seed, result.preferences, rows
    _keep(store, f"rank-{digest(*asked, *result.models.items())[:12]}", StoredResult(rank=result))


def keep_curve(store: Path, model: Path, points: Sequence[dict[str, object]]) -> None:
    _keep(store, f"curve-{digest(model.resolve())[:12]}", StoredResult(curve=curve_of(model, points)))


def curve_of(model: Path, points: Sequence[dict[str, object]]) -> Curve:
    stages: dict[str, list[dict[str, float]]] = {}
    for point in points:
        numbers = {key: value for key, value in point.items() if isinstance(value, int | float)}
        stages.setdefault(str(point["stage"]), []).append(numbers)
    return Curve(legible(model.resolve().name), stages)


def listed(store: Path) -> list[ResultFile]:
    """The newest first."""
    files = (file for file in (store / FOLDER).glob("*.json") if _is_inside(store, file))
    found = (ResultFile(file.stem, file.stat().st_mtime) for file in files)
    return sorted(found, key=lambda each: each.modified, reverse=True)


def read_kept(store: Path, kept: ResultFile) -> StoredResult:
    file = store / FOLDER / f"{kept.name}.json"
    try:
        return StoredResult.model_validate_json(file.read_bytes())
    except ValidationError:
        raise _unreadable(file) from None


def read_guesses(store: Path, kept: ResultFile) -> Iterator[StoredPrediction]:
    if _is_inside(store, file := store / FOLDER / f"{kept.name}{_GUESSES}"):
        with file.open("rb") as lines:
            try:
                yield from map(_GUESS.validate_json, lines)
            except ValidationError:
                raise _unreadable(file) from None


def _keep(store: Path, name: str, kept: StoredResult, guesses: str = "") -> None:
    try:
        if guesses:
            write_text(store / FOLDER / f"{name}{_GUESSES}", guesses)
        write_text(store / FOLDER / f"{name}.json", kept.model_dump_json())
    except (OSError, ValueError) as error:  # A measurement must not be lost to a store that is read-only.
        log.warning("The result is not kept in %s, so the viewer will not show it: %s", store, error)


def _is_inside(store: Path, file: Path) -> bool:
    return file.is_file() and file.resolve().is_relative_to(store.resolve())


def _unreadable(file: Path) -> ForeclickError:
    return ForeclickError(f"{file} is damaged, or of a newer format. Measure again, or upgrade Foreclick.")
