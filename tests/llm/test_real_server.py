"""Against `transformers serve` with a tiny model, which shows that we speak a real server's dialect."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import pytest
from support.revised import dynarev_file, shop_with_tents
from support.web import Web

import foreclick
from foreclick.core.checks import Exact
from foreclick.core.concurrency import or_unscored
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.files import write_text
from foreclick.core.grammar import parse_action
from foreclick.core.types import Candidate, Context, Message, Observation
from foreclick.judges.llm import LanguageModelJudge
from foreclick.llm.load import open_model
from foreclick.llm.settings import ModelSettings
from foreclick.mirror.build.proposals import propose_rules
from foreclick.mirror.evidence import Capture, Form, Probe, StoredReply
from foreclick.mirror.verdicts import VerifierCheck
from foreclick.rankers.llm import LanguageModelRanker
from foreclick.sites.mirror.rules import MirrorRules, WriteRule
from foreclick.store import StoreFolder
from foreclick.world_models.llm import PromptedWorldModel, WorldPrompt

pytestmark = pytest.mark.usefixtures("with_kept_chromium")
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT_TOKENS = 512
# A model this small rambles, and a reply that is cut off is no result. This makes it end within a few words.
BRIEF = json.dumps({"exponential_decay_length_penalty": [3, 3.0], "min_new_tokens": 2})


@pytest.fixture(scope="module")
def base_url(tmp_path_factory):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --device cpu --max-model-len {CONTEXT_TOKENS}"
    options += f" --dtype {quickest_dtype()}"
    command = [Path(sys.executable).with_name("transformers"), "serve", MODEL, *options.split()]
    environment = {**os.environ, "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    environment["OMP_NUM_THREADS"] = "1"  # On a busy machine, torch's threads mostly wait for each other.
    log = tmp_path_factory.mktemp("serve") / "log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=environment, stdout=output, stderr=output) as server,
    ):
        try:
            wait_until_ready(server, f"http://127.0.0.1:{port}/health", log)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def quickest_dtype():
    """The model's own type takes half the time on a processor that has it, and far longer on any other."""
    with suppress(OSError):
        if "avx512_bf16" in Path("/proc/cpuinfo").read_text():
            return "bfloat16"
    return "float32"


def wait_until_ready(server, health_url, log):
    deadline = time.monotonic() + 600  # The first run downloads the model.
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), urlopen(health_url, timeout=5):
            return
        time.sleep(0.2)
    pytest.fail(f"transformers serve did not start:\n{log.read_text()}")


def served(base_url, **changes):
    settings = {"model": MODEL, "base_url": base_url, "max_tokens": 12, "cache": False}
    return open_model(ModelSettings(**{**settings, "extra_body": {"generation_config": BRIEF}, **changes}))


def table(base_url):
    lines = f'model = "{MODEL}"', f'base_url = "{base_url}"', "max_tokens = 12", 'cache = "replies"'
    return "\n".join((*lines, f"extra_body.generation_config = '{BRIEF}'", ""))


def test_a_finished_reply_has_its_text_and_its_counts_and_a_cut_one_is_unscored(base_url):
    question = [Message("user", "What is the capital of France? Answer in one sentence.")]
    model = open_model(
        ModelSettings(model=MODEL, base_url=base_url)
    )  # Its default limit is over the context.
    cut = served(base_url, max_tokens=3, extra_body={"chat_template_kwargs": {"enable_thinking": False}})
    reply = asyncio.run(model.complete(question))
    assert "Paris" in reply.text and 20 < reply.prompt_tokens == model.usage.prompt_tokens
    with pytest.raises(Unscored, match="max_tokens"):
        asyncio.run(cut.complete(question))
    assert cut.usage.completion_tokens == 3


def test_the_prompted_model_fits_a_long_page_to_the_servers_context(base_url):
    rows = "\n".join(f"\t[{row}] link 'Order {row}'" for row in range(3000))
    context = Context("Open order 2000", (), Observation(f"RootWebArea 'Orders'\n{rows}"))
    model = served(base_url)
    with pytest.warns(UserWarning, match="less of the page"):
        prediction = asyncio.run(
            PromptedWorldModel(model, WorldPrompt()).predict(context, parse_action("click(2000)"))
        )
    assert prediction.text and "predicted_state>" not in prediction.text
    assert model.usage.requests == 1
    assert CONTEXT_TOKENS / 4 < model.usage.prompt_tokens < CONTEXT_TOKENS


def test_the_judge_gives_a_verdict_or_asks_twice_and_a_second_run_is_free(base_url, tmp_path):
    states = [Observation("RootWebArea 'Shopping cart'"), Observation("RootWebArea 'Sign in'")]
    first, second = served(base_url, cache=tmp_path), served(base_url, cache=tmp_path)

    def outcome(model):
        try:
            return asyncio.run(LanguageModelJudge(model).choose("The sign-in page opens.", states)).best
        except Unscored as error:
            return error.boundary, model.usage.requests + model.usage.cached

    # A model this small may well be unreadable, but a fault between it and us is a failure.
    assert outcome(first) == outcome(second) in [(0,), (1,), ("judge", 2)]
    assert (second.usage.requests, second.usage.cached) == (0, first.usage.requests)


def test_the_ranker_asks_in_both_orders_and_again_only_when_it_cannot_read(base_url):
    page = Observation("RootWebArea 'Shop'\n\t[1] link 'Help'\n\t[2] link 'Cart'")
    candidates = [Candidate(parse_action(f"click({element})")) for element in (1, 2)]
    model = served(base_url)
    ranking = asyncio.run(
        or_unscored(LanguageModelRanker(model).rank(Context("See my cart", (), page), candidates))
    )
    if isinstance(ranking, Unscored):  # A model this small may well be unreadable.
        assert ranking.boundary == "ranker" and 3 <= model.usage.requests <= 4
    else:
        assert sorted(verdict[:7] for verdict in ranking.verdicts) == ["A=0 B=1", "A=1 B=0"]


def test_the_agent_ends_its_episodes_in_all_three_settings(base_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "foreclick.toml").write_text(f"[models.policy]\n{table(base_url)}")
    agents = {
        "react": foreclick.Setup(),
        "two": foreclick.Setup(best_of=2),
        "world": foreclick.Setup(best_of=2, world_model="rules"),
    }
    with Web() as web:
        web.serve("<h1>3.50</h1>", "/")
        task = {"id": "tea", "goal": "Price?", "start": [f"{web.url}/"], "max_steps": 1}
        (tmp_path / "tasks.jsonl").write_text(
            json.dumps({**task, "checks": [{"kind": "exact", "value": "3.50"}]})
        )
        result = foreclick.compare("tasks.jsonl", "S", agents)
    # A model this small fails the task. What it says must still be a step, and not a fault.
    assert [each.unscored for each in result.agents.values()] == [0, 0, 0]
    with StoreFolder("S") as store:
        costs = [each.steps[0].decision.costs["policy"] for each in store.trajectories()]
    assert len(costs) == 3
    assert all(cost.prompt_tokens > 100 and cost.completion_tokens for cost in costs)


@pytest.mark.filterwarnings("ignore:.*less of the page")
def test_a_task_in_dynarevs_format_is_scored_or_says_why_not(base_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "foreclick.toml").write_text(f"[models.grader]\n{table(base_url)}")
    with Web() as web:
        report = foreclick.run(dynarev_file(shop_with_tents(web), tmp_path), "S", policy="idle")
    # A model this small may well be unreadable, but a fault between it and us is a failure.
    assert report.revisions or "no verdict" in next(iter(report.unscored_reasons))


@pytest.mark.filterwarnings("ignore:.*less of the page")
def test_a_writers_unreadable_effects_leave_a_mirrors_rule_alone(base_url, tmp_path):
    form = Form(page="/", method="POST", action="/")
    rule = WriteRule(name="save", evidence=("probe-1",), method="POST", path="/")
    write_text(tmp_path / "site/rules.json", MirrorRules(writes=(rule,)).model_dump_json())
    failed, model = VerifierCheck(kind="workflow", name="Save", evidence="probe-1"), served(base_url)
    with Capture(tmp_path, writable=True) as evidence:
        reply = StoredReply(status=204, type="", digest=evidence.put(b""))
        evidence.note(Probe(key="probe-1", kind="save", path="/", form=form, typed={}, reply=reply))
        assert not propose_rules(model, tmp_path, evidence, [failed], set())
    assert model.usage.completion_tokens


@pytest.mark.filterwarnings("ignore:.*less of the page")
def test_a_cycle_ends_with_a_real_writer_and_judge_whatever_they_say(base_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    role = table(base_url)
    (tmp_path / "foreclick.toml").write_text(f"[models.writer]\n{role}[models.grader]\n{role}")
    goals = ("What does tea cost?", "Name the dearest drink.", "Is there any coffee left?", "Say the price.")
    with Web() as web:
        web.serve("<h1>3.50</h1>", "/")
        shared = {"start": (web.url,), "max_steps": 1, "checks": (Exact(value="3.50"),)}
        tasks = [foreclick.Task(id=f"t{at}", goal=goal, **shared) for at, goal in enumerate(goals)]
        changes = ["written_tasks=1", "walked_tasks=0", "tries=1"]
        report = foreclick.improve(tasks, "out", cycles=1, teacher="idle", limit=1, overrides=changes)
    assert [each.test["test"].unscored for each in report.cycles] == [0, 0]
    assert any(each.is_file() for each in (tmp_path / "replies").rglob("*"))


@pytest.mark.parametrize(
    ("change", "fix"),
    [({"model": "another"}, "a model named another"), ({"extra_body": {"top_q": 1}}, "extra_body")],
)
def test_a_wrong_setting_stops_the_run_with_the_url_and_the_fix(base_url, change, fix):
    with pytest.raises(ForeclickError, match=f"^{base_url} .*{fix}"):
        asyncio.run(served(base_url, **change).complete([Message("user", "Hello")]))
