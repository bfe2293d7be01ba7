"""The loop that plays an episode. Every policy goes through it, in `run` and in `Episode.play`."""

from typing import TYPE_CHECKING

from foreclick.core.protocols import Deliberator, Environment, Policy
from foreclick.environment.policies import act, decide

if TYPE_CHECKING:
    from foreclick.environment.episode import Episode


async def play(episode: "Episode", policy: Policy, page: Environment) -> None:
    """Let the policy act until it answers, or its steps are used up. It may fork `page`."""
    while not episode.done:
        context = await episode.context_for(policy)
        if isinstance(policy, Deliberator):  # An `Agent`: it proposes, predicts and ranks.
            decision = await decide(policy, context, page)
            await episode.step(decision.taken.action, decision=decision)
        else:
            await episode.step(await act(policy, context))
