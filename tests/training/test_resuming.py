import asyncio
import json
import multiprocessing
import signal
import socket

import pytest
import torch
from safetensors.torch import load_file
from support.site import sample_store
from support.tiny_model import end_each_reply, tiny_model, train

from foreclick.core.errors import ForeclickError
from foreclick.training.folder import RunFolder
from foreclick.world_models.card import WorldCard
from foreclick.world_models.load import load_world_model

FOUR_STEPS = ("warm_start.steps=4", "grpo.steps=4", "grpo.beta=0.04", "grpo.learning_rate=0.01")
PRELOADED = [
    "foreclick.world_models.train.language",
    "foreclick.world_models.train.grpo",
    "transformers.models.llama.modeling_llama",
]
TRAIN = """
import gc, os
gc.disable()  # Collecting among torch's objects takes seconds.
from foreclick.store import StoreFolder
from support.tiny_model import train
os.environ.update(environment)
train(StoreFolder(store), out, *settings)
"""
DIE_INSIDE_THE_SECOND_CHECKPOINT = """
import os, signal, torch
save = torch.save
def dying(value, file, *rest, **options):
    if str(file).endswith("grpo/checkpoint-4/optimizer.pt"):
        open(file, "w").write("half")
        os.kill(os.getpid(), signal.SIGKILL)
    save(value, file, *rest, **options)
torch.save = dying
"""


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with sample_store(tmp_path_factory.mktemp("store"), count=30) as store:
        yield store


@pytest.fixture(scope="module")
def uninterrupted(store, tmp_path_factory):
    return train(store, tmp_path_factory.mktemp("model"), *FOUR_STEPS)


class Steps(list):
    """The steps that were taken. Ctrl-C arrives as the one named by `stop_at` ends."""

    stop_at = None


@pytest.fixture
def steps(monkeypatch):
    taken, extend_curve = Steps(), RunFolder.extend_curve

    def counting(self, point):
        extend_curve(self, point)
        taken.append((point["stage"], point["step"]))
        if taken[-1] == taken.stop_at:
            taken.stop_at = None
            taken.clear()
            raise KeyboardInterrupt

    monkeypatch.setattr(RunFolder, "extend_curve", counting)
    return taken


def train_apart(code, store, out, settings, *environments):
    """Train in a process for each environment, and return their statuses. They share one import of torch."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    given = {"store": store.folder, "out": out, "settings": [*settings, f"model={tiny_model()}"]}
    runs = [context.Process(target=exec, args=(code, given | {"environment": each})) for each in environments]
    for run in runs:
        run.start()
    try:
        return [run.join(300) or run.exitcode for run in runs]
    finally:
        for run in runs:
            run.kill()


def outcome(folder):
    curve = [(point["stage"], point["step"], point["loss"]) for point in RunFolder(folder, WorldCard).curve()]
    return (
        [each[:2] for each in curve],
        [each[2] for each in curve],
        load_file(folder / "adapter_model.safetensors"),
    )


def assert_same_outcome(one, other):
    (steps, *numbers), (other_steps, *other_numbers) = outcome(one), outcome(other)
    assert steps == other_steps
    torch.testing.assert_close(numbers, other_numbers, atol=1e-4, rtol=1e-4)


def test_ctrl_c_in_either_stage_redoes_only_unsaved_steps(store, tmp_path, steps, uninterrupted, caplog):
    for steps.stop_at in [("warm-start", 3), ("grpo", 3)]:
        with pytest.raises(KeyboardInterrupt):
            train(store, tmp_path, *FOUR_STEPS)
    assert "The same command resumes" in caplog.text
    with pytest.raises(ForeclickError, match="no finished world model"):
        WorldCard.read(tmp_path)
    train(store, tmp_path, *FOUR_STEPS)
    assert steps == [("grpo", 3), ("grpo", 4)]
    assert_same_outcome(tmp_path, uninterrupted)


def test_a_kill_inside_a_checkpoint_and_a_half_written_record_cost_two_steps(
    store, tmp_path, uninterrupted, steps
):
    dying = DIE_INSIDE_THE_SECOND_CHECKPOINT + TRAIN
    assert train_apart(dying, store, tmp_path, FOUR_STEPS, {}) == [-signal.SIGKILL]
    with (tmp_path / "curve.jsonl").open("a") as curve:
        curve.write('{"stage": "grpo", "st')
    train(store, tmp_path, *FOUR_STEPS)
    assert steps == [("grpo", 3), ("grpo", 4)]
    assert_same_outcome(tmp_path, uninterrupted)


def test_a_finished_run_is_left_alone(store, uninterrupted, steps, caplog):
    train(store, uninterrupted, *FOUR_STEPS, "save_every=1")
    assert steps == []
    assert "fully trained" in caplog.text


def test_other_settings_data_or_method_are_refused_by_name(store, uninterrupted):
    with pytest.raises(ForeclickError, match=r"format_weight was 0\.4, now 0\.2"):
        train(store, uninterrupted, *FOUR_STEPS, "format_weight=0.2")
    with pytest.raises(ForeclickError, match="data was"):
        train(store, uninterrupted, *FOUR_STEPS, edges=store.edges()[1:])
    with pytest.raises(ForeclickError, match="method was grpo, now sft"):
        train(store, uninterrupted, *FOUR_STEPS, method="sft")


def test_grpos_settings_may_change_until_it_has_a_checkpoint(store, tmp_path, steps):
    steps.stop_at = ("grpo", 1)
    with pytest.raises(KeyboardInterrupt):
        train(store, tmp_path, "warm_start.steps=1")
    with pytest.raises(ForeclickError, match=r"warm_start\.steps was 1, now 2"):
        train(store, tmp_path, "warm_start.steps=2")
    train(store, tmp_path, "warm_start.steps=1", "grpo.steps=1", "format_weight=1")
    assert steps == [("grpo", 1)]


def test_a_run_and_a_card_of_earlier_releases_resume_and_open(store, tmp_path, steps, monkeypatch):
    def as_first_released(name, change):
        record = json.loads((tmp_path / name).read_text())
        change(record)
        (tmp_path / name).write_text(json.dumps(record, indent=1))

    steps.stop_at = ("grpo", 3)
    with pytest.raises(KeyboardInterrupt):
        train(store, tmp_path, "grpo.steps=3", "grpo.micro_batch=32")
    as_first_released(
        "training.json", lambda run: run.update({"grpo.micro_batch": 32, "grpo.share_prefixes": True})
    )
    as_first_released("training.json", lambda run: run.pop("truth_weight"))
    for _ in range(2):
        train(store, tmp_path, "grpo.steps=3", "grpo.micro_batch=2")
    assert steps == [("grpo", 3)]
    assert WorldCard.read(tmp_path).settings["truth_weight"] == 0
    assert "false_plain" in RunFolder(tmp_path, WorldCard).curve()[-1]
    as_first_released("foreclick.json", lambda card: card["settings"].pop("truth_weight"))
    as_first_released("foreclick.json", lambda card: card["settings"]["grpo"].update(share_prefixes=True))
    end_each_reply(monkeypatch)
    transition = store.transition(store.edges()[0])
    assert asyncio.run(load_world_model(tmp_path).predict(transition.context, transition.action)).text


def test_a_folder_with_something_else_in_it_is_refused(store, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ForeclickError, match="already holds something else"):
        train(store, tmp_path)


def test_two_processes_train_one_model_and_write_each_step_once(store, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    group = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "OMP_NUM_THREADS": "1"}
    ranks = [group | {"RANK": rank, "LOCAL_RANK": rank} for rank in "01"]
    assert train_apart(TRAIN, store, tmp_path, ["warm_start.steps=2", "max_tree_chars=40"], *ranks) == [0, 0]
    assert outcome(tmp_path)[0] == [("warm-start", 1), ("warm-start", 2), ("grpo", 1), ("grpo", 2)]
    assert WorldCard.read(tmp_path).method == "grpo"
