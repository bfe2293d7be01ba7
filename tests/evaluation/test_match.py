import asyncio
import re
import shutil
from itertools import count
from pathlib import Path

import pytest
from support.chat_server import ChatServer, completion, failure
from support.site import sample_store

from foreclick import (
    ForeclickError,
    Prediction,
    Split,
    Unscored,
    Verdict,
    bench_match,
    bench_match_async,
    train_world,
)
from foreclick.judges import load
from foreclick.judges.lexical import LexicalJudge
from foreclick.world_models.card import WorldCard

LEXICAL = {"judges": ["lexical"]}


class Says:
    """A world model from a function of the context and the action. It keeps the trees that it was shown."""

    def __init__(self, words=lambda context, action: "Something happens."):
        self.words, self.trees = words, []

    async def predict(self, context, action):
        self.trees.append(context.observation.tree)
        return Prediction(self.words(context, action))


class PicksTheFirst:
    def __init__(self):
        self.shown = []

    async def choose(self, prediction, states):
        self.shown.append([state.tree for state in states])
        return Verdict((0,))


@pytest.fixture(autouse=True)
def no_settings_or_cache_of_the_user(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "foreclick.toml").write_text("[models.judge]\ncache = false\n[models.world]\ncache = false")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


def test_the_controls_stand_beside_any_model_under_both_default_judges(store, memory):
    result = bench_match(store, memory)
    assert list(result.scores) == ["lexical", "encoder"]
    for scores in result.scores.values():
        assert list(scores) == ["chance", "echo", "memory", "true change"]
        chance, echo, _, truth = (score.overall.value for score in scores.values())
        assert 0.5 == chance < echo < truth
    assert sum(result.sites.values()) == sum(result.kinds.values()) == result.questions
    assert {each.model for each in result.agreements} == {"echo", "memory", "true change"}


def test_the_controls_run_alone_and_no_model_can_take_their_place(store, memory, tmp_path):
    assert list(bench_match(store, **LEXICAL).scores["lexical"]) == ["chance", "echo", "true change"]
    folders = [shutil.copytree(memory, name) for name in ("echo", "a/model", "b/model")]
    labels = list(bench_match(store, folders, limit=5, **LEXICAL).scores["lexical"])
    assert labels == ["chance", "echo", "echo/", "a/model/", "b/model/", "true change"]
    with pytest.raises(ForeclickError, match="'echo' is a control"):
        bench_match(store, {"echo": Says()})


def test_dumping_the_whole_page_gains_nothing_over_echo_with_either_judge(store):
    def page_and_element(context, action):
        return f"{context.observation.tree}\n{context.observation.target_of(action)}"

    result = bench_match(store, {"dump": Says(page_and_element)}, split=Split("all"), limit=200)
    for judge in ("lexical", "encoder"):
        scores = result.scores[judge]
        assert scores["dump"].overall.value < scores["echo"].overall.value
        assert (scores["dump"].cut, scores["echo"].cut) == (200, 0)


def test_stuffing_after_the_element_does_not_reach_the_trained_model(store, memory):
    def element_and_page(context, action):
        words = " ".join(node.name for node in context.observation.parsed.nodes)
        return f"{context.observation.target_of(action)} {words * 20}"

    result = bench_match(store, {"stuffed": Says(element_and_page), "memory": memory})
    for scores in result.scores.values():
        assert scores["stuffed"].overall.value < scores["memory"].overall.value
        assert scores["stuffed"].cut == result.questions


def test_training_adds_to_the_rules(store, memory):
    scores = bench_match(store, ["rules", memory], **LEXICAL).scores["lexical"]
    assert 0.5 < scores["rules"].overall.value < scores["memory"].overall.value


def test_new_states_of_a_trained_page_are_not_an_unseen_page(store, memory, tmp_path):
    card = WorldCard.read(memory)
    card.model_copy(update={"trained_states": []}).save(copy := shutil.copytree(memory, tmp_path / "copy"))
    with pytest.raises(ForeclickError, match="copy was trained on a page that this split calls unseen"):
        bench_match(store, copy, split=Split("page"), **LEXICAL)


def test_a_judge_that_always_picks_the_first_state_scores_chance(store):
    result = bench_match(store, judges={"biased": PicksTheFirst()}, split=Split("all"))
    assert result.scores["biased"]["true change"].overall.value == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("other", [{"split": Split(seed=1)}, {"split": Split("all")}, {"part": "train"}])
def test_states_that_a_model_was_trained_on_are_refused(store, memory, other):
    with pytest.raises(ForeclickError, match=r"memory was trained on \d+ of the .*--split state --seed 0"):
        bench_match(store, memory, **other)


def test_the_split_is_the_first_models_and_every_model_is_checked_against_it(store, memory):
    train_world(store, "by-page", split=Split("page", seed=3))
    assert bench_match(store, "by-page", limit=5, **LEXICAL).split == Split("page", seed=3)
    with pytest.raises(ForeclickError, match="memory was trained on"):
        bench_match(store, ["by-page", memory])


def test_a_model_that_answers_half_the_questions_is_scored_on_all_of_them(store, tmp_path):
    turns = count()

    def every_other(context, action):
        if next(turns) % 2:
            raise Unscored("world model", "timed out")
        return ""

    result = bench_match(store, {"flaky": Says(every_other)}, report=tmp_path / "report.html", **LEXICAL)
    flaky, echo = (result.scores["lexical"][name] for name in ("flaky", "echo"))
    assert flaky.overall.count == echo.overall.count == result.questions > flaky.unanswered > 0
    assert flaky.overall.value == pytest.approx(0.5 * (1 - flaky.unanswered / result.questions))
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"flaky <small>{flaky.unanswered} unanswered, counted as wrong</small>" in report
    assert echo.unscored == 0
    assert result.unscored == {"world model: timed out": flaky.unanswered}


def test_all_outcomes_asks_each_action_against_every_other_outcome(store):
    judge = PicksTheFirst()
    result = bench_match(store, judges={"lexical": "lexical", "first": judge}, all_outcomes=True)
    assert max(map(len, judge.shown)) > 3
    guess = sum(1 / len(states) for states in judge.shown) / len(judge.shown)
    assert result.scores["lexical"]["chance"].overall.value == pytest.approx(guess)


@pytest.mark.parametrize(("hidden", "urls"), [(None, 13), ("links", 1), ("all", 0)])
def test_hidden_urls_reach_neither_the_model_nor_the_judge(store, hidden, urls):
    model, judge = Says(), PicksTheFirst()
    bench_match(store, {"model": model}, judges={"judge": judge}, hide_urls=hidden, limit=20)
    trees = [*model.trees, *(tree for states in judge.shown for tree in states)]
    assert {tree.count("url=") for tree in trees} == {urls}


def test_a_limit_asks_the_same_sample_each_time_even_inside_an_event_loop(store):
    async def in_a_notebook():
        return bench_match(store, limit=25, **LEXICAL)

    result = bench_match(store, limit=25, **LEXICAL)
    assert result.questions == 25
    assert asyncio.run(in_a_notebook()) == result


def test_a_prompted_model_and_the_llm_judge_run_on_an_endpoint(store):
    def reply(request):
        judging = "<answer>" in request.text
        said = "<answer>A</answer>" if judging else "<predicted_state>It rains frogs</predicted_state>"
        return completion(said, tokens=(9000, 3))

    with ChatServer(reply) as server:
        judges = {"llm": "llm", "first": PicksTheFirst()}
        result = bench_match(store, "prompted", judges=judges, limit=10, model="any", base_url=server.url)
    assert result.scores["llm"]["prompted"] == result.scores["first"]["prompted"]
    judged = [request.text for request in server.requests if "<prediction>\nIt rains frogs" in request.text]
    assert len(judged) == 10
    assert not any(re.search(r"Look around|click\(|fill\(", text) for text in judged)
    assert result.usage["judge"].requests == 30  # Chance says nothing, so it costs nothing.
    assert result.usage["world"].completion_tokens == 3 * (len(server.requests) - 30)


def test_a_judge_that_is_down_leaves_no_score_and_the_other_judge_goes_on(store, tmp_path):
    with ChatServer([failure(503, "Overloaded")]) as server:
        flags = {"model": "any", "base_url": server.url, "report": tmp_path / "report.html"}
        result = bench_match(store, judges=["llm", "lexical"], limit=3, **flags)
    assert (result.scores["llm"]["echo"].overall, result.scores["llm"]["echo"].unscored) == (None, 3)
    assert result.scores["lexical"]["echo"].overall.count == 3
    assert "Overloaded" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_without_the_encoder_the_default_goes_on_with_a_warning(store, monkeypatch, caplog):
    def offline():
        raise ForeclickError("No network.")

    monkeypatch.setattr(load, "EncoderJudge", offline)
    assert list(bench_match(store, limit=3).scores) == ["lexical"]
    assert "lexical judge alone" in caplog.text
    with pytest.raises(ForeclickError, match="No network"):
        bench_match(store, judges=["encoder"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"judges": ["wise"]}, "No judge is named 'wise'"),
        ({"world_models": "nowhere"}, "nowhere does not exist"),
        ({"world_models": Says()}, "needs a label"),
        ({"world_models": [Says()]}, "needs a label"),
        ({"model": "unused", **LEXICAL}, "no language model has a role"),
        ({"limit": 0}, "at least 1"),
    ],
)
def test_a_bad_argument_is_explained(store, options, message):
    with pytest.raises(ForeclickError, match=message):
        bench_match(store, **options)


def test_a_store_too_small_to_hold_anything_out_says_so(tmp_path):
    sample_store(tmp_path / "small", count=2).close()
    with pytest.raises(ForeclickError, match="too few decision points"):
        bench_match(tmp_path / "small", part="validation")


def test_a_result_names_its_models_and_only_their_scores_replace_it(store, tmp_path):
    copy, report = (
        shutil.copytree(store, tmp_path / "S", ignore=shutil.ignore_patterns("results")),
        Path("r.html"),
    )
    script = ["It opens."]

    def measured(model):
        flags = {"model": model, "base_url": server.url, "limit": 2, "report": report, **LEXICAL}
        return bench_match(copy, "prompted", **flags)

    def kept():
        return {file: file.read_bytes() for file in (report, *copy.glob("results/*"))}

    with ChatServer(lambda request: script[0]) as server:
        assert [measured(each).models["world"].model for each in ("alpha", "beta", "beta")][:2] == [
            "alpha",
            "beta",
        ]
        earlier = kept()
        assert len(list(copy.glob("results/*.json"))) == 2
        script[0] = completion("", finish_reason="length")
        failed = measured("beta")
    assert (failed.unscored_rows(), failed.scores["lexical"]["prompted"].unscored) == (["prompted"], 2)
    assert "max_tokens" in next(iter(failed.unscored)) and kept() == earlier


def test_a_measurement_that_a_cap_stopped_resumes_and_a_finished_one_asks_afresh(store):
    with ChatServer([completion("It opens.", tokens=(9000, 3))]) as server:

        def measured(cap):
            Path("foreclick.toml").write_text(f"[models.world]\ncap_tokens = {cap}\nconcurrency = 1")
            return bench_match(store, "prompted", limit=4, model="m", base_url=server.url, **LEXICAL).usage[
                "world"
            ]

        with pytest.raises(ForeclickError, match="cap_tokens"):
            measured(10)
        assert [measured(10**6).cached, measured(10**6).cached] == [1, 0]


@pytest.mark.parametrize(("claim", "is_missed"), [("Zebras", True), ("Help", False)])
def test_a_prediction_that_came_true_is_no_miss_whatever_the_judge_chose(store, claim, is_missed):
    model = Says(lambda context, action: f'The page shows "{claim}".')

    class Misled(PicksTheFirst):
        async def choose(self, prediction, states):
            return await (super() if prediction.startswith("The page") else LexicalJudge()).choose(
                prediction, states
            )

    result = bench_match(store, {"mine": model}, judges={"misled": Misled()}, limit=20)
    assert result.scores["misled"]["mine"].overall.value < 1
    assert bool(result.misses) is is_missed


@pytest.mark.anyio
async def test_the_async_twin_gives_the_same_result(store):
    result = await bench_match_async(store, "rules", limit=10, **LEXICAL)
    assert result == bench_match(store, "rules", limit=10, **LEXICAL)
