"""The three evaluators, once for each mode. Each gives a sentence if it fails."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from foreclick.core.checks import ProgramHtml, StringMatch, UrlMatch
from foreclick.core.errors import Unscored
from foreclick.core.tasks import IMPOSSIBLE, Evidence, Task
from foreclick.graders.answers import NO_ANSWER, answer_failure, gives_up
from foreclick.graders.state import is_at
from foreclick.graders.statements import quote
from foreclick.graders.terms import places, terms
from foreclick.graders.verdicts import means_the_same
from foreclick.graders.webarena import upstream
from foreclick.graders.webarena.live_page import reading_name
from foreclick.graders.webarena.upstream import OR
from foreclick.llm.roles import Roles

_IMPOSSIBLE = f"The task is impossible, and the answer is neither {IMPOSSIBLE} nor the reason."
# Magento ends an address with a key of the session, and may leave out an "index".
_MAGENTO_ENDING = re.compile(r"(?:/index)*(?:/key(?:/\w*)?)?/?$")
_COORDINATE = re.compile(r"-?\d+\.\d{3,}")


@dataclass
class Evaluators(ABC):
    task: Task
    evidence: Evidence
    roles: Roles

    mode = ""

    @abstractmethod
    async def string_failure(self, check: StringMatch) -> str: ...

    def url_failure(self, check: UrlMatch) -> str:
        if self._is_at(check.any_of):
            return ""
        return f"The episode ended at {self.evidence.url}, not at {' or '.join(check.any_of)}."

    async def page_failure(self, check: ProgramHtml) -> str:
        if (text := self.evidence.readings.get(reading_name(check))) is None:
            raise Unscored(
                "grader", "this page check was not read when the episode ended. Run the task again"
            )
        what = f"{quote(check.locator) if check.locator else 'The page'} at {check.url}"
        if check.exact_match is not None and not upstream.equals(check.exact_match, text):
            return f"{what} is {quote(text)}, not {quote(check.exact_match)}."
        for phrases in check.must_include:
            if not any(self._holds(check, text, phrase) for phrase in phrases.split(OR)):
                return f"{what} does not hold {quote(phrases)}."
        if check.fuzzy_match and not (text.strip() and await self._means(check.fuzzy_match, text)):
            return f"{what} does not say {quote('; '.join(check.fuzzy_match))}."
        return ""

    def _holds(self, check: ProgramHtml, text: str, phrase: str) -> bool:
        return self._includes(phrase, text) if check.locator else phrase in json.loads(text)[self.mode]

    async def _fuzzy_failure(self, check: StringMatch, answer: str) -> str:
        if not check.fuzzy_match or await self._means(check.fuzzy_match, answer):
            return ""
        return f"The grader found that {quote(answer)} does not say {quote('; '.join(check.fuzzy_match))}."

    @abstractmethod
    def _is_at(self, references: Sequence[str]) -> bool: ...

    @abstractmethod
    def _includes(self, phrase: str, text: str) -> bool: ...

    @abstractmethod
    async def _means(self, references: Sequence[str], text: str) -> bool: ...


class Upstream(Evaluators):
    mode = "webarena"

    async def string_failure(self, check: StringMatch) -> str:
        # WebArena never asks for an answer to be restated.
        answer = upstream.clean(self.evidence.first_answer or self.evidence.answer or "")
        if check.impossible_because is not None and not upstream.equals(IMPOSSIBLE, answer):
            model, reason = self.roles.open("grader").model, check.impossible_because
            passed = await upstream.gives_the_reason(model, self.task.goal, reason, answer)
            return "" if passed else _IMPOSSIBLE
        if failure := await self._fuzzy_failure(check, answer):
            return failure
        if check.exact_match is not None and not upstream.equals(check.exact_match, answer):
            return f"The answer {quote(answer)} is not {quote(check.exact_match)}."
        for phrase in check.must_include:
            if not upstream.includes(phrase, answer, alone=len(check.must_include) == 1):
                return f"The answer {quote(answer)} does not include {quote(phrase)}."
        return ""

    def _is_at(self, references: Sequence[str]) -> bool:
        return upstream.is_at(self.evidence.url, references)

    def _includes(self, phrase: str, text: str) -> bool:
        return upstream.includes(phrase, text)

    async def _means(self, references: Sequence[str], text: str) -> bool:
        model = self.roles.open("grader").model
        return all([await upstream.fuzzy_matches(model, self.task.goal, each, text) for each in references])


class Strict(Evaluators):
    mode = "strict"

    async def string_failure(self, check: StringMatch) -> str:
        answer, goal = (self.evidence.answer or "").strip(), self.task.goal
        if not answer:
            return NO_ANSWER
        if (reason := check.impossible_because) is not None:
            passed = gives_up(answer) or await self._means([f"The task cannot be done. {reason}"], answer)
            return "" if passed else _IMPOSSIBLE
        exact = check.exact_match
        if exact is not None and (failure := answer_failure([[exact]], self.evidence, goal)):
            return failure
        if wanted := [phrase.split(OR) for phrase in check.must_include]:
            shortened = _without_more_decimals(answer, check.must_include)
            if failure := answer_failure(wanted, Evidence(answer=shortened), goal, room="pieces"):
                return failure
        return await self._fuzzy_failure(check, answer)

    def _is_at(self, references: Sequence[str]) -> bool:
        """Beside page checks, a reference is the list that holds what was made, such as a forum."""
        here = urlsplit(self.evidence.url)
        paths = [_plain(here.path)]
        if any(isinstance(check, ProgramHtml) for check in self.task.all_checks):
            paths += [paths[0][:end] for end, char in enumerate(paths[0]) if char == "/"]
        wanted = [each._replace(path=_plain(each.path)).geturl() for each in map(urlsplit, references)]
        return any(is_at(here._replace(path=path).geturl(), each) for path in paths for each in wanted)

    def _includes(self, phrase: str, text: str) -> bool:
        if re.fullmatch(r"[\d.]+", phrase):
            return bool(places(terms(text), terms(phrase)))
        return upstream.includes(phrase, text)

    async def _means(self, references: Sequence[str], text: str) -> bool:
        return await means_the_same(self.roles.open("grader"), self.task.goal, "; ".join(references), text)


def _plain(path: str) -> str:
    return _MAGENTO_ENDING.sub("", path, count=1).lower()


def _without_more_decimals(answer: str, references: Sequence[str]) -> str:
    """WebArena cuts its coordinates short."""
    for reference in filter(_COORDINATE.fullmatch, references):
        answer = re.sub(rf"(?<={re.escape(reference)})\d+", "", answer)
    return answer
