"""What episodes have sent to live sites. A write is recorded before it leaves, so none is ever sent twice."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from foreclick.core.errors import ForeclickError
from foreclick.core.text import encodable
from foreclick.store.database import StoreDatabase

_UNHEARD = "whatever a worker sent before it was lost"
_UNFINISHED = """
    (has_crashed OR episode NOT IN (
        SELECT name FROM trajectories JOIN episodes ON trajectory = id WHERE NOT is_void
    ))
"""


@dataclass
class EpisodeWrites:
    """Records one try's writes. `job` is the same for every try of one agent at one task."""

    db: StoreDatabase
    episode: str
    job: str
    policy: str
    sites: Collection[str]
    sent: list[str] = field(default_factory=list)

    def add(self, request: str) -> None:
        """Record a write. The first is refused if another command's try has written meanwhile."""
        query = f"SELECT 1 FROM live_writes WHERE episode = ? OR (job = ? AND {_UNFINISHED})"
        with self.db.writing():
            if not self.sent and self.db.query(query, encodable(self.episode), self.job):
                raise ForeclickError("Another command has sent this task's writes. Let that one finish.")
            self._insert(len(self.sent), request)
        self.sent.append(encodable(request))

    def expect(self) -> None:
        """Count the episode as having written, until `settle` says what a worker sent."""
        self.add(_UNHEARD)

    def settle(self, requests: list[str]) -> None:
        with self.db.writing():
            self.db.query("DELETE FROM live_writes WHERE episode = ?", encodable(self.episode))
            for number, request in enumerate(requests):
                self._insert(number, request)
        self.sent = list(map(encodable, requests))

    def note_crash(self) -> None:
        """Leave the job unfinished, so that the agent does not send its writes again once it is mended."""
        if self.sent:
            query = "UPDATE live_writes SET has_crashed = 1 WHERE episode = ?"
            with self.db.writing():
                self.db.query(query, encodable(self.episode))

    def _insert(self, number: int, request: str) -> None:
        row = encodable(self.episode), number, self.job, encodable(request), False, self.policy
        self.db.insert("live_writes", *row, " ".join(sorted(self.sites)))


class StoredWrites:
    """Reads a store's record of writes to live sites."""

    def __init__(self, db: StoreDatabase) -> None:
        self._db = db

    def of(self, episode: str, job: str, policy: str, sites: Collection[str]) -> EpisodeWrites:
        return EpisodeWrites(self._db, episode, job, policy, sites)

    def sites_by_policy(self) -> list[tuple[str, list[str]]]:
        """Return the hosts that each agent's episodes have written to."""
        rows = self._db.query("SELECT DISTINCT policy, sites FROM live_writes")
        return [(policy, sites.split()) for policy, sites in rows]

    def unfinished(self) -> dict[str, list[str]]:
        """By job, the writes of the episodes that crashed, are void or did not reach their end."""
        found = defaultdict(list)
        query = f"SELECT job, request FROM live_writes WHERE {_UNFINISHED} ORDER BY number"
        for job, request in self._db.query(query):
            found[job].append(request)
        return dict(found)
