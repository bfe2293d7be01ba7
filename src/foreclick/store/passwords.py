"""What was typed into a password field never reaches the store."""

import re
from dataclasses import replace

from foreclick.core.actions import Action
from foreclick.core.types import Step, Trajectory

# A tree does not give an input's type, so the field's label has to tell.
_PASSWORD_LABEL = re.compile(r"pass(word|phrase|code)", re.IGNORECASE)
# Shorter ones are masked only where they were typed: they also occur by chance. So does the word itself.
_SHORTEST_DISTINCTIVE = 6


def without_passwords(trajectory: Trajectory) -> Trajectory:
    typed = {step.action.text for step in trajectory.steps if step.action and _types_password(step)}
    if not typed:
        return trajectory
    distinctive = [
        password
        for password in sorted(typed, key=len, reverse=True)
        if len(password) >= _SHORTEST_DISTINCTIVE and not _PASSWORD_LABEL.fullmatch(password)
    ]
    steps = tuple(_masked_step(step, distinctive) for step in trajectory.steps)
    return replace(trajectory, goal=_masked(trajectory.goal, distinctive), steps=steps)


def _types_password(step: Step) -> bool:
    if step.action is None or step.action.name != "fill":
        return False
    field = step.observation.target_of(step.action)
    return field is not None and _PASSWORD_LABEL.search(field.name) is not None


def _masked_step(step: Step, passwords: list[str]) -> Step:
    seen, action = step.observation, step.action
    if action:
        hidden = [action.text] if _types_password(step) else passwords
        arguments = (
            (key, _masked(value, hidden) if isinstance(value, str) and not key.endswith("bid") else value)
            for key, value in action.arguments
        )
        action = Action(action.name, tuple(arguments))
    tree, url, error = (_masked(text, passwords) for text in (seen.tree, seen.url, seen.error))
    return Step(
        step.number, replace(seen, tree=tree, url=url, error=error), action, _masked(step.thought, passwords)
    )


def _masked(text: str, passwords: list[str]) -> str:
    for password in passwords:
        text = text.replace(password, "•" * len(password))
    return text
