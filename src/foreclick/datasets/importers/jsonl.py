"""Foreclick's own JSON Lines form, for anyone's agent: one trajectory a line."""

import json
import logging
from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from foreclick.core.checks import Record
from foreclick.core.data_changes import ChangeCount, Changes
from foreclick.core.grammar import recorded_action
from foreclick.core.tasks import Change
from foreclick.core.types import Observation, Step, Trajectory
from foreclick.datasets.fields import UNKNOWN_SITE, OptionalText, Reward, TreeText, checked_step, first_host
from foreclick.datasets.peer_forms.commands import read_action
from foreclick.datasets.rows import Damage, Row, validated
from foreclick.safety.masker import Masker

log = logging.getLogger(__name__)

VERSION = 2
_UNKNOWN_FIELDS_LOGGED = 10


class _PlainChanges(Record):
    items: tuple[Change, ...] = ()
    counts: tuple[ChangeCount, ...] = ()

    def as_changes(self) -> Changes:
        kept = Changes.of(self.items, Masker().value)
        return Changes(kept.items, self.counts or kept.counts)


class _PlainStep(BaseModel):
    model_config = ConfigDict(extra="allow")

    url: OptionalText = ""
    axtree: TreeText
    action: Annotated[OptionalText, BeforeValidator(read_action)] = ""
    thought: OptionalText = ""
    error: OptionalText = ""
    changes: _PlainChanges | None = None

    @field_validator("changes", mode="before")
    @classmethod
    def _from_other_forms(cls, given: object) -> object:
        """Take the text that an export has, and a list of the items alone."""
        given = json.loads(given) if isinstance(given, str) else given
        return {"items": given} if isinstance(given, list) else given

    def as_step(self, number: int) -> Step:
        action = recorded_action(self.action) if self.action.strip() else None
        changes = self.changes.as_changes() if self.changes else None
        return Step(
            number, Observation(self.axtree, self.url, self.error, changes=changes), action, self.thought
        )


class _PlainTrajectory(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, extra="allow")

    version: int | None = VERSION
    id: OptionalText = ""
    site: OptionalText = ""
    goal: OptionalText = ""
    reward: Reward = None
    steps: list[_PlainStep] = Field(min_length=1)

    @field_validator("version")
    @classmethod
    def _readable(cls, version: int | None) -> int | None:
        if version and version > VERSION:
            raise ValueError(f"is {version}, and this Foreclick reads up to {VERSION}. Upgrade Foreclick")
        return version

    def unknown_fields(self) -> set[str]:
        in_steps = {f"steps.{name}" for step in self.steps for name in step.model_extra or ()}
        return in_steps.union(self.model_extra or ())


def read_plain(rows: Iterable[Row | Damage]) -> Iterator[Trajectory | Damage]:
    unknown: set[str] = set()
    yield from validated(rows, lambda row: _trajectory(row, unknown))
    if unknown:  # A misspelt `goal` or `url` would otherwise be lost without a word.
        names = ", ".join(f"`{name}`" for name in sorted(unknown)[:_UNKNOWN_FIELDS_LOGGED])
        log.warning("Unknown fields were not imported: %s. See docs/data.md for the form.", names)


def _trajectory(row: Row, unknown: set[str]) -> Trajectory:
    if isinstance(row.data, dict) and row.data.keys() & {"step_data", "json"}:
        raise ValueError("looks like a Go-Browse step. Use `foreclick import go-browse`.")
    plain = _PlainTrajectory.model_validate(row.data)
    unknown |= plain.unknown_fields()
    steps = tuple(checked_step(step.as_step(number)) for number, step in enumerate(plain.steps))
    if missing := [step.number for step in steps[:-1] if step.action is None]:
        raise ValueError(f"`steps.{missing[0]}.action` is missing. Only the last step may have no action.")
    site = plain.site or first_host(steps) or UNKNOWN_SITE
    return Trajectory(plain.id, site, plain.goal, steps, plain.reward)
