"""What carries over to goals and sites that the small policy was never shown.

A small network (`scorer`) rates the `moves`, `answers` and `ends` by how they stand to the `progress` with
the goal. It learns from the same episodes as the linear model. A change of its measures is a new format.
"""

from collections import defaultdict
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from foreclick.agents.linear.goals import Goal
from foreclick.agents.linear.moves import ANSWER
from foreclick.agents.linear.scene import Scene
from foreclick.agents.linear.transfer.answers import describe_answers
from foreclick.agents.linear.transfer.ends import ENDINGS, MET, describe_end
from foreclick.agents.linear.transfer.moves import describe_moves
from foreclick.agents.linear.transfer.progress import Progress, with_codes
from foreclick.agents.linear.transfer.scorer import Scorer
from foreclick.core.actions import Action
from foreclick.core.arrays import Arrays
from foreclick.core.types import Context

_MOST_MOVES, _MOST_ANSWERS, _WORTH_ANSWERING = 60, 12, 1e-3


def progress_with(goal: Goal, context: Context) -> Progress:
    return Progress(Scene(with_codes(goal), context))


@dataclass(frozen=True)
class Transfer:
    """A scorer is None if the episodes that it would have learnt from had no such choice."""

    moves: Scorer
    answers: Scorer | None
    ends: Scorer | None

    def chances(self, goal: Goal, context: Context) -> dict[Action, float]:
        """Return the likeliest actions, with their chances."""
        progress, found = progress_with(goal, context), defaultdict[Action, float](float)
        offered, options = describe_moves(progress)
        chances = self.moves.chances(options)
        for at, (move, _) in enumerate(offered):
            if self.ends and move.verb in ENDINGS:
                chances[at] *= self.ends.chances(describe_end(progress, move.verb))[MET]
        for at in np.argsort(-chances, kind="stable")[:_MOST_MOVES]:
            move, text = offered[at]
            if move.verb != ANSWER:
                found[move.action(progress.scene, text)] += chances[at]
            elif chances[at] > _WORTH_ANSWERING and self.answers and (pieces := describe_answers(progress)):
                shares = self.answers.chances(pieces[1])
                for each in np.argsort(-shares, kind="stable")[:_MOST_ANSWERS]:
                    found[move.action(progress.scene, pieces[0][each])] += chances[at] * shares[each]
        return found

    def as_arrays(self) -> Arrays:
        parts = (each.as_arrays(f"transfer_{name}") for name, each in vars(self).items() if each)
        return {name: array for each in parts for name, array in each.items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self | None:
        moves, answers, ends = (Scorer.from_arrays(arrays, f"transfer_{each.name}") for each in fields(cls))
        return cls(moves, answers, ends) if moves else None
