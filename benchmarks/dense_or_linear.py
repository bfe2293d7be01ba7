"""Do dense branches teach more than linear trajectories of as many steps? And what of an unseen site?

Every stage is kept in the folder, so the same command resumes.
"""

import argparse
import asyncio
import json
from dataclasses import replace
from itertools import count
from pathlib import Path
from time import perf_counter
from unittest.mock import patch

import foreclick
from foreclick.agents.baselines import AtRandom
from foreclick.arena.reference import Reference
from foreclick.arena.suite import TEMPLATES
from foreclick.core.types import Step, Trajectory
from foreclick.datasets.graph import branches, decision_points
from foreclick.environment.episode import Episode
from foreclick.evaluation.matching.tables import print_match
from foreclick.store import StoreFolder
from foreclick.suites import load_suite

SITES = ("shop", "forum", "dev")
EVERYTHING = foreclick.Split("all")
RANDOM_BRANCHES, TASKS_A_ROUND = 3, 12


def explored(folder: Path, site: str, budget: int) -> int:
    """The steps that the browser took, which include the walks back to each state."""
    cost = folder / f"dense-{site}.json"
    if not cost.exists():
        began = perf_counter()
        with patch.object(foreclick.Page, "step", autospec=True, side_effect=foreclick.Page.step) as step:
            foreclick.explore(site, folder / f"dense-{site}", budget=budget)
        cost.write_text(json.dumps({"steps": step.call_count, "seconds": round(perf_counter() - began)}))
    return json.loads(cost.read_text())["steps"]


def linear(runs: Path, policy: str, site: str, steps: int) -> list[Trajectory]:
    """Episodes of training tasks, of which the last is cut where the steps run out."""
    suite = load_suite("arena")
    tasks = suite.choose("train", [f"{site}.*"], None, 0)
    kept = []
    for first in range(0, len(tasks), TASKS_A_ROUND):
        batch = tasks[first : first + TASKS_A_ROUND]
        foreclick.run(batch, runs, policy=policy)
        with StoreFolder(runs) as store:
            for task in batch:
                for episode in store.trajectories(f"run/{policy}/0/{task.id}/"):
                    kept.append(replace(episode, steps=episode.steps[: steps + 1]))
                    if (steps := steps - (len(kept[-1].steps) - 1)) == 0:
                        return kept
    raise SystemExit(f"The training tasks of {site} are {steps} steps short. Lower --budget.")


def stored(folder: Path) -> list[Trajectory]:
    with StoreFolder(folder) as store:
        return list(store.trajectories())


def trained(folder: Path, name: str, trajectories: list[Trajectory]) -> set[str]:
    """Returns the states that the model has seen an action from."""
    with StoreFolder(folder / f"{name}.store", create=True) as store:
        store.add(trajectories)
        edges = store.edges()
    print(
        f"{name}: {len(branches(edges))} distinct transitions, {len(decision_points(edges))} decision points"
    )
    foreclick.train_world(folder / f"{name}.store", folder / name, split=EVERYTHING)
    return {edge.state for edge in edges}


async def branched(episode: Episode, wanted: str) -> list[Trajectory]:
    """The action that the task needs, and a few at random, each in a fork."""
    context, actions = episode.context, {wanted}
    for seed in range(1, 5 * RANDOM_BRANCHES):
        action = await AtRandom(seed).act(context)
        if len(actions) <= RANDOM_BRANCHES and not action.startswith("stop"):
            actions.add(action)
    # A gap in the numbers keeps the last action as history, and makes no transition of it.
    earlier, found = [replace(step, number=0) for step in episode.trajectory().steps[-2:-1]], []
    for action in map(foreclick.parse_action, sorted(actions)):
        if action.reaches_page:
            async with episode.page.fork() as fork:
                steps = *earlier, Step(2, context.observation, action), Step(3, await fork.step(action), None)
            found.append(replace(episode.trajectory(), steps=steps))
    return found


async def gather_test(folder: Path, site: str, known: set[str], states: int) -> None:
    """Branches at the states where a perfect agent stands on unseen tasks, unless any model has seen them."""
    suite = load_suite("arena")
    tasks = suite.choose("unseen-instances", [f"{site}.*"], None, 0)
    found, turn = {}, count()
    async with foreclick.Browser() as browser:
        for task in tasks:
            async with browser.episode(task) as episode:
                policy = Reference(TEMPLATES[task.template], task, browser.arena)
                while not episode.done and len(found) < states:
                    action, state = await policy.act(episode.context), episode.context.observation.parsed.key
                    if state not in known and state not in found and next(turn) % 2 == 0:
                        try:
                            found[state] = await branched(episode, action)
                        except foreclick.ForkError as error:
                            print(
                                f"Left out: {task.id} after {len(episode.context.history)} actions. {error}"
                            )
                    await episode.step(action)
            if len(found) == states:
                break
    with StoreFolder(folder, create=True) as store:
        store.add(each for group in found.values() for each in group)


class Stranger:
    """For each site, the model that was trained on the others."""

    def __init__(self, folder: Path, test: list[Trajectory]) -> None:
        models = {site: foreclick.load_world_model(folder / f"without-{site}") for site in SITES}
        self._by_goal = {each.goal: models[each.site] for each in test}

    async def predict(self, context: foreclick.Context, action: foreclick.Action) -> foreclick.Prediction:
        return await self._by_goal[context.goal].predict(context, action)


def main(folder: Path, runs: Path, budget: int, states: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    steps = {site: explored(folder, site, budget) for site in SITES}
    print(f"Browser steps for each way of gathering: {steps}")
    dense = [each for site in SITES for each in stored(folder / f"dense-{site}")]
    known = trained(folder, "dense", dense)
    for policy in ("random", "reference"):
        episodes = [each for site in SITES for each in linear(runs, policy, site, steps[site])]
        known |= trained(folder, f"linear-{policy}", episodes)
    for site in SITES:
        trained(folder, f"without-{site}", [each for each in dense if each.site != site])
        if not (folder / f"test-{site}").exists():
            asyncio.run(gather_test(folder / f"test-{site}", site, known, states))
    test = [each for site in SITES for each in stored(folder / f"test-{site}")]
    with StoreFolder(folder / "test", create=True) as store:
        store.add(test)
    models = {
        "rules": "rules",
        "unseen site": Stranger(folder, test),
        **{name: folder / name for name in ("linear-random", "linear-reference", "dense")},
    }
    print_match(foreclick.bench_match(folder / "test", models, split=EVERYTHING))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--runs", type=Path, help="A store of `foreclick run arena`, whose episodes are reused."
    )
    parser.add_argument("--budget", type=int, default=200, help="Actions to explore on each site.")
    parser.add_argument("--states", type=int, default=40, help="Test states on each site.")
    given = parser.parse_args()
    main(given.folder, given.runs or given.folder / "runs", given.budget, given.states)
