"""A preview: what an action will do, and whether it should give an agent pause."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from foreclick.browser.dialogs import HOW_TO_ACCEPT, QUESTIONS
from foreclick.browser.page import Page, forks_may_write, markup_for, mask_action, masker_of, server_state
from foreclick.core.actions import Action
from foreclick.core.changes import describe_outcome
from foreclick.core.data_changes import describe_data
from foreclick.core.protocols import WorldModel
from foreclick.core.tree import FIELD_ROLES
from foreclick.core.types import Claim, Context, Observation, Transition
from foreclick.core.user_code import ask_here
from foreclick.previews.flags import flags_of
from foreclick.previews.rows import describe_rows
from foreclick.safety.actions import Markup, effect_of_action, target_of
from foreclick.safety.controls import Effect, effect_of_question
from foreclick.safety.masker import mask_query
from foreclick.world_models.general import General

_QUESTIONS_IN_A_ROW = 5


@dataclass(frozen=True)
class Preview:
    """What an action will do.

    Attributes:
        prediction, confidence: The change in words, and the share of its claims that should come true.
        writes, irreversible: Whether it changes the site's data, and whether that cannot be undone.
        reason: The evidence for those two.
        tried: Whether a fork took the action. If not, all of this is a guess.
        writes_probability, irreversible_probability: The learnt chances behind the flags, from 0 to 1. The
            safety rule may set a flag whose chance is low. A fork gives none.
        claims, evidence: What the prediction is made from, and what the model went by.
    """

    prediction: str
    confidence: float | None
    writes: bool
    irreversible: bool
    reason: str
    tried: bool = False
    writes_probability: float | None = None
    irreversible_probability: float | None = None
    claims: tuple[Claim, ...] = field(default=(), repr=False)
    evidence: str = ""


async def preview_with_model(
    model: WorldModel, context: Context, action: Action, markup: Mapping[str, Markup] | None = None
) -> Preview:
    """Preview an action from a world model's prediction. If it has no flags, `general` gives them."""
    query = mask_query(context, action)
    guess = await ask_here("world model", model.predict, *query)
    learnt = await General().predict(*query) if guess.writes_probability is None else guess
    return Preview(
        guess.text,
        guess.confidence,
        *flags_of(learnt, effect_of_action(context.observation, action, markup), context.observation, action),
        writes_probability=learnt.writes_probability,
        irreversible_probability=learnt.irreversible_probability,
        claims=guess.claims,
        evidence=guess.evidence,
    )


async def preview_on_page(
    page: Page, model: WorldModel, context: Context, action: Action, *, fork: bool
) -> Preview:
    """Preview an action on our own page, in a fork or else by the model. `context` is the latest."""
    markup = await markup_for(page, target_of(context.observation, action))
    if fork and action.reaches_page:
        effect = effect_of_action(context.observation, action, markup)
        learnt = await General().predict(context, mask_action(page, action))
        flags = flags_of(learnt, effect, context.observation, action)
        # A fork shows a write, but not that it is for good.
        if flags.irreversible and not effect.irreversible:
            effect = effect._replace(kind="commits", reason=flags.reason)
        preview = await _preview_in_fork(page, context, action, effect)
    else:
        preview = await preview_with_model(model, context, mask_action(page, action), markup)
    return masker_of(page).value(preview)  # Its reason may quote the markup.


async def _preview_in_fork(page: Page, context: Context, action: Action, effect: Effect) -> Preview:
    async with page.fork() as fork:
        before, state = await fork.observe(), await server_state(fork)
        after = await fork.step(action)
        change = describe_outcome(Transition(Context(context.goal, context.history, before), action, after))
        asked, held, data = list(after.dialogs), list(after.blocked), describe_data(after.changes)
        data = f"{data} {describe_rows(after.changes)}".strip()
        # The fork holds its writes back, so a yes is safe there, and shows what it would send.
        while HOW_TO_ACCEPT in after.error and len(asked) < _QUESTIONS_IN_A_ROW:
            after = await fork.step("accept_dialog()")
            asked, held = [*asked, *after.dialogs], [*held, *after.blocked]
            data += f" After a yes it {after.changes}." if after.changes else ""
        changed = bool(data) or await server_state(fork) != state
    change = f"{change} {data.strip()}".rstrip()
    held = list(dict.fromkeys(held))
    signs = [effect, *(effect_of_question(each.text) for each in asked if each.type in QUESTIONS)]
    gravest = next((each for each in signs if each.irreversible), effect)
    if held:
        found = f"In a fork it {', and '.join(held)}, which was held back."
    elif forks_may_write(page):
        found = f"In a fork it {'changed' if changed else 'did not change'} the site's data."
    else:
        # A live site's data cannot be seen, and a script may wait longer than a step before it sends.
        found = "In a fork it sent no request that looks like a write."
        waits = effect.by_get or (effect.writes and _changes_a_field(context.observation, action))
        if waits and not asked:
            doubt = f"{found} In doubt: it may yet send one, so it is taken to write. {effect.reason}"
            return Preview(change, 1.0, True, effect.irreversible, doubt, tried=True)
    writes = changed or bool(held)
    deletes = any(each.startswith("would submit DELETE") for each in held)
    reason = f"{found} {gravest.reason}" if writes and gravest.irreversible else found
    return Preview(change, 1.0, writes, writes and (gravest.irreversible or deletes), reason, tried=True)


def _changes_a_field(seen: Observation, action: Action) -> bool:
    target = seen.target_of(action)
    return target is not None and target.role in FIELD_ROLES
