"""Training a language model to name the better action, by the answer alone. The same call again resumes."""

import logging
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from accelerate import PartialState
from datasets import Dataset
from trl.trainer.sft_config import SFTConfig

from foreclick.core.errors import ForeclickError
from foreclick.core.files import write_text
from foreclick.core.text import digest
from foreclick.datasets.goals import goal_key
from foreclick.datasets.preference import Preference
from foreclick.datasets.privacy import masked_preferences
from foreclick.models.local import load_tokenizer
from foreclick.rankers.card import RankerCard
from foreclick.rankers.tuned import PROMPT_FILE
from foreclick.training.arguments import on_cpu, supervised_arguments
from foreclick.training.folder import RunFolder
from foreclick.training.ranker_examples import Examples, ranker_examples
from foreclick.training.ranker_recipes import RANKER_RECIPES, RankerRecipe
from foreclick.training.recipes import choose_recipe
from foreclick.training.stages import QuietSftTrainer, on_main_process, run_stage
from foreclick.training.supervised import IGNORED
from foreclick.training.weights import check_lengths, save_weights, trainable_model

STAGE = "sft"

_log = logging.getLogger(__name__)


def train_sft_ranker(
    preferences: Iterable[Preference],
    out: str | Path,
    *,
    recipe: str | Path | None = None,
    overrides: Sequence[str] = (),
    store: Path | None = None,
) -> RankerCard:
    """The ranker sees whatever predictions the candidates carry, and its card says whether they had any."""
    settings = choose_recipe(RANKER_RECIPES, recipe or "two-cores", overrides)
    given = list(preferences)
    if not given:
        raise ForeclickError("There is no preference to train on. Give a source that has some.")
    folder, processes = RunFolder(Path(out), RankerCard.FILE_NAME, store), PartialState(cpu=on_cpu())
    identity = _identity(given, settings)
    folder.check(identity)
    on_main_process(processes, partial(folder.begin, identity))
    if (folder.path / RankerCard.FILE_NAME).is_file():
        _log.warning("%s already holds this ranker, fully trained.", out)
    else:
        _train(given, settings, folder, processes)
    on_main_process(processes, folder.drop_checkpoints)
    return RankerCard.read(folder.path)


def _train(
    preferences: list[Preference], recipe: RankerRecipe, folder: RunFolder, processes: PartialState
) -> None:
    arguments = SFTConfig(  # First: DeepSpeed shards a model as it loads.
        **supervised_arguments(recipe, recipe.sft, folder.checkpoints(STAGE), processes.num_processes),
        dataset_kwargs={"skip_prepare_dataset": True},
        max_length=None,  # Prompts are fitted already, and a cut at the end would lose the answer.
        # With a question's orders in one batch, their pulls towards a letter cancel.
        train_sampling_strategy="sequential",
    )
    tokenizer, template = load_tokenizer(recipe.model), recipe.prompt_text()
    examples = ranker_examples(masked_preferences(preferences), recipe, tokenizer)
    model = trainable_model(recipe, None)
    check_lengths(recipe, model.config)
    trainer = QuietSftTrainer(model, arguments, train_dataset=_dataset(examples), processing_class=tokenizer)
    run_stage(trainer, folder, STAGE, processes)
    save_weights(trainer, tokenizer, folder.path)
    if template:
        on_main_process(processes, partial(write_text, folder.path / PROMPT_FILE, template))
    on_main_process(processes, partial(_card(preferences, recipe, examples).save, folder.path))


def _dataset(examples: Examples) -> Any:
    columns = {
        "question": [example.prompt for example in examples.kept],
        "answer": [example.answer for example in examples.kept],
    }
    return Dataset.from_dict(columns).with_transform(_labelled)


def _labelled(batch: dict[str, list[list[int]]]) -> dict[str, list[list[int]]]:
    rows = list(zip(batch["question"], batch["answer"], strict=True))
    return {
        "input_ids": [question + answer for question, answer in rows],
        "labels": [[IGNORED] * len(question) + answer for question, answer in rows],
    }


def _card(preferences: list[Preference], recipe: RankerRecipe, examples: Examples) -> RankerCard:
    predicted = {preference.chosen.prediction is not None for preference in preferences}
    return RankerCard(
        method="sft",
        settings={
            **recipe.model_dump(),
            "with_notes": True,
            "with_states": True in predicted,
            "without_states": False in predicted,
            "examples": len(examples.kept),
            "dropped_examples": examples.dropped,
        },
        trained_goals=sorted({goal_key(preference.context.goal) for preference in preferences}),
    )


def _identity(preferences: list[Preference], recipe: RankerRecipe) -> dict[str, object]:
    """All that must be the same for a run to go on where another stopped."""
    data = digest(*map(_fingerprint, preferences))
    return {"method": "sft ranker", **recipe.binding(), "data": data, "prompt": digest(recipe.prompt_text())}


def _fingerprint(preference: Preference) -> str:
    context = preference.context
    shown = (
        (each.action, each.thought, each.prediction and each.prediction.text)
        for each in preference.candidates
    )
    return digest(context.goal, context.history, context.observation.tree, *shown)
