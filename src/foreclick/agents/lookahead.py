"""Looking ahead for real: take the action in a fork, go on as the proposer would, and tell what happened."""

from dataclasses import replace

from foreclick.core.actions import Action
from foreclick.core.changes import describe_outcome
from foreclick.core.elements import in_words
from foreclick.core.protocols import Environment, Proposer
from foreclick.core.types import Context, Prediction, Step, Transition


async def tried_for_real(
    environment: Environment, context: Context, action: Action, proposer: Proposer, depth: int
) -> Prediction:
    if not action.reaches_page:
        return Prediction(describe_outcome(Transition(context, action, context.observation)), 1.0)
    async with environment.fork() as fork:
        after = await fork.step(action)
        told = [describe_outcome(Transition(context, action, after))]
        for _ in range(depth - 1):
            step = Step(len(context.past), context.observation, action)
            history, past = (*context.history, action), (*context.past, step)
            context = replace(context, history=history, observation=after, past=past)
            action = (await proposer.propose(context, 1))[0].action
            told.append(f"Then {in_words(after.parsed, action)}.")
            if not action.reaches_page:
                break
            after = await fork.step(action)
            told.append(describe_outcome(Transition(context, action, after)))
    return Prediction(" ".join(told), 1.0)
