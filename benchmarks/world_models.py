"""How `memory` fares away from what it was trained on, and what its two objectives each buy.

`M` is a model from `foreclick train world STORE --split page`. Every part asks the questions of that split.
"""

import argparse
import asyncio
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from foreclick.core.actions import Action
from foreclick.core.changes import describe, within
from foreclick.core.protocols import WorldModel
from foreclick.core.text import digest
from foreclick.core.types import Context, Prediction, Split, Transition
from foreclick.datasets.deployments import Redeployment
from foreclick.datasets.graph import decision_points
from foreclick.datasets.questions import Question, questions
from foreclick.datasets.splits import split_edges
from foreclick.evaluation.matching.evaluator import MatchEvaluator
from foreclick.evaluation.matching.metrics import CHANCE, MatchTally
from foreclick.evaluation.matching.truth import truth_scores
from foreclick.evaluation.ranking.bench import bench_rank
from foreclick.evaluation.ranking.tables import print_rank
from foreclick.judges.load import open_judge
from foreclick.llm.roles import Roles
from foreclick.rankers.preferences.load import load_preferences
from foreclick.reports.intervals import Estimate
from foreclick.reports.tables import percent
from foreclick.store import StoreFolder
from foreclick.world_models.general import General, without_effect
from foreclick.world_models.general.facts import RatedFact, Rating
from foreclick.world_models.general.wording import put_in_words
from foreclick.world_models.memory import Memory
from foreclick.world_models.memory.entries import MemoryEntries
from foreclick.world_models.memory.recall import Recall
from foreclick.world_models.train.memory import fit_memories

PHRASES_CHARS, REHEARSED = 260, 2000


@dataclass(frozen=True)
class Worded:
    """One memory's rated facts, put in words in some way. The ways share `ratings`."""

    memory: Memory
    ratings: dict[object, Rating]
    word: Callable[[Rating], Prediction]

    async def predict(self, context: Context, action: Action) -> Prediction:
        if certain := without_effect(context, action):
            return certain
        key = context.observation.tree, context.history[-1:], action
        if key not in self.ratings:
            self.ratings[key] = self.memory.rate(context, action)
        return self.word(self.ratings[key])


def by_one_score(score: Callable[[RatedFact], float]) -> Callable[[Rating], Prediction]:
    """State plainly, in the same room, the facts that one forest alone puts above even odds."""

    def word(rating: Rating) -> Prediction:
        best = [each.fact for each in sorted(rating.facts, key=score, reverse=True) if score(each) > 0.5]
        effects = (each for each in rating.facts if each.fact.kind == "effect")
        effect, first = max(effects, key=lambda each: each.truth).fact.text, dict(reversed(best))
        phrases = within((text for kind, text in best if kind == "shows"), PHRASES_CHARS)
        return Prediction(describe(effect, first.get("title", ""), first.get("address", ""), phrases))

    return word


def objectives(memory: Memory) -> dict[str, WorldModel]:
    ways = {
        "tells apart": by_one_score(lambda each: each.match),
        "describes": by_one_score(lambda each: each.truth),
        "both, as shipped": put_in_words,
    }
    ratings: dict[object, Rating] = {}
    return {name: Worded(memory, ratings, word) for name, word in ways.items()}


def without_site(memory: Memory, site: str) -> Memory:
    kept = [at for at, each in enumerate(memory.recall.recollections) if each.site != digest(site)[:8]]
    entries = MemoryEntries.of(memory.recall.recollections[at] for at in kept)
    return Memory(Recall(entries, memory.recall.signatures[kept]), None, memory.masking)


def redeployed(question: Question, other: Redeployment) -> Question:
    taken, candidates = question.transition, tuple(map(other.page, question.candidates))
    context = replace(taken.context, observation=other.page(taken.before))
    transition = Transition(context, other.action(taken.action), candidates[question.answer])
    return replace(question, transition=transition, candidates=candidates)


async def report(
    title: str, runs: Iterable[tuple[Mapping[str, WorldModel], list[Question]]], judges: list[str]
) -> None:
    panel, trials, checked = {name: open_judge(name, Roles(None, None)) for name in judges}, [], {}
    for models, asked in runs:
        evaluator = MatchEvaluator(models, panel)
        await evaluator.ask(asked)
        trials, checked = trials + evaluator.trials, checked | evaluator.checked
    scores = MatchTally(trials, judges).scores()
    print(f"{title}: {len(trials):,} questions")
    for model, truth in truth_scores(checked).items():
        figures = {judge: scores[judge][model].overall for judge in judges}
        figures |= {
            "false": truth.false_plain,
            "true and new": truth.true_and_new,
            "hedged": truth.hedged_held,
        }
        if model != CHANCE:
            print(f"  {model:22}", "; ".join(f"{name} {shown(each)}" for name, each in figures.items()))


def shown(figure: Estimate | None) -> str:
    cell = percent(figure)
    return f"{cell.text} ({cell.interval})" if cell.interval else cell.text


def main(folder: Path, model: Path, parts: list[str], part: str, judges: list[str]) -> None:
    memory = Memory.load(model)
    with StoreFolder(folder) as store:
        edges = store.edges()
        asked = list(questions(store, decision_points(split_edges(edges, Split("page"))[part])))
        by_site = {
            site: [each for each in asked if each.site == site] for site in {each.site for each in asked}
        }
        if "site" in parts:
            runs = (({"memory": without_site(memory, site)}, own) for site, own in sorted(by_site.items()))
            asyncio.run(report("Each site left out", runs, judges))
        if "deployment" in parts:
            others = {site: Redeployment.of(store, [e for e in edges if e.site == site]) for site in by_site}
            moved = [redeployed(each, others[each.site]) for each in asked]
            asyncio.run(
                report("Another deployment", [({"memory": memory, "general": General()}, moved)], judges)
            )
        if "objectives" in parts:
            asyncio.run(report("Objectives", [(objectives(memory), asked)], judges))
        if "ranking" not in parts:
            return
        # Ranking holds out goals and not pages, so its memory is fitted again without those goals.
        goals = load_preferences(folder, 0).split
        firsts = {edge.trajectory: edge for edge in edges}
        learnt = {
            at for at, e in firsts.items() if goals.part_of(store.transition(e).context.goal) == "train"
        }
        [memory] = fit_memories(store, [[edge for edge in edges if edge.trajectory in learnt]], 0, REHEARSED)
    print_rank(bench_rank(folder, objectives(memory) | {"general": General()}, ranker="words", part=part))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("model", type=Path, metavar="M")
    every = ["site", "deployment", "objectives", "ranking"]
    parser.add_argument("--parts", nargs="+", choices=every, default=every)
    parser.add_argument("--part", choices=["test", "validation"], default="test")
    parser.add_argument("--judges", nargs="+", default=["lexical", "encoder"])
    given = parser.parse_args()
    main(given.store, given.model, given.parts, given.part, given.judges)
