"""`StoreFolder`: a store that is open for reading and writing. Rows are added masked, a batch at a time."""

import json
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

from foreclick.core.actions import Action
from foreclick.core.cache import LINES, PAGES, Cache, cached
from foreclick.core.data_changes import Changes
from foreclick.core.elements import move_key
from foreclick.core.errors import ForeclickError
from foreclick.core.grammar import recorded_action
from foreclick.core.tasks import Evidence, Grade, Task
from foreclick.core.text import digest, encodable
from foreclick.core.types import Context, Decision, Observation, Step, Trajectory, Transition, Turn, remembers
from foreclick.safety.masker import Masker, mask_trajectory
from foreclick.safety.task_secrets import learn_task, mask_task
from foreclick.store.attachments import Screenshots, StoredAnalyses, StoredChanges
from foreclick.store.database import StoreDatabase
from foreclick.store.duplicates import StateKeys, find_episode, join_trajectory
from foreclick.store.episodes import StoredEpisode, counted_episodes, read_episodes, read_grade
from foreclick.store.runs import Grading, StoredRuns
from foreclick.store.schema import pack_decision, unpack_decision
from foreclick.store.writes import StoredWrites

_EPISODE_HEADINGS = "SELECT trajectory, policy, seed, task FROM attempts"
_VOID = "SELECT trajectory FROM episodes WHERE is_void"
_EDGES = f"""
    SELECT site, before.page, before.state, step.move, after.state,
        step.trajectory, step.number, next.observation
    FROM steps step
    JOIN steps next ON next.trajectory = step.trajectory AND next.number = step.number + 1
    JOIN observations before ON before.id = step.observation
    JOIN observations after ON after.id = next.observation
    JOIN trajectories ON trajectories.id = step.trajectory
    WHERE step.move IS NOT NULL AND step.trajectory NOT IN ({_VOID})
"""


@dataclass(frozen=True)
class StoreCounts:
    """How much a store holds, or how much was added to it.

    Attributes:
        trajectories, steps: The number of each.
    """

    trajectories: int
    steps: int


class Edge(NamedTuple):
    """A recorded transition, by its keys alone. `StoreFolder.transition` fetches the trees."""

    site: str
    page: str
    state: str
    move: str
    outcome: str
    trajectory: int
    number: int
    after: int


class Heading(NamedTuple):
    """A trajectory without its steps."""

    name: str
    site: str
    goal: str
    reward: float | None


class StepKeys(NamedTuple):
    """A step without its tree."""

    number: int
    action: Action | None
    move: str | None
    observation: int
    state: str
    has_error: bool


class EpisodeHeading(NamedTuple):
    """An episode without its steps, evidence and grade: who played which task."""

    trajectory: int
    policy: str
    seed: int
    task: Task


class StoreFolder:
    """Reads and writes a store. Only with `create` is the folder made, or its format upgraded."""

    def __init__(self, folder: str | Path, *, create: bool = False) -> None:
        self.folder = Path(folder)
        self.corrected: set[int] = set()  # The trajectories whose reward, thought or error `add` has changed.
        self._trees = Cache(self._read_tree, PAGES, growth=6)  # An observation keeps its parsed tree.
        self._db = StoreDatabase(self.folder, create)
        self._states = StateKeys(self._db)
        self._changes = StoredChanges(self._db)
        self.screenshots = Screenshots(self._db)
        self.analyses = StoredAnalyses(self._db)
        self.writes = StoredWrites(self._db)
        self.runs = StoredRuns(self._db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._trees.clear()  # It is in a cycle with the store, which may wait long to be collected.
        self._db.close()

    def add(self, trajectories: Iterable[Trajectory]) -> StoreCounts:
        """Store a batch, whole or not at all, and count what was new.

        Steps join a stored trajectory of the same name, site and goal unless they contradict it. So adding
        twice adds nothing, and a mended file fills the gaps that its damaged rows left and corrects rewards.
        """
        with self._db.writing():
            added = [self._add(mask_trajectory(trajectory))[1] for trajectory in trajectories]
        return StoreCounts(sum(each.trajectories for each in added), sum(each.steps for each in added))

    def add_episode(
        self,
        trajectory: Trajectory,
        policy: str,
        seed: int,
        task: Task,
        evidence: Evidence,
        grade: Grading | Grade | str,
        version: str | None = None,
    ) -> None:
        """Store an episode. Of two with one name, the first stays.

        `grade` is the reason, where there is none. `version` is the one that a run has asked for.
        """
        grading = grade if isinstance(grade, Grading) else Grading(grade)
        masker = learn_task(Masker(), task)
        trajectory, task = masker.trajectory(trajectory), mask_task(task, masker)
        evidence, masked = masker.value((evidence, grading.grade))
        blob = zlib.compress(json.dumps(evidence.model_dump(mode="json")).encode())
        with self._db.writing():
            if not (identifier := find_episode(self._db, *_storable(trajectory.name))):
                identifier = self._add(trajectory)[0]
                self._db.add_new("attempts", [(identifier, policy, seed, task.model_dump_json(), blob)])
            elif not grading.is_void:  # The same failure again only becomes the newest try.
                return
            self.runs.put_grade(identifier, grading._replace(grade=masked), version)

    def has_episode(self, name: str) -> bool:
        return find_episode(self._db, *_storable(name)) is not None

    def counted(self, policy: str | None = None) -> list[StoredEpisode]:
        """Return the episodes that count, each with its newest grade. Every figure starts here."""
        return counted_episodes(self._db, policy)

    def episodes(self, policy: str | None = None) -> list[StoredEpisode]:
        """Return those that count, and those of earlier versions of their tasks."""
        return read_episodes(self._db, policy)

    def void_episodes(self) -> set[int]:
        """Return the episodes in which the site, the browser or a model failed. They teach nothing."""
        return {each for (each,) in self._db.query(_VOID)}

    def episode_headings(self) -> list[EpisodeHeading]:
        """Return every stored try at a task, whether or not it counts."""
        return [_episode_heading(*row) for row in self._db.query(_EPISODE_HEADINGS)]

    def episode_heading(self, trajectory: int) -> EpisodeHeading | None:
        """Return None for a trajectory that is no episode, such as an imported one."""
        rows = self._db.query(f"{_EPISODE_HEADINGS} WHERE trajectory = ?", trajectory)
        return _episode_heading(*rows[0]) if rows else None

    def grade(self, trajectory: int) -> Grade | str | None:
        """Return the newest grade, or why there is none. None where format 1 stored the episode."""
        rows = self._db.query("SELECT grade FROM grades WHERE trajectory = ?", trajectory)
        return read_grade(rows[0][0]) if rows else None

    def evidence(self, episode: EpisodeHeading) -> Evidence:
        [(blob,)] = self._db.query("SELECT evidence FROM attempts WHERE trajectory = ?", episode.trajectory)
        with self._db.explaining_failures():
            return Evidence(**json.loads(zlib.decompress(blob)))

    def counts(self) -> StoreCounts:
        [row] = self._db.query("SELECT (SELECT count(*) FROM trajectories), (SELECT count(*) FROM steps)")
        return StoreCounts(*row)

    def trajectories(self, named: str = "") -> Iterator[Trajectory]:
        """Read all, or those whose name starts with `named`, in the order in which they were added."""
        sql = "SELECT id FROM trajectories WHERE substr(name, 1, ?) = ? ORDER BY id"
        return (self.trajectory(identifier) for (identifier,) in self._db.query(sql, len(named), named))

    def trajectory(self, identifier: int) -> Trajectory:
        name, site, goal, reward = self.heading(identifier)
        return Trajectory(name, site, goal, self.steps(identifier), reward, self.turns(identifier))

    def with_screenshots(self, identifier: int) -> Trajectory:
        """Read a trajectory with its screenshots, which `trajectory` leaves out."""
        whole = self.trajectory(identifier)
        steps = tuple(self.screenshots.put_into(identifier, each) for each in whole.steps)
        return replace(whole, steps=steps)

    def turns(self, trajectory: int) -> tuple[Turn, ...]:
        rows = self._db.query("SELECT record FROM turns WHERE trajectory = ? ORDER BY number", trajectory)
        return tuple(Turn(**json.loads(record)) for (record,) in rows)

    def headings(self) -> dict[int, Heading]:
        rows = self._db.query("SELECT id, name, site, goal, reward FROM trajectories ORDER BY id")
        return {key: Heading(*fields) for key, *fields in rows}

    def heading(self, trajectory: int) -> Heading:
        for _, *fields in self._db.query("SELECT * FROM trajectories WHERE id = ?", trajectory):
            return Heading(*fields)
        advice = "The id may be from another store."
        raise ForeclickError(f"{self.folder} has no trajectory {trajectory}. {advice}")

    def steps(self, trajectory: int, first: int = -sys.maxsize, last: int = sys.maxsize) -> tuple[Step, ...]:
        sql = """SELECT number, action, thought, observation, error, settled FROM steps
            WHERE trajectory = ? AND number BETWEEN ? AND ? ORDER BY number"""
        rows = self._db.query(sql, trajectory, first, last)
        decisions, changes = self.decisions(trajectory), self._changes.of(trajectory, first, last)
        steps = []
        for at, text, why, *shown in rows:
            seen = _with_changes(self.observation(*shown), changes.get(at))
            steps.append(Step(at, seen, None if text is None else _action(text), why, decisions.get(at)))
        return tuple(steps)

    def outline(self, trajectory: int) -> list[StepKeys]:
        rows = self._db.query(
            "SELECT number, action, move, observation, state, error != '' FROM steps "
            "JOIN observations ON id = observation WHERE trajectory = ? ORDER BY number",
            trajectory,
        )
        return [StepKeys(at, None if text is None else _action(text), *keys) for at, text, *keys in rows]

    def mark(self) -> int:
        """A number that rises whenever a step is added."""
        return int(self._db.query("SELECT max(rowid) FROM steps")[0][0] or 0)

    def fingerprint(self, mark: int) -> str:
        """A key of the first step, the one at `mark` and the rewards up to it. New episodes leave it."""
        tables = (
            "steps JOIN observations seen ON seen.id = observation JOIN trajectories t ON t.id = trajectory"
        )
        sql = f"SELECT steps.*, digest, name, site, goal FROM {tables} WHERE steps.rowid IN (min(1, ?1), ?1)"
        rewards = """SELECT total(id * (reward + 1)) FROM trajectories  -- An import may correct one.
            WHERE id <= (SELECT trajectory FROM steps WHERE rowid = ?)
            AND id NOT IN (SELECT trajectory FROM attempts)"""
        return digest(self._db.query(sql, mark), self._db.query(rewards, mark))

    def grown_since(self, mark: int) -> list[int]:
        """The trajectories that have gained a step, in the order in which they began."""
        rows = self._db.query("SELECT DISTINCT +trajectory FROM steps WHERE rowid > ?", mark)
        return sorted(each for (each,) in rows)

    def successes(self) -> list[tuple[int, str, int]]:
        """The id, goal and length of each trajectory with a reward."""
        return self._db.query(
            "SELECT id, goal, count(*) FROM trajectories JOIN steps ON trajectory = id "
            "WHERE reward > 0 GROUP BY id"
        )

    def decisions(self, trajectory: int) -> dict[int, Decision]:
        """Return how each action was chosen, by step number."""
        rows = self._db.query("SELECT number, record FROM decisions WHERE trajectory = ?", trajectory)
        with self._db.explaining_failures():
            return {number: unpack_decision(record) for number, record in rows}

    def edges(self) -> list[Edge]:
        """Every transition whose action reached the page, except in void episodes."""
        rows = self._db.query(_EDGES)
        texts: dict[str, str] = {}
        # Equal keys share one string, and each edge takes its row's place, to spare memory.
        for at, row in enumerate(rows):
            keys = row[:5]
            rows[at] = Edge._make((*map(texts.setdefault, keys, keys), *row[5:]))
        return rows

    def transition(self, edge: Edge) -> Transition:
        [(goal,)] = self._db.query("SELECT goal FROM trajectories WHERE id = ?", edge.trajectory)
        sql = """SELECT number, action, observation, error, settled FROM steps
            WHERE trajectory = ? AND number <= ? ORDER BY number"""
        rows = self._db.query(sql, edge.trajectory, edge.number + 1)
        *earlier, (_, action, *before), (_, _, *after) = rows
        turns = [turn for turn in self.turns(edge.trajectory) if turn.step <= edge.number]
        remembered = (text for at, text, *_ in earlier if text is not None and remembers(turns, at))
        history = tuple(map(_action, remembered))
        changes = self._changes.of(edge.trajectory, edge.number, edge.number + 1)
        seen = _with_changes(self.observation(*before), changes.get(edge.number))
        outcome = _with_changes(self.observation(*after), changes.get(edge.number + 1))
        return Transition(Context(turns[-1].goal if turns else goal, history, seen), _action(action), outcome)

    def observation(self, identifier: int, error: str = "", settled: str = "") -> Observation:
        seen = self._trees[identifier]
        return Observation(seen.tree, seen.url, error, settled=settled) if error or settled else seen

    def _add(self, trajectory: Trajectory) -> tuple[int, StoreCounts]:
        rows = [self._step_row(step) for step in trajectory.steps]
        key = _storable(trajectory.name or _content_name(trajectory), trajectory.site, trajectory.goal)
        joined = join_trajectory(self._db, key, trajectory.reward, rows, corrects=True)
        identifier = joined.trajectory
        if joined.differs:
            self.corrected.add(identifier)
        decided = [(identifier, e.number, pack_decision(e.decision)) for e in trajectory.steps if e.decision]
        turns = [(identifier, turn.step, json.dumps(asdict(turn))) for turn in trajectory.turns]
        self._db.add_new("decisions", decided)
        self._db.add_new("turns", turns)
        self._changes.add(identifier, trajectory.steps)
        self.screenshots.add(identifier, trajectory.steps)
        return identifier, StoreCounts(int(joined.is_new), joined.new_steps)

    def _read_tree(self, identifier: int) -> Observation:
        [(url, blob)] = self._db.query("SELECT url, tree FROM observations WHERE id = ?", identifier)
        with self._db.explaining_failures():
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
        for (identifier,) in self._db.query("SELECT id FROM observations WHERE digest = ?", address):
            return int(identifier)
        seen = observation if tree == observation.tree else Observation(tree, url)
        [page] = _storable(seen.parsed.page)
        blob = zlib.compress(tree.encode(), 3)
        return self._db.insert("observations", None, address, self._states.of(seen), page, url, blob)


def _episode_heading(trajectory: int, policy: str, seed: int, task: str) -> EpisodeHeading:
    return EpisodeHeading(trajectory, policy, seed, Task.model_validate_json(task))


def _with_changes(seen: Observation, changes: Changes | None) -> Observation:
    return seen if changes is None else replace(seen, changes=changes)


def _storable(*texts: str) -> tuple[str, ...]:
    return tuple(map(encodable, texts))


def _content_name(trajectory: Trajectory) -> str:
    steps = ((e.observation.tree, e.observation.url, e.action, e.thought) for e in trajectory.steps)
    return digest(trajectory.reward, *chain.from_iterable(steps))


_action = cached(LINES)(recorded_action)
