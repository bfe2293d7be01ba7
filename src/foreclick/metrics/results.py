"""What `bench match` found. Its JSON is this record, field for field."""

from dataclasses import dataclass

from foreclick.core.splits import Part, Split
from foreclick.metrics.matching import Agreement, Lead, Score
from foreclick.models import Usage


@dataclass(frozen=True)
class Miss:
    """A prediction that was matched to another action's outcome, though the true change was not."""

    model: str
    site: str
    kind: str
    page: str
    action: str
    element: str
    prediction: str
    confidence: float | None
    true_change: str
    mistaken_for: str


@dataclass(frozen=True)
class MatchResult:
    """`scores` is by judge and then by model. `unscored` counts the reasons for a missing result."""

    split: Split
    part: Part
    all_outcomes: bool
    hidden_urls: str | None
    questions: int
    decision_points: int
    sites: dict[str, int]
    kinds: dict[str, int]
    scores: dict[str, dict[str, Score]]
    leads: list[Lead]
    agreements: list[Agreement]
    misses: list[Miss]
    unscored: dict[str, int]
    usage: dict[str, Usage]
