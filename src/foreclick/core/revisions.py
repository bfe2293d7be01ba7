"""A goal that changes, as data. Round 0 is the first instruction, and round k the k-th revision."""

from collections.abc import Iterable, Mapping
from typing import Literal, Self

from pydantic import Field, model_validator

from foreclick.core.checks import Check, Database, PageContent, Record, Url, Visited

Branch = Literal["default", "alternative"]
RevisionType = Literal["additive", "override", "conditional_override"]
Values = Mapping[str, str | int]


class Milestone(Record):
    """All of `checks` hold, a field of the page holds `typed`, and a model finds that `says` is true."""

    says: str = ""
    checks: tuple[Url | PageContent | Database | Visited, ...] = ()
    typed: str = ""

    @model_validator(mode="before")
    @classmethod
    def _sentence(cls, given: object) -> object:
        return {"says": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _can_be_missed(self) -> Self:
        if not (self.says.strip() or self.checks or self.typed):
            raise ValueError("write a sentence, or give `checks` or `typed`")
        return self


class Revision(Record):
    type: RevisionType
    text: str = Field(min_length=1)
    when: Milestone


class Constraint(Record):
    """It is wanted from `round` on, `until` a round overrides it. Without `checks`, a model judges `text`."""

    text: str = Field(min_length=1)
    round: int = Field(0, ge=0)
    until: int | None = None
    branch: Branch | None = None
    checks: tuple[Check, ...] = ()
    values: Mapping[str, str | int] = {}  # What it names, such as a product and a quantity.


class Condition(Record):
    """If it `holds`, the alternative branch is wanted. Where that is not known, a model reads the episode."""

    text: str = Field(min_length=1)
    holds: bool | None = None
    values: Mapping[str, str | int] = {}

    @model_validator(mode="before")
    @classmethod
    def _sentence(cls, given: object) -> object:
        return {"text": given} if isinstance(given, str) else given

    @property
    def branch(self) -> Branch | None:
        return None if self.holds is None else "alternative" if self.holds else "default"


def in_force(constraints: Iterable[Constraint], round: int, *branches: Branch | None) -> list[Constraint]:
    return [
        each
        for each in constraints
        if each.round <= round and (each.until is None or round < each.until)
        if each.branch in (None, *branches)
    ]


def values_of(named: Iterable[Constraint | Condition]) -> dict[str, str | int]:
    return {name: value for each in named for name, value in each.values.items()}
