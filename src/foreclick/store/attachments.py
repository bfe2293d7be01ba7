"""What is stored with a trajectory and read apart from its steps: screenshots, changes to data, analyses.

Screenshots are read one at a time, since they would outweigh all else in a trajectory.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from foreclick.core.data_changes import Changes
from foreclick.core.failure_analysis import FailureAnalysis
from foreclick.core.types import Box, Step
from foreclick.store.database import StoreDatabase
from foreclick.store.schema import pack_changes, unpack_changes


class Screenshot(NamedTuple):
    """A step's screenshot. `image` is its key, and `boxes` places the elements that candidates act on."""

    image: str
    boxes: Mapping[str, Box]


def image_key(png: bytes) -> str:
    return hashlib.sha256(png).hexdigest()[:24]


class Screenshots:
    """The screenshots of a store's steps. Each image is kept once."""

    def __init__(self, database: StoreDatabase) -> None:
        self._db = database

    def add(self, trajectory: int, steps: Iterable[Step]) -> None:
        for step in steps:
            if png := step.observation.screenshot:
                image, known = image_key(png), step.observation.boxes or {}
                targets = {each.target for each in step.actions}
                boxes = {element: box for element, box in known.items() if element in targets}
                self._db.add_new("images", [(image, png)])
                self._db.add_new("screenshots", [(trajectory, step.number, image, json.dumps(boxes))])

    def of(self, trajectory: int, number: int) -> Screenshot | None:
        sql = "SELECT image, boxes FROM screenshots WHERE (trajectory, number) = (?, ?)"
        for image, boxes in self._db.query(sql, trajectory, number):
            return Screenshot(image, {element: Box(*box) for element, box in json.loads(boxes).items()})
        return None

    def has_any(self, trajectory: int) -> bool:
        return bool(self._db.query("SELECT 1 FROM screenshots WHERE trajectory = ? LIMIT 1", trajectory))

    def put_into(self, trajectory: int, step: Step) -> Step:
        if not (shot := self.of(trajectory, step.number)):
            return step
        seen = replace(step.observation, screenshot=self.png(shot.image), boxes=shot.boxes)
        return replace(step, observation=seen)

    def png(self, image: str) -> bytes | None:
        rows = self._db.query("SELECT png FROM images WHERE digest = ?", image)
        return rows[0][0] if rows else None


class StoredChanges:
    """What each step's observation says of the site's data. A step has no row where that is unknown."""

    def __init__(self, database: StoreDatabase) -> None:
        self._db = database

    def add(self, trajectory: int, steps: Iterable[Step]) -> None:
        known = ((step.number, step.observation.changes) for step in steps)
        rows = [(trajectory, number, pack_changes(each)) for number, each in known if each is not None]
        self._db.add_new("data_changes", rows)

    def of(self, trajectory: int, first: int, last: int) -> dict[int, Changes]:
        sql = "SELECT number, record FROM data_changes WHERE trajectory = ? AND number BETWEEN ? AND ?"
        with self._db.explaining_failures():
            return {at: unpack_changes(record) for at, record in self._db.query(sql, trajectory, first, last)}


class StoredAnalyses:
    """What `blame` found for a store's failed episodes, once for each finisher."""

    def __init__(self, db: StoreDatabase) -> None:
        self._db = db

    def add(self, trajectory: int, analysis: FailureAnalysis) -> None:
        with self._db.writing():
            self._db.add_new("autopsies", [(trajectory, analysis.finisher, analysis.model_dump_json())])

    def of(self, trajectory: int) -> list[FailureAnalysis]:
        rows = self._db.query("SELECT record FROM autopsies WHERE trajectory = ? ORDER BY rowid", trajectory)
        return [FailureAnalysis.model_validate_json(record) for (record,) in rows]
