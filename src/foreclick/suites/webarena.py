"""Rows of WebArena, of its Lite subset and of WebArena-Verified, as tasks at the user's addresses."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from foreclick.core.checks import Check, ProgramHtml, StringMatch, UrlMatch, Verified
from foreclick.core.errors import ForeclickError
from foreclick.core.tasks import IMPOSSIBLE, Task
from foreclick.graders.webarena.live_page import parse_call
from foreclick.graders.webarena.settings import (
    WebArenaSettings,
    missing_address,
    missing_for_shop,
    placeholder,
)
from foreclick.graders.webarena.upstream import OR
from foreclick.graders.webarena.verified import missing_package

_AND = " |AND| "
_WITH_LOGINS = frozenset({"gitlab", "reddit", "shopping", "shopping_admin"})
_ANSWER_FORM = """\
When you stop, answer with one JSON object that has these fields:
"task_type": "RETRIEVE" if the goal asks for information, "MUTATE" if for a change, "NAVIGATE" if for a page.
"status": "SUCCESS" or, if it cannot be done, one of "NOT_FOUND_ERROR", "ACTION_NOT_ALLOWED_ERROR", \
"PERMISSION_DENIED_ERROR", "DATA_VALIDATION_ERROR" and "UNKNOWN_ERROR".
"retrieved_data": a list of the values that were asked for, even if there is one; otherwise null."""

_Texts = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class _Contents(BaseModel, extra="forbid"):
    exact_match: str | None = None
    must_include: _Texts = ()
    fuzzy_match: _Texts = ()


class _Target(BaseModel):
    url: str
    locator: str
    prep_actions: tuple[str, ...] = ()
    required_contents: _Contents


class _Evaluation(BaseModel):
    eval_types: list[Literal["string_match", "url_match", "program_html"]] = Field(min_length=1)
    reference_answers: _Contents | None = None
    reference_url: str | None = None
    program_html: list[_Target] | None = None
    string_note: str = ""


class _TaskRow(BaseModel):
    task_id: int
    sites: list[str] = Field(min_length=1)
    intent: str = Field(min_length=1)
    intent_template_id: int | None = None

    def task(
        self,
        family: str,
        start: Sequence[str],
        checks: Sequence[Check],
        login: str | None,
        settings: WebArenaSettings,
    ) -> Task:
        sites = dict.fromkeys([*self.sites, *settings.addresses])  # An agent may look things up on any site.
        return Task(
            id=f"{family}.{'+'.join(self.sites)}.{self.task_id}",
            goal=self.intent,
            start=tuple(start),
            checks=tuple(checks),
            login=login and str(settings.logins / Path(login).name),
            allow=tuple(settings.addresses.get(site, placeholder(site)) for site in sites),
            template="" if self.intent_template_id is None else f"{family}.{self.intent_template_id}",
        )


class _WebArenaRow(_TaskRow):
    start_url: str
    storage_state: str | None = None
    old_task_id: int | None = None  # Only Lite has one.
    eval: _Evaluation


class _VerifiedRow(_TaskRow):
    start_urls: list[str]
    revision: int
    eval: list[dict[str, Any]]


def webarena_task(data: object, settings: WebArenaSettings) -> Task:
    row = _WebArenaRow.model_validate(_filled(data, settings))
    family = "webarena" if row.old_task_id is None else "lite"
    return row.task(family, row.start_url.split(_AND), list(_checks(row.eval)), row.storage_state, settings)


def verified_task(data: object, settings: WebArenaSettings) -> Task:
    row = _VerifiedRow.model_validate(_filled(data, settings))
    check = Verified(
        task_id=row.task_id,
        revision=row.revision,
        sites={site: settings.filled(placeholder(site)) for site in row.sites},
        needs_cookies=any(map(_reads_cookies, row.eval)),
    )
    row.intent += f"\n\n{_ANSWER_FORM}"
    return row.task("verified", row.start_urls, [check], _login_file(row.sites), settings)


def check_evaluators(task: Task) -> None:
    """Raises `ValueError` for one of these checks that could never fail, or never be read."""
    for check in task.all_checks:
        if isinstance(check, StringMatch | ProgramHtml):
            is_impossible = isinstance(check, StringMatch) and check.impossible_because is not None
            if check.exact_match is None and not (check.must_include or check.fuzzy_match or is_impossible):
                raise ValueError(f"{check.kind} needs exact_match, must_include or fuzzy_match.")
        if isinstance(check, ProgramHtml):
            if not check.locator and (check.exact_match is not None or check.fuzzy_match):
                raise ValueError("program_html without a locator takes only must_include.")
            try:
                parse_call(check.url)
                parse_call(check.locator)
            except ForeclickError as error:
                raise ValueError(str(error)) from None


def missing_setup(task: Task) -> str:
    """What the user has to provide before this task can run, if anything."""
    if problem := missing_address(task.model_dump_json()):
        return problem
    if (login := task.login) and not os.path.isfile(login):  # noqa: PTH113 (Path fails on too long a name)
        return f"The login {login} does not exist. Save it with `foreclick login URL --out {login}`."
    if any(isinstance(check, Verified) for check in task.all_checks):
        return missing_package()
    pages = (check for check in task.all_checks if isinstance(check, ProgramHtml))
    calls = (parse_call(text) for check in pages for text in (check.url, check.locator))
    return missing_for_shop() if any(call and call.asks_shop for call in calls) else ""


def _checks(evaluation: _Evaluation) -> Iterator[Check]:
    if "string_match" in evaluation.eval_types:
        answers = evaluation.reference_answers or _Contents()
        if answers.fuzzy_match == (IMPOSSIBLE,):
            yield StringMatch(impossible_because=evaluation.string_note)
        else:
            yield StringMatch(**dict(answers))
    if "url_match" in evaluation.eval_types:
        if not evaluation.reference_url:
            raise ValueError("url_match needs a `reference_url`.")
        yield UrlMatch(any_of=tuple(evaluation.reference_url.split(OR)))
    if "program_html" in evaluation.eval_types:
        for each in evaluation.program_html or ():
            contents = dict(each.required_contents)
            yield ProgramHtml(
                url=each.url, locator=each.locator.strip(), prep_actions=each.prep_actions, **contents
            )


def _filled(data: object, settings: WebArenaSettings) -> object:
    if isinstance(data, dict):
        return {key: _filled(value, settings) for key, value in data.items()}
    if isinstance(data, list):
        return [_filled(item, settings) for item in data]
    return settings.filled(data) if isinstance(data, str) else data


def _reads_cookies(evaluator: dict[str, Any]) -> bool:
    match evaluator:
        case {"expected": {"response_cookies": _} | {"headers": {"Cookie": _} | {"cookie": _}}}:
            return True
    return False


def _login_file(sites: Sequence[str]) -> str | None:
    """As WebArena names it. Its forum and shop cannot share one, and their tasks only read the shop."""
    names = sorted(_WITH_LOGINS.intersection(sites) - ({"shopping"} if "reddit" in sites else set()))
    return f"{'.'.join(names)}_state.json" if names else None
