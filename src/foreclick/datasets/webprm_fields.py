"""What both shapes of published preference data have in common."""

from collections.abc import Iterable

from pydantic import BaseModel

from foreclick.core.grammar import recorded_action
from foreclick.core.types import Candidate, Context, Observation, Step
from foreclick.datasets.fields import UNKNOWN_SITE, OptionalText

_LOST_PAGE = Observation("")  # These data sets keep no earlier page.


class PublishedResponse(BaseModel):
    action: OptionalText
    thought: OptionalText = ""

    def candidate(self) -> Candidate:
        return Candidate(recorded_action(self.action.strip()), self.thought.strip())


def context_of(goal: str, earlier: Iterable[PublishedResponse], seen: Observation) -> Context:
    taken = [response.candidate() for response in earlier]
    past = tuple(Step(number, _LOST_PAGE, each.action, each.thought) for number, each in enumerate(taken))
    return Context(goal.strip(), tuple(each.action for each in taken), seen, past)


def pooled(source_name: str) -> str:
    """The published averages count Mind2Web's three test sets as one source."""
    name = source_name.strip()
    return "mind2web" if name.lower().startswith("mind2web") else name or UNKNOWN_SITE
