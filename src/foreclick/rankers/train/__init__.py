"""`train ranker`: from a store, or a published set of preferences, to a folder that holds a ranker."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import JsonValue

from foreclick.core.errors import ForeclickError, Unscored, require_extra
from foreclick.core.progress import progress
from foreclick.core.protocols import WorldModel
from foreclick.datasets.splits import goal_key
from foreclick.llm.roles import Roles
from foreclick.rankers.card import Method, RankerCard
from foreclick.rankers.linear import Head, SmallRanker
from foreclick.rankers.linear.features import extract_features
from foreclick.rankers.linear.fit import Example, Objective, Tuning, fit_head
from foreclick.rankers.preferences import Preference, mask_preferences
from foreclick.rankers.preferences.load import (
    PreferenceSet,
    count_seen_states,
    load_preferences,
    load_proposal_preferences,
)
from foreclick.rankers.preferences.predictions import with_predictions, without_predictions
from foreclick.world_models.card import WorldCard
from foreclick.world_models.load import open_world_model, read_world_card

log = logging.getLogger(__name__)

_Trainer = Callable[[PreferenceSet], dict[str, Tuning]]  # It writes the folder.


@dataclass(frozen=True)
class RankerReport:
    """What `train_ranker` trained, and on how much.

    Attributes:
        out: The ranker's folder.
        method: "small" or "sft".
        preferences: How many preferences it was trained on.
        verified: How many of those had their rejected actions tried.
        validation_preferences, test_preferences: How many it was tuned on, and are kept for `bench_rank`.
        tuning: The small ranker's setting for each of its heads.
    """

    out: str
    method: Method
    preferences: int
    verified: int
    validation_preferences: int
    test_preferences: int
    tuning: dict[str, Tuning]


def train_ranker(
    store: str | Path,
    out: str | Path,
    *,
    world_model: str | Path | WorldModel | None = None,
    policy: str | Path | None = None,
    method: Method = "small",
    objective: Objective | None = None,
    split: Literal["goal", "all"] = "goal",
    seed: int = 0,
    recipe: str | Path | None = None,
    overrides: Sequence[str] = (),
    model: str | None = None,
    base_url: str | None = None,
) -> RankerReport:
    """Train a ranker, which picks among candidate actions. With "sft", the same call resumes.

    Args:
        store: A store's folder, a file of preferences or a Hugging Face data set id.
        out: The ranker's folder.
        world_model: The model whose predicted states it learns to read: a folder, a name or an object.
        policy: A folder from `train_policy`, to learn to choose among that policy's proposals.
        method: "small" is linear. "sft" tunes a language model, and needs the `train` extra.
        objective: For "small": "listwise" or "pairwise". The default is the better on validation.
        split: "goal" keeps some goals for `bench_rank`, and "all" keeps none.
        seed: Seeds the split of goals, and the draw of rejected actions.
        recipe: For "sft": "two-cores" (the default), "paper" or a TOML file.
        overrides: Changes to the recipe, each as `key=value`.
        model: The language model of a `world_model` such as "prompted".
        base_url: That model's OpenAI-compatible endpoint.

    Raises:
        ForeclickError: If there is no preference to train on, or `out` holds another ranker or run.
    """
    _check_folder(Path(out), method)
    trainer = _choose_trainer(Path(out), method, objective, recipe, overrides)
    roles, card = Roles(model, base_url), None
    if isinstance(world_model, str | Path):
        card, world_model = read_world_card(world_model), open_world_model(world_model, roles)
    roles.check_flags_are_used(
        "They name the model of `--world-model prompted`; `--set model=…` is what is tuned"
    )

    if policy:
        source = load_proposal_preferences(store, Path(policy), seed, keeps_test=split != "all")
    else:
        source = load_preferences(store, seed, keeps_test=split != "all")
    if not (rows := source.part("train")):
        raise ForeclickError(
            f"All {len(source.preferences):,} preferences of {store} are of held-out goals. "
            "Add trajectories of training tasks, or try `--split all` or another `--seed`."
        )
    rows += source.part("validation") if method == "small" else []
    if world_model is not None:
        rows = _add_predictions(source, rows, world_model, card)
    kept = PreferenceSet(rows, source.split, source.store)
    train, validation = kept.part("train"), kept.part("validation")
    tuning = trainer(kept)
    verified, tested = sum(each.verified for each in train), len(source.part("test"))
    return RankerReport(str(out), method, len(train), verified, len(validation), tested, tuning)


def _add_predictions(
    source: PreferenceSet, rows: list[Preference], world_model: WorldModel, card: WorldCard | None
) -> list[Preference]:
    if source.refits(card):
        results = source.out_of_fold(rows)
    else:
        if card and (seen := count_seen_states(card, rows)):
            log.warning(
                "The world model was trained on %s of these states, so the ranker may come to trust it too "
                "much. Train the two on different data.",
                f"{seen:,}",
            )
        results = with_predictions(world_model, rows)
    kept = [each for each in results if isinstance(each, Preference)]
    if failures := [each for each in results if isinstance(each, Unscored)]:
        problem = f"The world model failed on {len(failures):,} of {len(rows):,} preferences ({failures[0]})"
        if not any(source.split.part_of(each.context.goal) == "train" for each in kept):
            raise ForeclickError(f"{problem}. Mend that, and run the command again.")
        log.warning("%s. They are left out.", problem)
    return kept


def _check_folder(out: Path, method: Method) -> None:
    if out.is_file():
        raise ForeclickError(f"{out} is a file, and a ranker is a folder. Choose another `--out`.")
    if (out / RankerCard.FILE_NAME).exists() and (held := RankerCard.read(out).method) != method:
        raise ForeclickError(f"{out} already holds a {held} ranker. Choose another `--out`, or delete it.")
    if method == "small":  # A finished language model is never trained again.
        RankerCard.check_replaceable(out)


def _choose_trainer(
    out: Path, method: Method, objective: Objective | None, recipe: str | Path | None, changes: Sequence[str]
) -> _Trainer:
    """Whatever is wrong with the settings is said now, and not after minutes of predicting."""
    if method == "small":
        if recipe or changes:
            raise ForeclickError("The small ranker takes no recipe. Add `--method sft`.")
        return partial(_train_small, out, objective)
    if objective:
        raise ForeclickError(
            "`--objective` is the small ranker's. For sft, use `--set listwise=true` or false."
        )
    with require_extra("train", "`--method sft`"):
        from foreclick.rankers.train.recipes import RANKER_RECIPES
        from foreclick.rankers.train.sft import train_sft_ranker
        from foreclick.training.recipes import choose_recipe
    chosen = choose_recipe(RANKER_RECIPES, recipe or "two-cores", changes)

    def tune(source: PreferenceSet) -> dict[str, Tuning]:
        train_sft_ranker(source.part("train"), out, chosen, source.store)
        return {}

    return tune


def _train_small(out: Path, objective: Objective | None, source: PreferenceSet) -> dict[str, Tuning]:
    """Fit both heads, on the same rows and the same grid. Without predictions there is only the first."""
    train, validation = source.part("train"), source.part("validation")
    if not validation:
        log.warning("No goal fell to validation, so the ranker is not tuned. Add more goals.")
    masked, count = mask_preferences([*train, *validation]), len(train)
    bare = [without_predictions(each) for each in masked]
    fits = {"without_states": fit_tuned_head(bare[:count], bare[count:], objective)}
    if all(candidate.prediction for each in masked for candidate in each.candidates):
        fits["with_states"] = fit_tuned_head(masked[:count], masked[count:], objective)
    tuning = {label: each for label, (_, each) in fits.items()}
    settings: dict[str, JsonValue] = {label: asdict(each) for label, each in tuning.items()}
    # `bench rank` knows a goal by its own words, so these are not masked.
    goals = sorted({goal_key(each.context.goal) for each in (*train, *validation)})
    SmallRanker(*(head for head, _ in fits.values())).save(out, settings, goals)
    return tuning


def fit_tuned_head(
    train: Sequence[Preference], validation: Sequence[Preference], objective: Objective | None = None
) -> tuple[Head, Tuning]:
    """Fit one head and tune it on `validation`. It reads whatever predictions the candidates carry."""
    return fit_head(_examples(train), _examples(validation), objective)


def _examples(preferences: Sequence[Preference]) -> list[Example]:
    reading = progress(preferences, "Reading preferences")
    return [extract_features(each.context, each.candidates) for each in reading]
