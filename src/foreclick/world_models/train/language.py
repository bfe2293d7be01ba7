"""Training a language model to be a world model. Making the same call again resumes it.

What supervised training teaches a model to write: a short description, or the next tree itself.
"""

import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

from accelerate import PartialState
from transformers import Trainer, TrainingArguments
from trl.trainer.grpo_config import GRPOConfig

from foreclick.core.changes import describe, effect_of, new_phrases, within
from foreclick.core.excerpts import MIN_CHARS, from_top
from foreclick.core.files import write_text
from foreclick.core.protocols import Judge
from foreclick.core.text import digest, words
from foreclick.core.types import Split, Transition
from foreclick.datasets.graph import require_decision_points
from foreclick.datasets.privacy import MaskedStore, Privacy
from foreclick.datasets.splits import places
from foreclick.llm.local import load_tokenizer
from foreclick.store import Edge, StoreFolder
from foreclick.training.folder import FULL_TREE, GRPO, WARM_START, RunFolder
from foreclick.training.recipes import Stage, WorldRecipe
from foreclick.training.trainer import (
    TrainingExample,
    grpo_arguments,
    on_cpu,
    on_main_process,
    run_stage,
    supervised_arguments,
    supervised_examples,
    supervised_trainer,
)
from foreclick.training.weights import check_lengths, save_weights, trainable_model
from foreclick.world_models.card import WorldCard
from foreclick.world_models.llm.tuned import MEMORY_FOLDER, PROMPT_FILE
from foreclick.world_models.train.examples import TransitionEncoder, training_questions, training_transitions
from foreclick.world_models.train.grpo import grpo_trainer
from foreclick.world_models.train.memory import train_memory

Method = Literal["grpo", "sft"]


_log = logging.getLogger(__name__)
_MOST_CHARS_IN_A_TOKEN = 8


def train_language_model(
    store: StoreFolder,
    edges: list[Edge],
    out: Path,
    *,
    method: Method,
    recipe: WorldRecipe,
    split: Split,
    judge: Judge,
) -> None:
    """`edges` is the training part. "grpo" follows any warm start; "sft" is the full-tree baseline."""
    if method == "grpo" or not edges:
        require_decision_points(store, edges)
    privacy, folder = Privacy.of(store), RunFolder(out, store=store.folder)
    with MaskedStore(store.folder, privacy) as masked:
        run = _TrainingRun(masked, privacy, edges, folder, method, recipe, split, PartialState(cpu=on_cpu()))
        run.begin()
        if _is_trained(out):
            _log.warning("%s already holds this model, fully trained.", out)
        elif method == "sft":
            target = partial(next_tree, max_tokens=recipe.max_new_tokens)
            run.supervise(FULL_TREE, recipe.full_tree, target, out)
        else:
            run.reinforce(judge, run.warm_start())
        run.on_main_process(run.folder.drop_checkpoints)


@dataclass
class _TrainingRun:
    store: StoreFolder
    privacy: Privacy
    edges: list[Edge]
    folder: RunFolder
    method: Method
    recipe: WorldRecipe
    split: Split
    processes: PartialState

    def begin(self) -> None:
        identity = self._identity()
        self.folder.check(identity)
        self.on_main_process(partial(self.folder.begin, identity))
        self.on_main_process(self._remember)

    def warm_start(self) -> Path | None:
        if not self.recipe.warm_start.steps:
            return None
        out = self.folder.path / WARM_START
        if not _is_trained(out):
            target = partial(short_description, described_chars=self.recipe.described_chars)
            self.supervise(WARM_START, self.recipe.warm_start, target, out)
        return out

    def supervise(self, name: str, stage: Stage, target: Callable[[Transition], str], out: Path) -> None:
        arguments = self._supervised_arguments(name, stage)  # First: DeepSpeed shards a model as it loads.
        model = self._model(None)
        examples: list[TrainingExample] = []
        if stage.steps:
            transitions = training_transitions(self.store, self.edges, self.recipe)
            examples = supervised_examples(transitions, target, self._encoder, stage.steps * stage.batch_size)
        self._train(name, supervised_trainer(model, examples, arguments), out)

    def reinforce(self, judge: Judge, warm_start: Path | None) -> None:
        if self.recipe.grpo.steps:
            trainer: Trainer = self._grpo_trainer(judge, warm_start)
        else:  # There is only a model to save, and that needs no generation server.
            arguments = self._supervised_arguments(GRPO, self.recipe.grpo)
            trainer = supervised_trainer(self._model(warm_start), [], arguments)
        self._train(GRPO, trainer, self.folder.path)

    def on_main_process(self, write: Callable[[], object]) -> None:
        on_main_process(self.processes, write)

    def _supervised_arguments(self, name: str, stage: Stage) -> TrainingArguments:
        checkpoints, processes = self.folder.checkpoints(name), self.processes.num_processes
        return TrainingArguments(**supervised_arguments(self.recipe, stage, checkpoints, processes))

    def _grpo_trainer(self, judge: Judge, warm_start: Path | None) -> Trainer:
        recipe, checkpoints = self.recipe, self.folder.checkpoints(GRPO)
        arguments = GRPOConfig(**grpo_arguments(recipe, checkpoints, self.processes.num_processes))
        model = self._model(warm_start)
        pairs = training_questions(self.store, self.edges, recipe)
        most = recipe.grpo.steps * recipe.grpo.batch_size
        asked = self._encoder.prompts(pairs, lambda pair: pair.transition, most)
        return grpo_trainer(model, self._tokenizer, asked, judge, recipe, arguments)

    def _model(self, earlier_stage: Path | None) -> Any:
        model = trainable_model(self.recipe, earlier_stage)
        check_lengths(self.recipe, model.config)
        return model

    def _train(self, name: str, trainer: Trainer, out: Path) -> None:
        run_stage(trainer, self.folder, name, self.processes)
        save_weights(trainer, self._tokenizer, out)
        self.on_main_process(partial(self._finish, name, out))

    def _remember(self) -> None:
        memory = self.folder.path / MEMORY_FOLDER
        if self.recipe.recalled and not _is_trained(memory):
            train_memory(self.store, self.edges, memory, self.split, self.privacy)

    def _finish(self, stage: str, out: Path) -> None:
        """Each model's folder gets all that its prompt needs, and then its card."""
        if self._prompt_text:
            write_text(out / PROMPT_FILE, self._prompt_text)
        if self.recipe.recalled and out != self.folder.path:
            shutil.copytree(self.folder.path / MEMORY_FOLDER, out / MEMORY_FOLDER, dirs_exist_ok=True)
        WorldCard(
            method="grpo" if stage == GRPO else "sft",
            split=self.split,
            settings={"stage": stage, **self.recipe.model_dump()},
            trained_states=sorted({edge.state for edge in self.edges}),
            trained_places=sorted(places(self.edges, "page", "site")),
        ).save(out)

    def _identity(self) -> dict[str, object]:
        """All that must be the same for a run to go on where another stopped."""
        unused = ("full_tree.",) if self.method == "grpo" else ("warm_start.", "grpo.")
        settings = {key: value for key, value in self.recipe.binding().items() if not key.startswith(unused)}
        inputs = {"data": digest(*sorted(self.edges)), "prompt": digest(self._prompt_text)}
        return {"method": self.method, **settings, "split": str(self.split), **inputs}

    @cached_property
    def _prompt_text(self) -> str:
        return self.recipe.prompt_text()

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
            inference.recall(self.folder.path),
        )


def _is_trained(folder: Path) -> bool:
    return (folder / WorldCard.FILE_NAME).is_file()


def short_description(transition: Transition, described_chars: int) -> str:
    """The true change. What repeats the action's own words comes first: a small model can learn that."""
    before, after = transition.before.parsed, transition.after.parsed
    target = transition.before.target_of(transition.action)
    cues = set(words(f"{target.name if target else ''} {transition.action.text}"))
    phrases = sorted(new_phrases(before, after), key=lambda each: cues.isdisjoint(words(each)))
    fitting = [each for each in phrases if len(each) + 2 <= described_chars]
    return describe(effect_of(before, after), after.title, after.address, within(fitting, described_chars))


def next_tree(transition: Transition, max_tokens: int) -> str:
    """From the top, and at least as much of it as `max_tokens` can hold."""
    return from_top(transition.after, max(max_tokens * _MOST_CHARS_IN_A_TOKEN, MIN_CHARS))
