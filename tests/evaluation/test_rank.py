import asyncio
import json
from dataclasses import replace
from threading import Event

import pytest
from support.errands import errand, errand_store, goods_on, hall
from typer.testing import CliRunner

import foreclick
from foreclick import Candidate, Context, ForeclickError, Prediction, Ranking, Unscored, parse_action
from foreclick.cli import app
from foreclick.core.concurrency import run_sync
from foreclick.evaluation.ranking import tables
from foreclick.evaluation.ranking.metrics import RankItem, RankResult, RankTally, RankTrial
from foreclick.rankers.preferences.from_store import derive_preferences
from foreclick.rankers.preferences.load import PreferenceSet, load_preferences
from foreclick.rankers.preferences.predictions import with_predictions
from foreclick.reports.stored import StoredResult
from foreclick.store import StoreFolder
from foreclick.world_models.load import read_world_card


@pytest.fixture(scope="module")
def errands(tmp_path_factory):
    folder = tmp_path_factory.mktemp("errands")
    foreclick.train_world(errand_store(folder / "S"), folder / "M", split=foreclick.Split(by="all"))
    return folder


class First:
    async def rank(self, context, candidates):
        return Ranking(tuple(-at for at in range(len(candidates))))


class Indifferent:
    async def rank(self, context, candidates):
        return Ranking((0.0,) * len(candidates))


class Broken:
    async def predict(self, context, action):
        raise Unscored("world", "it is down.")


class Says:
    """Predicts the goal itself for the shelves that `fits` picks."""

    def __init__(self, fits):
        self.fits = fits

    async def predict(self, context, action):
        aisle, shelf = map(int, context.observation.target_of(action).url.split("/")[-2:])
        return Prediction(context.goal if self.fits(context.goal.split()[1], shelf, aisle) else "")


def test_predicted_states_tell_shelves_apart_where_actions_do_not(errands):
    printed = CliRunner().invoke(
        app, ["bench", "rank", str(errands / "S"), "--world-model", str(errands / "M"), "--json"]
    )
    result = json.loads(printed.stdout)
    assert list(result["scores"]) == ["chance", "no state", "echo", "M", "true change"]
    assert result["refitted"] == ["M"]
    assert result["with_states"]["best_of_n"] > result["without_states"]["best_of_n"] + 0.1
    assert result["with_states"]["pairwise"] > result["without_states"]["pairwise"]
    assert result["scores"]["chance"]["overall"]["best_of_n"]["value"] == pytest.approx(0.2)


def test_a_refitted_memory_knows_no_preferences_own_trajectory(tmp_path):
    """Each errand's shelf holds a word of its own, so only that errand's trajectory could tell it."""

    def private(number):
        trip = errand(f"Fetch x{number}q", number % 5, aisle=number // 5)
        first, last = trip.steps
        found = replace(last.observation, tree=f"RootWebArea 'x{number}q', url='http://shop.test/x{number}'")
        return replace(trip, steps=(first, replace(last, observation=found)))

    def knows(preference):
        return preference.context.goal.split()[1] in preference.chosen.prediction.text

    with StoreFolder(tmp_path / "S", create=True) as store:
        store.add(map(private, range(30)))
    foreclick.train_world(tmp_path / "S", tmp_path / "M", split=foreclick.Split(by="all"))
    material = load_preferences(tmp_path / "S", seed=0)
    assert (
        material.part("train") and material.part("test") and material.refits(read_world_card(tmp_path / "M"))
    )
    as_trained = with_predictions(foreclick.load_world_model(tmp_path / "M"), material.preferences)
    assert [each.chosen.prediction for each in as_trained if not knows(each)] == []
    assert not any(knows(each) for each in material.out_of_fold(material.preferences))


def test_neither_a_liking_for_a_place_nor_a_tie_earns_anything(errands):
    first = foreclick.bench_rank(errands / "S", ranker=First(), part="all").without_states
    assert 0.4 < first.pairwise < 0.6 and first.best_of_n < 0.35
    tied = foreclick.bench_rank(errands / "S", ranker=Indifferent(), part="all").without_states
    assert (tied.pairwise, tied.best_of_n) == (0, 0)


def test_under_words_a_tie_earns_a_guess_and_only_the_right_actions_prediction_gains(errands):
    models = {
        "right": Says(lambda goods, shelf, aisle: goods in goods_on(shelf, aisle)),
        "vague": Says(
            lambda goods, shelf, aisle: goods in goods_on(shelf, aisle) + goods_on(shelf + 1, aisle)
        ),
        "wordy": Says(lambda *_: True),
    }
    result = foreclick.bench_rank(errands / "S", models, ranker="words", limit=10)
    rows = {label: tuple(vars(score.fractions()).values()) for label, score in result.scores.items()}
    for label in ("no state", "wordy", "wordy (shuffled)"):
        assert rows[label] == pytest.approx(rows["chance"])
    assert rows["right"] == (1, 1)
    assert rows["vague"] == pytest.approx((3.5 / 4, 1 / 2))
    assert rows["right (shuffled)"] == pytest.approx((1.5 / 4, 0))

    leads = {lead.over: lead.by.best_of_n.value for lead in result.leads if lead.model == "right"}
    assert leads == pytest.approx({"no state": 0.8, "echo": 0.8, "right (shuffled)": 1})
    assert [row.label for row in tables.overall(result).rows if not row.is_control] == list(models)
    assert any("tie earns" in each for each in tables.caveats(result))


def test_a_shuffled_row_keeps_its_label_and_its_models_failures(errands):
    with pytest.raises(ForeclickError, match="is a control"):
        foreclick.bench_rank(errands / "S", {"a": "rules", "a (shuffled)": "rules"}, ranker="words")
    result = foreclick.bench_rank(errands / "S", {"down": Broken()}, ranker="words", limit=3)
    assert result.scores["down (shuffled)"].unscored == 3


def test_a_result_that_was_stored_without_the_later_fields_opens(errands):
    result, form = (
        foreclick.bench_rank(errands / "S", ranker=First(), limit=3),
        StoredResult[None, RankResult],
    )
    stored = form(rank=result).model_dump_json(exclude={"rank": {"shuffled", "ties_are_guesses"}})
    assert form.model_validate_json(stored).rank == result


def test_a_failing_world_model_is_unscored_and_not_wrong(errands):
    result = foreclick.bench_rank(errands / "S", {"down": Broken()})
    assert result.with_states.best_of_n is None
    assert result.scores["down"].unscored == result.preferences
    assert "it is down" in next(iter(result.unscored))


def test_a_trained_ranker_is_saved_whole_and_is_tested_only_on_new_goals(errands, tmp_path):
    report = foreclick.train_ranker(errands / "S", tmp_path / "R", world_model=errands / "M")
    result = foreclick.bench_rank(errands / "S", errands / "M", ranker=tmp_path / "R", part="all")
    assert result.preferences == report.test_preferences
    assert result.left_out == report.preferences + report.validation_preferences

    ranker, context = foreclick.load_ranker(tmp_path / "R"), Context("Fetch zebras", (), hall())
    shelves = [
        Candidate(parse_action("click('10')"), prediction=Prediction(f'Opens "Shelf". It shows "{goods}".'))
        for goods in ("yaks", "zebras", "newts")
    ]
    forwards, backwards = (run_sync(ranker.rank(context, each)) for each in (shelves, shelves[::-1]))
    assert forwards.best == 1
    assert forwards.scores == backwards.scores[::-1]

    next((tmp_path / "R").glob("*.npz")).write_bytes(b"PK")
    with pytest.raises(ForeclickError, match=r"ranker-.*npz is missing or damaged"):
        foreclick.load_ranker(tmp_path / "R")


def test_what_cannot_be_measured_fairly_is_refused(errands, tmp_path):
    foreclick.train_ranker(errands / "S", tmp_path / "bare", split="all")
    with pytest.raises(ForeclickError, match="never learned to read predicted states"):
        foreclick.bench_rank(errands / "S", errands / "M", ranker=tmp_path / "bare")
    with pytest.raises(ForeclickError, match="trained or tuned on every goal"):
        foreclick.bench_rank(errands / "S", ranker=tmp_path / "bare")
    with pytest.raises(ForeclickError, match="yields no preference"):
        foreclick.bench_rank(errand_store(tmp_path / "one", count=1))


def test_no_rejected_action_stops_or_also_succeeded_and_ids_are_the_chosen_steps(tmp_path):
    goal, quitter = f"Fetch {goods_on(0)[0]}", errand("Wait", 0)
    quitter = replace(quitter, steps=(replace(quitter.steps[0], action=parse_action("stop('no')")),))
    with StoreFolder(tmp_path, create=True) as store:
        store.add([errand(goal, 0), errand(goal, 1), errand("Other", 2, first_id=50), quitter])
        store.add([errand(goal, 3, reward=0.0)])
        found = [each for each in derive_preferences(store) if each.context.goal == goal]
    assert sorted(each.chosen.action.target for each in found) == ["10", "11"]
    for each in found:
        assert sorted(str(other.action) for other in each.rejected) == ["click('12')", "click('13')"]
        assert not each.verified and not each.chosen.thought


def test_a_published_sets_sources_weigh_the_same():
    items = [RankItem("big", f"goal {at}", 4) for at in range(3)] + [RankItem("small", "goal 3", 2)]
    results = {"no state": [RankTrial(4, 1), RankTrial(4, 1), RankTrial(1, 0), RankTrial(1, 0)]}
    pooled, averaged = (RankTally(items, results, each).scores()["no state"] for each in (False, True))
    assert (pooled.fractions().pairwise, pooled.fractions().best_of_n) == pytest.approx((10 / 14, 1 / 2))
    assert (averaged.fractions().pairwise, averaged.fractions().best_of_n) == pytest.approx((5 / 8, 1 / 3))


@pytest.mark.parametrize("averages_sources", [False, True])
def test_a_row_never_gains_by_leaving_preferences_unanswered(averages_sources):
    items = [RankItem("easy", "goal 1", 2), RankItem("easy", "goal 2", 2), RankItem("hard", "goal 3", 2)]
    results = {
        "whole": [RankTrial(2, 1), RankTrial(2, 1), RankTrial(1, 0)],
        "part": [RankTrial(2, 1), RankTrial(2, 1), None],
    }
    scores = RankTally(items, results, averages_sources).scores()
    assert {score.overall.best_of_n.count for score in scores.values()} == {3}
    assert scores["part"].fractions().pairwise < scores["whole"].fractions().pairwise
    assert scores["part"].fractions().best_of_n == scores["whole"].fractions().best_of_n
    assert (scores["part"].unscored, scores["whole"].unscored) == (1, 0)


@pytest.mark.anyio
async def test_the_async_twin_gives_the_same_result(errands):
    options = {"ranker": First(), "limit": 10}
    result = await foreclick.bench_rank_async(errands / "S", "rules", **options)
    assert result == foreclick.bench_rank(errands / "S", "rules", **options)


@pytest.mark.anyio
async def test_a_cancelled_bench_does_not_wait_for_its_refitting(errands, monkeypatch):
    began, released, ended = Event(), Event(), Event()

    def refit(*_):
        began.set()
        released.wait(60)
        ended.set()

    monkeypatch.setattr(PreferenceSet, "out_of_fold", refit)
    bench = asyncio.create_task(foreclick.bench_rank_async(errands / "S", errands / "M", limit=5))
    assert await asyncio.to_thread(began.wait, 60)
    bench.cancel()
    await asyncio.wait([bench])
    assert bench.cancelled() and not ended.is_set()
    released.set()
