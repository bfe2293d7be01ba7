"""What the HTTP API takes and gives. Its OpenAPI document is made from these."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, WrapValidator

from foreclick.core.types import Claim
from foreclick.datasets.fields import ActionText
from foreclick.previews.predict import QueryState

MAX_BODY_BYTES = 8 * 1024 * 1024
MAX_QUERIES = 64
MAX_ACTIONS = 32

_TREE = "RootWebArea 'Basket'\n\t[11] link 'Help', url='/help'\n\t[12] button 'Place order'"
# Each query is checked when its turn comes, so that a bad one does not fail its batch.
_UNCHECKED = WrapValidator(lambda query, _: query)
QueryError = Annotated[
    str | None, Field(description="Why this query has no result. The others are unaffected.")
]


class PredictQuery(QueryState):
    action: ActionText = Field(description="One action, such as click('12') or click @e12.")


class RankQuery(QueryState):
    actions: list[ActionText] = Field(min_length=1, max_length=MAX_ACTIONS, description="The candidates.")


def _example(**query: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [{"queries": [query]}]})


class PredictBatch(BaseModel):
    model_config = _example(axtree=_TREE, action="click('12')")
    queries: list[Annotated[PredictQuery, _UNCHECKED]] = Field(max_length=MAX_QUERIES)


class RankBatch(BaseModel):
    model_config = _example(goal="Get help", axtree=_TREE, actions=["click('11')", "click('12')"])
    queries: list[Annotated[RankQuery, _UNCHECKED]] = Field(max_length=MAX_QUERIES)


class Previewed(BaseModel):
    prediction: str | None = Field(None, description="What the action will do, in words.")
    confidence: float | None = Field(None, description="From 0 to 1, from a model that has one.")
    writes: bool | None = Field(None, description="It looks like it changes the site's data. A heuristic.")
    irreversible: bool | None = Field(None, description="It looks impossible to undo. A heuristic.")
    reason: str | None = Field(None, description="Why the two flags are as they are.")
    writes_probability: float | None = Field(None, description="The learnt chance that it writes.")
    irreversible_probability: float | None = Field(None, description="The learnt chance that it is for good.")
    evidence: str | None = Field(None, description="What the prediction rests on.")


class PredictResult(Previewed):
    claims: list[Claim] | None = Field(None, description="What the prediction is made from.")
    error: QueryError = None


class RankedAction(Previewed):
    score: float = Field(description="Higher is better. Scores compare only within one query.")


class RankAnswer(BaseModel):
    best: int | None = Field(None, description="The position of the best action, from 0.")
    candidates: list[RankedAction] | None = Field(None, description="One for each action, in their order.")
    error: QueryError = None


class PredictResults(BaseModel):
    results: list[PredictResult] = Field(description="One for each query, in their order.")


class RankResults(BaseModel):
    results: list[RankAnswer] = Field(description="One for each query, in their order.")


class Health(BaseModel):
    version: str = Field(description="Foreclick's.")
    ranks: bool = Field(description="Whether the server has a ranker.")


class ErrorBody(BaseModel):
    error: str = Field(description="The cause and the fix.")
