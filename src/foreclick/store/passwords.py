"""What was typed into a password field never reaches the store."""

from dataclasses import replace

from foreclick.core.actions import Action
from foreclick.core.passwords import PASSWORD_LABEL, is_distinctive, masked
from foreclick.core.types import Step, Trajectory


def without_passwords(trajectory: Trajectory) -> Trajectory:
    typed = {step.action.text for step in trajectory.steps if step.action and _types_password(step)}
    if not typed:
        return trajectory
    distinctive = list(filter(is_distinctive, typed))
    steps = tuple(_masked_step(step, distinctive) for step in trajectory.steps)
    return replace(trajectory, goal=masked(trajectory.goal, distinctive), steps=steps)


def _types_password(step: Step) -> bool:
    if step.action is None or step.action.name != "fill":
        return False
    field = step.observation.target_of(step.action)
    # A tree does not give an input's type, so the field's label has to tell.
    return field is not None and PASSWORD_LABEL.search(field.name) is not None


def _masked_step(step: Step, passwords: list[str]) -> Step:
    seen, action = step.observation, step.action
    if action:
        hidden = [action.text] if _types_password(step) else passwords
        arguments = (
            (key, masked(value, hidden) if isinstance(value, str) and not key.endswith("bid") else value)
            for key, value in action.arguments
        )
        action = Action(action.name, tuple(arguments))
    tree, url, error = (masked(text, passwords) for text in (seen.tree, seen.url, seen.error))
    return Step(
        step.number, replace(seen, tree=tree, url=url, error=error), action, masked(step.thought, passwords)
    )
