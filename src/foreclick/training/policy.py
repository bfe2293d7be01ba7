"""`train policy`: from a store's successes to a folder that holds a small policy."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from foreclick.agents.small.folder import PolicyCard, save_policy
from foreclick.core.errors import ForeclickError
from foreclick.core.progress import progress
from foreclick.core.text import digest
from foreclick.core.types import Trajectory
from foreclick.datasets.goals import goal_key, reserved_goals
from foreclick.store import Store
from foreclick.training.imitation import fit_policy, lessons_in, reader_for

_MOST_STEPS = 20_000  # What the weights have room for. Each takes about 25 kB while training.


@dataclass(frozen=True)
class PolicyReport:
    """`out_of_reach` counts the steps whose action the policy has no way to write, such as a long sum."""

    out: str
    demonstrations: int
    steps: int
    out_of_reach: int
    wordings: int


def train_policy(
    store: str | Path, out: str | Path, *, per_template: int | None = None, seed: int = 0
) -> PolicyReport:
    """Imitate the shortest success for each goal, except those of tasks that their suite holds out."""
    if Path(out).is_file():
        raise ForeclickError(f"{out} is a file, and a policy is a folder. Choose another `--out`.")
    PolicyCard.check_replaceable(Path(out))
    with Store(store) as source:
        shown = demonstrations(source, per_template, seed)
    reader = reader_for(shown)
    lessons = [lessons_in(each, reader) for each in progress(shown, "Reading demonstrations")]
    save_policy(fit_policy(reader, lessons, seed), Path(out), seed, per_template)
    steps = sum(bool(step.action) for each in shown for step in each.steps)
    missed = sum(each.out_of_reach for each in lessons)
    return PolicyReport(str(out), len(shown), steps, missed, len(reader.wordings))


def demonstrations(store: Store, per_template: int | None, seed: int) -> list[Trajectory]:
    """In seeded order, up to the limits."""
    templates = {goal_key(each.task.goal): each.task.template for each in store.attempts()}
    reserved, shortest = reserved_goals(store), dict[tuple[str, ...], tuple[int, int]]()
    for identifier, goal, steps in store.successes():
        if goal.strip() and goal_key(goal) not in reserved:
            # Each way of delivering its revisions is another lesson.
            ways = (f"{e.goal} {e.forgets_from is None} {e.back_to is None}" for e in store.turns(identifier))
            key = goal_key(goal), *ways
            shortest[key] = min(shortest.get(key, (steps, identifier)), (steps, identifier))
    if not shortest:
        raise ForeclickError(
            f"{store.folder} has no successful episode of a training task to imitate. Record some with "
            "`foreclick run arena --split train --policy reference`, or import trajectories with a reward."
        )
    found, taken, room = [], Counter[str](), _MOST_STEPS
    for key in sorted(shortest, key=lambda key: digest(seed, *key)):
        (steps, identifier), template = shortest[key], templates.get(key[0]) or key[0]
        taken[template] += 1
        if taken[template] <= (per_template or len(shortest)) and (room := room - steps) >= 0:
            found.append(store.trajectory(identifier))
    return found
