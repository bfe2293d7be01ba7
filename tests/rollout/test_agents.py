"""Agents in whole episodes: `run`, `compare` and `replay`, on a shop with three doors."""

import json
import re

import pytest
from support.chat_server import ChatServer, completion, failure
from support.web import Web
from typer.testing import CliRunner

import foreclick
from foreclick import Agent, Candidate, Ranking, Setup, parse_action
from foreclick.cli import app
from foreclick.rankers.preferences.from_store import derive_preferences
from foreclick.store import StoreFolder

pytestmark = pytest.mark.usefixtures("with_kept_chromium")


@pytest.fixture
def web():
    with Web() as server:
        server.serve("<a href=/dead>One</a> <a href=/hall>Two</a> <a href=/tea>Three</a>", "/")
        server.serve("<h1>Closed</h1>", "/dead")
        server.serve("<a href=/tea>Onward</a>", "/hall")
        server.serve("<h1>3.50</h1>", "/tea")
        yield server


@pytest.fixture
def tasks(web, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    row = {
        "id": "tea",
        "goal": "Price?",
        "start": [f"{web.url}/"],
        "checks": [{"kind": "exact", "value": "3.50"}],
    }
    (file := tmp_path / "tasks.jsonl").write_text(json.dumps(row))
    return file


class Doors:
    """Proposes each link in turn. Where there is none, it answers with the heading."""

    async def propose(self, context, count):
        tree = context.observation.parsed
        links = [
            f"click({each})" for each, node in zip(tree.ids, tree.nodes, strict=True) if node.role == "link"
        ]
        return [Candidate(parse_action(each)) for each in links or [f"stop({tree.nodes[1].name!r})"]][:count]


class SeeksPrice:
    async def rank(self, context, candidates):
        return Ranking(tuple(float(bool(c.prediction and "3.50" in c.prediction.text)) for c in candidates))


def first_decision(store):
    with StoreFolder(store) as stored:
        return list(stored.trajectories())[-1].steps[0].decision


def test_looking_deeper_finds_what_is_further_off(tasks):
    for depth in (1, 2):
        assert (
            foreclick.run(tasks, "S", policy=Agent(Doors(), 2, SeeksPrice(), lookahead=depth)).success
            == depth - 1
        )
    dead, hall = (each.prediction.text for each in first_decision("S").candidates)
    assert dead.endswith("Then stop('Closed').")
    assert re.search(r"Opens /hall\..* Then click.* on link 'Onward'\. Opens .*3\.50", hall)


def test_branches_are_labelled_by_how_they_end(tasks):
    foreclick.run(tasks, "S", policy=Agent(Doors(), 3, SeeksPrice()), label_with=Agent(Doors()))
    decision = first_decision("S")
    assert 0 == decision.returns[0] < decision.returns[1] < decision.returns[2]
    with StoreFolder("S") as store:
        [preference] = derive_preferences(store)
    assert (preference.verified, preference.chosen) == (True, decision.candidates[2])
    assert "3.50" in preference.true_changes[0]


def shopper(request):
    """It lists the doors in order, and knows the right one only from a prediction."""
    if "<option" in request.text:
        letter = re.search(r"<option (\w)>[^<]*Likely result: Opens[^<]*/tea", request.text)
        return completion(f"<answer>{letter[1] if letter else 'A'}</answer>", tokens=(700, 5))
    actions = [f"click({each})" for each in re.findall(r"\[(\d+)\] link", request.text)]
    actions = actions or ["stop({!r})".format(*re.findall(r"heading '(.*?)'", request.text))]
    return completion("\n".join(f"Thought: a door\nAction: {each}" for each in actions), tokens=(1000, 20))


def test_the_three_settings_are_compared_stored_and_replayed(tasks, web, tmp_path):
    agents = ["react=llm", "three=--best-of 3", "world=--best-of 3 --world-model rules"]
    command = ["compare", str(tasks), "--store", "S", *(f"--agent={each}" for each in agents)]
    with ChatServer(shopper) as server:
        settings = f'[models.policy]\nmodel = "m"\nbase_url = "{server.url}"\ninput_price = 2\ncache = false'
        (tmp_path / "foreclick.toml").write_text(settings)
        result = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
        server.requests.clear()
        assert "world over three" in CliRunner().invoke(app, command).stdout
        assert not server.requests

    assert [each["success"]["value"] for each in result["agents"].values()] == [0, 0, 1]
    effort = result["agents"]["react"]["effort"]
    assert (effort["steps"], effort["prompt_tokens"], effort["dollars"]) == (2, 2000, 0.004)
    assert [(each["agent"], each["over"], each["won"]) for each in result["differences"]] == [
        ("three", "react", []),
        ("world", "react", ["tea"]),
        ("world", "three", ["tea"]),
    ]
    decision = first_decision("S")
    assert (decision.chosen, decision.taken.thought, decision.costs["ranker"].prompt_tokens) == (
        2,
        "a door",
        2100,
    )
    assert "/tea" in decision.taken.prediction.text and decision.ranking.verdicts

    assert [(each.same_end, each.differs_at) for each in foreclick.replay("S").episodes] == [(True, None)] * 3
    web.serve("<a href=/hall>Two</a> <a href=/dead>One</a>", "/")
    moved, _, gone = foreclick.replay("S").episodes
    assert (moved.same_end, moved.differs_at, gone.same_end) == (True, 0, False)
    assert "no longer on the page" in gone.problem


def test_a_failed_model_is_unscored_and_a_seeing_one_gets_the_picture(tasks):
    with ChatServer([failure(500)]) as broken, ChatServer(["stop('3.50')"]) as seeing:
        agents = {
            "broken": Setup(model="a", base_url=broken.url),
            "seeing": Setup(model="b", base_url=seeing.url, vision=True),
        }
        result = foreclick.compare(tasks, "S", agents)
    assert (result.agents["broken"].unscored, result.agents["broken"].success) == (1, None)
    assert (result.agents["seeing"].success.value, result.differences[0].lead) == (1, None)
    assert "data:image/png;base64,iVBOR" in seeing.requests[0].text


def test_no_password_that_was_typed_or_proposed_is_stored(tasks, web, tmp_path):
    class Signing:
        async def propose(self, context, count):
            fields = [each for each in context.observation.parsed.ids if each][-2:]
            typed = [f"fill({each}, {word!r})" for each, word in zip(fields, secrets, strict=True)]
            actions = ["stop()"] if context.history else typed
            return [Candidate(parse_action(each), f"It is {' or '.join(secrets)}") for each in actions]

    secrets = ["tr0ub4dor&3", "hunter22x"]
    web.serve("<input type=password aria-label=PIN><input type=password aria-label=Password>", "/")
    foreclick.run(tasks, "S", policy=Agent(Signing(), 2, SeeksPrice(), foreclick.load_world_model("rules")))
    with StoreFolder("S") as store:
        [trajectory] = store.trajectories()
    assert len(trajectory.steps[0].decision.candidates) == 2
    assert not any(each in repr(trajectory) for each in secrets)
    assert "never stored" in foreclick.replay("S").episodes[0].problem


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ("b=--best-off 5", "No such option"),
        ("b=idle --limit 3", "--limit is not an agent's own flag"),
        ("b=idle --best-of 5", "that proposes several actions"),
        ("b='idle", "No closing quotation"),
        ("a=random", "one label"),
        ("llm", "no policy model is named"),
    ],
)
def test_a_bad_agent_is_refused_before_any_runs(tmp_path, monkeypatch, agent, message):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, ["compare", "arena", "--agent", "a=idle", "--agent", agent])
    assert isinstance(result.exception, foreclick.ForeclickError) and message in str(result.exception)
    assert not any(tmp_path.iterdir())


def test_a_loaded_agent_is_stored_under_the_name_of_its_flags(tasks):
    with ChatServer(lambda _: completion("Action: stop('3.50')")) as server:
        for model in ("one", "two"):
            foreclick.run(tasks, "S", policy=foreclick.load_agent(Setup(model=model, base_url=server.url)))
    with StoreFolder("S") as stored:
        assert sorted(each.policy.split()[0] for each in stored.episode_headings()) == ["llm:one", "llm:two"]
