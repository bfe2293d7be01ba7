"""What episodes have sent to live sites. A write is recorded before it leaves, so none is ever sent twice."""

from collections import defaultdict
from dataclasses import dataclass

from foreclick.core.text import encodable
from foreclick.store.database import Database

_UNHEARD = "whatever a worker sent before it was lost"
_UNFINISHED = """
    SELECT job, request FROM live_writes
    WHERE episode NOT IN (SELECT name FROM trajectories JOIN attempts ON trajectory = id) ORDER BY number
"""


@dataclass(frozen=True)
class EpisodeWrites:
    """`job` is the same for every try of one agent at one task, and `episode` is this try's name."""

    db: Database
    episode: str
    job: str

    @property
    def sent(self) -> list[str]:
        query = "SELECT request FROM live_writes WHERE episode = ? ORDER BY number"
        return [request for (request,) in self.db.query(query, encodable(self.episode))]

    def add(self, request: str) -> None:
        with self.db.writing():
            self._add(request)

    def expect(self) -> None:
        """Count the episode as having written, until `settle` says what a worker sent."""
        self.add(_UNHEARD)

    def settle(self, requests: list[str]) -> None:
        with self.db.writing():
            self.db.query("DELETE FROM live_writes WHERE episode = ?", encodable(self.episode))
            for request in requests:
                self._add(request)

    def _add(self, request: str) -> None:
        episode = encodable(self.episode)
        [(number,)] = self.db.query("SELECT count(*) FROM live_writes WHERE episode = ?", episode)
        self.db.insert("live_writes", episode, number, self.job, encodable(request))


class StoredWrites:
    def __init__(self, db: Database) -> None:
        self._db = db

    def of(self, episode: str, job: str) -> EpisodeWrites:
        return EpisodeWrites(self._db, episode, job)

    def unfinished(self) -> dict[str, list[str]]:
        """By job, the writes of the episodes that did not reach their end."""
        found = defaultdict(list)
        for job, request in self._db.query(_UNFINISHED):
            found[job].append(request)
        return dict(found)
