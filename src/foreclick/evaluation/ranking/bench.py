"""`bench rank`: how often a ranker puts the chosen action first, with and without predicted states."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from foreclick.core.concurrency import run_sync
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.protocols import Ranker, WorldModel
from foreclick.core.text import digest
from foreclick.datasets.splits import goal_key
from foreclick.evaluation.labels import Name, WorldModels, cards_of, labelled, opened
from foreclick.evaluation.matching.metrics import ECHO, TRUE_CHANGE
from foreclick.evaluation.ranking.evaluate import quiz
from foreclick.evaluation.ranking.metrics import CONTROLS, NO_STATE, RankItem, RankResult, RankTally, Result
from foreclick.llm.roles import Roles
from foreclick.rankers.linear import SmallRanker
from foreclick.rankers.linear.fit import Tuning
from foreclick.rankers.load import open_ranker, read_ranker_card
from foreclick.rankers.preferences import Preference
from foreclick.rankers.preferences.load import PreferenceSet, count_seen_states, load_preferences
from foreclick.rankers.preferences.predictions import with_predictions, with_true_changes, without_predictions
from foreclick.rankers.train import fit_tuned_head
from foreclick.reports.stored import StoredResult, keep_result
from foreclick.rollout.distributed import predicting_on
from foreclick.world_models.baselines import Echo
from foreclick.world_models.card import WorldCard

log = logging.getLogger(__name__)

_REASONS_KEPT = 5
_MORE_GOALS = "Add more goals, try another `--seed`, or test a trained ranker with `--ranker R --part all`."

RankPart = Literal["test", "validation", "all"]
_Row = Sequence[Preference | Unscored]


def bench_rank(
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
    """Score a ranker on held-out goals, with each world model's predictions and beside the controls.

    Without `ranker`, the small one is fitted and tuned anew for each row. `store` may also be a file of
    preferences or a Hugging Face data set id, all of which a given ranker is tested on unless `part` is set.
    With `cluster`, trained world models that need no refitting predict on its workers.
    """
    _check_options(ranker, part, limit)
    entries, roles = labelled(world_models, CONTROLS), Roles(model, base_url)
    cards = cards_of(entries)
    models = opened(entries, roles)
    given = open_ranker(ranker, roles) if isinstance(ranker, Name) else ranker
    roles.check_flags_are_used("Add `--ranker llm` or `--world-model prompted`")
    reads_states = not isinstance(given, SmallRanker) or given.with_states is not None
    if models and not reads_states:
        raise ForeclickError(
            f"{ranker} never learned to read predicted states. Train it with `--world-model`."
        )

    material = load_preferences(store, seed)
    part = part or ("all" if given and not material.store else "test")
    asked, left_out = _new_to(ranker, _held_out(material, store, part))
    tested = sorted(asked, key=lambda each: digest(seed, each.context.goal, each.chosen.action))[:limit]
    refitted = [label for label in models if material.refits(cards.get(label))]
    _refuse_overlap({label: card for label, card in cards.items() if label not in refitted}, tested)
    lessons = [] if given else _lessons(material, store)

    results: dict[str, list[Result | Unscored]] = {}
    tuning: dict[str, Tuning] = {}
    folders = {label: str(entries[label]) for label in cards}
    with predicting_on(cluster, folders) as far:
        rows = list(_rows(material, [*lessons, *tested], models | far, refitted, reads_states))
    for label, row in rows:
        log.info("Scoring the row: %s", label)
        taught, questions = row[: len(lessons)], row[len(lessons) :]
        if given:
            results[label] = run_sync(quiz(given, questions))
        elif fit := _fitted(material, taught):
            results[label], tuning[label] = run_sync(quiz(fit[0], questions)), fit[1]
        else:
            results[label] = [next(each for each in taught if isinstance(each, Unscored))] * len(tested)

    items = [RankItem(each.source, goal_key(each.context.goal), len(each.rejected)) for each in tested]
    scored = {
        label: [each if isinstance(each, Result) else None for each in row] for label, row in results.items()
    }
    failures = Counter(str(each) for row in results.values() for each in row if isinstance(each, Unscored))
    tally = RankTally(items, scored, averages_sources=not material.store)
    scores = tally.scores()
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
        averages_sources=not material.store,
        scores=scores,
        leads=tally.leads(),
        tuning=tuning,
        refitted=refitted,
        left_out=left_out,
        unscored=dict(failures.most_common(_REASONS_KEPT)),
        usage=roles.usage(),
        models=roles.named_models(),
    )
    if material.store:
        _keep(material.store, result)
    return result


def _check_options(ranker: Name | Ranker | None, part: RankPart | None, limit: int | None) -> None:
    if limit is not None and limit < 1:
        raise ForeclickError(f"The limit must be at least 1, not {limit}. Leave it out to ask about all.")
    if part == "all" and ranker is None:
        raise ForeclickError("`--part all` leaves nothing to fit the small ranker on. Add `--ranker`.")


def _name_of(ranker: Name | Ranker | None) -> str | None:
    if ranker is None:
        return None
    return str(ranker) if isinstance(ranker, Name) else type(ranker).__name__


def _held_out(material: PreferenceSet, source: Name, part: RankPart) -> list[Preference]:
    if held_out := list(material.preferences) if part == "all" else material.part(part):
        return held_out
    raise ForeclickError(f"{_size(material, source)}, and none falls in the {part} part. {_MORE_GOALS}")


def _lessons(material: PreferenceSet, source: Name) -> list[Preference]:
    train, validation = material.part("train"), material.part("validation")
    if not train:
        raise ForeclickError(f"{_size(material, source)}, and none is left to fit a ranker on. {_MORE_GOALS}")
    if not validation:
        log.warning("No goal fell to validation, so no row's ranker is tuned. Add more goals.")
    return [*train, *validation]


def _size(material: PreferenceSet, source: Name) -> str:
    goals = {goal_key(each.context.goal) for each in material.preferences}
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


def _rows(
    material: PreferenceSet,
    preferences: list[Preference],
    models: Mapping[str, WorldModel],
    refitted: list[str],
    reads_states: bool,
) -> Iterator[tuple[str, _Row]]:
    yield NO_STATE, [without_predictions(each) for each in preferences]
    if not reads_states:
        return
    yield ECHO, with_predictions(Echo(), preferences)
    out_of_fold = material.out_of_fold(preferences) if refitted else []
    for label, model in models.items():
        yield label, out_of_fold if label in refitted else with_predictions(model, preferences)
    if any(each.true_changes for each in preferences):
        yield TRUE_CHANGE, [with_true_changes(each) for each in preferences]


def _fitted(material: PreferenceSet, lessons: _Row) -> tuple[SmallRanker, Tuning] | None:
    """None if the row's world model failed on every training preference."""
    usable = PreferenceSet([each for each in lessons if isinstance(each, Preference)], material.split, None)
    if not (train := usable.part("train")):
        return None
    head, tuning = fit_tuned_head(train, usable.part("validation"))
    return SmallRanker(head, head), tuning


def _keep(store: Path, result: RankResult) -> None:
    rows = [label for label, score in result.scores.items() if score.unscored < result.preferences]
    asked = result.ranker, result.part, result.seed, result.preferences, rows
    name = f"rank-{digest(*asked, *result.models.items())[:12]}"
    keep_result(store, name, StoredResult[None, RankResult](rank=result))
