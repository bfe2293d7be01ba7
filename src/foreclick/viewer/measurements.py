"""The predictions that `bench match` stored: whose they are, and whether the model or a judge was wrong."""

import json
import logging
import sqlite3
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from foreclick.core.claims import ClaimSummary, check_claims, summarise_claims
from foreclick.core.errors import ForeclickError
from foreclick.evaluation.matching.metrics import StoredPrediction
from foreclick.reports import stored
from foreclick.store import StoreFolder

log = logging.getLogger(__name__)

# `guesses` has a row for each question and judge, and `findings` one for each action and model.
TABLES = {
    "guesses": "state, move, model, result, text, confidence, question, judge, outcome, choices, mismatched",
    "findings": "state, move, model, missed, misjudged, disputed, PRIMARY KEY (state, move, model)",
    "superseded": "result, model, PRIMARY KEY (result, model)",
    "waiting_findings": "state PRIMARY KEY",
}


def read_guesses(
    db: sqlite3.Connection,
    folder: Path,
    results: Sequence[stored.ResultFile],
    fingerprints: Mapping[str, str],
) -> None:
    """Replace the stored predictions. `fingerprints` are those of the viewer's models, by label."""
    for table in TABLES:
        db.execute(f"DELETE FROM {table}")
    for age, result in enumerate(results):
        try:
            for question, guess in enumerate(stored.read_guesses(folder, result, StoredPrediction)):
                label = _label(guess, fingerprints)
                if guess.model in fingerprints and label is None:
                    db.execute("REPLACE INTO superseded VALUES (?, ?)", (result.name, guess.model))
                if label is not None:
                    _add_guess(db, guess, label, age, question)
        except ForeclickError as error:
            log.warning("%s", error)
    db.execute("INSERT INTO waiting_findings SELECT DISTINCT state FROM guesses")


def add_findings(db: sqlite3.Connection, store: StoreFolder, state: str) -> None:
    """Check each stored prediction from this state against the page that followed."""
    rows = db.execute("SELECT * FROM guesses WHERE state = ? ORDER BY move, model, question", (state,))
    for (move, model), group in groupby(rows.fetchall(), lambda row: (row["move"], row["model"])):
        own = list(group)
        taken = db.execute(
            "SELECT episode, number FROM steps WHERE (state, move, outcome) = (?, ?, ?)",
            (state, move, own[0]["outcome"]),
        ).fetchone()
        if not taken:  # The result is from a store that has since been replaced.
            continue
        step, following = store.steps(taken["episode"], taken["number"], taken["number"] + 1)
        claims = check_claims(own[0]["text"], step.observation, following.observation, step.action)
        found = _blame(summarise_claims(claims), own)
        db.execute("REPLACE INTO findings VALUES (?, ?, ?, ?, ?, ?)", (state, move, model, *found))


def _label(guess: StoredPrediction, fingerprints: Mapping[str, str]) -> str | None:
    """The name to show it under. None if another model has that name now."""
    # Results of an earlier release have no fingerprints. Of their models, only `rules` cannot have changed.
    fingerprint = guess.fingerprint or "rules" * (guess.model == "rules")
    if same := [label for label, each in fingerprints.items() if each and each == fingerprint]:
        return guess.model if guess.model in same else same[0]
    if guess.model not in fingerprints:
        return guess.model
    is_known = fingerprint and fingerprints[guess.model]
    return None if is_known else f"an earlier model named {guess.model}"


def _add_guess(db: sqlite3.Connection, guess: StoredPrediction, label: str, age: int, question: int) -> None:
    """A model's newest measurement of an action hides its older ones."""
    key = guess.state, guess.move, label
    newer = "SELECT 1 FROM guesses WHERE (state, move) = (?, ?) AND model IN (?, ?) AND result < ?"
    if db.execute(newer, (*key, guess.model, age)).fetchone():
        return
    for judge, choices in guess.choices.items():
        verdict = judge, guess.outcome, json.dumps(choices), choices != [guess.outcome]
        row = *key, age, guess.text, guess.confidence, question, *verdict
        db.execute(f"INSERT INTO guesses VALUES ({', '.join('?' * len(row))})", row)


def _blame(claims: ClaimSummary, rows: Sequence[Any]) -> tuple[bool, bool, bool]:
    """Whether the model was wrong, whether a judge was, and whether the judges disagreed.

    Where no claim can be checked, or only hedged ones failed, the model is taken to be wrong if every judge
    chose another outcome.
    """
    questions = [list(each) for _, each in groupby(rows, lambda row: row["question"])]
    misled_all = any(all(row["outcome"] not in json.loads(row["choices"]) for row in e) for e in questions)
    missed = claims.has_false or (not claims.came_true and misled_all)
    disputed = any(len({row["mismatched"] for row in each}) > 1 for each in questions)
    return missed, not missed and any(row["mismatched"] for row in rows), disputed
