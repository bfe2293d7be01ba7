"""Published preference data: WebPRMBench, WebRewardBench and the WebPRM Collection, told apart by columns.

In WebPRMBench each row is a rendered prompt about two responses, and a state's rows make one preference.
"""

import json
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path
from typing import Annotated

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError

from foreclick.core.errors import ForeclickError
from foreclick.core.grammar import recorded_action
from foreclick.core.tree import MAX_TREE_CHARS
from foreclick.core.types import Candidate, Context, Observation, Step
from foreclick.datasets.fields import UNKNOWN_SITE, OptionalText, TreeText
from foreclick.datasets.peer_forms import read_tree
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
from foreclick.rankers.preferences import Preference

_LOST_PAGE = Observation("")  # These data sets keep no earlier page.
_TITLES = ("Intent", "AXTREE", "Trajectory", "start url", "current url", "Assistant Responses")
_EXPLANATION = re.compile(r"\A\s*Note:.*")
_ACTION_LABEL = re.compile(r"^ACTION:", re.MULTILINE)
log = logging.getLogger(__name__)


def read_preferences(source: str | Path) -> Iterator[Preference]:
    """Read a file, a folder or a Hugging Face data set. A damaged row is logged, and the rest is kept."""
    rows = chain.from_iterable(read_rows(file, _COLUMNS) for file in source_files(source))
    damaged: list[Damage] = []
    empty = True
    for each in intact(_preferences_in(rows), damaged):
        empty = False
        yield each
    if empty:
        raise ForeclickError(f"No preference could be read from {source}. {why_nothing(damaged)}")
    if len(damaged) > DAMAGE_LOGGED:
        log.warning("%s problems in all. Only the first %d are shown.", f"{len(damaged):,}", DAMAGE_LOGGED)


class _PublishedResponse(BaseModel):
    action: OptionalText
    thought: OptionalText = ""

    def candidate(self) -> Candidate:
        return Candidate(recorded_action(self.action.strip()), self.thought.strip())


def _build_context(goal: str, earlier: Iterable[_PublishedResponse], seen: Observation) -> Context:
    taken = [response.candidate() for response in earlier]
    past = tuple(Step(number, _LOST_PAGE, each.action, each.thought) for number, each in enumerate(taken))
    return Context(goal.strip(), tuple(each.action for each in taken), seen, past)


def _pool_source(source_name: str) -> str:
    """The published averages count Mind2Web's three test sets as one source."""
    name = source_name.strip()
    return "mind2web" if name.lower().startswith("mind2web") else name or UNKNOWN_SITE


_TRAJECTORY = TypeAdapter(list[_PublishedResponse])


@dataclass(frozen=True)
class _Pair:
    file: str
    place: str
    state: tuple[str, int]  # Its source, before pooling, and its number there.
    number: int
    context: Context
    chosen: Candidate
    rejected: Candidate


class _PairRow(BaseModel):
    source_name: str
    state_idx: int
    pair_idx: int
    prompt: str = Field(max_length=MAX_TREE_CHARS)
    expected: int = Field(ge=1, le=2)

    def pair(self, row: Row) -> _Pair:
        goal, tree, trajectory, _, address, responses = _sections(self.prompt.replace("\r\n", "\n"))
        url = address.strip().rpartition("\n")[2]  # It follows a line of explanation.
        seen = Observation(read_tree(_without_note(tree)), "" if " " in url and "://" not in url else url)
        context = _build_context(goal, _earlier(_without_note(trajectory)), seen)
        chosen, rejected = _response(responses, self.expected), _response(responses, 3 - self.expected)
        state = self.source_name.strip(), self.state_idx
        return _Pair(row.file, row.place, state, self.pair_idx, context, chosen, rejected)


class _PairsByState:
    """Rows may come in any order, from any file, and more than once."""

    def __init__(self) -> None:
        self._firsts: dict[tuple[str, int], _Pair] = {}
        self._rejected: dict[tuple[str, int], dict[int, Candidate]] = defaultdict(dict)

    def add(self, pair: _Pair) -> list[Damage]:
        first = self._firsts.setdefault(pair.state, pair)
        if (pair.context.goal, pair.chosen.action) != (first.context.goal, first.chosen.action):
            problem = f"has another intent or preferred response than its state has in {first.place}"
        elif self._rejected[pair.state].setdefault(pair.number, pair.rejected) != pair.rejected:
            problem = f"repeats `pair_idx` {pair.number} of its state with another response"
        else:
            return []
        fix = "Check its `state_idx`, `pair_idx` and `expected`."
        return [Damage(pair.file, pair.place, f"{problem}. {fix}")]

    def preferences(self) -> Iterator[Preference | Damage]:
        sizes = Counter(map(len, self._rejected.values()))
        usual = max(sizes, key=lambda size: (sizes[size], size), default=0)
        for (source, number), first in self._firsts.items():
            rejected = tuple(each for _, each in sorted(self._rejected[first.state].items()))
            if len(rejected) < usual:
                problem = (
                    f"state {number} of {source} has {len(rejected)} of its {usual} rows. It is kept, and is "
                    "easier at best-of-N. Restore the others to compare with published figures."
                )
                yield Damage(first.file, first.place, problem)
            yield Preference(_pool_source(source), first.context, first.chosen, rejected)


def _sections(prompt: str) -> list[str]:
    """Each header is sought after the one before, so that a page which spells one cannot start over."""
    bodies, rest = [], prompt
    for title in _TITLES:
        header = re.search(rf"^#### {title} ####[ \t]*$", rest, re.MULTILINE)
        if header is None:
            raise ValueError(f"`prompt` lacks the line `#### {title} ####`. See docs/ranking.md.")
        bodies.append(rest[: header.start()])
        rest = rest[header.end() :]
    return [*bodies[1:], rest]


def _without_note(section: str) -> str:
    return _EXPLANATION.sub("", section).strip("\n")


def _earlier(trajectory: str) -> list[_PublishedResponse]:
    try:
        return _TRAJECTORY.validate_json(trajectory.strip() or "[]")
    except ValidationError:
        # The layout is not published, and a ranker can still read the lines as they stand.
        return [_PublishedResponse(action=line) for line in trajectory.splitlines() if line.strip()]


def _response(responses: str, number: int) -> Candidate:
    begin, end = f"[The Begin of Response {number}]", f"[The End of Response {number}]"
    body, ended, _ = responses.partition(begin)[2].partition(end)
    *thought, action = _ACTION_LABEL.split(body.strip())
    if not ended or not thought:
        raise ValueError(
            f"`prompt` has no `ACTION:` line between `{begin}` and `{end}`. See docs/ranking.md."
        )
    reason = "ACTION:".join(thought).removeprefix("THOUGHT:")
    return _PublishedResponse(action=action, thought=reason).candidate()


def _as_list(value: object) -> object:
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


_Responses = Annotated[list[_PublishedResponse], BeforeValidator(_as_list), Field(min_length=1)]
_Texts = Annotated[list[OptionalText], BeforeValidator(_as_list)]


class _PublishedStep(BaseModel):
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
        earlier = [_PublishedResponse(action=did, thought=why) for did, why in zip_longest(actions, thoughts)]
        context = _build_context(self.intent, earlier, Observation(self.text_observation, self.current_url))
        rejected = tuple(each.candidate() for each in self.rejected)
        source = _pool_source(self.source_name)
        return [Preference(source, context, each.candidate(), rejected) for each in self.chosen]


# The other columns of a Parquet file, among them its screenshots, are not read.
_COLUMNS = frozenset({*_PublishedStep.model_fields, *_PairRow.model_fields, "website_name"})


def _preferences_in(rows: Iterable[Row | Damage]) -> Iterator[Preference | Damage]:
    states = _PairsByState()
    for each in validated(rows, _read):
        if isinstance(each, _Pair):
            yield from states.add(each)
        else:
            yield from [each] if isinstance(each, Damage) else each
    yield from states.preferences()


def _read(row: Row) -> _Pair | list[Preference]:
    match row.data:
        # A table made of both shapes has every column, and nulls in those of the other.
        case {"prompt": prompt} | {"expected": prompt} if prompt is not None:
            return _PairRow.model_validate(row.data).pair(row)
        case {"chosen": _} | {"rejected": _} | {"text_observation": _}:
            return _PublishedStep.model_validate(row.data).preferences()
    raise ValueError(
        "has neither `prompt` and `expected` (WebPRMBench) nor `chosen` and `rejected` (WebRewardBench, "
        "the WebPRM Collection). See docs/ranking.md."
    )
