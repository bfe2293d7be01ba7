import json
import random

import pytest

import foreclick
from foreclick.agents.linear.goals import find_wordings, read_goal
from foreclick.rankers.preferences.load import derive_proposal_preferences
from foreclick.store import StoreFolder

pytestmark = pytest.mark.usefixtures("with_kept_apps", "with_kept_chromium")
TEMPLATES = ["map.phone-of.*", "map.route-length.*"]


@pytest.mark.parametrize(
    "wording",
    [
        "Order {} of the {} to my address at {}, by {} delivery.",
        'Comment "{}" on the ticket "{}", and give it to {} ({}).',
        "Which of {}, {}, {} and {} is the lightest?",
    ],
)
def test_values_are_told_from_the_wording(wording):
    chance = random.Random(wording)
    names = ["Kelo Otter Mug", "Kampin kappeli", "Örö", "4", "Rantatie 112", "€20.99", "O'Neill", "Ines Xu"]
    goals = [wording.format(*chance.sample(names, 4)) for _ in range(12)]
    wordings = find_wordings([*goals, "Delete my account.", "Which of my orders is late?"])
    for _ in range(20):
        values = chance.sample([*names, "Ålands museum", "17 B"], 4)
        assert [each.text for each in read_goal(wording.format(*values), wordings).values] == values


def test_a_new_wording_still_has_its_quotations_names_and_numbers():
    goal = read_goal('Send 3 copies of "the yearly report" to Ines Petrov.', [])
    assert (goal.kind, [each.text for each in goal.values]) == (
        None,
        ["3", "the yearly report", "Ines Petrov"],
    )


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    foreclick.run("arena", folder / "S", policy="reference", only=TEMPLATES, split="train", limit=14)
    foreclick.run("arena", folder / "S", policy="reference", only=TEMPLATES, split="validation", limit=1)
    return folder, foreclick.train_policy(folder / "S", folder / "P")


def test_it_learns_new_instances_and_nothing_of_held_out_tasks(trained):
    folder, report = trained
    assert (report.demonstrations, report.out_of_reach) == (14, 0)
    options = {"only": TEMPLATES, "split": "unseen-instances", "limit": 4}
    assert foreclick.run("arena", folder / "new", policy=folder / "P", **options).success >= 0.75


def test_a_ranker_learns_from_proposals_for_goals_new_to_the_policy(trained):
    folder, _ = trained
    with StoreFolder(folder / "S") as store:
        preferences = derive_proposal_preferences(store, folder / "P")
    agent = foreclick.load_agent(foreclick.Setup(folder / "P"))
    own = [agent.proposer.likeliest(each.context, 1)[0].prior for each in preferences]
    assert sum(each.chosen.prior for each in preferences) < sum(own)
    assert len(preferences) > 30
    assert all(each.chosen.action not in [other.action for other in each.rejected] for each in preferences)


@pytest.mark.parametrize(
    "tree", ["", "RootWebArea ''", "\t\t[1] combobox\n[1] option 'a\ud83d'\n[2] textbox '9.9.9'"]
)
def test_any_page_and_goal_get_a_proposal(trained, tree):
    policy = foreclick.load_agent(foreclick.Setup(trained[0] / "P")).proposer
    for goal in ("", '"', "{0.0} \\1 " * 500):
        assert policy.likeliest(foreclick.Context(goal, (), foreclick.Observation(tree)), 5)


def test_bad_folders_name_the_fix(trained, tmp_path):
    with pytest.raises(foreclick.ForeclickError, match="no finished policy"):
        foreclick.load_agent(foreclick.Setup(tmp_path))
    card = json.loads((trained[0] / "P" / "policy.json").read_text())
    for change, message in (({}, "missing or damaged"), ({"version": 3}, "Upgrade Foreclick")):
        (tmp_path / "policy.json").write_text(json.dumps(card | change))
        with pytest.raises(foreclick.ForeclickError, match=message):
            foreclick.load_agent(foreclick.Setup(tmp_path))
    StoreFolder(tmp_path, create=True).close()
    with pytest.raises(foreclick.ForeclickError, match="--policy reference"):
        foreclick.train_policy(tmp_path, tmp_path / "P")
