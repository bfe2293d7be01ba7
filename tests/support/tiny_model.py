"""A random Llama small enough to train in a test, with a real tokenizer, and a recipe to match."""

import json
import os
import tempfile
from functools import cache
from pathlib import Path

import torch
from transformers import AutoTokenizer, GenerationConfig, LlamaConfig, LlamaForCausalLM

from foreclick.core.types import Split, Verdict
from foreclick.llm import local
from foreclick.world_models.train.language import train_language_model
from foreclick.world_models.train.recipes import TWO_CORES

_SCRATCH = tempfile.TemporaryDirectory()
_VOCABULARY = 4096  # Nearly all of a training step is the softmax over it.


@cache
def tiny_model():
    folder = Path(_SCRATCH.name, str(os.getpid()), "tiny")  # A forked process makes its own.
    tokenizer = _small_tokenizer(folder)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        max_position_embeddings=1024,
        initializer_range=0.3,  # Large enough that what it writes depends on what it reads.
        tie_word_embeddings=True,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
    torch.manual_seed(0)
    LlamaForCausalLM(config).save_pretrained(folder)
    return folder


def _small_tokenizer(folder):
    """Save the real tokenizer with only its commonest tokens. It spells any other word in pieces."""
    AutoTokenizer.from_pretrained(TWO_CORES.model).save_pretrained(folder)
    saved = json.loads((file := folder / "tokenizer.json").read_bytes())
    model = saved["model"]
    model["vocab"] = {token: number for token, number in model["vocab"].items() if number < _VOCABULARY}
    model["merges"] = [pair for pair in model["merges"] if "".join(pair) in model["vocab"]]
    file.write_text(json.dumps(saved))
    return AutoTokenizer.from_pretrained(folder)


def tiny_recipe(*overrides):
    stages = [f"{stage}.batch_size=2" for stage in ("warm_start", "grpo", "full_tree")]
    steps = ["warm_start.steps=0", "grpo.steps=2", "full_tree.steps=2", "save_every=2"]
    small = [f"model={tiny_model()}", "max_new_tokens=4", "grpo.generations=4", "lora_rank=2"]
    small += ["grpo.micro_batch=8"]
    return TWO_CORES.with_overrides([*stages, *steps, *small, *overrides])


class FickleJudge:
    """It goes by a prediction's length, so that even random text earns different rewards."""

    async def choose(self, prediction, states):
        return Verdict((len(prediction) % 2,))


def train(store, out, *overrides, method="grpo", judge=None, edges=None):
    edges = store.edges() if edges is None else edges
    recipe, judge = tiny_recipe(*overrides), judge or FickleJudge()
    train_language_model(store, edges, out, method=method, recipe=recipe, split=Split("all"), judge=judge)
    return out


def end_each_reply(patch):
    """A random model never ends a reply by itself, so its last token is made to."""

    def config(**settings):
        return GenerationConfig(**settings, forced_eos_token_id=settings["eos_token_id"])

    patch.setattr(local, "GenerationConfig", config)
