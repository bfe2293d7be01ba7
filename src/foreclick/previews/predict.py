"""`predict`: one answer for each query, in order. A bad query gets an error in its place."""

from collections.abc import Iterator, Sequence
from itertools import count, islice, takewhile
from pathlib import Path
from typing import IO, Annotated

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from foreclick.core.concurrency import gather, in_thread, run_sync, sync_twin
from foreclick.core.errors import ActionError, ForeclickError, Unscored
from foreclick.core.grammar import recorded_action
from foreclick.core.protocols import WorldModel
from foreclick.core.tree_forms import action_on
from foreclick.core.types import Context, Observation, Prediction
from foreclick.core.user_code import ask_apart
from foreclick.datasets.fields import ActionText, OptionalText, TreeText
from foreclick.datasets.rows import Damage, json_lines, validated
from foreclick.safety.masker import mask_query
from foreclick.world_models.load import load_world_model

_QUERIES_AT_ONCE = 32


def _as_list(history: object) -> object:
    return list(filter(str.strip, history.splitlines())) if isinstance(history, str) else history or []


class QueryState(BaseModel):
    """All of a query but its action."""

    url: OptionalText = Field("", description="The page's address, for a tree that does not give it.")
    axtree: TreeText = Field(
        description="The page, as BrowserGym, WebArena, Playwright, agent-browser or browser-use writes it."
    )
    goal: OptionalText = Field("", description="What the agent was asked to do.")
    history: Annotated[list[ActionText], BeforeValidator(_as_list)] = Field(
        [], description="Earlier actions."
    )

    def context(self) -> Context:
        history = tuple(map(recorded_action, self.history))
        return Context(self.goal, history, Observation(self.axtree, self.url))


class _Query(QueryState):
    action: ActionText

    async def put_to(self, model: WorldModel) -> Prediction:
        context = self.context()
        action = action_on(context.observation, self.action)
        return await ask_apart("world model", model.predict, *mask_query(context, action))


async def predict_async(
    model: WorldModel | str | Path,
    axtree: str,
    action: str,
    *,
    goal: str = "",
    history: Sequence[str] = (),
    url: str = "",
) -> Prediction:
    """Say what an action will do on a page that is given as text.

    Args:
        model: A world model, or its name or folder, which is loaded anew for each call.
        axtree: The page, as BrowserGym, WebArena, Playwright, agent-browser or browser-use writes it.
        action: The action, such as "click('12')" or "click @e12".
        goal: What the agent was asked to do.
        history: Its earlier actions.
        url: The page's address, for a tree that does not give it.

    Raises:
        ForeclickError: The tree or the action cannot be read.
        Unscored: The model failed.
    """
    try:
        query = _read({"axtree": axtree, "action": action, "goal": goal, "history": history, "url": url})
    except ValueError as error:
        raise ForeclickError(str(error)) from None
    if isinstance(model, str | Path):
        model = await in_thread(load_world_model, model)
    return await query.put_to(model)


predict = sync_twin(predict_async)


def predict_lines(model: WorldModel, stream: IO[bytes]) -> Iterator[Prediction | str]:
    """Yield a prediction or an error for each JSON line that is not blank, in order."""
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
    try:
        answers[at] = str(query) if isinstance(query, Damage) else await query.put_to(model)
    except (ActionError, Unscored) as failure:
        answers[at] = str(failure)
