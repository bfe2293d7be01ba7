"""Published preference data: WebPRMBench, WebRewardBench and the WebPRM Collection, told apart by columns."""

import json
import logging
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from pathlib import Path
from typing import Annotated

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field

from foreclick.core.errors import ForeclickError
from foreclick.core.types import Observation
from foreclick.datasets.fields import OptionalText, TreeText
from foreclick.datasets.preference import Preference
from foreclick.datasets.rows import (
    DAMAGE_LOGGED,
    Damage,
    Row,
    intact,
    read_rows,
    source_files,
    validated,
    why_nothing,
)
from foreclick.datasets.webprm_fields import PublishedResponse, context_of, pooled
from foreclick.datasets.webprm_pairs import Pair, PairRow, States

log = logging.getLogger(__name__)


def _listed(value: object) -> object:
    """A list, which some exports keep as JSON text, as its only item, or as a record of lists."""
    if isinstance(value, str) and not value.lstrip().startswith(("[", "{", "null")):
        raise ValueError("should be a list, or its JSON")
    match json.loads(value) if isinstance(value, str) else value:
        case None:
            return []
        case {"action": list(actions), "thought": list(thoughts)}:
            return [{"action": action, "thought": why} for action, why in zip_longest(actions, thoughts)]
        case dict(only):
            return [only]
        case other:
            return other


_Responses = Annotated[list[PublishedResponse], BeforeValidator(_listed), Field(min_length=1)]
_Texts = Annotated[list[OptionalText], BeforeValidator(_listed)]


class _StepRow(BaseModel):
    intent: str
    step_id: int = Field(ge=0)
    text_observation: TreeText
    current_url: OptionalText = ""
    action_history: _Texts
    thought_history: _Texts = []
    chosen: _Responses
    rejected: _Responses
    source_name: OptionalText = Field("", validation_alias=AliasChoices("source_name", "website_name"))

    def preferences(self) -> list[Preference]:
        if not self.intent.strip() or not all(each.action.strip() for each in self.chosen):
            raise ValueError("has an empty `intent`, or a `chosen` with no action. Fill it in.")
        # The lists run to the end of the task, so past `step_id` they would give the answer away.
        actions = self.action_history[: self.step_id]
        thoughts = self.thought_history[: len(actions)]
        earlier = [PublishedResponse(action=did, thought=why) for did, why in zip_longest(actions, thoughts)]
        context = context_of(self.intent, earlier, Observation(self.text_observation, self.current_url))
        rejected = tuple(each.candidate() for each in self.rejected)
        source = pooled(self.source_name)
        return [Preference(source, context, each.candidate(), rejected) for each in self.chosen]


# The other columns of a Parquet file, among them its screenshots, are not read.
_COLUMNS = frozenset({*_StepRow.model_fields, *PairRow.model_fields, "website_name"})


def read_preferences(source: str | Path) -> Iterator[Preference]:
    """From a file, a folder or a Hugging Face data set id. A damaged row is logged, and the rest is kept."""
    rows = chain.from_iterable(read_rows(file, _COLUMNS) for file in source_files(source))
    damaged: list[Damage] = []
    empty = True
    for each in intact(_found(rows), damaged):
        empty = False
        yield each
    if empty:
        raise ForeclickError(f"No preference could be read from {source}. {why_nothing(damaged)}")
    if len(damaged) > DAMAGE_LOGGED:
        log.warning("%s problems in all. Only the first %d are shown.", f"{len(damaged):,}", DAMAGE_LOGGED)


def _found(rows: Iterable[Row | Damage]) -> Iterator[Preference | Damage]:
    states = States()
    for each in validated(rows, _read):
        if isinstance(each, Pair):
            yield from states.add(each)
        else:
            yield from [each] if isinstance(each, Damage) else each
    yield from states.preferences()


def _read(row: Row) -> Pair | list[Preference]:
    match row.data:
        # A table made of both shapes has every column, and nulls in those of the other.
        case {"prompt": prompt} | {"expected": prompt} if prompt is not None:
            return PairRow.model_validate(row.data).pair(row)
        case {"chosen": _} | {"rejected": _} | {"text_observation": _}:
            return _StepRow.model_validate(row.data).preferences()
    raise ValueError(
        "has neither `prompt` and `expected` (WebPRMBench) nor `chosen` and `rejected` (WebRewardBench, "
        "the WebPRM Collection). See docs/llm-rankers.md."
    )
