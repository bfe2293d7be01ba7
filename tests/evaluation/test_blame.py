"""The decisive step, on the real forum."""

import asyncio

import pytest
from support.errands import errand

import foreclick
from foreclick.arena.reference import Reference
from foreclick.arena.suite import TEMPLATES
from foreclick.core.failure_analysis import FailureAnalysis, Recovery
from foreclick.rollout.load import NamedPolicy
from foreclick.rollout.runner import Runner
from foreclick.rollout.schedule import run_tasks
from foreclick.rollout.spec import RunSpec
from foreclick.store import StoreFolder
from foreclick.suites import load_suite

pytestmark = pytest.mark.usefixtures("with_kept_apps", "with_kept_chromium")
TEMPLATE = TEMPLATES["forum.reply"]


class Muddled:
    """Strays, replies to the wrong topic if it has one, and then solves its task."""

    def __init__(self, arena, *tasks):
        self.detour, self.policies = (
            [f"goto({arena.url('forum')!r})"],
            [Reference(TEMPLATE, each, arena) for each in tasks],
        )

    async def act(self, context):
        if self.detour:
            return self.detour.pop()
        while (action := await self.policies[0].act(context)).startswith("stop") and self.policies[1:]:
            del self.policies[0]
        return action


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder, (task, other) = tmp_path_factory.mktemp("blamed"), TEMPLATE.tasks()[:2]
    short = task.model_copy(update={"max_steps": 2})
    for name, own, tasks in (("muddled", task, (other, task)), ("slow", short, (task,))):
        policy = NamedPolicy(name, lambda _, arena, tasks=tasks: Muddled(arena, *tasks))
        with StoreFolder(folder, create=True) as opened:
            asyncio.run(run_tasks(Runner.open(RunSpec(policy)), load_suite([own]), [own], opened))
    return folder


def test_the_commit_is_blamed_and_not_the_way_to_it(store):
    [found] = foreclick.blame(store, policy="muddled").episodes
    with StoreFolder(store) as opened:
        events = opened.evidence(opened.episode_heading(found.episode)).events
    assert found.decisive.step == next(e.step for e in events if e.verb == "committed" and e.changes)
    assert found.decisive.instead not in ("", found.decisive.action)
    assert foreclick.blame(store, policy="muddled").episodes == [found]


def test_a_detour_that_only_used_up_the_steps_is_not_blamed(store):
    [found] = foreclick.blame(store, policy="slow").episodes
    assert found.decisive is None
    assert "could still be finished" in found.note


@pytest.mark.parametrize(
    ("successes", "step"),
    [("yynn", 1), ("ynyn", 2), ("nnnn", None), ("y?nn", None), ("?ynn", 1), ("yyyy", 3), ("yyyyy", None)],
)
def test_the_decisive_step_is_the_last_chance(successes, step):
    rescues = [Recovery(step=at, succeeds={"y": True, "n": False}.get(e)) for at, e in enumerate(successes)]
    autopsy = FailureAnalysis(finisher="reference", rescues=rescues, last_action=3)
    assert (autopsy.decisive and autopsy.decisive.step) == step
    assert bool(autopsy.why_none) == (step is None)


def test_imported_episodes_are_compared_with_successes_and_not_forked(tmp_path):
    with StoreFolder(tmp_path, create=True) as opened:
        opened.add([errand("Fetch it.", 1), errand("Fetch it.", 3, first_id=50, reward=0.0)])
    [found] = foreclick.blame(tmp_path).episodes
    assert (found.parts.step, found.decisive) == (0, None)
    assert "Shelf 3" in found.parts.action
    assert "Shelf 1" in found.parts.instead
