"""What `bench match` found. Its JSON is this record, field for field."""

from dataclasses import dataclass, field

from foreclick.core.splits import Part, Split
from foreclick.metrics.matching import CONTROLS, ECHO, TRUE_CHANGE, Agreement, Lead, Score
from foreclick.models import Usage
from foreclick.models.roles import NamedModel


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
class WorkedQuestion:
    """One question in words, with what one model predicted and the `credit` that one judge gave it."""

    page: str
    action: str
    model: str
    prediction: str
    outcome: str
    other_outcome: str
    judge: str
    credit: float


@dataclass(frozen=True)
class MatchResult:
    """`scores` is by judge and then by model. `unscored` counts the reasons for a missing result.

    `trained` names the models that Foreclick trained.
    """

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
    models: dict[str, NamedModel] = field(default_factory=dict, kw_only=True)  # By role.
    trained: list[str] = field(default_factory=list, kw_only=True)
    worked_question: WorkedQuestion | None = field(default=None, kw_only=True)

    def scored_rows(self) -> dict[str, list[str]]:
        """By judge, the models that have a score."""
        return {judge: [e for e in scores if scores[e].overall] for judge, scores in self.scores.items()}

    def unscored_rows(self) -> list[str]:
        """The models that were asked for and that no judge scored."""
        scored = {model for row in self.scored_rows().values() for model in row}
        rows = dict.fromkeys(model for scores in self.scores.values() for model in scores)
        asked = [each for each in rows if each not in CONTROLS] or [ECHO, TRUE_CHANGE]
        return [each for each in asked if each not in scored]

    @property
    def is_empty(self) -> bool:
        """Whether nothing that was asked for has a score."""
        rows = {model for scores in self.scores.values() for model in scores}
        return bool(self.unscored_rows()) and rows <= {*CONTROLS, *self.unscored_rows()}
