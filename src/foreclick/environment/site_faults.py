"""Telling a failure of the site, or of its login, from a failure of the agent."""

import time
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from foreclick.browser.login import read_login
from foreclick.browser.page import Page, outages_of
from foreclick.core.checks import AnswerCheck, StringMatch
from foreclick.core.errors import Unscored
from foreclick.core.tasks import Task
from foreclick.core.tree import Tree
from foreclick.core.types import Step
from foreclick.graders.answers import gives_up
from foreclick.safety.sessions import asks_for_password, looks_signed_out, signs_out


def is_graded_by_answer(task: Task) -> bool:
    """Whether its checks read the answer, and nothing of the site."""
    return not task.constraints and all(isinstance(each, AnswerCheck | StringMatch) for each in task.checks)


def check_start(task: Task, page: Page, tree: Tree) -> None:
    """Raise `Unscored` if the first page is a server's error, or shows that the login has ended."""
    if shown := outages_of(page)[1]:
        raise _down(shown)
    if task.login and not _starts_signed_in(task, tree):
        raise _signed_out(task)


def check_end(task: Task, page: Page, answer: str | None) -> None:
    """Raise `Unscored` where even a pass could come from an outage: on an error page, or by giving up."""
    first, shown = outages_of(page)
    if shown and not is_graded_by_answer(task):
        raise _down(shown)
    if first and gives_up(answer):
        raise _down(first)


def doubt_about(task: Task, page: Page, steps: Sequence[Step], *, has_crashed: bool) -> str:
    """Name what may have made the episode fail without being the agent's doing. Empty if nothing did.

    A crash is excused only by the page that the agent was given.
    """
    first, shown = outages_of(page)
    if outage := shown if has_crashed else first:
        return str(_down(outage))
    is_signed_out = task.login and _is_sign_in_form(steps[-1].observation.parsed)
    return str(_signed_out(task)) if is_signed_out and not any(map(_leaves_on_purpose, steps)) else ""


def _starts_signed_in(task: Task, page: Tree) -> bool:
    login, host = read_login(Path(str(task.login))), f".{urlsplit(task.start[0]).hostname}"
    own = [each for each in login.cookies if host.endswith(f".{each.domain.lstrip('.')}")]
    expired = [each for each in own if 0 < each.expires < time.time()]
    # A short-lived cookie beside the session's, or beside a token in the storage, is harmless.
    has_nothing_left = len(expired) == len(own) and not any(each.has_data for each in login.origins)
    return not (_is_sign_in_form(page) or (expired and (has_nothing_left or looks_signed_out(page))))


def _is_sign_in_form(page: Tree) -> bool:
    return looks_signed_out(page) and asks_for_password(page)


def _leaves_on_purpose(step: Step) -> bool:
    if not step.action:
        return False
    target = step.observation.target_of(step.action)
    return signs_out(target.name, target.url) if target else signs_out(str(step.action.get("url") or ""))


def _down(sign: str) -> Unscored:
    return Unscored("site", f"{sign}. Give the same command when the site is back.")


def _signed_out(task: Task) -> Unscored:
    return Unscored(
        "login",
        "the site does not show a signed-in user, so the saved login has expired or is refused. "
        f"Sign in again with `foreclick login URL --out {task.login}`, and give the same command.",
    )
