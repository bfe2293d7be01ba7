"""A decision as the store keeps it: JSON, with each action as its text."""

import json
import zlib
from dataclasses import asdict
from typing import Any

from foreclick.core.grammar import recorded_action
from foreclick.core.types import Candidate, Cost, Decision, Prediction, Ranking


def packed(decision: Decision) -> bytes:
    record = asdict(decision)
    for row, candidate in zip(record["candidates"], decision.candidates, strict=True):
        row["action"] = str(candidate.action)
    record["costs"] = {role: cost._asdict() for role, cost in decision.costs.items()}
    return zlib.compress(json.dumps(record, default=float).encode())


def unpacked(blob: bytes) -> Decision:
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
    )


def _candidate(row: dict[str, Any]) -> Candidate:
    prediction = row["prediction"] and Prediction(**row["prediction"])
    action, notes = recorded_action(row["action"]), row.get("notes", "")
    return Candidate(action, row["thought"], prediction, row["prior"], notes)
