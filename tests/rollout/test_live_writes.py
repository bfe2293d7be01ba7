"""A live site gets no write until the user consents, and then each at most once."""

import json
import re
import subprocess
import sys

import pytest
from browser.driving import id_of
from support.chat_server import ChatServer, failure
from support.notes import NOTES, SHOP, TIDY, acted, serve_shop
from support.web import Web

import foreclick
from foreclick import ForeclickError, Unscored
from foreclick.core.grammar import parse_action
from foreclick.core.types import Candidate, Ranking
from foreclick.store import StoreFolder

pytestmark = pytest.mark.usefixtures("with_kept_chromium")


class Buyer:
    """Presses the page's first control, and stops."""

    async def act(self, context):
        first = re.search(r"\[(\d+)\] (?:button|link)", context.observation.tree)
        return "stop('done')" if context.history or not first else f"click('{first[1]}')"


class Unlucky(Buyer):
    async def act(self, context):
        if context.history:
            raise Unscored("model", "it is down.")
        return await super().act(context)


class Agreeing(Buyer):
    async def act(self, context):
        return "accept_dialog()" if context.observation.error else await super().act(context)


@pytest.fixture
def web():
    with Web() as server:
        serve_shop(server)
        yield server


def tasks(web, folder, path="/shop", shows="Order placed", count=1, **more):
    task = {
        "start": [web.url + path],
        "checks": [{"kind": "page", "shows": [shows]}],
        **more,
    }
    file = folder / "tasks.jsonl"
    file.write_text(
        "\n".join(json.dumps({"id": f"order{at}", "goal": f"Order {at}.", **task}) for at in range(count))
    )
    return file


def test_writes_are_held_until_they_are_allowed_and_only_a_replay_that_is_asked_repeats_one(web, tmp_path):
    file, store = tasks(web, tmp_path), tmp_path / "S"
    held = foreclick.run(file, store, policy=Buyer)
    [reason] = held.unscored_reasons
    assert held.success is None and "POST /order" in reason and "--allow-writes" in reason
    assert web.writes == []

    for _ in range(2):
        report = foreclick.run(file, store, policy=Buyer, allow_writes=True)
        assert (report.success, report.writes) == (1, {"order0": ["POST /order"]})
    [replayed] = foreclick.replay(store).episodes
    assert not replayed.same_end and "--allow-writes" in replayed.problem
    assert len(web.writes) == 1

    assert foreclick.replay(store, allow_writes=True).episodes[0].same_end
    assert len(web.writes) == 2


def test_compare_and_improve_hold_writes_back_too(web, tmp_path):
    file = tasks(web, tmp_path, count=5)
    result = foreclick.compare(file, tmp_path / "S", {"a": Buyer, "b": "idle"}, limit=1)
    assert [each.success is None for each in result.agents.values()] == [True, False]
    with pytest.raises(ForeclickError, match="--allow-writes"):
        foreclick.improve(file, tmp_path / "I", teacher=Buyer, cycles=1, limit=1)
    assert web.writes == []


def test_a_reset_command_lets_each_episode_write_to_a_site_that_was_put_back(web, tmp_path):
    log = tmp_path / "resets"
    report = foreclick.run(
        tasks(web, tmp_path, count=2), tmp_path / "S", policy=Buyer, reset=f"echo >> {log}"
    )
    assert (report.success, report.writes, len(web.writes)) == (1, {}, 2)
    assert len(log.read_text()) == 2


@pytest.mark.parametrize(
    ("sends", "is_scored"), [("/api/events", True), ("/seen", True), ("/graphql", False)]
)
def test_whether_a_pages_own_write_costs_its_score_does_not_depend_on_the_grade(
    web, tmp_path, sends, is_scored
):
    web.serve(f"About us<script>fetch('{sends}', {{method: 'POST'}})</script>", "/")
    found = [
        foreclick.run(tasks(web, tmp_path, "/", shows), tmp_path / shows, policy=Buyer).success
        for shows in ("About us", "Prices")
    ]
    assert found == ([1, 0] if is_scored else [None, None])
    assert web.writes == []


def test_an_episode_that_wrote_is_neither_tried_again_nor_resumed(web, tmp_path):
    file, store = tasks(web, tmp_path), tmp_path / "S"
    for _ in range(2):
        report = foreclick.run(file, store, policy=Unlucky, allow_writes=True)
        assert (report.unscored, report.writes) == (1, {"order0": ["POST /order"]})
        assert "It has sent POST /order" in next(iter(report.unscored_reasons))
    foreclick.merge([store], tmp_path / "merged")
    assert foreclick.run(file, tmp_path / "merged", policy=Unlucky, allow_writes=True).unscored == 1
    assert web.writes == ["POST /order"]
    assert foreclick.run(file, store, policy=Buyer, allow_writes=True).success == 1


def test_an_episode_that_did_not_write_is_still_tried_again(web, tmp_path):
    web.serve("<a href=/thanks>Thanks</a>", "/")
    foreclick.run(tasks(web, tmp_path, "/"), tmp_path / "S", policy=Unlucky, allow_writes=True)
    assert len(web.asked("/thanks")) == 2


def test_a_write_with_no_answer_counts_as_sent_even_if_the_run_is_killed(web, tmp_path):
    web.serve(SHOP.replace("/order", "/order?delay=600000"), "/slow")
    file, store = tasks(web, tmp_path, "/slow"), tmp_path / "S"

    def click(request):
        return "Action: click('2')" if "Place order" in request.text else failure(503)

    with ChatServer(click) as model:
        flags = ["--store", store, "--allow-writes", "--model", "m", "--base-url", model.url]
        command = [sys.executable, "-m", "foreclick", "run", file, *flags]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as first:
            while not web.writes and first.poll() is None:
                web.closing.wait(0.02)
            first.kill()
        second = subprocess.run(command, capture_output=True, text=True, check=False)
    assert second.returncode == 1 and "It has sent POST /order" in second.stderr
    assert web.writes == ["POST /order"]
    with StoreFolder(store) as stored:
        assert list(stored.writes.unfinished().values()) == [["POST /order"]]


@pytest.mark.parametrize("strategy", ["reset", "rewind"])
def test_a_strategy_that_goes_back_is_refused_on_a_site_that_keeps_its_writes(web, tmp_path, strategy):
    revision = {
        "type": "additive",
        "text": "And a mug.",
        "when": {"checks": [{"kind": "page", "shows": ["placed"]}]},
    }
    file = tasks(web, tmp_path, revisions=[revision], constraints=[{"text": "A mug.", "round": 1}])
    with pytest.raises(ForeclickError, match=f"{strategy} goes back.*--reset"):
        foreclick.run(file, tmp_path / "S", policy=Buyer, strategy=strategy, allow_writes=True)
    with pytest.raises(ForeclickError, match="goes back"):
        foreclick.compare(file, tmp_path / "S", {"a": Buyer}, strategies="all", allow_writes=True)
    assert web.requests == []


def test_lookahead_sends_no_link_that_acts(web, tmp_path):
    class Proposer:
        async def propose(self, context, count):
            names = [] if context.history else ["Buy now", "Delete note two"]
            wanted = [f"click('{id_of(context.observation, name)}')" for name in names]
            return [Candidate(parse_action(each)) for each in wanted or ["stop()"]]

    class First:
        async def rank(self, context, candidates):
            return Ranking((1, 0)[: len(candidates)])

    web.serve(NOTES, "/")
    web.serve("Order placed", "/buy")
    agent = foreclick.Agent(Proposer(), ranker=First(), best_of=2, lookahead=1)
    assert (
        foreclick.run(tasks(web, tmp_path, "/"), tmp_path / "S", policy=agent, allow_writes=True).success == 1
    )
    assert acted(web) == ["/buy"]


def test_an_agent_answers_a_question_on_purpose_and_a_replay_does_as_it_did(web, tmp_path):
    web.serve(TIDY, "/")
    file = tasks(web, tmp_path, "/", "Tidy up")
    counts = []
    for name, policy, accepts in (("no", Buyer, False), ("yes", Agreeing, False), ("all", Buyer, True)):
        foreclick.run(
            file, tmp_path / "S", policy=policy, name=name, allow_writes=True, accept_dialogs=accepts
        )
        counts.append(len(web.writes))
    assert counts == [0, 1, 2]
    foreclick.replay(tmp_path / "S", allow_writes=True)
    assert len(web.writes) == 4


def test_exploring_records_each_link_that_acts_as_held_back_and_follows_the_rest(web, tmp_path):
    report = foreclick.explore(web.serve(NOTES, "/"), tmp_path, budget=14, rate=1000)
    assert acted(web) == []
    assert report.blocked == 8
    assert web.asked("/about") and web.asked("/notes") and web.asked("/refund-policy")
