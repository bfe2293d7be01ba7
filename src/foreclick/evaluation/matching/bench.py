"""`bench match`: how often a judge, given only a prediction, picks the outcome that really followed."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from foreclick.core.changes import KINDS
from foreclick.core.concurrency import in_thread, sync_twin
from foreclick.core.errors import ForeclickError
from foreclick.core.outputs import OutputFile
from foreclick.core.progress import progress
from foreclick.core.protocols import Judge
from foreclick.core.selection import several
from foreclick.core.text import digest
from foreclick.core.types import Part, Split, SplitBy
from foreclick.datasets.graph import DecisionPoint, decision_points, require_decision_points
from foreclick.datasets.questions import HiddenUrls, questions, strip_urls
from foreclick.datasets.splits import places, split_edges
from foreclick.evaluation.labels import WorldModels, fingerprint_models, label_models, open_models, read_cards
from foreclick.evaluation.matching import explanations, tables
from foreclick.evaluation.matching.evaluator import MatchEvaluator
from foreclick.evaluation.matching.metrics import CONTROLS, MatchResult, MatchTally, StoredPrediction
from foreclick.evaluation.matching.truth import truth_scores
from foreclick.evaluation.remote import predicting_on
from foreclick.evaluation.tables import label_of, notes
from foreclick.judges.load import open_judge
from foreclick.llm.cache import cached_until_done
from foreclick.llm.roles import Roles
from foreclick.reports.html import page_output, templates_of
from foreclick.reports.stored import StoredResult, keep_result
from foreclick.safety.personal_data import KnownValues, Scan
from foreclick.store import Edge, StoreFolder
from foreclick.world_models.card import WorldCard

log = logging.getLogger(__name__)

_QUESTIONS_A_BATCH = 256
_REASONS_KEPT = 5
# What the templates of a matching result read, here and in the viewer.
TEMPLATE_HELPERS = {
    "matching": tables,
    "explanations": explanations,
    "controls": CONTROLS,
    "label_of": label_of,
    "notes": notes,
}


async def bench_match_async(
    store: str | Path,
    world_models: WorldModels = (),
    *,
    judges: Sequence[str] | Mapping[str, str | Judge] = (),
    split: Split | SplitBy | None = None,
    part: Part = "test",
    all_outcomes: bool = False,
    hide_urls: HiddenUrls | None = None,
    limit: int | None = None,
    report: str | Path | None = None,
    cluster: str | None = None,
    model: str | None = None,
    base_url: str | None = None,
) -> MatchResult:
    """Measure how often a judge, given only a world model's prediction, picks the real outcome.

    Each prediction's claims are also checked against that outcome. Models are scored beside the controls, on
    states that none of them was trained on. The result is also kept in the store for the viewer, unless
    nothing could be scored.

    Args:
        store: The store's folder.
        world_models: Folders or names. A mapping labels them, and may hold `WorldModel` objects.
        judges: Names, or a mapping that may hold `Judge` objects. By default, lexical and encoder.
        split: What is held out. By default, the split that the first trained model records.
        part: The held-out part to ask about. Tune on "validation" only.
        all_outcomes: Whether the judge chooses among all of a state's outcomes, and not between two.
        hide_urls: Strip the links' URLs, or all URLs, from the trees.
        limit: Ask a seeded sample of this many questions.
        report: An HTML file to write, with charts and the worst misses.
        cluster: A Ray cluster on which trained models predict: local, auto or HOST:PORT.
        model, base_url: The language model and its endpoint, in place of those in foreclick.toml.

    Raises:
        ForeclickError: The store has too few decision points, or a model was trained on the tested ones.
    """
    if report:
        match_report_output(report)  # A path that is refused is refused before the measuring.
    entries = label_models(world_models, CONTROLS)
    cards = read_cards(entries)
    split = Split(split) if isinstance(split, str) else split
    split = split or next((card.split for card in cards.values()), Split())
    held_out, points = await in_thread(_held_out, store, split, part)
    _refuse_overlap(cards, points, part)
    _refuse_known_places(cards, held_out, split, part)

    roles = Roles(model, base_url)
    models = await in_thread(open_models, entries, roles)
    fingerprints = await in_thread(fingerprint_models, entries, roles)
    panel = await in_thread(_open_judges, judges, roles)
    roles.check_flags_are_used("Add `--world-model prompted` or `--judge llm`")
    folder = await in_thread(Path(store).resolve)
    command = folder, list(models), list(panel), split, part, all_outcomes, hide_urls, limit
    with (
        cached_until_done("bench match", *command),
        predicting_on(cluster, {label: str(entries[label]) for label in cards}) as remote,
    ):
        evaluator = MatchEvaluator(models | remote, panel)
        await _ask_all(evaluator, store, points, split.seed, all_outcomes, hide_urls, limit)

    tally, trials = MatchTally(evaluator.trials, list(panel)), evaluator.trials
    result = MatchResult(
        split=split,
        part=part,
        all_outcomes=all_outcomes,
        hidden_urls=hide_urls,
        questions=len(trials),
        decision_points=len({trial.state for trial in trials}),
        sites=dict(sorted(Counter(trial.site for trial in trials).items())),
        kinds={kind: sum(trial.kind == kind for trial in trials) for kind in KINDS},
        scores=await in_thread(tally.scores),
        truth=await in_thread(truth_scores, evaluator.checked),
        leads=tally.leads(),
        agreements=tally.agreements(),
        misses=evaluator.misses.worst_first(),
        unscored=dict(evaluator.unscored.most_common(_REASONS_KEPT)),
        usage=roles.usage(),
        models=roles.named_models(),
        trained=list(cards),
        worked_question=evaluator.worked_question,
    )
    if result.is_empty:
        return result
    guesses = (replace(each, fingerprint=fingerprints.get(each.model, "")) for each in evaluator.guesses)
    _keep(Path(store), result, () if hide_urls else guesses)  # Hiding changes the states' keys.
    if report:
        write_match_report(result, Path(report))
    return result


bench_match = sync_twin(bench_match_async)


def match_report_output(file: str | Path) -> OutputFile:
    """Check that the report may be written to the file, and return what writes it."""
    return page_output(file, "bench match", "Predicted-state matching")


def write_match_report(result: MatchResult, file: str | Path, just_trained: bool = False) -> None:
    """Write the result as one HTML page. It is passed around, so the pages that it quotes are masked."""
    scan = Scan(KnownValues())
    misses, example = scan.value(result.misses), scan.value(result.worked_question)
    shown = replace(result, misses=misses, worked_question=example)
    templates = templates_of("foreclick.evaluation.matching", **TEMPLATE_HELPERS)
    page = templates.get_template("match.html").render(result=shown, just_trained=just_trained)
    match_report_output(file).write(page)


def _held_out(folder: str | Path, split: Split, part: Part) -> tuple[list[Edge], list[DecisionPoint]]:
    """Return the part's edges and points. Those are in seeded order, so the first few are a fair sample."""
    with StoreFolder(folder) as store:
        edges = store.edges()
        total = len(require_decision_points(store, edges))
    held_out = split_edges(edges, split)[part]
    points = decision_points(held_out)
    if not points:
        raise ForeclickError(
            f"{store.folder} has too few decision points ({total}) to hold any out for the {part} part by "
            f"{split.by}. Import more trajectories, or test on a second store with `--split all`."
        )
    return held_out, sorted(points, key=lambda point: digest(split.seed, "order", point.origin.state))


def _refuse_overlap(cards: Mapping[str, WorldCard], points: list[DecisionPoint], part: Part) -> None:
    tested = {point.origin.state for point in points}
    for label, card in cards.items():
        if seen := tested.intersection(card.trained_states):
            raise ForeclickError(
                f"{label} was trained on {len(seen):,} of the {len(tested):,} {part} states, so its score "
                f"would mean nothing. It used `--split {card.split.by} --seed {card.split.seed}`. "
                "Train it on this store as it is now, with the split that you test on and not `all`; "
                "or test on another store."
            )


def _refuse_known_places(
    cards: Mapping[str, WorldCard], held_out: list[Edge], split: Split, part: Part
) -> None:
    """New states are not enough for a result that is called an unseen page or site."""
    if split.by not in ("page", "site"):
        return
    kind: Literal["page", "site"] = "site" if (split.by, part) == ("site", "test") else "page"
    tested = places(held_out, kind)
    for label, card in cards.items():
        if tested.intersection(card.trained_places):
            raise ForeclickError(
                f"{label} was trained on a {kind} that this split calls unseen. "
                f"Train it on this store with `--split {split.by}`, or test with `--split state`."
            )


def _open_judges(judges: Sequence[str] | Mapping[str, str | Judge], roles: Roles) -> dict[str, Judge]:
    if judges:
        named = judges if isinstance(judges, Mapping) else {name: name for name in several(judges)}
        return {label: open_judge(e, roles) if isinstance(e, str) else e for label, e in named.items()}
    panel = {"lexical": open_judge("lexical", roles)}
    try:
        panel["encoder"] = open_judge("encoder", roles)
    except ForeclickError as error:
        log.warning("%s Going on with the lexical judge alone.", error)
    return panel


async def _ask_all(
    evaluator: MatchEvaluator,
    folder: str | Path,
    points: list[DecisionPoint],
    seed: int,
    all_outcomes: bool,
    hide_urls: HiddenUrls | None,
    limit: int | None,
) -> None:
    with StoreFolder(folder) as store:
        counted = points if limit else progress(points, "Judging decision points")
        every = islice(questions(store, counted, seed=seed, all_outcomes=all_outcomes), limit)
        chosen = progress(every, "Judging questions", limit) if limit else every
        asked = (strip_urls(question, hide_urls) for question in chosen)
        while batch := list(islice(asked, _QUESTIONS_A_BATCH)):
            await evaluator.ask(batch)


def _keep(store: Path, result: MatchResult, guesses: Iterable[StoredPrediction]) -> None:
    """Keep it, in place of a result that has the same questions, scored rows and language models."""
    asked = result.split, result.part, result.all_outcomes, result.hidden_urls, result.questions
    name = f"match-{digest(*asked, result.scored_rows(), *result.models.items())[:12]}"
    lines = b"\n".join(map(TypeAdapter(StoredPrediction).dump_json, guesses))
    keep_result(store, name, StoredResult[MatchResult, None](match=result), lines)
