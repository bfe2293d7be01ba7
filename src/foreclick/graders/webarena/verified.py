"""WebArena-Verified's verdict, from its own package."""

import json
import logging
from functools import cache
from importlib.util import find_spec
from typing import Any

from foreclick.core.checks import Verified
from foreclick.core.errors import ForeclickError, Unscored, how_to_install
from foreclick.core.tasks import Evidence
from foreclick.core.text import clip, legible

HAR = "har"  # The name of its reading.


def missing_package() -> str:
    if find_spec("webarena_verified"):
        return ""
    return f"WebArena-Verified is graded by its own package. {how_to_install('verified')}"


def verified_failure(check: Verified, evidence: Evidence) -> str:
    if check.needs_cookies:
        raise Unscored("grader", "this task's check reads a cookie, and Foreclick records none")
    if HAR not in evidence.readings:
        raise Unscored("grader", "the episode's requests were not recorded. Run the task again")
    package = _package(tuple(check.sites.items()))
    _check_revision(package, check)
    entries, answer = json.loads(evidence.readings[HAR])["log"]["entries"], evidence.answer
    result = package.evaluate_task(task_id=check.task_id, agent_response=answer, network_trace=entries)
    failed = [each for each in result.evaluators_results if each.status == "failure"]
    if failed:  # One failure settles it, even if another evaluator broke.
        said = [message for each in failed[0].assertions or () for message in each.assertion_msgs or ()]
        return f"{failed[0].evaluator_name} failed: {_line(' '.join(said))}."
    if result.status == "error":
        errors = [result.error_msg, *(each.error_msg for each in result.evaluators_results)]
        raise Unscored("grader", f"webarena-verified failed: {_line(' '.join(filter(None, errors)))}")
    return ""


@cache
def _package(sites: tuple[tuple[str, str], ...]) -> Any:
    if problem := missing_package():
        raise ForeclickError(problem)
    from webarena_verified.api import WebArenaVerified
    from webarena_verified.types.config import WebArenaVerifiedConfig

    logging.getLogger("WebArena-Verified").setLevel(logging.CRITICAL)  # Its errors are in its results too.
    environments = {site: {"urls": [address]} for site, address in sites}
    return WebArenaVerified(config=WebArenaVerifiedConfig(environments=environments))


def _check_revision(package: Any, check: Verified) -> None:
    """It grades by its own copy of the tasks."""
    try:
        revision = package.get_task(check.task_id).revision
    except ValueError:
        revision = None
    if revision != check.revision:
        raise Unscored(
            "grader",
            f"webarena-verified does not have revision {check.revision} of task {check.task_id}. "
            "Use the task file of the installed release",
        )


def _line(text: str) -> str:
    return clip(legible(text), 300).rstrip(".")
