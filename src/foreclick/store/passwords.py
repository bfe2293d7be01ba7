"""What was typed into a password field, or proposed for one, never reaches the store."""

from collections.abc import Iterable
from dataclasses import replace

from foreclick.core.actions import Action
from foreclick.core.passwords import PASSWORD_LABEL, is_distinctive, masked
from foreclick.core.types import Candidate, Decision, Observation, Step, Trajectory


def without_passwords(trajectory: Trajectory, known: Iterable[str] = ()) -> Trajectory:
    """`known` are passwords that their field's label does not give away."""
    typed = {text for step in trajectory.steps for text in _passwords_in(step)}.union(known)
    if not typed:
        return trajectory
    distinctive = list(filter(is_distinctive, typed))
    steps = tuple(_masked_step(step, distinctive) for step in trajectory.steps)
    turns = tuple(replace(turn, goal=masked(turn.goal, distinctive)) for turn in trajectory.turns)
    return replace(trajectory, goal=masked(trajectory.goal, distinctive), steps=steps, turns=turns)


def _passwords_in(step: Step) -> list[str]:
    return [action.text for action in step.actions if _types_password(step.observation, action)]


def _types_password(seen: Observation, action: Action) -> bool:
    if action.name != "fill":
        return False
    field = seen.target_of(action)
    # A tree does not give an input's type, so the field's label has to tell.
    return field is not None and PASSWORD_LABEL.search(field.name) is not None


def _masked_step(step: Step, passwords: list[str]) -> Step:
    seen = step.observation
    tree, url, error = (masked(text, passwords) for text in (seen.tree, seen.url, seen.error))
    return Step(
        step.number,
        replace(seen, tree=tree, url=url, error=error, screenshot=None),  # A picture cannot be masked.
        step.action and _masked_action(step.action, seen, passwords),
        masked(step.thought, [*passwords, *_passwords_in(step)]),
        step.decision and _masked_decision(step.decision, seen, [*passwords, *_passwords_in(step)]),
    )


def _masked_action(action: Action, seen: Observation, passwords: list[str]) -> Action:
    hidden = [action.text] if _types_password(seen, action) else passwords
    arguments = (
        (key, masked(value, hidden) if isinstance(value, str) and not key.endswith("bid") else value)
        for key, value in action.arguments
    )
    return Action(action.name, tuple(arguments))


def _masked_decision(decision: Decision, seen: Observation, passwords: list[str]) -> Decision:
    def each(texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(masked(text, passwords) for text in texts)

    def candidate(old: Candidate) -> Candidate:
        said = old.prediction and replace(old.prediction, text=masked(old.prediction.text, passwords))
        return Candidate(
            _masked_action(old.action, seen, passwords), masked(old.thought, passwords), said, old.prior
        )

    ranking = decision.ranking and replace(decision.ranking, verdicts=each(decision.ranking.verdicts))
    candidates = tuple(map(candidate, decision.candidates))
    return replace(decision, candidates=candidates, ranking=ranking, outcomes=each(decision.outcomes))
