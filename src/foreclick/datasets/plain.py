"""Foreclick's own JSON Lines form, for anyone's agent: one trajectory a line."""

from collections.abc import Iterable, Iterator

from pydantic import BaseModel, ConfigDict, Field

from foreclick.core.grammar import recorded_action
from foreclick.core.types import Observation, Step, Trajectory
from foreclick.datasets.fields import UNKNOWN_SITE, OptionalText, TreeText, first_host
from foreclick.datasets.rows import Damage, Row, validated

VERSION = 1


class _PlainStep(BaseModel):
    axtree: TreeText
    action: OptionalText = ""
    url: OptionalText = ""
    thought: OptionalText = ""
    error: OptionalText = ""

    def as_step(self, number: int) -> Step:
        action = recorded_action(self.action) if self.action.strip() else None
        return Step(number, Observation(self.axtree, self.url, self.error), action, self.thought)


class _PlainTrajectory(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    version: int = Field(VERSION, le=VERSION)
    id: OptionalText = ""
    site: OptionalText = ""
    goal: OptionalText = ""
    reward: float | None = None
    steps: list[_PlainStep] = Field(min_length=1)


def read_plain(rows: Iterable[Row | Damage]) -> Iterator[Trajectory | Damage]:
    return validated(rows, _trajectory)


def _trajectory(row: Row) -> Trajectory:
    if isinstance(row.data, dict) and row.data.keys() & {"step_data", "json"}:
        raise ValueError("looks like a Go-Browse step. Use `foreclick import go-browse`.")
    plain = _PlainTrajectory.model_validate(row.data)
    steps = tuple(step.as_step(number) for number, step in enumerate(plain.steps))
    for step in steps[:-1]:
        if step.action is None:
            raise ValueError(
                f"`steps.{step.number}.action` is missing. Only the last step may have no action."
            )
    return Trajectory(
        plain.id, plain.site or first_host(steps) or UNKNOWN_SITE, plain.goal, steps, plain.reward
    )
