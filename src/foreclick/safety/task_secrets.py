"""A task's secrets: how an agent types them, how the task is stored, and how it is graded without them."""

import os
import re

from foreclick.core.access import Access
from foreclick.core.actions import Action
from foreclick.core.checks import AnswerCheck, StringMatch, Verified
from foreclick.core.errors import ActionError, Unscored
from foreclick.core.tasks import Evidence, Grade, Task
from foreclick.safety.masker import (
    BULLET,
    PLACEHOLDER,
    TYPING,
    Masker,
    bullets,
    has_mask,
    is_masked,
    map_texts,
)
from foreclick.safety.origins import ANY_ORIGIN, Scope
from foreclick.safety.site_access import secrets_of

_NAMES = ("id", "template", "split", "skill", "twin_of", "login", "allow")
_GRADED = ("checks", "constraints", "condition", "revisions")
_AFTER_ORIGIN = re.compile(r"(https?://[^/?#]*)(.*)", re.DOTALL)


def secret_values(task: Task) -> dict[str, str]:
    """Return the task's `secrets` by name. One whose variable is not set is empty."""
    return {
        name: value if isinstance(value, str) else os.environ.get(value.env, "")
        for name, value in task.secrets.items()
    }


def missing_secret(task: Task) -> str:
    """Say which environment variable the task lacks, if any."""
    for name, value in task.secrets.items():
        if not isinstance(value, str) and not os.environ.get(value.env):
            return f"The secret `{name}` is read from the environment. Set {value.env}."
    return Access.of(task).missing


def learn_task(masker: Masker, task: Task) -> Masker:
    """Teach a masker the task's `secrets` and passwords, and those that its goal and revisions label."""
    for value in (*secret_values(task).values(), *secrets_of(Access.of(task).accounts)):
        masker.add(value)
    masker.learn_goal(task.request(len(task.revisions)))
    return masker


def mask_task(task: Task, masker: Masker | None = None) -> Task:
    """Return the task as it is stored. Its names and the origins of its addresses stay."""
    masker = learn_task(masker or Masker(), task)
    masked = map_texts(task, lambda text, _: masker.prose(text))
    start = tuple(_AFTER_ORIGIN.sub(lambda url: url[1] + masker.text(url[2]), each) for each in task.start)
    secrets = {name: bullets(each) if isinstance(each, str) else each for name, each in task.secrets.items()}
    kept = {name: getattr(task, name) for name in _NAMES} | {"start": start, "secrets": secrets}
    access = Access.of(task).as_stored().options
    return task if masked is task and not (secrets or access) else masked.model_copy(update=kept | access)


def with_placeholders(task: Task) -> Task:
    """Tell the agent, in the goal, what to type for each secret that the goal does not name."""
    unnamed = [name for name in task.secrets if name not in PLACEHOLDER.findall(task.goal)]
    hints = "".join(f"\nWhere the {name} is asked for, type {{{{{name}}}}}." for name in unnamed)
    return task.model_copy(update={"goal": task.goal + hints}) if hints else task


def fill_placeholders(action: Action, task: Task, url: str) -> Action:
    """Put the task's secrets into what an action types on the page at `url`.

    Raises `ActionError` on a site that the task does not name, since a page there may have asked for it.
    """
    values = secret_values(task)
    wanted = values.keys() & PLACEHOLDER.findall(action.text) if action.name in TYPING else set()
    if not wanted:
        return action
    if ANY_ORIGIN in task.allow and not Scope(task.start[0], (*task.start, *task.allow)).names(url):
        raise ActionError("A secret is typed only on a site that the task names.")
    if problem := missing_secret(task):
        raise Unscored("task", problem)
    if any(is_masked(values[name]) for name in wanted):
        raise Unscored("replay", "it typed a secret, which is never stored. Give it by `env` to replay it.")
    return map_texts(action, lambda text, _: PLACEHOLDER.sub(lambda at: values.get(at[1], at[0]), text))


def needs_secrets_to_grade(masked: Task, evidence: Evidence) -> bool:
    """Whether masking has changed a check, or an answer or a cell that a check reads."""
    checks = masked.all_checks
    reads_answer = any(isinstance(check, AnswerCheck | StringMatch | Verified) for check in checks)
    is_in_answer = reads_answer and has_mask(evidence.answer or "")
    read = {(rows.table, column) for rows in masked.all_rows for column in rows.where}
    cells = ((e.table, *cell) for e in evidence.changes for cell in (e.after or e.before or {}).items())
    is_in_cell = any((table, column) in read and has_mask(str(cell)) for table, column, cell in cells)
    return is_in_answer or is_in_cell or any(has_mask(check.model_dump_json()) for check in checks)


def lasting_grade(
    stored: Task, present: Task, evidence: Evidence, grade: Grade | str | None
) -> Grade | str | None:
    """Return the stored grade where the masked episode cannot be graded again, and otherwise None."""
    masked = mask_task(present)
    if not any(needs_secrets_to_grade(task, evidence) for task in (stored, masked)):
        return None
    if isinstance(grade, Grade) and is_masked_form(_graded_part(stored), _graded_part(present)):
        return grade
    if not has_mask(evidence.model_dump_json()) and not has_mask(_graded_part(masked)):
        return None
    return "grader: its checks need a secret, which is never stored. Run it again under another --name."


def is_masked_form(masked: str, text: str) -> bool:
    """Whether `masked` is `text`, or could be `text` with bullets for some of its parts."""
    first, *others = re.split(f"{BULLET}+", masked)
    if not others:
        return masked == text
    position = len(first)
    for part in others[:-1]:
        if (found := text.find(part, position + 1)) < 0:
            return False
        position = found + len(part)
    return text.startswith(first) and text[position + 1 :].endswith(others[-1])


def _graded_part(task: Task) -> str:
    return task.model_dump_json(include=set(_GRADED))
