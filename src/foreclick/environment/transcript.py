"""The steps of an episode so far, and the rule for when an answer is final. It needs no browser."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from foreclick.core.actions import Action
from foreclick.core.checks import ProgramHtml, StateCheck, UrlMatch
from foreclick.core.data_changes import no_changes_like
from foreclick.core.tasks import IMPOSSIBLE, RESTATE, Task
from foreclick.core.types import Context, Observation, Step, Trajectory, Turn
from foreclick.graders.bare import is_bare


@dataclass
class Transcript:
    """The last step is the one that the agent stands at. It has an action only if that ended the episode."""

    steps: list[Step]
    turns: tuple[Turn, ...] = ()
    answer: str | None = None
    first_answer: str | None = None  # One that the agent was asked to restate.
    # Apart from the steps, so that only a policy with vision is shown one.
    pictures: dict[int, Observation] = field(default_factory=dict)

    @property
    def seen(self) -> Observation:
        return self.steps[-1].observation

    def copy(self) -> Self:
        return replace(self, steps=list(self.steps), pictures={})

    def amend(self, **fields: Any) -> None:
        self.steps[-1] = replace(self.steps[-1], **fields)

    def add(self, action: Action | None, seen: Observation) -> None:
        self.amend(action=action)
        self.steps.append(Step(len(self.steps), seen, None))

    def add_picture(self, picture: Observation) -> None:
        self.pictures[len(self.steps) - 1] = picture

    def refuse(self, action: Action, error: str) -> None:
        """Record an action that never reached the page."""
        changes = no_changes_like(self.seen.changes)
        self.add(
            action, replace(self.seen, error=error, dialogs=(), downloads=(), blocked=(), changes=changes)
        )

    def give_answer(self, action: Action, task: Task) -> None:
        """Take it as final, or ask once for the value alone."""
        text = IMPOSSIBLE if action.name == "report_infeasible" else action.text
        if (
            self.first_answer is None
            and task.answer_form
            and not is_bare(text, task.request(len(self.turns)))
        ):
            self.first_answer = text
            self.refuse(action, RESTATE)
        else:
            self.answer = text
            self.amend(action=action)

    def can_skip_restating(self, task: Task) -> bool:
        """Return whether the agent has just been asked to restate an answer that no check reads."""
        was_just_asked = self.answer is None and self.seen.error == RESTATE
        is_unread = all(isinstance(each, StateCheck | UrlMatch | ProgramHtml) for each in task.all_checks)
        return was_just_asked and is_unread and all(each.checks for each in task.constraints)

    def is_out_of_steps(self, task: Task) -> bool:
        """An answer that the agent was asked to restate uses up no step."""
        taken = sum(bool(step.action) for step in self.steps[:-1])
        return taken - (self.first_answer is not None) >= task.max_steps

    def trajectory(self, task: Task, pictures: int = 0) -> Trajectory:
        """Return the steps, of which the last `pictures` have their screenshots."""
        steps = list(self.steps)
        for at, picture in self.pictures.items():
            if len(steps) - at <= pictures:
                seen = replace(steps[at].observation, screenshot=picture.screenshot, boxes=picture.boxes)
                steps[at] = replace(steps[at], observation=seen)
        return Trajectory("", "", task.goal, tuple(steps), turns=self.turns)

    def context(self, task: Task, pictures: int = 0) -> Context:
        return replace(self.trajectory(task, pictures).context(-1), answer_form=task.answer_form)
