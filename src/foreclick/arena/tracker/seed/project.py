"""What the tickets, the commits and the wiki agree on."""

import re
import tomllib
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from random import Random
from typing import NamedTuple

from foreclick.arena.catalogue import EPOCH
from foreclick.arena.company import STAFF, USER

CONTENT = Path(__file__).with_name("content")
PROJECT = tomllib.loads((CONTENT / "project.toml").read_text("utf-8"))
BEGINNING = datetime(2024, 9, 2, 8, tzinfo=UTC)
TEAM = [*STAFF, USER]
LEADS = dict(zip(PROJECT["components"], STAFF, strict=False))
DEPUTIES = dict(zip(PROJECT["components"], reversed(TEAM), strict=False))


class Milestone(NamedTuple):
    name: str
    due: datetime
    aim: str

    @property
    def version(self) -> str:
        return self.name.split()[0]

    @property
    def is_released(self) -> bool:
        return self.due < EPOCH


MILESTONES = [
    Milestone(name, datetime.combine(plan["due"], time(18), UTC), plan["aim"])
    for name, plan in PROJECT["milestones"].items()
]
RELEASES = [milestone for milestone in MILESTONES if milestone.is_released]
FIRST_VERSION = "1.9"


def sections(file: str) -> dict[str, str]:
    """The text under each line of the form `== Name`."""
    _, *parts = re.split(r"^== (\S+)\n", (CONTENT / file).read_text("utf-8"), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def working_moments(chance: Random, count: int, after: datetime, within_days: int = 365) -> list[datetime]:
    """In order, in office hours, on different days between `after` and now. Fewer if the days run out."""
    days = (after.date() + timedelta(days) for days in range(1, within_days))
    free = [day for day in days if day.weekday() < 5 and day < EPOCH.date()]
    return [
        datetime.combine(day, time(chance.randrange(7, 16), chance.randrange(60), chance.randrange(60)), UTC)
        for day in sorted(chance.sample(free, min(count, len(free))))
    ]
