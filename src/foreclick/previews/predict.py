"""`predict`: one answer for each query, in order. A bad query gets an error in its place."""

from collections.abc import Iterator, Sequence
from itertools import count, islice, takewhile
from pathlib import Path
from typing import IO, Annotated

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from foreclick.core.concurrency import gather, run_sync
from foreclick.core.errors import ActionError, ForeclickError, Unscored
from foreclick.core.grammar import recorded_action
from foreclick.core.protocols import WorldModel
from foreclick.core.tree_forms import action_on
from foreclick.core.types import Context, Observation, Prediction
from foreclick.core.user_code import ask_apart
from foreclick.datasets.rows import Damage, OptionalText, TreeText, json_lines, validated
from foreclick.safety.masker import mask_query
from foreclick.world_models.load import load_world_model

_QUERIES_AT_ONCE = 32


def _as_list(history: object) -> object:
    return list(filter(str.strip, history.splitlines())) if isinstance(history, str) else history or []


class QueryState(BaseModel):
    """All of a query but its action."""

    axtree: TreeText = Field(
        description="The page, in BrowserGym's, WebArena's, Playwright's or browser-use's form."
    )
    goal: OptionalText = Field("", description="What the agent was asked to do.")
    history: Annotated[list[str], BeforeValidator(_as_list)] = Field([], description="Earlier actions.")
    url: OptionalText = Field("", description="The page's address, for a tree that does not give it.")

    def context(self) -> Context:
        history = tuple(map(recorded_action, self.history))
        return Context(self.goal, history, Observation(self.axtree, self.url))


class _Query(QueryState):
    action: str

    async def put_to(self, model: WorldModel) -> Prediction:
        context = self.context()
        action = action_on(context.observation, self.action)
        return await ask_apart("world model", model.predict, *mask_query(context, action))


def predict(
    model: WorldModel | str | Path,
    axtree: str,
    action: str,
    *,
    goal: str = "",
    history: Sequence[str] = (),
    url: str = "",
) -> Prediction:
    """Say what `action` will do on the page. A model's name or folder is loaded anew for each call.

    In async code, await `model.predict(context, action)` instead.
    """
    try:
        query = _read({"axtree": axtree, "action": action, "goal": goal, "history": history, "url": url})
    except ValueError as error:
        raise ForeclickError(str(error)) from None
    return run_sync(query.put_to(load_world_model(model) if isinstance(model, str | Path) else model))


def predict_lines(model: WorldModel, stream: IO[bytes]) -> Iterator[Prediction | str]:
    """A prediction or an error for each line that is not blank."""
    queries = validated(json_lines(stream, "standard input"), lambda row: _read(row.data))
    # A program on a pipe may wait for each answer before it writes the next query.
    at_once = _QUERIES_AT_ONCE if stream.seekable() else 1
    while batch := list(islice(queries, at_once)):
        answers: dict[int, Prediction | str] = {}
        try:
            run_sync(gather(_answer_into(answers, at, model, query) for at, query in enumerate(batch)))
        finally:  # What was paid for before a cap or a refusal stopped the command is given too.
            yield from map(answers.__getitem__, takewhile(answers.__contains__, count()))


def _read(fields: object) -> _Query:
    try:
        return _Query.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ")
        raise ValueError(f"`{first['loc'][0]}`: {problem}. See docs/world-models.md for the form.") from None


async def _answer_into(
    answers: dict[int, Prediction | str], at: int, model: WorldModel, query: _Query | Damage
) -> None:
    answers[at] = await _answer(model, query)


async def _answer(model: WorldModel, query: _Query | Damage) -> Prediction | str:
    if isinstance(query, Damage):
        return str(query)
    try:
        return await query.put_to(model)
    except (ActionError, Unscored) as failure:
        return str(failure)
