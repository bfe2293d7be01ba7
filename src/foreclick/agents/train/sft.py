"""Training a text or vision-language model on episodes, by the agent's turns alone. The same call resumes."""

from collections.abc import Mapping
from math import ceil
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText, set_seed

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
from foreclick.training.trainer import IGNORED, SftJob, make_trainable, open_run, train_sft

_SEEING_PARTS = r".*(vision|visual|connector|projector).*"


def tune_policy(
    store: StoreFolder,
    episodes: Mapping[int, Trajectory],
    out: Path,
    recipe: PolicyRecipe,
    start: Path | None,
) -> None:
    """Train a whole model into `out`. `episodes` are by their ids in `store`, which has their screenshots."""
    privacy = Privacy.of(store)
    masked = {identifier: privacy.masked(each, identifier) for identifier, each in episodes.items()}
    rows = [(identifier, at) for identifier, each in masked.items() for at in find_trainable_steps(each)]
    steps = recipe.sft.steps or ceil(len(rows) / recipe.sft.batch_size)
    card = TunedPolicyCard(
        base=recipe.model, view=recipe.view, max_new_tokens=recipe.max_new_tokens, examples=len(rows)
    )

    def prepare() -> SftJob:
        encoder = _Encoder(str(start or recipe.model), recipe, pictures, masked)
        examples = Dataset.from_list([{"episode": identifier, "position": at} for identifier, at in rows])
        merges = bool(recipe.lora_rank)
        return SftJob(encoder.model(), encoder.processor, examples, card, encoder.batch, merges)

    folder = RunFolder(out, TunedPolicyCard, store.folder)
    identity = {"method": "sft policy", **recipe.binding(), "data": digest(*rows)}
    with MaskedStore(store.folder, privacy) as pictures, open_run(folder, recipe, identity) as run:
        train_sft(run, "policy", recipe.sft.model_copy(update={"steps": steps}), prepare)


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
        return make_trainable(weights, recipe, exclude_modules=_SEEING_PARTS if self._sees else None)

    def batch(self, rows: list[dict[str, int]]) -> dict[str, Any]:
        [row], view = rows, self._recipe.view
        episode = self._episodes[row["episode"]]
        while True:
            *turns, reply = build_conversation(self._store, row["episode"], episode, row["position"], view)
            inputs = self._prompt(turns)
            prompt = inputs["input_ids"]
            if prompt.size(1) <= self._recipe.max_prompt_tokens or view.max_tree_chars < 2 * MIN_CHARS:
                break
            view = view.model_copy(update={"max_tree_chars": view.max_tree_chars // 2})
        said = self._tokenizer.encode(reply.text, add_special_tokens=False, split_special_tokens=True)
        answer = torch.tensor([[*said, self._tokenizer.eos_token_id]])
        labels = torch.cat((torch.full_like(prompt, IGNORED), answer), dim=1)
        tails = {"input_ids": answer, "attention_mask": torch.ones_like(answer)}
        for name in (each for each in inputs if inputs[each].shape == prompt.shape):
            inputs[name] = torch.cat((inputs[name], tails.get(name, torch.zeros_like(answer))), dim=1)
        return {**inputs, "labels": labels}

    def _prompt(self, turns: list[Message]) -> dict[str, Any]:
        if self._sees:
            return dict(vision_inputs(self.processor, turns, {}))
        tokens = torch.tensor([prompt_tokens(self._tokenizer, as_chat(turns), {})])
        return {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
