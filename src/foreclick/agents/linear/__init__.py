"""The policy that needs no language model. It sees the goal, the page and its own past, and nothing else.

A `scene` relates the page (`pages`) to the goal's values (`goals`). A linear `chooser` weighs the `moves`
that could come next, and their `texts`. Weights are stored by their traits' hashes, so new traits are a new
format. For a goal whose wording it was never shown, `transfer` chooses in their place.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from pydantic import Field

from foreclick.agents.linear.chooser import Choice, Chooser
from foreclick.agents.linear.goals import Goal, Wording, read_goal
from foreclick.agents.linear.moves import ANSWER, Move, Moves
from foreclick.agents.linear.scene import Scene
from foreclick.agents.linear.texts import offer_answers, offer_inputs
from foreclick.agents.linear.transfer import Transfer
from foreclick.core.actions import Action
from foreclick.core.arrays import Arrays, new_edition, read_arrays
from foreclick.core.cards import Card
from foreclick.core.types import Candidate, Context


@dataclass(frozen=True)
class GoalReader:
    """What is learned from goals and texts alone. `recipes` are by `recipe_key`."""

    wordings: list[Wording]
    recipes: dict[str, list[str]]

    def scene(self, context: Context) -> Scene:
        return Scene(self.goal(context.goal), context)

    @cached_property
    def goal(self) -> Callable[[str], Goal]:
        return lru_cache(maxsize=256)(lambda text: read_goal(text, self.wordings))

    def moves(self, scene: Scene) -> tuple[tuple[Move, ...], Choice]:
        moves, traits = zip(*Moves(scene), strict=True)
        return moves, Choice.of(scene.situation, traits)

    def texts(self, scene: Scene, move: Move) -> tuple[tuple[str, ...], Choice] | None:
        is_answer = move.verb == ANSWER
        recipes = self.recipes.get(recipe_key(scene.goal, is_answer), [])
        offered = offer_answers(scene, recipes) if is_answer else offer_inputs(scene, move.line, recipes)
        if not (options := list(offered)):
            return None
        texts, traits = zip(*options, strict=True)
        return texts, Choice.of(scene.situation, traits)


def recipe_key(goal: Goal, is_answer: bool) -> str:
    return f"{goal.kind} {'answer' if is_answer else 'typed'}"


@dataclass(frozen=True)
class SmallPolicy:
    """Proposes the likeliest moves, each with its likeliest texts.

    `lessons` counts the episodes that it learnt each wording from. A policy of format 1 has no `transfer`.
    """

    reader: GoalReader
    moves: Chooser
    texts: Chooser
    transfer: Transfer | None = None
    lessons: Mapping[int, int] = field(default_factory=dict)

    async def propose(self, context: Context, count: int) -> list[Candidate]:
        return self.likeliest(context, count)

    def likeliest(self, context: Context, count: int) -> list[Candidate]:
        goal = self.reader.goal(context.goal)
        lessons = 0 if goal.kind is None else self.lessons.get(goal.kind, 0)
        doubt = 1 / (1 + 2 * lessons) if self.transfer else 0
        taught = self._taught(context, count) if doubt < 1 else {}
        guessed = self.transfer.chances(goal, context) if self.transfer else {}
        found = {e: (1 - doubt) * taught.get(e, 0) + doubt * guessed.get(e, 0) for e in taught | guessed}
        best = sorted(found, key=lambda action: -found[action])[:count]
        return [Candidate(action, prior=float(found[action])) for action in best]

    def _taught(self, context: Context, count: int) -> dict[Action, float]:
        scene = self.reader.scene(context)
        moves, choice = self.reader.moves(scene)
        chances = self.moves.chances(choice)
        found: dict[Action, float] = defaultdict(float)
        for at in np.argsort(-chances, kind="stable"):
            if len(found) >= count and sorted(found.values())[-count] >= chances[at]:
                break
            for text, share in self._texts(scene, moves[at]):
                found[moves[at].action(scene, text)] += chances[at] * share
        return found

    def _texts(self, scene: Scene, move: Move) -> Iterator[tuple[str, float]]:
        if not move.takes_text:
            yield "", 1.0
        elif offered := self.reader.texts(scene, move):
            texts, choice = offered
            chances = self.texts.chances(choice)
            yield from ((texts[at], chances[at]) for at in np.argsort(-chances, kind="stable")[:12])


class PolicyCard(Card):
    FILE_NAME, ROLE, NOUN = "policy.json", "policy", "policy"

    version: int = 2
    arrays: str
    seed: int
    per_template: int | None = None
    wordings: list[Wording]
    recipes: dict[str, list[str]]
    lessons: dict[int, int] = Field(default_factory=dict)


def save_policy(policy: SmallPolicy, folder: Path, seed: int, per_template: int | None) -> None:
    wordings, recipes = policy.reader.wordings, policy.reader.recipes
    choosers = {"moves": policy.moves, "texts": policy.texts}
    arrays = {name: each.weights.astype(np.float16) for name, each in choosers.items()}
    with new_edition(
        folder, "policy", arrays | (policy.transfer.as_arrays() if policy.transfer else {})
    ) as name:
        PolicyCard(
            arrays=name,
            seed=seed,
            per_template=per_template,
            wordings=wordings,
            recipes=recipes,
            lessons=dict(policy.lessons),
        ).save(folder)


def load_policy(folder: Path) -> SmallPolicy:
    card = PolicyCard.read(folder)

    def build(arrays: Arrays) -> SmallPolicy:
        moves, texts = (Chooser(arrays[name].astype(np.float32)) for name in ("moves", "texts"))
        return SmallPolicy(
            GoalReader(card.wordings, card.recipes), moves, texts, Transfer.from_arrays(arrays), card.lessons
        )

    return read_arrays(folder / f"policy-{card.arrays}.npz", build)
