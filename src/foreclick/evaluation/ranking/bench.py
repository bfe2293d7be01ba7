"""`bench rank`: how often a ranker puts the chosen action first, with and without predicted states."""

import logging
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Literal

from foreclick.agents.agent import check_ranking
from foreclick.core.concurrency import gather, in_batches, in_thread, or_unscored, sync_twin
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.progress import progress
from foreclick.core.protocols import Ranker, WorldModel
from foreclick.core.text import digest
from foreclick.core.types import Candidate, Context
from foreclick.core.user_code import ask_apart
from foreclick.datasets.splits import goal_key
from foreclick.evaluation.labels import Name, WorldModels, label_models, open_models, read_cards
from foreclick.evaluation.matching.metrics import ECHO, TRUE_CHANGE
from foreclick.evaluation.ranking.metrics import (
    CONTROLS,
    NO_STATE,
    RankItem,
    RankResult,
    RankTally,
    RankTrial,
)
from foreclick.evaluation.remote import predicting_on
from foreclick.llm.roles import Roles
from foreclick.rankers.linear import SmallRanker
from foreclick.rankers.linear.fit import Tuning
from foreclick.rankers.llm import LanguageModelRanker
from foreclick.rankers.load import open_ranker, read_ranker_card
from foreclick.rankers.preferences import Preference
from foreclick.rankers.preferences.load import PreferenceSet, count_seen_states, load_preferences
from foreclick.rankers.preferences.predictions import with_predictions, with_true_changes, without_predictions
from foreclick.rankers.train import fit_tuned_head
from foreclick.rankers.words import WordsRanker
from foreclick.reports.stored import StoredResult, keep_result
from foreclick.world_models.baselines import Echo
from foreclick.world_models.card import WorldCard

log = logging.getLogger(__name__)

_REASONS_KEPT = 5
_MORE_GOALS = "Add more goals, try another `--seed`, or test a trained ranker with `--ranker R --part all`."

RankPart = Literal["test", "validation", "all"]
_Row = Sequence[Preference | Unscored]
_AT_ONCE = 32


async def bench_rank_async(
    store: str | Path,
    world_models: WorldModels = (),
    *,
    ranker: Name | Ranker | None = None,
    part: RankPart | None = None,
    seed: int = 0,
    limit: int | None = None,
    cluster: str | None = None,
    model: str | None = None,
    base_url: str | None = None,
) -> RankResult:
    """Measure how often a ranker puts the chosen action first, with and without predicted states.

    It is scored pairwise and best-of-N on held-out goals, for each world model and beside the controls.

    Args:
        store: A store, a file of preferences or a Hugging Face data set id.
        world_models: Folders or names. A mapping labels them, and may hold `WorldModel` objects.
        ranker: A folder, a name or a `Ranker`. By default the small one is fitted and tuned for each row.
        part: The goals to test on. By default "test" or, for a given ranker on a published set, "all".
        seed: Seeds the split, the sample and the rejected actions.
        limit: Test a seeded sample of this many preferences.
        cluster: A Ray cluster on which trained models predict, unless they must be refitted.
        model, base_url: The language model and its endpoint, in place of those in foreclick.toml.

    Raises:
        ForeclickError: There are too few goals, or a model was trained on what it would be tested on.
    """
    if part == "all" and ranker is None:
        raise ForeclickError("`--part all` leaves nothing to fit the small ranker on. Add `--ranker`.")
    entries, roles = label_models(world_models, CONTROLS), Roles(model, base_url)
    cards = read_cards(entries)
    models = await in_thread(open_models, entries, roles)
    given = await in_thread(open_ranker, ranker, roles) if isinstance(ranker, Name) else ranker
    roles.check_flags_are_used("Add `--ranker llm` or `--world-model prompted`")
    reads_states = not isinstance(given, SmallRanker) or given.with_states is not None
    if models and not reads_states:
        raise ForeclickError(
            f"{ranker} never learned to read predicted states. Train it with `--world-model`."
        )

    shuffled = {label: f"{label} (shuffled)" for label in models if given}
    label_models(entries, list(shuffled.values()))  # No model may have a control's label.

    data = await in_thread(load_preferences, store, seed)
    part = part or ("all" if given and not data.store else "test")
    asked, left_out = _new_to(ranker, _held_out(data, store, part))
    tested = sorted(asked, key=lambda each: digest(seed, each.context.goal, each.chosen.action))[:limit]
    refitted = [label for label in models if data.refits(cards.get(label))]
    _refuse_overlap({label: card for label, card in cards.items() if label not in refitted}, tested)
    training = [] if given else _training_preferences(data, store)

    results: dict[str, list[RankTrial | Unscored]] = {}
    tuning: dict[str, Tuning] = {}
    folders = {label: str(entries[label]) for label in cards}
    with predicting_on(cluster, folders) as remote:
        rows = await _rows(data, [*training, *tested], models | remote, refitted, reads_states)
    for label, control in shuffled.items():
        rows[control] = [
            e if isinstance(e, Unscored) else _with_wrong_predictions(e, seed) for e in rows[label]
        ]
    for label, row in rows.items():
        log.info("Scoring the row: %s", label)
        examples, questions = row[: len(training)], row[len(training) :]
        if given:
            results[label] = await _evaluate(given, questions)
        elif fit := await in_thread(_fit_ranker, data, examples):
            results[label], tuning[label] = await _evaluate(fit[0], questions), fit[1]
        else:
            results[label] = [next(each for each in examples if isinstance(each, Unscored))] * len(tested)

    items = [RankItem(each.source, goal_key(each.context.goal), len(each.rejected)) for each in tested]
    scored = {label: [e if isinstance(e, RankTrial) else None for e in row] for label, row in results.items()}
    failures = Counter(str(each) for row in results.values() for each in row if isinstance(each, Unscored))
    tally = RankTally(items, scored, averages_sources=not data.store)
    scores = await in_thread(tally.scores)
    result = RankResult(
        with_states=next((scores[label].fractions() for label in models), None),
        without_states=scores[NO_STATE].fractions(),
        ranker=_name_of(ranker),
        part=part,
        seed=seed,
        preferences=len(tested),
        verified=sum(each.verified for each in tested),
        goals=len({item.goal for item in items}),
        sources=dict(sorted(Counter(item.source for item in items).items())),
        averages_sources=not data.store,
        scores=scores,
        leads=tally.leads(shuffled),
        tuning=tuning,
        refitted=refitted,
        left_out=left_out,
        unscored=dict(failures.most_common(_REASONS_KEPT)),
        usage=roles.usage(),
        models=roles.named_models(),
        shuffled=shuffled,
        ties_are_guesses=isinstance(given, WordsRanker),
    )
    if data.store:
        _keep(data.store, result)
    return result


bench_rank = sync_twin(bench_rank_async)


def _name_of(ranker: Name | Ranker | None) -> str | None:
    if ranker is None:
        return None
    return str(ranker) if isinstance(ranker, Name) else type(ranker).__name__


def _held_out(data: PreferenceSet, source: Name, part: RankPart) -> list[Preference]:
    if held_out := list(data.preferences) if part == "all" else data.part(part):
        return held_out
    raise ForeclickError(f"{_size(data, source)}, and none falls in the {part} part. {_MORE_GOALS}")


def _training_preferences(data: PreferenceSet, source: Name) -> list[Preference]:
    train, validation = data.part("train"), data.part("validation")
    if not train:
        raise ForeclickError(f"{_size(data, source)}, and none is left to fit a ranker on. {_MORE_GOALS}")
    if not validation:
        log.warning("No goal fell to validation, so no row's ranker is tuned. Add more goals.")
    return [*train, *validation]


def _size(data: PreferenceSet, source: Name) -> str:
    goals = {goal_key(each.context.goal) for each in data.preferences}
    return f"{source} has too few goals with preferences ({len(goals):,})"


def _new_to(ranker: Name | Ranker | None, preferences: list[Preference]) -> tuple[list[Preference], int]:
    """Those whose goal the ranker was not trained on, and how many others there were."""
    card = read_ranker_card(ranker) if isinstance(ranker, Name) else None
    known = set(card.trained_goals if card else ())
    if new := [each for each in preferences if goal_key(each.context.goal) not in known]:
        return new, len(preferences) - len(new)
    raise ForeclickError(
        f"{ranker} was trained or tuned on every goal that it would be tested on. Train it without "
        "`--split all` and test with the same `--seed`, or test on another store."
    )


def _refuse_overlap(cards: Mapping[str, WorldCard], tested: Sequence[Preference]) -> None:
    for label, card in cards.items():
        if seen := count_seen_states(card, tested):
            raise ForeclickError(
                f"{label} was trained on {seen:,} of the states that it would be tested on, and only a "
                "memory model can be refitted, from a store. Train it on other data, or test on other data."
            )


async def _rows(
    data: PreferenceSet,
    preferences: list[Preference],
    models: Mapping[str, WorldModel],
    refitted: list[str],
    reads_states: bool,
) -> dict[str, _Row]:
    """By label, the preferences with what that row tells the ranker of each action's outcome."""
    rows: dict[str, _Row] = {NO_STATE: [without_predictions(each) for each in preferences]}
    if not reads_states:
        return rows
    rows[ECHO] = await _predict(Echo(), preferences)
    out_of_fold = await in_thread(data.out_of_fold, preferences) if refitted else []
    for label, model in models.items():
        rows[label] = out_of_fold if label in refitted else await _predict(model, preferences)
    if any(each.true_changes for each in preferences):
        rows[TRUE_CHANGE] = [with_true_changes(each) for each in preferences]
    return rows


async def _predict(model: WorldModel, preferences: list[Preference]) -> _Row:
    """A thread cannot be stopped, so it gets one batch at a time."""
    row, waiting = list[Preference | Unscored](), progress(preferences, "Predicting states")
    while batch := list(islice(waiting, _AT_ONCE)):
        row += await in_thread(with_predictions, model, batch)
    return row


def _with_wrong_predictions(preference: Preference, seed: int) -> Preference:
    """Pass each prediction on to the next candidate in a random order, so that none keeps its own."""
    candidates = preference.candidates
    chance = random.Random(digest(seed, preference.context.goal, *(each.action for each in candidates)))
    order = chance.sample(range(len(candidates)), len(candidates))
    wrong = {at: candidates[order[place - 1]].prediction for place, at in enumerate(order)}
    chosen, *rejected = (replace(each, prediction=wrong[at]) for at, each in enumerate(candidates))
    return replace(preference, chosen=chosen, rejected=tuple(rejected))


def _fit_ranker(data: PreferenceSet, training: _Row) -> tuple[SmallRanker, Tuning] | None:
    """None if the row's world model failed on every training preference."""
    usable = PreferenceSet([each for each in training if isinstance(each, Preference)], data.split, None)
    if not (train := usable.part("train")):
        return None
    head, tuning = fit_tuned_head(train, usable.part("validation"))
    return SmallRanker(head, head), tuning


def _keep(store: Path, result: RankResult) -> None:
    rows = [label for label, score in result.scores.items() if score.unscored < result.preferences]
    asked = result.ranker, result.part, result.seed, result.preferences, rows
    name = f"rank-{digest(*asked, *result.models.items())[:12]}"
    keep_result(store, name, StoredResult[None, RankResult](rank=result))


async def _evaluate(ranker: Ranker, preferences: _Row) -> list[RankTrial | Unscored]:
    """Put each preference to the ranker. No failure stops it."""

    async def result(each: Preference | Unscored) -> RankTrial | Unscored:
        return each if isinstance(each, Unscored) else await or_unscored(_trial(ranker, each))

    return await in_batches(result, progress(preferences, "Ranking"), _AT_ONCE)


async def _trial(ranker: Ranker, preference: Preference) -> RankTrial:
    """A tie counts against the chosen action, except under `words`."""
    context = preference.context
    if isinstance(ranker, WordsRanker):
        return _guessing_at_ties(await _scores(ranker, context, preference.candidates))
    if isinstance(ranker, SmallRanker):  # It scores each candidate alone, so one list settles every pair.
        chosen, *others = await _scores(ranker, context, preference.candidates)
        return RankTrial(sum(chosen > other for other in others), chosen > max(others))

    pairs = await gather(_scores(ranker, context, (preference.chosen, each)) for each in preference.rejected)
    is_language_model = isinstance(ranker, LanguageModelRanker)
    # A language model's score is its share of the verdicts. Short of all, one was wrong or unreadable.
    won = [ours > theirs and (ours == 1 or not is_language_model) for ours, theirs in pairs]
    if len(won) == 1 or (isinstance(ranker, LanguageModelRanker) and ranker.pairwise):
        return RankTrial(sum(won), all(won))
    chosen, *others = await _scores(ranker, context, preference.candidates)
    return RankTrial(sum(won), chosen > max(others))


def _guessing_at_ties(scores: Sequence[float]) -> RankTrial:
    """Longer texts tie less often, so they would seem to help if a tie were lost."""
    chosen, *others = scores
    ties = others.count(chosen)
    return RankTrial(sum(chosen > other for other in others) + ties / 2, (chosen >= max(others)) / (ties + 1))


async def _scores(ranker: Ranker, context: Context, candidates: Sequence[Candidate]) -> list[float]:
    """In the order given, which the ranker never sees."""
    chance = random.Random(f"{context.goal} {[str(each.action) for each in candidates]}")
    order = chance.sample(range(len(candidates)), len(candidates))
    ranking = await ask_apart("ranker", ranker.rank, context, [candidates[at] for at in order])
    check_ranking(ranking, len(order))
    return [score for _, score in sorted(zip(order, ranking.scores, strict=True))]
