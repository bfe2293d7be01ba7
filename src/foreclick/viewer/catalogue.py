"""What lists, filters and search need to know of a store. It lies in a scratch file, so memory stays flat."""

import json
import logging
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import astuple
from itertools import zip_longest
from math import inf
from typing import Any

from foreclick.core.changes import effect_of_leaving, kind_of
from foreclick.core.errors import ForeclickError
from foreclick.core.progress import progress
from foreclick.core.tasks import Grade
from foreclick.core.text import digest, legible
from foreclick.core.tree import Tree, heading_of, node_with
from foreclick.core.wording import action_in_short
from foreclick.datasets.graph import decision_points
from foreclick.metrics.outcomes import effort_from
from foreclick.reports import keeping
from foreclick.store import Edge, Heading, StepKeys, Store

log = logging.getLogger(__name__)

# `shown` is false for what an export leaves out. `haystack` is what search reads.
_TABLES = {
    "episodes": "id INTEGER PRIMARY KEY, site, goal, name, steps, verdict, reason, run, agent, haystack, "
    "shown",
    "attempts": "episode INTEGER PRIMARY KEY, run, policy, seed, split, task, template, effort, "
    "UNIQUE (run, task)",
    "states": "key PRIMARY KEY, site, title, address, episode, number, visits, actions, haystack, shown",
    "steps": "episode, number, state, words, has_error, move, outcome, after, kind, "
    "PRIMARY KEY (episode, number)",
    "points": "state PRIMARY KEY, outcomes, shown",
    "branches": "state, move, kind, PRIMARY KEY (state, move)",
    "guesses": "state, move, model, result, text, confidence, judge, outcome, choices, missed",
    "waiting_episodes": "id INTEGER PRIMARY KEY",
    "waiting_states": "key PRIMARY KEY",
}
_INDEXES = ("steps (state)", "steps (outcome)", "guesses (state, move, model)", "states (visits)")


class Catalogue:
    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)  # No name: a file that is gone at exit.
        self._db.row_factory = sqlite3.Row
        self._mark = 0
        self._results: list[keeping.Listed] = []
        self.version, self.unread, self.damaged = "", 0, 0
        for name, columns in _TABLES.items():
            self._db.execute(f"CREATE TABLE {name} ({columns})")
        for number, index in enumerate(_INDEXES):
            self._db.execute(f"CREATE INDEX index_{number} ON {index}")

    def close(self) -> None:
        self._db.close()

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

    def refresh(self, store: Store, seconds: float = inf) -> None:
        """Take in what the store has gained. What is not done in time waits for the next call."""
        with self._db:
            if (mark := store.mark()) < self._mark:  # Another store has taken its place.
                for name in _TABLES:
                    self._db.execute(f"DELETE FROM {name}")
                self._mark, self._results, self.damaged = 0, [], 0
            for episode in store.grown_since(self._mark):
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
            if (results := keeping.listed(store.folder)) != self._results:
                self._add_guesses(store, results)
        self._mark, self._results = mark, results
        self.unread = self.count("waiting_episodes") + self.count("waiting_states")
        self.version = digest(mark, results, self.count("waiting_episodes"), self.unread)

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

    def _add_episode(self, store: Store, episode: int) -> None:
        heading, outline = store.heading(episode), store.outline(episode)
        said = [
            self._add_step(store, episode, heading.site, step, following)
            for step, following in zip_longest(outline, outline[1:])
        ]
        verdict, reason = _verdict(heading, store.grade(episode))
        name, run, policy, actions = heading.name, None, "", sum(bool(step.action) for step in outline)
        if attempt := store.attempt(episode):
            task, policy = attempt.task, legible(attempt.policy)
            name, run = legible(task.id), digest(policy, attempt.seed, task.split)[:10]
            effort = json.dumps(astuple(effort_from(actions, store.decisions(episode).values())))
            facts = policy, attempt.seed, task.split, name, task.template or name
            self._put("attempts", episode, run, *facts, effort)  # A task that ran again counts once.
        haystack = " ".join((heading.goal, name, heading.site, reason, policy, *said)).lower()
        about = heading.site, heading.goal, name, actions, verdict, reason, run, policy
        self._put("episodes", episode, *about, haystack, 1)

    def _add_step(self, store: Store, episode: int, site: str, step: StepKeys, after: StepKeys | None) -> str:
        head = _head(store, step)
        target = node_with(
            store.observation(step.observation).tree, step.action.target if step.action else None
        )
        words = action_in_short(step.action, target) if step.action else ""
        edge: tuple[object, ...] = (None,) * 4
        if step.action and step.move and after and after.number == step.number + 1:
            effect = "stays" if step.state == after.state else effect_of_leaving(head, _head(store, after))
            kind = kind_of(effect, step.action, target)
            edge = step.move, after.state, after.observation, kind
        self._put("steps", episode, step.number, step.state, words, step.has_error, *edge)
        place = site, head.title, head.address
        haystack = " ".join(place).lower()
        self._put("states", step.state, *place, episode, step.number, 0, 0, haystack, 1, clash="IGNORE")
        self._put("waiting_states", step.state, clash="IGNORE")
        return words

    def _add_branches(self, state: str) -> None:
        edges = self.edges_from(state)
        self._db.execute(
            "UPDATE states SET visits = ?, actions = ? WHERE key = ?",
            (self.count("steps WHERE state = ?", state), len({edge.move for edge in edges}), state),
        )
        self._db.execute("DELETE FROM points WHERE state = ?", (state,))
        for point in decision_points(edges):
            self._put("points", state, len({branch.edge.outcome for branch in point.branches}), 1)
            self._db.executemany(
                "REPLACE INTO branches SELECT state, move, kind FROM steps WHERE (episode, number) = (?, ?)",
                [(branch.edge.trajectory, branch.edge.number) for branch in point.branches],
            )

    def _add_guesses(self, store: Store, results: list[keeping.Listed]) -> None:
        self._db.execute("DELETE FROM guesses")
        for age, result in enumerate(results):
            try:
                for guess in keeping.read_guesses(store.folder, result):
                    self._add_guess(guess, age)
            except ForeclickError as error:
                log.warning("%s", error)

    def _add_guess(self, guess: keeping.Guess, age: int) -> None:
        """A model's newest measurement of an action hides its older ones."""
        key = guess.state, guess.move, guess.model
        if self.count("guesses WHERE (state, move, model) = (?, ?, ?) AND result < ?", *key, age):
            return
        for judge, choices in guess.choices.items():
            verdict = judge, guess.outcome, json.dumps(choices), choices != [guess.outcome]
            self._put("guesses", *key, age, guess.text, guess.confidence, *verdict)


def _head(store: Store, step: StepKeys) -> Tree:
    seen = store.observation(step.observation)
    return heading_of(seen.tree, seen.url)


def _verdict(heading: Heading, grade: Grade | str | None) -> tuple[str, str]:
    if isinstance(grade, str):
        return "unscored", legible(grade)
    if grade:
        return "passed" if grade.passed else "failed", legible(" ".join(grade.failures))
    return "" if heading.reward is None else "passed" if heading.reward > 0 else "failed", ""
