"""Real training of a tiny model."""

import asyncio
import itertools
import shutil

import pytest
import torch
from safetensors.torch import load_file
from support.site import sample_store
from support.tiny_model import end_each_reply, tiny_model, tiny_recipe, train
from trl import GRPOTrainer
from trl.trainer import base_trainer

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.grammar import parse_action
from foreclick.core.types import Observation, Step, Trajectory, Verdict
from foreclick.llm import local
from foreclick.llm.local import LocalModel
from foreclick.store import StoreFolder
from foreclick.training.folder import RunFolder
from foreclick.world_models.card import WorldCard
from foreclick.world_models.llm import load_tuned_world_model
from foreclick.world_models.train import examples
from foreclick.world_models.train.examples import training_transitions

ADAPTER = "adapter_model.safetensors"


@pytest.fixture(scope="module", autouse=True)
def _replies_end():
    with pytest.MonkeyPatch.context() as patch:
        end_each_reply(patch)
        yield


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with sample_store(tmp_path_factory.mktemp("store"), count=30) as store:
        yield store


@pytest.fixture(scope="module")
def trained(store, tmp_path_factory):
    return train(store, tmp_path_factory.mktemp("model"), "warm_start.steps=2")


class UndecidedJudge:
    async def choose(self, prediction, states):
        return Verdict((0, 1))


def same_weights(one, other):
    first, second = load_file(one), load_file(other)
    return all(torch.equal(first[name], second[name].to(first[name].dtype)) for name in first)


def predict(folder, transition):
    world = load_tuned_world_model(folder, WorldCard.read(folder))
    return asyncio.run(world.predict(transition.context, transition.action)).text


def test_the_warm_start_and_the_final_model_both_load_wherever_they_are_copied(trained, store, tmp_path):
    for folder, method in [(trained / "warm-start", "sft"), (trained, "grpo")]:
        card = WorldCard.read(folder)
        assert (card.method, card.settings["max_new_tokens"]) == (method, 4)
        assert set(card.trained_states) == {edge.state for edge in store.edges()}
        assert predict(shutil.copytree(folder, tmp_path / method), store.transition(store.edges()[0]))


def test_a_finished_folder_holds_no_pickle(trained):
    kinds = {file.suffix for file in trained.rglob("*") if file.is_file()}
    assert kinds == {".json", ".jsonl", ".jinja", ".safetensors"}


def test_grpo_changes_the_weights_and_every_step_is_on_the_curve(trained):
    assert not same_weights(trained / ADAPTER, trained / "warm-start" / ADAPTER)
    curve = RunFolder(trained, WorldCard).curve()
    assert [(point["stage"], point["step"]) for point in curve] == list(
        itertools.product(["warm-start", "grpo"], [1, 2])
    )
    assert curve[-1]["reward"] == pytest.approx(curve[-1]["match"] + 0.4 * curve[-1]["format"])


def test_equal_rewards_and_cut_off_completions_are_warned_of_and_teach_nothing(store, tmp_path, caplog):
    train(store, tmp_path, "warm_start.steps=1", judge=UndecidedJudge())
    assert "all completions got the same reward" in caplog.text
    assert "were cut off" in caplog.text
    assert same_weights(tmp_path / ADAPTER, tmp_path / "warm-start" / ADAPTER)


def test_with_rewards_1_1_none_1_the_unscored_one_has_no_advantage(store, tmp_path, monkeypatch):
    calls, advantages, compute_loss = itertools.count(), [], GRPOTrainer.compute_loss

    class ThirdFails:
        async def choose(self, prediction, states):
            if next(calls) % 4 == 2:
                raise Unscored("judge", "timed out")
            return Verdict((0,))

    def watching(self, model, inputs, **options):
        advantages.extend(inputs["advantages"].tolist())
        return compute_loss(self, model, inputs, **options)

    monkeypatch.setattr(GRPOTrainer, "compute_loss", watching)
    curve = RunFolder(train(store, tmp_path, judge=ThirdFails()), WorldCard).curve()
    assert advantages == [0] * 16
    assert [point["unscored"] for point in curve] == [0.25, 0.25]
    assert any(point["reward"] > 0 for point in curve)


def test_the_papers_loss_trains_all_weights_and_reports_to_nobody(store, tmp_path, monkeypatch):
    reports = []
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setattr(base_trainer, "send_telemetry", lambda **report: reports.append(report))
    paper = ["lora_rank=0", "grpo.beta=0.04", "grpo.loss_type=grpo", "activation_checkpointing=true"]
    train(
        store, tmp_path, *paper, "grpo.micro_batch=4", "attention=sdpa", "warm_start.steps=1", "grpo.steps=1"
    )
    assert not same_weights(tmp_path / "model.safetensors", tmp_path / "warm-start" / "model.safetensors")
    assert "kl" in RunFolder(tmp_path, WorldCard).curve()[-1]
    assert predict(tmp_path, store.transition(store.edges()[0]))
    assert reports == []


def test_the_full_tree_baseline_learns_to_write_the_next_tree_and_to_stop(store, tmp_path):
    edges = store.edges()[:1]
    settings = ["lora_rank=0", "full_tree.steps=90", "full_tree.batch_size=1", "full_tree.learning_rate=0.05"]
    train(store, tmp_path, *settings, "max_new_tokens=40", "save_every=999", method="sft", edges=edges)
    transition = store.transition(edges[0])
    assert predict(tmp_path, transition) == str(transition.after.parsed.root)


def test_zero_steps_give_the_untuned_model(store, tmp_path):
    train(store, tmp_path, "full_tree.steps=0", method="sft")
    transition = store.transition(store.edges()[0])
    messages = tiny_recipe().inference.prompt(tmp_path).messages(transition.context, transition.action)
    untuned = asyncio.run(LocalModel(tiny_model(), max_tokens=4).complete(messages))
    assert predict(tmp_path, transition) == untuned.text


def test_inference_shows_the_tokens_of_training_with_a_users_prompt_and_recall(tmp_path, monkeypatch):
    shown, prompt_tokens = [], local.prompt_tokens

    def recording(tokenizer, chat, options):
        shown.append((chat, options))
        return prompt_tokens(tokenizer, chat, options)

    for module in (local, examples):
        monkeypatch.setattr(module, "prompt_tokens", recording)
    (file := tmp_path / "mine.jinja").write_text(
        "{{ recalled | length }} recalled: {{ recalled }} {{ tree }}"
    )
    settings = [f"prompt_file={file}", "recalled=2", "warm_start.steps=1", "grpo.steps=0", "balance_kinds=no"]
    with sample_store(tmp_path / "store", count=30) as store:
        out = train(store, tmp_path / "out", *settings)
        first = next(training_transitions(store, store.edges(), tiny_recipe(*settings)))
    file.unlink()
    predict(shutil.move(out / "warm-start", tmp_path / "alone"), first)
    predict(out, first)
    assert shown[0] == shown[-2] == shown[-1]
    assert shown[0][0][-1]["content"].startswith("2 recalled")
    assert shown[0][1] == {"enable_thinking": False}


def test_a_row_with_a_30000_token_tree_trains(tmp_path):
    huge = Observation("\n".join(f"[{row}] link 'Order {row}'" for row in range(3000)))
    visits = [
        (Step(0, huge, parse_action(f"click('{row}')")), Step(1, Observation(f"heading '{row}'"), None))
        for row in (5, 2500)
    ]
    with StoreFolder(tmp_path / "store", create=True) as store:
        store.add(Trajectory(str(number), "shop", "Look", steps) for number, steps in enumerate(visits))
        settings = ["max_tree_chars=100000", "warm_start.steps=1", "grpo.steps=1", "grpo.batch_size=3"]
        train(store, tmp_path / "out", *settings)
    assert [point["stage"] for point in RunFolder(tmp_path / "out", WorldCard).curve()] == [
        "warm-start",
        "grpo",
    ]


@pytest.mark.parametrize(
    ("setting", "message"),
    [("max_new_tokens=2048", "reads 1,024 tokens"), ("prompt_file=missing.jinja", "cannot read prompt_file")],
)
def test_a_start_that_fails_says_why_and_does_not_block_the_folder(store, tmp_path, setting, message):
    with pytest.raises(ForeclickError, match=message):
        train(store, tmp_path, setting)
    assert WorldCard.read(train(store, tmp_path, "grpo.steps=0")).method == "grpo"


def test_a_store_without_decision_points_says_so(store, tmp_path):
    with pytest.raises(ForeclickError, match="no decision point"):
        train(store, tmp_path, edges=store.edges()[:1])


def test_a_card_without_its_settings_is_refused(trained):
    with pytest.raises(ForeclickError, match="no valid setting 'max_new_tokens'"):
        load_tuned_world_model(trained, WorldCard.read(trained).model_copy(update={"settings": {}}))
