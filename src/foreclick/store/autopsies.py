"""The autopsies of a store's failed episodes, one for each finisher."""

from foreclick.core.autopsy import FailureAnalysis
from foreclick.store.database import StoreDatabase


class StoredAnalyses:
    def __init__(self, db: StoreDatabase) -> None:
        self._db = db

    def add(self, trajectory: int, autopsy: FailureAnalysis) -> None:
        with self._db.writing():
            self._db.add_new("autopsies", [(trajectory, autopsy.finisher, autopsy.model_dump_json())])

    def of(self, trajectory: int) -> list[FailureAnalysis]:
        rows = self._db.query("SELECT record FROM autopsies WHERE trajectory = ? ORDER BY rowid", trajectory)
        return [FailureAnalysis.model_validate_json(record) for (record,) in rows]
