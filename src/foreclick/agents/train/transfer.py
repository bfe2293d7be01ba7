"""Training the part of the small policy that carries over to new goals and sites."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile
from random import Random
from string import ascii_lowercase, digits

from foreclick.agents.linear import GoalReader
from foreclick.agents.linear.goals import read_goal
from foreclick.agents.linear.moves import ANSWER, GIVE_UP, Move, is_equivalent, is_move
from foreclick.agents.linear.pages import layout_of
from foreclick.agents.linear.scene import Scene
from foreclick.agents.linear.transfer import Transfer, progress_with
from foreclick.agents.linear.transfer.answers import describe_answers
from foreclick.agents.linear.transfer.ends import ENDINGS, MET, UNMET, describe_end
from foreclick.agents.linear.transfer.moves import describe_moves
from foreclick.agents.linear.transfer.progress import Progress, is_an_entry
from foreclick.agents.linear.transfer.scorer import OptionTable, Scorer, ScorerExample
from foreclick.agents.loops import is_worth_imitating
from foreclick.core.actions import ANSWERS, Action
from foreclick.core.progress import progress
from foreclick.core.text import digest
from foreclick.core.types import Step, Trajectory

_WEIGHT_OF_AN_END = 4  # Beside the many moments at which a goal is not yet met.
_SHIFTED = str.maketrans(ascii_lowercase + digits, f"{ascii_lowercase[1:]}a{digits[1:]}0")
_OF_A_KIND = 6  # More episodes of one kind of task say little about other kinds.


@dataclass
class TransferExamples:
    moves: list[ScorerExample] = field(default_factory=list)
    answers: list[ScorerExample] = field(default_factory=list)
    ends: list[ScorerExample] = field(default_factory=list)


def fit_transfer(
    passed: Sequence[Trajectory], failed: Sequence[Trajectory], reader: GoalReader, seed: int
) -> Transfer | None:
    """Learn every step of the `passed` episodes, and that the last of each `failed` one was wrong."""
    examples, chance, chosen = TransferExamples(), Random(seed), list(some_of_each_kind(passed, seed))
    for at, episode in enumerate(progress(chosen, "Reading what carries over")):
        for position in range(len(episode.steps)):
            add_examples(examples, episode, position, reader if at % 2 else None, has_passed=True)
        for goal in _other_goals(episode, chosen, chance) if _ending_of(episode) in ("stop", ANSWER) else ():
            state = progress_with(read_goal(goal, ()), replace(episode.context(-1), goal=goal))
            _add_end(examples, episode, state, _ending_of(episode), is_met=False)
    for episode in failed:
        add_examples(examples, episode, len(episode.steps) - 1, reader, has_passed=False)
    moves, answers, ends = (Scorer.fit(each, seed) for each in vars(examples).values())
    return Transfer(moves, answers, ends) if moves else None


def _other_goals(episode: Trajectory, others: Sequence[Trajectory], chance: Random) -> Iterator[str]:
    """Goals that the episode does not meet: its own with a value changed, and others with its values."""
    own = read_goal(episode.goal, ()).values
    for value in chance.sample(own, min(len(own), 2)):
        yield episode.goal.replace(value.text, value.text.translate(_SHIFTED))
    for other in chance.sample(others, min(len(others), 3)):
        goal = other.goal
        for theirs, ours in zip(read_goal(goal, ()).values, own, strict=False):
            goal = goal.replace(theirs.text, ours.text)
        if kind_of(other) != kind_of(episode) and (_writes(other) or _writes(episode)):
            yield goal


def _add_end(
    examples: TransferExamples, episode: Trajectory, state: Progress, ending: str, is_met: bool
) -> None:
    options, right = describe_end(state, ending), [MET if is_met else UNMET]
    examples.ends.append(ScorerExample(options, right, True, episode.site, kind_of(episode), episode.goal))


def _ending_of(episode: Trajectory) -> str:
    if not (last := episode.steps[-1].action) or last.name not in ANSWERS:
        return ""
    return GIVE_UP if last.name == "report_infeasible" else ANSWER if last.text else "stop"


def some_of_each_kind(episodes: Sequence[Trajectory], seed: int) -> Iterator[Trajectory]:
    taken = Counter[str]()
    for episode in sorted(episodes, key=lambda each: digest(seed, each.goal)):
        taken[kind := kind_of(episode)] += 1
        if taken[kind] <= _OF_A_KIND:
            yield episode


def kind_of(episode: Trajectory) -> str:
    """Tasks of one kind write the same tables or, if they only read, end on the same kind of page."""
    return f"{episode.site} {_writes(episode) or layout_of(episode.steps[-1].observation.parsed).kind}"


def _writes(episode: Trajectory) -> list[str]:
    return sorted({change.table for step in episode.steps for change in step.observation.changes or ()})


def add_examples(
    examples: TransferExamples,
    episode: Trajectory,
    position: int,
    reader: GoalReader | None,
    has_passed: bool,
) -> None:
    """Without a `reader` the goal is read as one of an unknown wording is."""
    if not (action := episode.steps[position].action) or not is_worth_imitating(episode, position):
        return

    def example(options: OptionTable, taken: list[int]) -> ScorerExample:
        right = taken if has_passed else [at for at in range(len(options.measures)) if at not in taken]
        return ScorerExample(
            options, right or taken, has_passed, episode.site, kind_of(episode), episode.goal
        )

    context = episode.context(position)
    state = progress_with(reader.goal(context.goal) if reader else read_goal(context.goal, ()), context)
    taken_ending = _ending_of(episode) if position == len(episode.steps) - 1 else ""
    for ending in ENDINGS:
        if has_passed or ending == taken_ending != ANSWER:
            is_met = has_passed and ending == taken_ending
            for _ in range(_WEIGHT_OF_AN_END if is_met else 1):
                _add_end(examples, episode, state, ending, is_met)
    offered, options = describe_moves(state)
    same = [at for at, (move, _) in enumerate(offered) if is_move(move, action, state.scene)]
    answer = next((offered[at][0] for at in same if offered[at][0].verb == ANSWER), None)
    taken = [at for at in same if offered[at][1] in ("", action.text)]
    if has_passed and taken:
        ahead = _as_good(episode, position)
        taken += [
            at
            for at, (move, text) in enumerate(offered)
            if at not in taken and _is_among(move, text, ahead, state.scene)
        ]
    if taken and (has_passed or not answer):  # A wrong answer does not show that it was too early for one.
        examples.moves.append(example(options, taken))
    if answer and (pieces := describe_answers(state)):
        written = (answer.action(state.scene, text) for text in pieces[0])
        if taken := [at for at, each in enumerate(written) if is_equivalent(each, action)]:
            examples.answers.append(example(pieces[1], taken))


def _as_good(episode: Trajectory, position: int) -> set[Action | str]:
    """The later entries of this form, whose order is free, and the addresses that the way leads to."""
    here, found = episode.steps[position].observation.parsed, set[Action | str]()
    for step in takewhile(_is_entry, episode.steps[position:]):
        found |= {step.action} if step.action and step.observation.parsed.page == here.page else set()
    for step, after in pairwise(episode.steps[position:]):
        if after.observation.changes or (_is_entry(step) and step.observation.parsed.page != here.page):
            break
        found |= {after.observation.parsed.address} - {here.address, ""}
        if step.action and step.action.name == "click" and after.observation.parsed.address != here.address:
            break
    return found


def _is_entry(step: Step) -> bool:
    if not (step.action and (node := step.observation.target_of(step.action))):
        return False
    return is_an_entry(node, step.action.text)


def _is_among(move: Move, text: str, good: set[Action | str], scene: Scene) -> bool:
    if move.verb == "click" and scene.tree.nodes[move.line].url in good:
        return True
    return bool(move.line) and move.action(scene, text) in good
