"""Training a language model to be a world model. Making the same call again resumes it."""

import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from trl.trainer.grpo_config import GRPOConfig

from foreclick.core.protocols import Judge
from foreclick.core.text import digest
from foreclick.core.types import Split, Transition
from foreclick.datasets.graph import require_decision_points
from foreclick.datasets.privacy import MaskedStore, Privacy
from foreclick.datasets.splits import places
from foreclick.llm.local import load_tokenizer
from foreclick.store import Edge, StoreFolder
from foreclick.training.folder import RunFolder
from foreclick.training.recipes import Stage
from foreclick.training.trainer import (
    SftJob,
    TrainingExample,
    TrainingRun,
    load_trainable_model,
    on_main_process,
    open_run,
    run_stage,
    save_model,
    to_dataset,
    train_sft,
)
from foreclick.world_models.card import WorldCard
from foreclick.world_models.llm import MEMORY_FOLDER
from foreclick.world_models.train.examples import (
    TransitionEncoder,
    next_tree,
    short_description,
    training_questions,
    training_transitions,
)
from foreclick.world_models.train.grpo import grpo_arguments, make_grpo_trainer
from foreclick.world_models.train.memory import train_memory
from foreclick.world_models.train.recipes import WorldRecipe

Method = Literal["grpo", "sft"]

_WARM_START, _GRPO, _FULL_TREE = "warm-start", "grpo", "full-tree"
_LATE_SETTINGS = {_GRPO: ("grpo.", "judge", "format_weight", "truth_weight")}

_log = logging.getLogger(__name__)


def train_language_model(
    store: StoreFolder,
    edges: list[Edge],
    out: Path,
    method: Method,
    recipe: WorldRecipe,
    split: Split,
    judge: Judge,
) -> None:
    """Train on `edges`. "grpo" follows any warm start, and "sft" is the full-tree baseline."""
    if method == "grpo" or not edges:
        require_decision_points(store, edges)
    privacy, folder = Privacy.of(store), RunFolder(out, WorldCard, store.folder, _LATE_SETTINGS)
    identity = _identity(edges, method, recipe, split)
    if folder.predates("truth_weight"):
        if recipe.truth_weight and not folder.is_finished():
            _log.warning("%s was begun without a reward for truth, so it goes on with truth_weight=0.", out)
        recipe = recipe.with_overrides(["truth_weight=0"])
        del identity["truth_weight"]
    with MaskedStore(store.folder, privacy) as masked, open_run(folder, recipe, identity) as run:
        if folder.is_finished():
            return

        def remember() -> None:
            if recipe.recalled and not folder.is_finished(MEMORY_FOLDER):
                train_memory(masked, edges, out / MEMORY_FOLDER, split, privacy)

        on_main_process(remember)
        stages = _WorldStages(run, recipe, masked, edges, split)
        if method == "sft":
            stages.train_full_tree()
        else:
            stages.train_grpo(judge, stages.warm_start())


@dataclass
class _WorldStages:
    run: TrainingRun
    recipe: WorldRecipe
    store: StoreFolder
    edges: list[Edge]
    split: Split

    def train_full_tree(self) -> None:
        stage, target = self.recipe.full_tree, partial(next_tree, max_tokens=self.recipe.max_new_tokens)
        train_sft(self.run, _FULL_TREE, stage, partial(self._prepare, _FULL_TREE, stage, target))

    def warm_start(self) -> Path | None:
        """Train the warm start, if the recipe has one, into a folder that is a whole world model."""
        stage, folder = self.recipe.warm_start, self.run.folder
        if not stage.steps:
            return None
        out = folder.path / _WARM_START
        if self.recipe.recalled and not folder.is_finished(_WARM_START):
            copy = partial(shutil.copytree, dirs_exist_ok=True)
            on_main_process(copy, folder.path / MEMORY_FOLDER, out / MEMORY_FOLDER)
        target = partial(short_description, described_chars=self.recipe.described_chars)
        prepare = partial(self._prepare, _WARM_START, stage, target)
        train_sft(self.run, _WARM_START, stage, prepare, subfolder=_WARM_START)
        return out

    def train_grpo(self, judge: Judge, warm_start: Path | None) -> None:
        recipe, stage, card = self.recipe, self.recipe.grpo, self._card(_GRPO)
        load = partial(load_trainable_model, recipe, warm_start)
        if not stage.steps:  # There is only a model to save, and that needs no generation server.
            train_sft(self.run, _GRPO, stage, lambda: SftJob(load(), self._tokenizer, None, card))
            return
        # TRL's batch counts completions, and a recipe's counts prompts.
        common = self.run.arguments(_GRPO, stage, stage.generations)
        arguments = GRPOConfig(**common, **grpo_arguments(recipe))
        model, pairs = load(), training_questions(self.store, self.edges, recipe)
        asked = self._encoder.prompts(pairs, lambda pair: pair.transition, stage.steps * stage.batch_size)
        trainer = make_grpo_trainer(model, self._tokenizer, asked, judge, recipe, arguments)
        run_stage(self.run, _GRPO, trainer)
        save_model(self.run, trainer, self._tokenizer, card)

    def _prepare(self, name: str, stage: Stage, target: Callable[[Transition], str]) -> SftJob:
        model, examples = load_trainable_model(self.recipe), []
        if most := stage.steps * stage.batch_size:
            transitions = training_transitions(self.store, self.edges, self.recipe)
            examples = [
                TrainingExample(np.array(prompt.tokens, np.int32), self._encoder.reply(target(transition)))
                for transition, prompt in self._encoder.prompts(transitions, lambda each: each, most)
            ]
        return SftJob(model, self._tokenizer, to_dataset(examples), self._card(name))

    def _card(self, stage: str) -> WorldCard:
        return WorldCard(
            method="grpo" if stage == _GRPO else "sft",
            split=self.split,
            settings={"stage": stage, **self.recipe.model_dump()},
            trained_states=sorted({edge.state for edge in self.edges}),
            trained_places=sorted(places(self.edges, "page", "site")),
        )

    @cached_property
    def _tokenizer(self) -> Any:
        return load_tokenizer(self.recipe.model)

    @cached_property
    def _encoder(self) -> TransitionEncoder:
        recipe, inference = self.recipe, self.recipe.inference
        return TransitionEncoder(
            self._tokenizer,
            inference.prompt(Path(recipe.prompt_file)),
            inference.chat_template_kwargs,
            recipe.max_prompt_tokens,
            recipe.max_new_tokens,
            inference.recall(self.run.folder.path),
        )


def _identity(edges: list[Edge], method: Method, recipe: WorldRecipe, split: Split) -> dict[str, object]:
    """All that must be the same for a run to go on where another stopped."""
    unused = ("full_tree.",) if method == "grpo" else ("warm_start.", "grpo.")
    settings = {key: value for key, value in recipe.binding().items() if not key.startswith(unused)}
    inputs = {"data": digest(*sorted(edges)), "prompt": digest(recipe.prompt_text())}
    return {"method": method, **settings, "split": str(split), **inputs}
