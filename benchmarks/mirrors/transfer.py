"""Does a world model that has explored only a mirror beat echo on its source?

It needs the mirror that measure.py left in WORK. The same command resumes.
"""

import argparse
from pathlib import Path

from sources import running

import foreclick
from foreclick.core.errors import Unscored
from foreclick.evaluation.matching.tables import print_match
from foreclick.llm.roles import Roles
from foreclick.world_models.load import open_world_model, read_world_card


class Unseen:
    """A mirror's states are its source's, so those that the model was trained on are left out."""

    def __init__(self, folder: Path) -> None:
        self.model, self.seen = open_world_model(folder, Roles()), set(read_world_card(folder).trained_states)

    async def predict(self, context, action):
        if context.observation.parsed.key in self.seen:
            raise Unscored("model", "it was trained on this state")
        return await self.model.predict(context, action)


def measure(name: str, work: Path, budget: int) -> None:
    folder, everything = work / f"{name}.transfer", foreclick.Split("all")
    if not (model := folder / "memory").exists():
        foreclick.explore(str(work / name), folder / "mirror", budget=budget, seed=0)
        foreclick.train_world(folder / "mirror", model, split=everything)
    if not (done := folder / "explored").exists():
        with running(name, work) as source:
            foreclick.explore(
                source.url, folder / "source", budget=budget, seed=1, rate=1000, login=source.login
            )
        done.touch()
    models = {"memory": Unseen(model), "rules": "rules"}
    print_match(foreclick.bench_match(folder / "source", models, split=everything))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--site", default="mkdocs")
    parser.add_argument("--budget", type=int, default=300, help="Actions on each side.")
    arguments = parser.parse_args()
    measure(arguments.site, arguments.work.resolve(), arguments.budget)
