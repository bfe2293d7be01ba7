"""A small policy on disk. Weights are stored by their traits' hashes, so new traits are a new format."""

from pathlib import Path

import numpy as np

from foreclick.agents.small.chooser import Chooser
from foreclick.agents.small.goals import Wording
from foreclick.agents.small.policy import GoalReader, SmallPolicy
from foreclick.core.arrays import Arrays, new_edition, read_arrays
from foreclick.core.cards import Card


class PolicyCard(Card):
    FILE_NAME, ROLE, NOUN = "policy.json", "policy", "policy"

    arrays: str
    seed: int
    per_template: int | None = None
    wordings: list[Wording]
    recipes: dict[str, list[str]]


def save_policy(policy: SmallPolicy, folder: Path, seed: int, per_template: int | None) -> None:
    reader, choosers = policy.reader, {"moves": policy.moves, "texts": policy.texts}
    arrays = {name: each.weights.astype(np.float16) for name, each in choosers.items()}
    with new_edition(folder, "policy", arrays) as name:
        PolicyCard(
            arrays=name,
            seed=seed,
            per_template=per_template,
            wordings=reader.wordings,
            recipes=reader.recipes,
        ).save(folder)


def load_policy(folder: Path) -> SmallPolicy:
    card = PolicyCard.read(folder)

    def build(arrays: Arrays) -> SmallPolicy:
        moves, texts = (Chooser(arrays[name].astype(np.float32)) for name in ("moves", "texts"))
        return SmallPolicy(GoalReader(card.wordings, card.recipes), moves, texts)

    return read_arrays(folder / f"policy-{card.arrays}.npz", build)
