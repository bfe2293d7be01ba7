"""Trajectories in, the graph out. Rows are only ever added, a batch at a time or not at all."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

from foreclick.core.elements import move_key
from foreclick.core.errors import ForeclickError
from foreclick.core.grammar import recorded_action
from foreclick.core.tasks import Evidence, Task
from foreclick.core.text import digest
from foreclick.core.types import Context, Decision, Observation, Step, Trajectory, Transition
from foreclick.store.decisions import packed, unpacked
from foreclick.store.passwords import without_passwords
from foreclick.store.schema import DECISIONS, FILE_NAME, TABLES, VERSION

_WAIT_FOR_WRITERS_S = 120

_EDGES = """
    SELECT site, before.page, before.state, step.move, after.state,
        step.trajectory, step.number, next.observation
    FROM steps step
    JOIN steps next ON next.trajectory = step.trajectory AND next.number = step.number + 1
    JOIN observations before ON before.id = step.observation
    JOIN observations after ON after.id = next.observation
    JOIN trajectories ON trajectories.id = step.trajectory
    WHERE step.move IS NOT NULL
"""


@dataclass(frozen=True)
class Counts:
    trajectories: int
    steps: int


class Edge(NamedTuple):
    """A recorded transition, by its keys alone. `Store.transition` fetches the trees."""

    site: str
    page: str
    state: str
    move: str
    outcome: str
    trajectory: int
    number: int
    after: int


class StoredAttempt(NamedTuple):
    trajectory: int
    policy: str
    seed: int
    task: Task


class Store:
    def __init__(self, folder: str | Path, *, create: bool = False) -> None:
        self.folder = Path(folder)
        self._tree = lru_cache(maxsize=512)(self._read_tree)
        with self._explaining_failures():
            self._db = _connect(self.folder, create)
            if create:
                self._create_tables()
            self._check_version()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def add(self, trajectories: Iterable[Trajectory]) -> Counts:
        """Store a batch, whole or not at all, and count what was new.

        Steps join a stored trajectory of the same name, site and goal unless they contradict it. So adding
        twice adds nothing, and a mended file fills the gaps that its damaged rows left.
        """
        with self._writing():
            added = [self._add(trajectory)[1] for trajectory in trajectories]
        return Counts(sum(each.trajectories for each in added), sum(each.steps for each in added))

    def add_attempt(
        self, trajectory: Trajectory, policy: str, seed: int, task: Task, evidence: Evidence
    ) -> None:
        blob = zlib.compress(json.dumps(evidence.model_dump(mode="json")).encode())
        with self._writing():
            self._db.execute(
                "INSERT OR IGNORE INTO attempts VALUES (?, ?, ?, ?, ?)",
                (self._add(trajectory)[0], policy, seed, task.model_dump_json(), blob),
            )

    def attempts(self) -> list[StoredAttempt]:
        rows = self._query("SELECT trajectory, policy, seed, task FROM attempts")
        return [
            StoredAttempt(number, policy, seed, Task.model_validate_json(task))
            for number, policy, seed, task in rows
        ]

    def evidence(self, attempt: StoredAttempt) -> Evidence:
        [(blob,)] = self._query("SELECT evidence FROM attempts WHERE trajectory = ?", attempt.trajectory)
        with self._explaining_failures():
            return Evidence(**json.loads(zlib.decompress(blob)))

    def counts(self) -> Counts:
        [row] = self._query("SELECT (SELECT count(*) FROM trajectories), (SELECT count(*) FROM steps)")
        return Counts(*row)

    def trajectories(self, named: str = "") -> Iterator[Trajectory]:
        """In the order in which they were added: all, or those whose name starts with `named`."""
        found = self._query(
            "SELECT id FROM trajectories WHERE substr(name, 1, ?) = ? ORDER BY id", len(named), named
        )
        return (self.trajectory(identifier) for (identifier,) in found)

    def trajectory(self, identifier: int) -> Trajectory:
        [(_, name, site, goal, reward)] = self._query("SELECT * FROM trajectories WHERE id = ?", identifier)
        return Trajectory(name, site, goal, self._steps(identifier), reward)

    def successes(self) -> list[tuple[int, str, int]]:
        """The id, goal and length of each trajectory with a reward."""
        return self._query(
            "SELECT id, goal, count(*) FROM trajectories JOIN steps ON trajectory = id "
            "WHERE reward > 0 GROUP BY id"
        )

    def decisions(self, trajectory: int) -> dict[int, Decision]:
        """By step number."""
        rows = self._query("SELECT number, record FROM decisions WHERE trajectory = ?", trajectory)
        with self._explaining_failures():
            return {number: unpacked(record) for number, record in rows}

    def edges(self) -> list[Edge]:
        """Every transition whose action reached the page: not answers, and not invalid actions."""
        return [Edge(*row) for row in self._query(_EDGES)]

    def transition(self, edge: Edge) -> Transition:
        [(goal,)] = self._query("SELECT goal FROM trajectories WHERE id = ?", edge.trajectory)
        *earlier, (action, *before), (_, *after) = self._query(
            "SELECT action, observation, error, settled FROM steps "
            "WHERE trajectory = ? AND number <= ? ORDER BY number",
            edge.trajectory,
            edge.number + 1,
        )
        history = tuple(_action(text) for text, *_ in earlier if text is not None)
        context = Context(goal, history, self.observation(*before))
        return Transition(context, _action(action), self.observation(*after))

    def observation(self, identifier: int, error: str = "", settled: str = "") -> Observation:
        seen = self._tree(identifier)
        return Observation(seen.tree, seen.url, error, settled=settled) if error or settled else seen

    def _add(self, trajectory: Trajectory) -> tuple[int, Counts]:
        trajectory = without_passwords(trajectory)
        rows = [self._step_row(step) for step in trajectory.steps]
        key = _storable(trajectory.name or _content_name(trajectory), trajectory.site, trajectory.goal)
        known = self._agreeing_trajectory(key, rows)
        identifier = known or self._insert("trajectories", None, *key, trajectory.reward)
        steps = self._db.executemany(
            "INSERT OR IGNORE INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [(identifier, *row) for row in rows],
        ).rowcount
        self._db.executemany(
            "INSERT OR IGNORE INTO decisions VALUES (?, ?, ?)",
            [(identifier, step.number, packed(step.decision)) for step in trajectory.steps if step.decision],
        )
        return identifier, Counts(int(known is None), steps)

    def _steps(self, trajectory: int) -> tuple[Step, ...]:
        rows = self._query(
            "SELECT number, action, thought, observation, error, settled FROM steps "
            "WHERE trajectory = ? ORDER BY number",
            trajectory,
        )
        decisions = self.decisions(trajectory)
        return tuple(
            Step(at, self.observation(*seen), None if text is None else _action(text), why, decisions.get(at))
            for at, text, why, *seen in rows
        )

    def _read_tree(self, identifier: int) -> Observation:
        [(url, blob)] = self._query("SELECT url, tree FROM observations WHERE id = ?", identifier)
        with self._explaining_failures():
            return Observation(zlib.decompress(blob).decode(), url)

    def _step_row(self, step: Step) -> tuple[Any, ...]:
        identifier = self._add_observation(step.observation)
        error, thought, settled = _storable(step.observation.error, step.thought, step.observation.settled)
        if step.action is None:
            return step.number, identifier, error, None, None, thought, settled
        [action] = _storable(str(step.action))
        move = move_key(step.observation.parsed, step.action)
        return step.number, identifier, error, action, move, thought, settled

    def _add_observation(self, observation: Observation) -> int:
        tree, url = _storable(observation.tree, observation.url)
        address = digest(tree, url)
        for (identifier,) in self._query("SELECT id FROM observations WHERE digest = ?", address):
            return int(identifier)
        parsed = observation.parsed if tree == observation.tree else Observation(tree, url).parsed
        [page] = _storable(parsed.page)
        return self._insert(
            "observations", None, address, parsed.key, page, url, zlib.compress(tree.encode(), 3)
        )

    def _agreeing_trajectory(self, key: tuple[str, ...], rows: list[tuple[Any, ...]]) -> int | None:
        for (identifier,) in self._query(
            "SELECT id FROM trajectories WHERE (name, site, goal) = (?, ?, ?)", *key
        ):
            stored = self._query(
                "SELECT number, observation, action FROM steps WHERE trajectory = ?", identifier
            )
            known = {number: (seen, action) for number, seen, action in stored}
            if all(
                known.get(number, (seen, action)) == (seen, action) for number, seen, _, action, *_ in rows
            ):
                return int(identifier)
        return None

    def _insert(self, table: str, *values: object) -> int:
        cursor = self._db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)
        return cursor.lastrowid or 0

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        with self._explaining_failures():
            return self._db.execute(sql, parameters).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._explaining_failures(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            advice = "Check the disk's free space and the folder's permissions, then run the command again"
            raise ForeclickError(f"{self.folder / FILE_NAME}: {error}. {advice}.") from error
        except (sqlite3.DatabaseError, zlib.error) as error:
            advice = "Restore it from a copy, or import into a new folder"
            raise ForeclickError(f"{self.folder / FILE_NAME} is damaged ({error}). {advice}.") from error

    def _create_tables(self) -> None:
        with self._writing():
            if not self._query("SELECT 1 FROM sqlite_master"):
                for statement in (*TABLES, f"PRAGMA user_version = {VERSION}"):
                    self._db.execute(statement)
            elif self._query("PRAGMA user_version") == [(1,)]:
                self._db.execute(f"CREATE TABLE {DECISIONS}")
                self._db.execute(f"PRAGMA user_version = {VERSION}")

    def _check_version(self) -> None:
        [(version,)] = self._query("PRAGMA user_version")
        if version > VERSION:
            raise ForeclickError(
                f"{self.folder} is a store of format {version}, and this Foreclick reads up to {VERSION}. "
                "Upgrade Foreclick."
            )
        if version < 1:
            raise _no_store(self.folder)
        if version == 1:  # Only a writer upgrades the file.
            self._db.execute(f"CREATE TEMP TABLE {DECISIONS}")


def _connect(folder: Path, create: bool) -> sqlite3.Connection:
    file = folder / FILE_NAME
    if create and folder.is_file():
        raise ForeclickError(f"{folder} is a file, and a store is a folder. Choose another path.")
    if create:
        folder.mkdir(parents=True, exist_ok=True)
    elif not file.is_file():
        raise _no_store(folder)
    # A write-ahead log needs a writable folder even to be read.
    options = "" if os.access(folder, os.W_OK) else "?immutable=1"
    # In a notebook `wait_for` goes on in another thread, while this one waits.
    address = file.resolve().as_uri() + options
    db = sqlite3.connect(
        address, _WAIT_FOR_WRITERS_S, isolation_level=None, uri=True, check_same_thread=False
    )
    if create:
        _use_write_ahead_log(db)
    return db


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    try:
        db.execute("PRAGMA journal_mode = WAL")
    except sqlite3.OperationalError as error:
        # SQLite does not wait here. Busy means that another new writer is making the same, lasting, switch.
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise


def _no_store(folder: Path) -> ForeclickError:
    return ForeclickError(
        f"{folder} is not a store. Check the path, or make one with `foreclick import` or `explore`."
    )


def _storable(*texts: str) -> tuple[str, ...]:
    """Half an emoji is valid in a browser and in JSON, but not in UTF-8."""
    return tuple(text.encode(errors="replace").decode() for text in texts)


def _content_name(trajectory: Trajectory) -> str:
    steps = (
        (step.observation.tree, step.observation.url, step.action, step.thought) for step in trajectory.steps
    )
    return digest(trajectory.reward, *chain.from_iterable(steps))


_action = lru_cache(maxsize=4096)(recorded_action)
