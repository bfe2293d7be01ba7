"""WebPRMBench: each row is a rendered prompt about two responses, and a state's rows make one preference."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from foreclick.core.tree import MAX_TREE_CHARS
from foreclick.core.tree_forms import read_tree
from foreclick.core.types import Candidate, Context, Observation
from foreclick.datasets.preference import Preference
from foreclick.datasets.rows import Damage, Row
from foreclick.datasets.webprm_fields import PublishedResponse, context_of, pooled

_TITLES = ("Intent", "AXTREE", "Trajectory", "start url", "current url", "Assistant Responses")
_EXPLANATION = re.compile(r"\A\s*Note:.*")
_ACTION_LABEL = re.compile(r"^ACTION:", re.MULTILINE)
_TRAJECTORY = TypeAdapter(list[PublishedResponse])


@dataclass(frozen=True)
class Pair:
    file: str
    place: str
    state: tuple[str, int]  # Its source, before pooling, and its number there.
    number: int
    context: Context
    chosen: Candidate
    rejected: Candidate


class PairRow(BaseModel):
    source_name: str
    state_idx: int
    pair_idx: int
    prompt: str = Field(max_length=MAX_TREE_CHARS)
    expected: int = Field(ge=1, le=2)

    def pair(self, row: Row) -> Pair:
        goal, tree, trajectory, _, address, responses = _sections(self.prompt.replace("\r\n", "\n"))
        url = address.strip().rpartition("\n")[2]  # It follows a line of explanation.
        seen = Observation(read_tree(_unexplained(tree)), "" if " " in url and "://" not in url else url)
        context = context_of(goal, _earlier(_unexplained(trajectory)), seen)
        chosen, rejected = _response(responses, self.expected), _response(responses, 3 - self.expected)
        state = self.source_name.strip(), self.state_idx
        return Pair(row.file, row.place, state, self.pair_idx, context, chosen, rejected)


@dataclass
class _State:
    first: Pair
    rejected: dict[int, Candidate] = field(default_factory=dict)


class States:
    """Rows may come in any order, from any file, and more than once."""

    def __init__(self) -> None:
        self._states: dict[tuple[str, int], _State] = {}

    def add(self, pair: Pair) -> list[Damage]:
        state = self._states.setdefault(pair.state, _State(pair))
        first = state.first
        if (pair.context.goal, pair.chosen.action) != (first.context.goal, first.chosen.action):
            problem = f"has another intent or preferred response than its state has in {first.place}"
        elif state.rejected.setdefault(pair.number, pair.rejected) != pair.rejected:
            problem = f"repeats `pair_idx` {pair.number} of its state with another response"
        else:
            return []
        return [
            Damage(pair.file, pair.place, f"{problem}. Check its `state_idx`, `pair_idx` and `expected`.")
        ]

    def preferences(self) -> Iterator[Preference | Damage]:
        sizes = Counter(len(state.rejected) for state in self._states.values())
        usual = max(sizes, key=lambda size: (sizes[size], size), default=0)
        for (source, number), state in self._states.items():
            first, rejected = state.first, tuple(each for _, each in sorted(state.rejected.items()))
            if len(rejected) < usual:
                problem = (
                    f"state {number} of {source} has {len(rejected)} of its {usual} rows. It is kept, and is "
                    "easier at best-of-N. Restore the others to compare with published figures."
                )
                yield Damage(first.file, first.place, problem)
            yield Preference(pooled(source), first.context, first.chosen, rejected)


def _sections(prompt: str) -> list[str]:
    """Each header is sought after the one before, so that a page which spells one cannot start over."""
    bodies, rest = [], prompt
    for title in _TITLES:
        header = re.search(rf"^#### {title} ####[ \t]*$", rest, re.MULTILINE)
        if header is None:
            raise ValueError(f"`prompt` lacks the line `#### {title} ####`. See docs/llm-rankers.md.")
        bodies.append(rest[: header.start()])
        rest = rest[header.end() :]
    return [*bodies[1:], rest]


def _unexplained(section: str) -> str:
    return _EXPLANATION.sub("", section).strip("\n")


def _earlier(trajectory: str) -> list[PublishedResponse]:
    try:
        return _TRAJECTORY.validate_json(trajectory.strip() or "[]")
    except ValidationError:
        # The layout is not published, and a ranker can still read the lines as they stand.
        return [PublishedResponse(action=line) for line in trajectory.splitlines() if line.strip()]


def _response(responses: str, number: int) -> Candidate:
    begin, end = f"[The Begin of Response {number}]", f"[The End of Response {number}]"
    body, ended, _ = responses.partition(begin)[2].partition(end)
    *thought, action = _ACTION_LABEL.split(body.strip())
    if not ended or not thought:
        raise ValueError(
            f"`prompt` has no `ACTION:` line between `{begin}` and `{end}`. See docs/llm-rankers.md."
        )
    return PublishedResponse(
        action=action, thought="ACTION:".join(thought).removeprefix("THOUGHT:")
    ).candidate()
