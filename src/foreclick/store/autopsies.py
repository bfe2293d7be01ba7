"""The autopsies of a store's failed episodes, one for each finisher."""

from foreclick.core.autopsy import Autopsy
from foreclick.store.database import Database


class Autopsies:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, trajectory: int, autopsy: Autopsy) -> None:
        with self._db.writing():
            self._db.add_new("autopsies", [(trajectory, autopsy.finisher, autopsy.model_dump_json())])

    def of(self, trajectory: int) -> list[Autopsy]:
        rows = self._db.query("SELECT record FROM autopsies WHERE trajectory = ? ORDER BY rowid", trajectory)
        return [Autopsy.model_validate_json(record) for (record,) in rows]
