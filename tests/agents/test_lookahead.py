from contextlib import asynccontextmanager

import pytest

from foreclick import Candidate, Context, Observation, parse_action
from foreclick.agents.agent import look_ahead
from foreclick.core.types import Step

SHOP = Observation("RootWebArea 'Shop'\n\t[1] button 'Tea'")
CLICK = parse_action("click('1')")


class Still:
    @asynccontextmanager
    async def fork(self):
        yield self

    async def step(self, action):
        return SHOP


class Listening:
    async def propose(self, context, count):
        self.context = context
        return [Candidate(parse_action("stop()"))]


@pytest.mark.anyio
async def test_in_a_fork_the_proposer_still_knows_when_the_goal_was_revised():
    revised, proposer = Context("Tea.", (CLICK,), SHOP, (Step(0, SHOP, CLICK),), revised_at=(1,)), Listening()
    await look_ahead(Still(), revised, CLICK, proposer, depth=2)
    assert [step.number for step in proposer.context.since_revised] == [1]
