"""What the small policy carries over to goals and sites that it was never shown."""

from pathlib import Path

import pytest
from support.catalogues import Catalogue, demonstrations, episode_of, play, way_to

import foreclick
from foreclick.agents.linear import load_policy, save_policy
from foreclick.agents.train import fit_goal_reader, fit_policy, read_examples, read_failure, with_transfer

pytestmark = pytest.mark.anyio
FORMAT_1 = Path(__file__).with_name("policy-1")
SHOWN = demonstrations("library", "garage", "garden")


def linear(failed=()):
    reader = fit_goal_reader(SHOWN)
    examples = [*(read_examples(e, reader) for e in SHOWN), *(read_failure(e, reader) for e in failed)]
    return fit_policy(reader, examples, 0)


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    save_policy(with_transfer(linear(), SHOWN, (), 0), folder := tmp_path_factory.mktemp("policy"), 0, None)
    return load_policy(folder)


def chance_of_last(policy, episode):
    proposed = policy.likeliest(episode.context(-1), 50)
    return sum(each.prior for each in proposed if each.action == episode.steps[-1].action)


@pytest.mark.parametrize("verb", ["Bake", "Freeze", "Serve"])
async def test_it_does_a_new_kind_of_task_on_a_new_site(policy, verb):
    await play(foreclick.Agent(policy).act, world := Catalogue("kitchen"), f'{verb} "Salt Ice".')
    assert world.pressed == ((verb, "Salt Ice"),)


def test_it_trusts_an_end_only_if_the_goals_values_were_used(policy):
    met, unmet = (
        episode_of("kitchen", 'Bake "Salt Ice".', [*way_to(name, 0), "stop('')"])
        for name in ("Salt Ice", "Red Rain")
    )
    assert chance_of_last(policy, met) > 0.5 > 5 * chance_of_last(policy, unmet)


def test_an_end_that_failed_becomes_less_likely(policy):
    failed = episode_of("kitchen", 'Bake "Salt Ice".', [*way_to("Salt Ice", 0), "stop('')"])
    warned = with_transfer(linear([failed] * 8), SHOWN, [failed] * 8, 0)
    assert chance_of_last(warned, failed) < 0.9 * chance_of_last(policy, failed)
    assert chance_of_last(linear([failed] * 8), failed) < 0.9 * chance_of_last(linear(), failed)


def test_a_policy_of_format_1_proposes_what_it_did_when_it_was_saved():
    episode = episode_of("library", 'Renew "Salt Ice".', way_to("Salt Ice", 1))
    best, second = load_policy(FORMAT_1).likeliest(episode.context(-1), 2)
    assert (str(best.action), best.prior, second.prior) == (
        "click('21')",
        pytest.approx(0.9477, abs=1e-4),
        pytest.approx(0.0191, abs=1e-4),
    )
