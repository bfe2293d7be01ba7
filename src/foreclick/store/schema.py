"""The store's format: its tables, and how a decision is written in one.

A change to these tables raises `VERSION` and brings a migration.
"""

import json
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from foreclick.core.data_changes import Changes, changes_from_json, changes_to_json
from foreclick.core.grammar import recorded_action
from foreclick.core.search_nodes import SearchNode
from foreclick.core.types import Candidate, Cost, Decision, Prediction, Ranking

VERSION = 4
FILE_NAME = "store.sqlite"

TABLES = (
    """CREATE TABLE observations (
        id INTEGER PRIMARY KEY,
        digest TEXT NOT NULL UNIQUE,  -- of the tree and the URL, so each is kept once
        state TEXT NOT NULL,          -- equal for observations that differ only in ids, focus, host or port
        page TEXT NOT NULL,
        url TEXT NOT NULL,
        tree BLOB NOT NULL            -- UTF-8, zlib
    )""",
    """CREATE TABLE trajectories (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL,
        site TEXT NOT NULL,
        goal TEXT NOT NULL,
        reward REAL
    )""",
    """CREATE TABLE steps (
        trajectory INTEGER NOT NULL REFERENCES trajectories,
        number INTEGER NOT NULL,
        observation INTEGER NOT NULL REFERENCES observations,
        error TEXT NOT NULL,
        action TEXT,
        move TEXT,                    -- the action without its ids; NULL when it cannot reach the page
        thought TEXT NOT NULL,
        settled TEXT NOT NULL,        -- why the wait for this observation ended; empty when unknown
        PRIMARY KEY (trajectory, number)
    )""",
    """CREATE TABLE attempts (
        trajectory INTEGER PRIMARY KEY REFERENCES trajectories,
        policy TEXT NOT NULL,
        seed INTEGER NOT NULL,
        task TEXT NOT NULL,           -- JSON
        evidence BLOB NOT NULL        -- JSON, zlib: all that is needed to grade it again
    )""",
    "CREATE INDEX trajectories_by_name ON trajectories (name, site, goal)",
)

# Earlier formats lack only these: format 3 the last five, format 2 the last seven, and format 1 all.
LATER_TABLES = {
    "decisions": """(
        trajectory INTEGER NOT NULL,
        number INTEGER NOT NULL,
        record BLOB NOT NULL,         -- JSON, zlib: a step's candidates, predictions, verdicts and costs
        PRIMARY KEY (trajectory, number)
    )""",
    "grades": """(
        trajectory INTEGER PRIMARY KEY,
        grade TEXT NOT NULL           -- JSON: the grade, only its failures or, as a string, why there is none
    )""",
    "images": """(
        digest TEXT PRIMARY KEY,      -- so each is kept once
        png BLOB NOT NULL
    )""",
    "screenshots": """(
        trajectory INTEGER NOT NULL,
        number INTEGER NOT NULL,
        image TEXT NOT NULL,
        boxes TEXT NOT NULL,          -- JSON: by id, where the elements of the step's candidates are
        PRIMARY KEY (trajectory, number)
    )""",
    "turns": """(
        trajectory INTEGER NOT NULL,
        number INTEGER NOT NULL,
        record TEXT NOT NULL,         -- JSON: a revision of the goal, as it was delivered before this step
        PRIMARY KEY (trajectory, number)
    )""",
    "autopsies": """(
        trajectory INTEGER NOT NULL,
        finisher TEXT NOT NULL,       -- the policy that took over in each fork
        record TEXT NOT NULL,         -- JSON: from which steps it could still finish, and how it began
        PRIMARY KEY (trajectory, finisher)
    )""",
    "live_writes": """(
        episode TEXT NOT NULL,        -- the name that its trajectory has, or would have had
        number INTEGER NOT NULL,
        job TEXT NOT NULL,            -- a digest that is equal for every try of one agent at one task
        request TEXT NOT NULL,        -- such as "POST /order"
        has_crashed INTEGER NOT NULL, -- the agent's code did, later in the episode
        policy TEXT NOT NULL,
        sites TEXT NOT NULL,          -- the hosts of the episode's task, with spaces between them
        PRIMARY KEY (episode, number)
    )""",
    "episodes": """(
        trajectory INTEGER PRIMARY KEY,
        version TEXT,                 -- a digest of its task; NULL until a run has asked for that version
        is_void INTEGER NOT NULL,     -- the site, the browser or a model failed, so it can get no grade
        graded_at INTEGER NOT NULL,   -- microseconds since 1970
        mode TEXT NOT NULL,
        grader TEXT NOT NULL          -- the language model, if the task needs one
    )""",
    "agents": """(
        name TEXT PRIMARY KEY,        -- the `policy` of its episodes
        given TEXT NOT NULL,          -- the name that was asked for, which another agent may have had
        identity TEXT NOT NULL        -- its policy and flags, and digests of its code, models and state
    )""",
    "suite_tasks": """(
        policy TEXT NOT NULL,
        seed INTEGER NOT NULL,
        suite TEXT NOT NULL,
        task TEXT NOT NULL,
        version TEXT NOT NULL,        -- the one that the latest run asked for; empty if the task was removed
        goal TEXT NOT NULL,           -- a digest, by which a moved file or an edited list is recognised
        source TEXT NOT NULL,         -- a built-in suite's name, a file's path, or empty for a list
        asked_at INTEGER NOT NULL,    -- microseconds since 1970
        PRIMARY KEY (policy, seed, suite, task)
    )""",
    "data_changes": """(
        trajectory INTEGER NOT NULL,
        number INTEGER NOT NULL,
        record BLOB NOT NULL,         -- JSON, zlib: what the action before this step did to the data
        PRIMARY KEY (trajectory, number)
    )""",
}

# The tables whose first column is a trajectory's id.
OF_A_TRAJECTORY = (
    "steps",
    "attempts",
    "decisions",
    "grades",
    "screenshots",
    "turns",
    "autopsies",
    "episodes",
    "data_changes",
)


def is_store(folder: str | Path) -> bool:
    return Path(folder, FILE_NAME).is_file()


def pack_decision(decision: Decision) -> bytes:
    """Write a decision as compressed JSON, with each action as its text."""
    record = asdict(decision)
    for row, candidate in zip(record["candidates"], decision.candidates, strict=True):
        row["action"] = str(candidate.action)
        if said := candidate.prediction:  # Its text has all that an agent was shown.
            row["prediction"] = {"text": said.text, "confidence": said.confidence}
    record["costs"] = {role: cost._asdict() for role, cost in decision.costs.items()}
    return zlib.compress(json.dumps(record, default=float).encode())


def unpack_decision(blob: bytes) -> Decision:
    record = json.loads(zlib.decompress(blob))
    ranking = record["ranking"]
    return Decision(
        tuple(map(_candidate, record["candidates"])),
        record["chosen"],
        ranking and Ranking(tuple(ranking["scores"]), tuple(ranking["verdicts"])),
        {role: Cost(**cost) for role, cost in record["costs"].items()},
        record["note"],
        tuple(record["returns"]),
        tuple(record["outcomes"]),
        tuple(SearchNode(**node) for node in record.get("tree", ())),
        record.get("fork_steps", 0),
    )


def pack_changes(changes: Changes) -> bytes:
    return zlib.compress(changes_to_json(changes).encode())


def unpack_changes(blob: bytes) -> Changes:
    return changes_from_json(zlib.decompress(blob))


def _candidate(row: dict[str, Any]) -> Candidate:
    prediction = row["prediction"] and Prediction(**row["prediction"])
    action, notes = recorded_action(row["action"]), row.get("notes", "")
    return Candidate(action, row["thought"], prediction, row["prior"], notes)
