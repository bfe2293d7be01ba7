"""A run's folder: its tickets, the player's command, and one log for each ticket."""

import json
import secrets
import sys
import time
from pathlib import Path
from random import Random
from typing import NamedTuple

from foreclick import ForeclickError, load_tasks

CONDITIONS = ("none", "model", "forks")


class Ticket(NamedTuple):
    """The right to play one task once, in one condition. `name` is all that a player is told."""

    name: str
    split: str
    condition: str
    task: str
    template: str
    sites: list[str]


def plan(folder, conditions, limit, seed, hands, only=()):
    """`conditions` has those of each split. A hand is the tickets that one player is given."""
    if (folder / "tickets.json").exists():
        raise ForeclickError(f"{folder} has a plan already. Name another folder.")
    tickets, dealt, chance = [], [], Random(seed)
    for split, names in conditions.items():
        tasks = load_tasks("arena", split=split, only=only, limit=limit, seed=seed)
        # In this order, tasks of one template go to different players, so that none learns from the last.
        tasks.sort(key=lambda task: task.template)
        for condition in names:
            own = [
                Ticket(secrets.token_hex(4), split, condition, task.id, task.template, _sites_of(task))
                for task in tasks
            ]
            tickets += own
            for hand in filter(None, (own[at::hands] for at in range(hands))):
                chance.shuffle(hand)
                dealt.append(f"{split} {condition}: {' '.join(each.name for each in hand)}\n")
    (folder / "logs").mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    (folder / "tickets.json").write_text(json.dumps([each._asdict() for each in tickets], indent=1))
    (folder / "hands.txt").write_text("".join(dealt))
    command = folder / "play"
    command.write_text(f"#!{sys.executable} -IS\n{Path(__file__).with_name('play.py').read_text()}")
    command.chmod(0o700)
    print("".join(dealt), end="")


def _sites_of(task):
    return sorted({place.partition("/")[0] for place in task.start})


def read_tickets(folder):
    if not (file := folder / "tickets.json").exists():
        raise ForeclickError(f"{folder} has no tickets. Run `plan` first.")
    return [Ticket(**each) for each in json.loads(file.read_text())]


def read_log(folder, ticket):
    file = folder / "logs" / f"{ticket.name}.jsonl"
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def add_to_log(folder, ticket, **entry):
    with (folder / "logs" / f"{ticket.name}.jsonl").open("a") as log:
        log.write(json.dumps({"time": round(time.time(), 1), **entry}) + "\n")
