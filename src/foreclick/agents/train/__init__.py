"""`train policy`: from a store's successes to a folder that holds a small policy."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from foreclick.agents.linear import GoalReader, PolicyCard, SmallPolicy, recipe_key, save_policy
from foreclick.agents.linear.chooser import ChoiceExample, Chooser
from foreclick.agents.linear.goals import Wording, find_wordings, read_goal
from foreclick.agents.linear.moves import is_equivalent, is_move
from foreclick.agents.linear.texts import make_recipe
from foreclick.agents.loops import is_worth_imitating
from foreclick.agents.train.transfer import fit_transfer
from foreclick.core.errors import ForeclickError
from foreclick.core.progress import progress
from foreclick.core.text import digest
from foreclick.core.types import Trajectory
from foreclick.datasets.privacy import Privacy
from foreclick.datasets.splits import goal_key, reserved_goals
from foreclick.store import StoreFolder

_MOST_STEPS = 20_000  # What the weights have room for. Each takes about 25 kB while training.
_GOALS_FOR_A_RECIPE = 2
_WRITING = ("fill", "stop", "send_msg_to_user")


@dataclass(frozen=True)
class PolicyReport:
    """What `train_policy` trained on.

    Attributes:
        out: The policy's folder.
        demonstrations, steps: How many episodes it imitates, and how many actions they have.
        out_of_reach: How many of those actions it has no way to write, such as a long sum.
        wordings: How many kinds of goal it knows.
    """

    out: str
    demonstrations: int
    steps: int
    out_of_reach: int
    wordings: int


def train_policy(
    store: str | Path, out: str | Path, *, per_template: int | None = None, seed: int = 0
) -> PolicyReport:
    """Train a small policy, which needs no language model, to imitate the shortest success for each goal.

    Args:
        store: The store's folder. Tasks that their suite holds out are not learned from.
        out: The policy's folder, which does not need the store afterwards.
        per_template: Learn from at most this many tasks of each template.
        seed: Seeds that sample, and the order of training.

    Raises:
        ForeclickError: If the store has no success to imitate, or `out` holds a file of the user's.
    """
    if Path(out).is_file():
        raise ForeclickError(f"{out} is a file, and a policy is a folder. Choose another `--out`.")
    PolicyCard.check_replaceable(Path(out))
    with StoreFolder(store) as source:
        shown = choose_demonstrations(source, per_template, seed)
    reader = fit_goal_reader(shown)
    examples = [read_examples(each, reader) for each in progress(shown, "Reading demonstrations")]
    save_policy(
        with_transfer(fit_policy(reader, examples, seed), shown, (), seed), Path(out), seed, per_template
    )
    steps = sum(bool(step.action) for each in shown for step in each.steps)
    missed = sum(each.out_of_reach for each in examples)
    return PolicyReport(str(out), len(shown), steps, missed, len(reader.wordings))


def choose_demonstrations(store: StoreFolder, per_template: int | None, seed: int) -> list[Trajectory]:
    """Return the shortest success for each training goal, in a seeded order and up to the limits."""
    templates = {goal_key(each.task.goal): each.task.template for each in store.episode_headings()}
    reserved, shortest = reserved_goals(store), dict[tuple[str, ...], tuple[int, int]]()
    for identifier, goal, steps in store.successes():
        if goal.strip() and goal_key(goal) not in reserved:
            # Each way of delivering its revisions is another demonstration.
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


@dataclass
class PolicyExamples:
    """The examples in one demonstration. `out_of_reach` counts actions that the policy cannot write."""

    moves: list[ChoiceExample] = field(default_factory=list)
    texts: list[ChoiceExample] = field(default_factory=list)
    out_of_reach: int = 0


def fit_goal_reader(
    demonstrations: Sequence[Trajectory], known: Sequence[Wording] = (), unsolved: Iterable[str] = ()
) -> GoalReader:
    """Learn the goals' wordings, after the `known` ones, and each text that several goals of one led to.

    Both are saved as text, so no wording or recipe holds a secret or personal data.
    """
    untried = (Trajectory("", "", goal, ()) for goal in unsolved)
    numbered = list(enumerate((*demonstrations, *untried)))
    privacy = Privacy(numbered)
    taken = [(at, each.goal_at(step.number), step.action) for at, each in numbered for step in each.steps]
    every = {said: at for at, said, _ in taken} | {e.goal: at for at, e in numbered if not e.steps}
    new = (said for said in every if read_goal(said, known).kind is None)
    masked = (privacy.masked({"goal": said}, every[said])["goal"] for said in new)
    reader = GoalReader([*known, *find_wordings(masked)], {})
    goals: dict[tuple[str, str], set[str]] = defaultdict(set)
    for at, said, action in taken:
        if action and action.text and action.name in _WRITING:
            goal = reader.goal(said)
            recipe = None if goal.kind is None else make_recipe(action.text, goal)
            if recipe and privacy.masked(recipe, at) == recipe:
                goals[recipe_key(goal, action.name != "fill"), recipe].add(said)
    for (key, recipe), users in sorted(goals.items()):
        if len(users) >= _GOALS_FOR_A_RECIPE:
            reader.recipes.setdefault(key, []).append(recipe)
    return reader


def read_failure(episode: Trajectory, reader: GoalReader) -> PolicyExamples:
    """Anything else would have been better than how it ended. Of a wrong answer, only the text was wrong."""
    last = read_examples(episode, reader, first=len(episode.steps) - 1)

    def others(examples: list[ChoiceExample]) -> list[ChoiceExample]:
        rest = ((choice, sorted(set(choice.owners.tolist()) - set(wrong))) for choice, wrong in examples)
        return [ChoiceExample(choice, right) for choice, right in rest if right]

    return PolicyExamples([] if last.texts or last.out_of_reach else others(last.moves), others(last.texts))


def read_examples(demonstration: Trajectory, reader: GoalReader, first: int = 0) -> PolicyExamples:
    examples = PolicyExamples()
    for position, step in enumerate(demonstration.steps):
        if step.action is None or position < first or not is_worth_imitating(demonstration, position):
            continue
        scene = reader.scene(demonstration.context(position))
        moves, choice = reader.moves(scene)
        right = [at for at, move in enumerate(moves) if is_move(move, step.action, scene)]
        if right:
            examples.moves.append(ChoiceExample(choice, right))
            if not (move := moves[right[0]]).takes_text:
                continue
            texts, choice = reader.texts(scene, move) or ((), choice)
            written = (move.action(scene, text) for text in texts)
            if right := [at for at, action in enumerate(written) if is_equivalent(action, step.action)]:
                examples.texts.append(ChoiceExample(choice, right))
        examples.out_of_reach += not right
    return examples


def fit_policy(
    reader: GoalReader, examples: Sequence[PolicyExamples], seed: int, start: SmallPolicy | None = None
) -> SmallPolicy:
    """Fit the weights of moves and of texts, from those of `start` if it is given."""
    of_moves = [example for each in examples for example in each.moves]
    of_texts = [example for each in examples for example in each.texts]
    moves = Chooser.fit(of_moves, seed, start.moves if start else None)
    texts = Chooser.fit(of_texts, seed, start.texts if start else None)
    return SmallPolicy(reader, moves, texts)


def with_transfer(
    policy: SmallPolicy, passed: Sequence[Trajectory], failed: Sequence[Trajectory], seed: int
) -> SmallPolicy:
    """Add the part that carries over, and count the lessons that say how far the rest can be trusted."""
    goals = (goal for each in passed for goal in {each.goal, *(turn.goal for turn in each.turns)})
    lessons = Counter(kind for goal in goals if (kind := policy.reader.goal(goal).kind) is not None)
    return replace(policy, transfer=fit_transfer(passed, failed, policy.reader, seed), lessons=lessons)
