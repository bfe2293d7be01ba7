"""What lists, filters and search need to know of a store. It lies in a scratch file, so memory stays flat."""

import json
import logging
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple
from itertools import zip_longest
from math import inf
from pathlib import Path
from typing import Any

from foreclick.core.changes import effect_of_leaving, kind_of
from foreclick.core.errors import ForeclickError
from foreclick.core.phrases import action_on_page
from foreclick.core.progress import progress
from foreclick.core.tasks import Grade
from foreclick.core.text import digest, legible
from foreclick.core.tree import Tree, heading_of, node_with
from foreclick.datasets.graph import decision_points
from foreclick.reports import stored
from foreclick.rollout.outcomes import effort_from
from foreclick.store import Edge, Heading, StepKeys, StoreFolder
from foreclick.store.schema import FILE_NAME
from foreclick.viewer import measurements
from foreclick.viewer.queries import has_whole, join_haystack

log = logging.getLogger(__name__)

# `counted` has the episodes that the store last counted, and `run_episodes` those of them that are read.
# `shown` is false for what an export leaves out. `haystack` is what search reads.
# `visit` and `trial` are equal for the copies that an exploration stores of one path.
_TABLES = {
    "episodes": "id INTEGER PRIMARY KEY, site, goal, name, steps, verdict, reason, run, agent, haystack, "
    "shown, reward",
    "counted": "episode, suite, suite_name, version, grade, PRIMARY KEY (episode, suite)",
    "run_episodes": "episode, run, policy, seed, suite, split, task, version, template, effort, "
    "PRIMARY KEY (episode, run)",
    "states": "key PRIMARY KEY, site, title, address, episode, number, visits, actions, haystack, shown",
    "steps": "episode, number, state, words, has_error, move, outcome, after, kind, visit, trial, "
    "PRIMARY KEY (episode, number)",
    "points": "state PRIMARY KEY, outcomes, shown",
    "branches": "state, move, kind, PRIMARY KEY (state, move)",
    "waiting_episodes": "id INTEGER PRIMARY KEY",
    "waiting_states": "key PRIMARY KEY",
    **measurements.TABLES,
}
_REPLACED = "A later try, or an edit of the task, has replaced it."
_INDEXES = (
    "steps (state)",
    "steps (outcome)",
    "guesses (state, move, model)",
    "states (visits)",
    "run_episodes (run)",
)


class Catalogue:
    """An index of a store that `refresh` updates. `fingerprints` are the viewer's models', by label."""

    def __init__(self, fingerprints: Mapping[str, str]) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)  # No name: a file that is gone at exit.
        self._db.row_factory = sqlite3.Row
        self._db.create_function("has_whole", 2, has_whole, deterministic=True)
        self._fingerprints = fingerprints
        self._mark, self._fingerprint = 0, ""
        self._file: _StoreFile | None = None
        self.generation = 0  # It rises when another store takes this one's place.
        self._runs_mark: object = None
        self._void: set[int] = set()
        self._results: list[stored.ResultFile] = []
        self.version, self.unread, self.damaged = "", 0, 0
        for name, columns in _TABLES.items():
            self._db.execute(f"CREATE TABLE {name} ({columns})")
        for number, index in enumerate(_INDEXES):
            self._db.execute(f"CREATE INDEX index_{number} ON {index}")

    def close(self) -> None:
        self._db.close()
        if self._file:
            self._file.close()

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        return self._db.execute(sql, parameters).fetchall()

    def row(self, sql: str, *parameters: object) -> Any:
        return self._db.execute(sql, parameters).fetchone()

    def count(self, source: str, *parameters: object) -> int:
        return int(self.row(f"SELECT count(*) FROM {source}", *parameters)[0])

    def edges_from(self, state: str) -> list[Edge]:
        columns = "state, move, outcome, episode, number, after"
        found = self.rows(f"SELECT {columns} FROM steps WHERE state = ? AND outcome NOTNULL", state)
        return [Edge("", "", *row) for row in found]

    def refresh(self, store: StoreFolder, seconds: float = inf) -> None:
        """Take in what the store has gained. What is not done in time waits for the next call."""
        with self._db:
            self._forget_if_replaced(store)
            mark = store.mark()
            grown = store.grown_since(self._mark)
            if (runs_mark := store.runs.mark()) != self._runs_mark:
                grown += self._recount(store)
            for episode in grown:
                self._put("waiting_episodes", episode)
            for episode in self._waiting("episodes", seconds):
                try:
                    self._add_episode(store, episode)
                except ForeclickError as error:  # The rest can still be looked at.
                    if not self.damaged:
                        log.warning("%s", error)
                    self.damaged += 1
            if not self.count("waiting_episodes"):  # Else a much visited state is read again and again.
                for state in self._waiting("states", seconds):
                    self._add_branches(state)
            if (results := stored.listed(store.folder)) != self._results:
                measurements.read_guesses(self._db, store.folder, results, self._fingerprints)
            if not self.count("waiting_episodes") and self.count("waiting_findings"):
                self._add_findings(store.folder, seconds)
        self._mark, self._fingerprint, self._results = mark, store.fingerprint(mark), results
        self._runs_mark = runs_mark
        waiting = [self.count(f"waiting_{things}") for things in ("episodes", "states", "findings")]
        self.unread = sum(waiting)
        self.version = f"{self.generation}-{digest(mark, runs_mark, self._fingerprint, results, waiting)}"

    def _forget_if_replaced(self, store: StoreFolder) -> None:
        """A store is another if its file is, or if the file was overwritten with other steps."""
        if self._file:
            if self._file.is_in(store.folder) and store.fingerprint(self._mark) == self._fingerprint:
                return
            self._file.close()
            self._file = None
            for name in _TABLES:
                self._db.execute(f"DELETE FROM {name}")
            self._mark, self._runs_mark, self._results, self.damaged = 0, None, [], 0
            self.generation += 1
        self._file, self._fingerprint = _StoreFile(store.folder), store.fingerprint(0)

    def _add_findings(self, folder: Path, seconds: float) -> None:
        with StoreFolder(folder) as unmasked:  # The stored predictions are not masked either.
            for state in self._waiting("findings", seconds):
                with suppress(ForeclickError):  # A damaged episode has been counted already.
                    measurements.add_findings(self._db, unmasked, state)

    def _recount(self, store: StoreFolder) -> list[int]:
        """Note which episodes count now, and return those for which that, or the grade, has changed."""
        names = {suite: legible(name) for suite, name in store.runs.suite_names().items()}
        self._void = store.void_episodes()
        before = set(map(tuple, self.rows("SELECT * FROM counted")))
        now = {
            (each.trajectory, suite, names.get(suite, ""), each.version, digest(each.grade))
            for each in store.counted()
            for suite in each.suites
        }
        gone = (each[:2] for each in before - now)
        self._db.executemany("DELETE FROM counted WHERE (episode, suite) = (?, ?)", gone)
        self._db.executemany("INSERT INTO counted VALUES (?, ?, ?, ?, ?)", now - before)
        return [episode for episode, *_ in before ^ now]

    def _waiting(self, things: str, seconds: float) -> Iterator[Any]:
        table, deadline = f"waiting_{things}", time.monotonic() + seconds
        for _ in progress(range(self.count(table)), f"Reading {things}"):
            place, each = self.row(f"SELECT rowid, * FROM {table} ORDER BY rowid LIMIT 1")
            yield each
            self._db.execute(f"DELETE FROM {table} WHERE rowid = ?", (place,))
            if time.monotonic() > deadline:
                return

    def _put(self, table: str, *values: object, clash: str = "REPLACE") -> None:
        self._db.execute(f"INSERT OR {clash} INTO {table} VALUES ({', '.join('?' * len(values))})", values)

    def _add_episode(self, store: StoreFolder, episode: int) -> None:
        heading, outline = store.heading(episode), store.outline(episode)
        paths = _name_paths(episode, heading, outline)
        said = [
            self._add_step(store, episode, heading.site, step, following, paths[at : at + 2])
            for at, (step, following) in enumerate(zip_longest(outline, outline[1:]))
        ]
        verdict, reason = _verdict(heading, store.grade(episode))
        name, run, policy, actions = heading.name, None, "", sum(bool(step.action) for step in outline)
        name = "explored" if _is_explored(heading) else name
        if played := store.episode_heading(episode):
            task, policy = played.task, legible(played.policy)
            name = legible(task.id)
            effort = json.dumps(astuple(effort_from(actions, store.decisions(episode).values())))
            self._db.execute("DELETE FROM run_episodes WHERE episode = ?", (episode,))
            counted = self.rows("SELECT * FROM counted WHERE episode = ? ORDER BY suite", episode)
            for _, suite, suite_name, version, _ in counted:
                run = digest(played.policy, played.seed, task.split, *[suite] * bool(suite))[:10]
                facts = played.seed, suite_name, task.split, name, version, task.template or name
                self._put("run_episodes", episode, run, policy, *facts, effort)
            if not counted:
                verdict, reason = "replaced", f"{_REPLACED} {reason}".strip()
        haystack = join_haystack(heading.goal, verdict, name, heading.site, reason, policy, *said)
        about = heading.site, heading.goal, name, actions, verdict, reason, run, policy
        self._put("episodes", episode, *about, haystack, 1, heading.reward)

    def _add_step(
        self,
        store: StoreFolder,
        episode: int,
        site: str,
        step: StepKeys,
        after: StepKeys | None,
        paths: Sequence[int],
    ) -> str:
        head, tree = _head(store, step), store.observation(step.observation).tree
        target = node_with(tree, step.action.target if step.action else None)
        words = action_on_page(step.action, tree) if step.action else ""
        edge: tuple[object, ...] = (None,) * 4
        is_followed = after and after.number == step.number + 1 and episode not in self._void
        if step.action and step.move and after and is_followed:
            effect = "stays" if step.state == after.state else effect_of_leaving(head, _head(store, after))
            kind = kind_of(effect, step.action, target)
            edge = step.move, after.state, after.observation, kind
        visit, trial = paths[0], paths[-1]
        self._put("steps", episode, step.number, step.state, words, step.has_error, *edge, visit, trial)
        place = site, head.title, head.address
        haystack = join_haystack(*place)
        self._put("states", step.state, *place, episode, step.number, 0, 0, haystack, 1, clash="IGNORE")
        self._put("waiting_states", step.state, clash="IGNORE")
        return words

    def _add_branches(self, state: str) -> None:
        edges = self.edges_from(state)
        self._db.execute(
            "UPDATE states SET visits = (SELECT count(DISTINCT visit) FROM steps WHERE state = ?1), "
            "actions = ?2 WHERE key = ?1",
            (state, len({edge.move for edge in edges})),
        )
        self._db.execute("DELETE FROM points WHERE state = ?", (state,))
        for point in decision_points(edges):
            self._put("points", state, len({branch.edge.outcome for branch in point.branches}), 1)
            self._db.executemany(
                "REPLACE INTO branches SELECT state, move, kind FROM steps WHERE (episode, number) = (?, ?)",
                [(branch.edge.trajectory, branch.edge.number) for branch in point.branches],
            )


class _StoreFile:
    """Which file a store is. A deleted file's number is given to the next, unless something holds it."""

    def __init__(self, folder: Path) -> None:
        # Unlike other ways to open a file, closing this one leaves SQLite's locks alone.
        self._held = os.open(folder / FILE_NAME, os.O_PATH) if hasattr(os, "O_PATH") else None
        self._status = (folder / FILE_NAME).stat()

    def is_in(self, folder: Path) -> bool:
        with suppress(OSError):
            return os.path.samestat(self._status, (folder / FILE_NAME).stat())
        return False

    def close(self) -> None:
        if self._held is not None:
            os.close(self._held)


def _is_explored(heading: Heading) -> bool:
    return heading.name.startswith("explore/") and not heading.goal


def _name_paths(episode: int, heading: Heading, outline: Sequence[StepKeys]) -> list[int]:
    """For each step, a key of the way to it. An exploration stores that way again for every branch."""
    way, keys = heading.name.rpartition("/")[0] if _is_explored(heading) else str(episode), []
    for step in outline:
        keys.append(int(way := digest(way, step.state)[:15], 16))
        way += step.move or ""
    return keys


def _head(store: StoreFolder, step: StepKeys) -> Tree:
    seen = store.observation(step.observation)
    return heading_of(seen.tree, seen.url)


def _verdict(heading: Heading, grade: Grade | str | None) -> tuple[str, str]:
    if isinstance(grade, str):
        return "unscored", legible(grade)
    if grade:
        return "passed" if grade.passed else "failed", legible(" ".join(grade.failures))
    if heading.reward is None:
        return "", ""
    return "passed" if heading.reward >= 1 else "partial" if heading.reward > 0 else "failed", ""
