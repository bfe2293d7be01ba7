import subprocess
import sys
from pathlib import Path

import pytest
from trl import GRPOConfig

from foreclick.core.errors import ForeclickError
from foreclick.training.trainer import trainer_arguments
from foreclick.world_models.train.grpo import grpo_arguments
from foreclick.world_models.train.recipes import PAPER, TWO_CORES, load_recipe

FROM_THE_PAPER = {
    "max_steps": 4830,
    "num_generations": 8,
    "temperature": 1.0,
    "beta": 0.04,
    "loss_type": "grpo",
    "scale_rewards": "group",
    "max_completion_length": 2048,
    "generation_batch_size": 32 * 8,
}
OURS = {
    "learning_rate": 1e-6,
    "lr_scheduler_type": "linear",
    "warmup_steps": 144,
    "weight_decay": 0.0,
    "max_grad_norm": 1.0,
    "epsilon": 0.2,
    "num_iterations": 1,
    "top_p": 1.0,
    "top_k": 0,
    "mask_truncated_completions": False,
    "per_device_train_batch_size": 1,
    "gradient_accumulation_steps": 256,
    "activation_checkpointing": True,
    "chat_template_kwargs": {"enable_thinking": False},
    "use_vllm": True,
    "vllm_mode": "server",
    "vllm_server_base_url": "http://127.0.0.1:8000",
    "seed": 0,
    "save_steps": 50,
    "report_to": [],
    "push_to_hub": False,
}


def papers_grpo(folder, processes):
    return trainer_arguments(PAPER, PAPER.grpo, folder, processes, PAPER.grpo.generations) | grpo_arguments(
        PAPER
    )


def test_the_papers_recipe_as_it_reaches_trl(tmp_path):
    config = GRPOConfig(**papers_grpo(tmp_path, processes=1))
    assert {name: getattr(config, name) for name in FROM_THE_PAPER | OURS} == FROM_THE_PAPER | OURS


def test_the_rest_of_the_papers_recipe():
    assert (PAPER.model, PAPER.judge, PAPER.format_weight) == ("Qwen/Qwen3-8B", "llm", 0.4)
    assert PAPER.truth_weight == 0
    assert (PAPER.warm_start.steps, PAPER.recalled, PAPER.balance_kinds) == (0, 0, False)
    assert (PAPER.lora_rank, PAPER.max_tree_chars, PAPER.max_prompt_tokens) == (0, 24_000, 16_384)  # Ours.
    assert PAPER.inference.chat_template_kwargs == {"enable_thinking": False}


def test_more_processes_share_a_step_and_do_not_enlarge_it(tmp_path):
    assert papers_grpo(tmp_path, processes=4)["gradient_accumulation_steps"] == 64
    stage = PAPER.with_overrides(["full_tree.micro_batch=3"]).full_tree
    arguments = trainer_arguments(PAPER, stage, tmp_path, processes=4)
    assert (arguments["per_device_train_batch_size"], arguments["gradient_accumulation_steps"]) == (2, 4)
    with pytest.raises(ForeclickError, match="256 sequences cannot be shared evenly among 6"):
        papers_grpo(tmp_path, processes=6)


def test_overrides_are_typed_and_leave_the_rest():
    recipe = load_recipe("paper", ["format_weight=0.2", "grpo.steps = 7", "thinking=true", "grpo.vllm_url="])
    changed = {key: value for key, value in recipe.flat().items() if PAPER.flat()[key] != value}
    assert changed == {"format_weight": 0.2, "grpo.steps": 7, "thinking": True, "grpo.vllm_url": ""}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("format_weight", "has no value"),
        ("format_wieght=1", "Did you mean format_weight"),
        ("steps=1", "warm_start.steps or grpo.steps or full_tree.steps"),
        ("zzz=1", "It has: model, lora_rank"),
        ("format_weight=much", "format_weight=much is not valid"),
        ("format_weight=nan", "finite"),
        ("grpo.generations=1", "greater than or equal to 2"),
        ("judge=me", "'lexical' or 'llm'"),
        ("grpo.share_prefixes=true", "no setting 'grpo.share_prefixes'"),
    ],
)
def test_a_bad_override_names_the_problem(override, message):
    with pytest.raises(ForeclickError, match=message):
        TWO_CORES.with_overrides([override])


def test_a_file_changes_a_built_in_recipe_and_overrides_change_the_file(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_text('base = "paper"\nlora_rank = 8\nprompt_file = "p.jinja"\n[grpo]\nsteps = 5\nbeta = 0.1')
    recipe = load_recipe(file, ["grpo.steps=6"])
    assert (recipe.model, recipe.lora_rank, recipe.grpo.steps, recipe.grpo.beta) == (PAPER.model, 8, 6, 0.1)
    assert recipe.prompt_file == str(tmp_path / "p.jinja")


@pytest.mark.parametrize(
    ("text", "message"),
    [("seed = ", "valid TOML"), ('base = "mine"', "paper or two-cores"), ("[grpo]\nstep = 1", "grpo.steps")],
)
def test_a_bad_file_is_named_with_its_problem(tmp_path, text, message):
    (file := tmp_path / "mine.toml").write_text(text)
    with pytest.raises(ForeclickError, match=rf"mine\.toml.*{message}"):
        load_recipe(file)


def test_an_unknown_name_lists_the_recipes():
    with pytest.raises(ForeclickError, match="paper or two-cores"):
        load_recipe("two_cores")


def test_recipes_import_without_torch():
    code = "import sys, foreclick.world_models.train.recipes; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_docs_give_every_setting_with_its_value_in_both_recipes():
    docs = (Path(__file__).parents[2] / "docs" / "training.md").read_text(encoding="utf-8")
    rows = [[cell.strip(" `").lower() for cell in line.split("|")[1:4]] for line in docs.splitlines()]
    wanted = [
        [key, str(TWO_CORES.flat()[key]).lower(), str(value).lower()] for key, value in PAPER.flat().items()
    ]
    assert [row for row in wanted if row not in rows] == []
