"""A text with two actions takes neither, and the agent is told."""

from support.web import Web

import foreclick
from foreclick.agents.prompted import candidates_in
from foreclick.core.types import Reply
from foreclick.store import Store


class Hasty:
    async def act(self, context):
        _, field, button = filter(None, ["root", *context.observation.parsed.ids[1:]])
        return "stop()" if context.history else f"fill('{field}', 'hunter22'); click('{button}')"


def test_the_step_has_an_error_and_keeps_the_text_without_its_password(tmp_path):
    with Web() as web:
        web.serve("<input type=password aria-label=Word><button>Go</button>", "/")
        checks = [{"kind": "exact", "value": "1"}]
        task = foreclick.Task(id="a", goal="Go in", start=[f"{web.url}/"], checks=checks)
        foreclick.run([task], tmp_path, policy=Hasty)
    with Store(tmp_path) as store:
        [trajectory], edges = store.trajectories(), store.edges()
    first, second = trajectory.steps
    assert "only one action is taken" in second.observation.error
    assert (second.observation.tree, edges) == (first.observation.tree, [])
    assert "'••••••••'); click(" in str(first.action)


def test_a_models_reply_may_mention_another_action_but_not_give_one():
    def read(text):
        return [str(each.action) for each in candidates_in(Reply(text))]

    assert read("Action: click('1')\nThis is better than click('2').") == ["click('1')"]
    assert read("Action: fill('1', 'x')\nclick('2')") == []
