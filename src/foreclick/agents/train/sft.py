"""Training a text or vision-language model on episodes, by the agent's turns alone. The same call resumes."""

from collections.abc import Mapping
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from datasets import Dataset
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText, set_seed
from trl.trainer.sft_config import SFTConfig

from foreclick.agents.llm.conversation import TunedPolicyCard
from foreclick.agents.train.conversations import build_conversation, find_trainable_steps
from foreclick.agents.train.recipes import PolicyRecipe
from foreclick.core.errors import ForeclickError
from foreclick.core.excerpts import MIN_CHARS
from foreclick.core.text import digest
from foreclick.core.types import Message, Trajectory
from foreclick.datasets.privacy import MaskedStore, Privacy
from foreclick.llm.local import as_chat, load_tokenizer, load_weights, prompt_tokens
from foreclick.llm.vision import LocalVisionModel, choose_local_class, load_processor, vision_inputs
from foreclick.store import StoreFolder
from foreclick.training.folder import RunFolder
from foreclick.training.trainer import (
    IGNORED,
    QuietSftTrainer,
    on_cpu,
    on_main_process,
    run_stage,
    supervised_arguments,
)
from foreclick.training.weights import check_lengths, save_weights

STAGE = "policy"
_SEEING_PARTS = r".*(vision|visual|connector|projector).*"


def tune_policy(
    store: StoreFolder,
    episodes: Mapping[int, Trajectory],
    out: Path,
    recipe: PolicyRecipe,
    start: Path | None,
) -> None:
    """`episodes` are by their ids in the store, which has their screenshots. `out` gets a whole model."""
    privacy = Privacy.of(store)
    masked = {identifier: privacy.masked(each, identifier) for identifier, each in episodes.items()}
    with MaskedStore(store.folder, privacy) as pictures:
        _tune(pictures, masked, out, recipe, start)


def _tune(
    store: StoreFolder,
    episodes: Mapping[int, Trajectory],
    out: Path,
    recipe: PolicyRecipe,
    start: Path | None,
) -> None:
    rows = [(identifier, at) for identifier, each in episodes.items() for at in find_trainable_steps(each)]
    identity = {"method": "sft policy", **recipe.binding(), "data": digest(*rows)}
    folder, processes = RunFolder(out, TunedPolicyCard.FILE_NAME, store.folder), PartialState(cpu=on_cpu())
    folder.check(identity)
    on_main_process(processes, partial(folder.begin, identity))
    stage = recipe.sft.model_copy(
        update={"steps": recipe.sft.steps or ceil(len(rows) / recipe.sft.batch_size)}
    )
    arguments = SFTConfig(
        **supervised_arguments(recipe, stage, folder.checkpoints(STAGE), processes.num_processes),
        dataset_kwargs={"skip_prepare_dataset": True},
        max_length=None,
        loss_type="nll",
    )
    encoder = _Encoder(str(start or recipe.model), recipe, store, episodes)
    dataset: Any = Dataset.from_list([{"episode": identifier, "position": at} for identifier, at in rows])
    model = encoder.model()
    trainer = QuietSftTrainer(
        model,
        arguments,
        data_collator=encoder.batch,
        train_dataset=dataset,
        processing_class=encoder.processor,
    )
    run_stage(trainer, folder, STAGE, processes)
    if recipe.lora_rank:
        trainer.model = model.merge_and_unload()
    save_weights(trainer, encoder.processor, out)
    card = TunedPolicyCard(
        base=recipe.model, view=recipe.view, max_new_tokens=recipe.max_new_tokens, examples=len(rows)
    )
    on_main_process(processes, partial(card.save, out))
    on_main_process(processes, folder.drop_checkpoints)


class _Encoder:
    """One example a pass, since each family of models pads and stacks images in its own way."""

    def __init__(
        self, source: str, recipe: PolicyRecipe, store: StoreFolder, episodes: Mapping[int, Trajectory]
    ) -> None:
        self._source, self._recipe, self._store, self._episodes = source, recipe, store, episodes
        self._sees = choose_local_class(source) is LocalVisionModel
        if recipe.screenshots and not self._sees:
            raise ForeclickError(
                f"{source} reads text only. Add `--set screenshots=0`, or name a vision model."
            )
        self.processor = load_processor(source) if self._sees else load_tokenizer(source)
        self._tokenizer = self.processor.tokenizer if self._sees else self.processor
        if self._sees and hasattr(self.processor.image_processor, "do_image_splitting"):
            self.processor.image_processor.do_image_splitting = recipe.split_images

    def model(self) -> Any:
        recipe, kind = self._recipe, AutoModelForImageTextToText if self._sees else AutoModelForCausalLM
        set_seed(recipe.seed)
        weights = load_weights(self._source, torch.float32, recipe.attention, kind=kind)
        check_lengths(recipe, weights.config)
        if not (rank := recipe.lora_rank):
            return weights.requires_grad_()
        adapter = LoraConfig(
            r=rank,
            lora_alpha=2 * rank,
            target_modules="all-linear",
            exclude_modules=_SEEING_PARTS if self._sees else None,
        )
        return get_peft_model(weights, adapter)

    def batch(self, rows: list[dict[str, int]]) -> dict[str, Any]:
        [row], view = rows, self._recipe.view
        while True:
            *turns, reply = build_conversation(
                self._store, row["episode"], self._episodes[row["episode"]], row["position"], view
            )
            inputs = self._prompt(turns)
            if (
                inputs["input_ids"].size(1) <= self._recipe.max_prompt_tokens
                or view.max_tree_chars < 2 * MIN_CHARS
            ):
                break
            view = view.model_copy(update={"max_tree_chars": view.max_tree_chars // 2})
        said = self._tokenizer.encode(reply.text, add_special_tokens=False, split_special_tokens=True)
        answer = torch.tensor([[*said, self._tokenizer.eos_token_id]])
        labels = torch.cat((torch.full_like(prompt := inputs["input_ids"], IGNORED), answer), dim=1)
        for name in (each for each in inputs if inputs[each].shape == prompt.shape):
            tail = {"input_ids": answer, "attention_mask": torch.ones_like(answer)}.get(
                name, torch.zeros_like(answer)
            )
            inputs[name] = torch.cat((inputs[name], tail), dim=1)
        return {**inputs, "labels": labels}

    def _prompt(self, turns: list[Message]) -> dict[str, Any]:
        if self._sees:
            return dict(vision_inputs(self.processor, turns, {}))
        tokens = torch.tensor([prompt_tokens(self._tokenizer, as_chat(turns), {})])
        return {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
