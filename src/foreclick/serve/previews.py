"""A preview: what an action will do, and whether it should give an agent pause."""

from collections.abc import Mapping
from dataclasses import dataclass

from foreclick.browser.page import Page, forks_may_write, markup_of, server_state, without_password
from foreclick.core.actions import Action
from foreclick.core.changes import describe_outcome
from foreclick.core.errors import ActionError
from foreclick.core.grammar import has_several_calls, parse_action
from foreclick.core.protocols import WorldModel
from foreclick.core.text import clip
from foreclick.core.types import Context, Observation, Transition
from foreclick.safety.actions import Markup, effect_of_action
from foreclick.safety.controls import Effect


@dataclass(frozen=True)
class Preview:
    """`reason` explains the two flags. They are guesses unless `tried`, which means that a fork did it."""

    prediction: str
    confidence: float | None
    writes: bool
    irreversible: bool
    reason: str
    tried: bool = False


def action_on(seen: Observation, text: str) -> Action:
    """A slip is an error here. To say that it writes nothing would clear the action that was meant."""
    try:
        action = parse_action(text)
    except ActionError as error:
        raise ActionError(f"The action was not understood: {error.problem}.") from None
    if has_several_calls(text):
        raise ActionError("The text holds more than one action. Preview each by itself.")
    if action.target is not None and seen.target_of(action) is None:
        raise ActionError(
            f"The tree has no line with the id [{clip(action.target, 20)}]. Use one that it has."
        )
    return action


async def predicted(
    model: WorldModel, context: Context, action: Action, markup: Mapping[str, Markup] | None = None
) -> Preview:
    hazard, guess = (
        effect_of_action(context.observation, action, markup),
        await model.predict(context, action),
    )
    return Preview(guess.text, guess.confidence, hazard.writes, hazard.irreversible, hazard.reason)


async def on_page(page: Page, model: WorldModel, context: Context, action: Action, *, fork: bool) -> Preview:
    """`context` has the page's latest observation."""
    markup = markup_of(page)
    hazard = effect_of_action(context.observation, action, markup)
    if fork and action.reaches_page and (forks_may_write(page) or _can_be_held_back(hazard)):
        return await _tried(page, context, action, hazard)
    return await predicted(model, context, without_password(page, action), markup)


def _can_be_held_back(hazard: Effect) -> bool:
    """A live site's fork sends every GET, so one that may write would do so for real."""
    return hazard.method != "GET" and (bool(hazard.method) or not hazard.irreversible)


async def _tried(page: Page, context: Context, action: Action, hazard: Effect) -> Preview:
    async with page.fork() as fork:
        before, state = await fork.observe(), await server_state(fork)
        after = await fork.step(action)
        changed = await server_state(fork) != state
    change = describe_outcome(Transition(Context(context.goal, context.history, before), action, after))
    if after.blocked:
        found = f"In a fork it {', and '.join(after.blocked)}, which was held back."
    else:
        found = f"In a fork it {'changed' if changed else 'did not change'} the site's data."
    writes = changed or bool(after.blocked)
    deletes = any(each.startswith("would submit DELETE") for each in after.blocked)
    irreversible = writes and (hazard.irreversible or deletes)
    reason = f"{found} {hazard.reason}" if writes and hazard.irreversible else found
    return Preview(change, 1.0, writes, irreversible, reason, tried=True)
