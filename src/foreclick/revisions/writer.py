"""A revised goal as one instruction, and the first action that it has outdated. A model, or exact rules."""

from collections.abc import Sequence

from foreclick.core.checks import NoSideEffects
from foreclick.core.errors import Unscored
from foreclick.core.protocols import Model
from foreclick.core.replies import tagged
from foreclick.core.revisions import Constraint, in_force
from foreclick.core.tasks import Task
from foreclick.core.text import clip
from foreclick.core.types import Message, Step
from foreclick.graders.constraints import names_any
from foreclick.graders.verdicts import MAX_CHARS, describe_actions
from foreclick.llm.context_window import complete_fitted
from foreclick.llm.prompts import escape_tags

_REWRITE = """\
Someone gave a web agent a task, and then sent updates. Where they disagree, the later one holds.

<request>
{request}
</request>

Write the task as it now stands, as one instruction. Keep every requirement that still holds, with its names \
and numbers. Drop what was taken back, and add nothing. Keep a condition as a condition. Put it between \
<instruction> and </instruction>."""
_OUTDATED = """\
A web agent took these numbered actions. Then the last update of its request arrived.

<request>
{request}
</request>

<actions>
{actions}
</actions>

Which is the first action that works towards something that the last update takes back? Write its number as \
<action>3</action>, or <action>none</action> if all of them still fit."""


def is_spelled_out(task: Task) -> bool:
    """Whether exact constraints say all of the goal. They do not if it has checks beside those of round 0."""
    has_own_checks = any(not isinstance(each, NoSideEffects) for each in task.checks)
    return all(e.checks and e.values and (e.round or not has_own_checks) for e in task.constraints)


def restate_goal(task: Task, round: int) -> str:
    """Write the goal from the constraints. It tells no more of the condition than the revision did."""
    lines = [task.goal] * (not any(each.round == 0 for each in task.constraints))
    if not task.condition or round < (task.conditional_round or 0):
        return "\n".join((*lines, *(each.text for each in in_force(task.constraints, round, "default"))))
    wanted = in_force(task.constraints, round, "default", "alternative")
    always, default, alternative = (
        [each.text for each in wanted if each.branch == branch] for branch in (None, "default", "alternative")
    )
    choice = [f"If {task.condition.text}: {' '.join(alternative) or 'Do no more.'}"]
    return "\n".join((*lines, *always, *choice, *[f"Otherwise: {' '.join(default)}"] * bool(default)))


async def rewrite_goal(model: Model, task: Task, round: int) -> str:
    """Have a model write the goal as it stands after this round."""
    prompt = _REWRITE.format(request=escape_tags(task.request(round)))
    reply = await complete_fitted(model, lambda _: [Message("user", prompt)], MAX_CHARS)
    if reply.cut_off or not (instruction := tagged(reply.text, "instruction") or reply.text.strip()):
        raise Unscored("writer", "its instruction was empty or cut off. Raise its max_tokens.")
    return instruction


def first_outdated(task: Task, round: int, past: Sequence[Step]) -> int | None:
    """The first step that names a value which this round takes back, or may take back."""
    before = in_force(task.constraints, round - 1, "default", "alternative")
    is_conditional = round == task.conditional_round
    dropped = [each for each in before if each.until == round or (is_conditional and each.branch)]
    kept = [each for each in in_force(task.constraints, round, "alternative") if each not in dropped]
    outdated = _named(dropped) - _named(kept)
    return next((step.number for step in past if names_any(step, (value for _, value in outdated))), None)


async def first_outdated_by(model: Model, task: Task, round: int, past: Sequence[Step]) -> int | None:
    def prompt(max_chars: int) -> list[Message]:
        request, actions = escape_tags(task.request(round)), escape_tags(describe_actions(past, max_chars))
        return [Message("user", _OUTDATED.format(request=request, actions=actions))]

    reply = await complete_fitted(model, prompt, MAX_CHARS)
    choices = {"none": None} | {str(step.number + 1): step.number for step in past}
    if (said := (tagged(reply.text, "action") or "").lower()) not in choices:
        raise Unscored("writer", f"it named no action in <action> tags. It said {clip(reply.text, 200)!r}")
    return choices[said]


def _named(constraints: Sequence[Constraint]) -> set[tuple[str, str | int]]:
    return {pair for each in constraints for pair in each.values.items()}
