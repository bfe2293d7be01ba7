"""Drawing from a proposer's candidates by their priors, in place of taking the likeliest."""

from dataclasses import dataclass
from math import log
from random import Random

from foreclick.core.protocols import Proposer
from foreclick.core.types import Candidate, Context

_DRAWN_FROM = 24
_TINY = 1e-30


@dataclass(frozen=True)
class Sampling:
    """The same goal, step and seed give the same draw, whichever episodes run beside it."""

    proposer: Proposer
    temperature: float
    seed: int

    async def propose(self, context: Context, count: int) -> list[Candidate]:
        chance = Random(f"{self.seed} {len(context.history)} {context.goal}")

        def luck(candidate: Candidate) -> float:
            """With Gumbel noise, the order is that of draws without replacement."""
            return log(max(candidate.prior or 0, _TINY)) / self.temperature - log(
                chance.expovariate(1) + _TINY
            )

        candidates = await self.proposer.propose(context, max(count, _DRAWN_FROM))
        return sorted(candidates, key=luck, reverse=True)[:count]
