"""Print predictions that are drawn at random, each beside what happened, and say how long they took."""

import argparse
import asyncio
import random
from statistics import median
from time import process_time

from foreclick.core.changes import describe_change
from foreclick.core.data_changes import describe_data
from foreclick.core.tree import parse_tree
from foreclick.core.types import Split
from foreclick.datasets.graph import branches
from foreclick.datasets.splits import split_edges
from foreclick.evaluation.matching.evaluator import action_in_words
from foreclick.store import StoreFolder
from foreclick.world_models.load import load_world_model


async def main(folder: str, name: str, split: Split, count: int) -> None:
    model, seconds, lines = load_world_model(name), [], []
    with StoreFolder(folder) as store:
        drawn = random.Random(0).sample(branches(split_edges(store.edges(), split)["test"]), count)
        for number, each in enumerate((store.transition(branch.edge) for branch in drawn), 1):
            began = process_time()
            said = await model.predict(each.context, each.action)
            seconds.append(process_time() - began)
            lines.append(len(parse_tree(each.before.tree).nodes))
            print(f"{number}. {action_in_words(each)}\n   predicted: {said.text}")
            print(f"   happened: {describe_change(each)} {describe_data(each.after.changes)}")
    print(
        f"The median prediction took {1000 * median(seconds):.1f} ms, on a page of {median(lines):.0f} lines."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("model")
    parser.add_argument("--split", default="all", choices=["all", "page", "state"])
    parser.add_argument("--count", type=int, default=50)
    given = parser.parse_args()
    asyncio.run(main(given.store, given.model, Split(given.split), given.count))
