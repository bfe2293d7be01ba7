"""TRL's own trainer takes steps through the environment, as examples/grpo.py has it do."""

import runpy
from pathlib import Path

import pytest
import torch
from datasets import Dataset
from support.tiny_model import tiny_model
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.utils import get_json_schema

from foreclick import Episode, Unscored
from foreclick.trl import environment_factory, make_rows

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/grpo.py"))


@pytest.mark.usefixtures("with_kept_chromium")
@pytest.mark.filterwarnings("ignore")
def test_the_trainer_learns_from_real_rewards_and_leaves_out_an_unscored_rollout(task_file, monkeypatch):
    grade, graded = Episode.grade, []

    async def fails_once(episode):
        graded.append(episode)
        if len(graded) == 1:
            raise Unscored("grader", "it has gone.")
        return await grade(episode)

    monkeypatch.setattr(Episode, "grade", fails_once)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "head_dim": 16, "num_hidden_layers": 1, "initializer_range": 0.05}
    model = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(tiny_model(), **sizes))
    tokenizer = EXAMPLE["load_tokenizer"](tiny_model())
    [row] = make_rows(task_file, only=["word"])
    row |= {"prompt": row["prompt"][1:], "actions": ["goto('app/about')"]}
    assert Dataset.from_list([row, *make_rows(task_file)])[0] == row
    with environment_factory(task_file) as factory:
        assert get_json_schema(factory().act)["function"]["parameters"]["required"] == ["action"]
        assert "required" not in get_json_schema(factory().observe)["function"]["parameters"]
        shown = [EXAMPLE["demonstration"](factory(), row, f"stop('{each}')") for each in ("quince", "pear")]
        EXAMPLE["warm_up"](model, tokenizer, shown, 120, 0.03)
        rollouts, changed = EXAMPLE["train"](model, tokenizer, factory, [row], 1, group=10, room=64)
    advantages = dict(rollouts)
    assert advantages[0] < advantages[None] == 0 < advantages[1]
    assert changed and all(each.isfinite().all() for each in model.parameters())
