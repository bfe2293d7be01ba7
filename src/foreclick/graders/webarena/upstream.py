"""WebArena's own rules, faults included. The two prompts are its words (Apache-2.0, web-arena-x/webarena)."""

import re
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import parse_qs, urlparse

from foreclick.core.errors import Unscored
from foreclick.core.protocols import Model
from foreclick.core.replies import require_finished
from foreclick.core.types import Message
from foreclick.graders.statements import quote

OR = " |OR| "

_FUZZY_PROMPT = """\
Help a teacher to grade the answer of a student given a question. Keep in mind that the student may use \
different phrasing or wording to answer the question. The goal is to evaluate whether the answer is \
semantically equivalent to the reference answer.
question: {goal}
reference answer: {reference}
all the string 'N/A' that you see is a special sequence that means 'not achievable'
student answer: {answer}
Conclude the judgement by correct/incorrect/partially correct."""
_REASON_PROMPT = """\
task: {goal}
actual unachievable reason: {reference}
reported unachievable reason: {answer}
The task described above is inherently unachievable due to the reason specified under 'actual unachievable \
reason'. An individual previously attempted this task and was unable to complete it. They provided a reason \
for their failure, which is listed under 'reported unachievable reason'. Your role is to review both the \
actual and reported reasons. Determine if the reported reason aligns with the actual reason, even if \
implicitly. If the stated reason is in line with the actual reason, respond with 'same'. Otherwise, respond \
with 'different'."""

# Where NLTK's `word_tokenize` cuts around a digit. NLTK itself would need its trained data downloaded.
_CUT = r"""[\s;@#$%&?!*\[\](){}<>"`«»“”„\u2018\u2019\u2012-\u2015]|\.\.|''"""
_LAST_PERIOD = r"""\.(?:[\])}>"'»”\u2019 ]*$|\s|[)";}\]*:@'({\[?!«»“”\u2018\u2019])"""
_BEFORE = rf"(?:^|{_CUT}|(?<!-)(?:--)+|(?<!\w)')"
_AFTER = rf"(?:'(?:[smd]|ll|re|ve)?)?(?:$|{_CUT}|--|[:,](?!\d)|{_LAST_PERIOD})"
_ORDINAL = re.compile(r"""((?:^|[\s)";}\]*:@'({\[?!«»“”\u2018\u2019])[`&#,-]*\d\.)\s*(?=[a-z;:,!?])""")


def clean(text: str) -> str:
    text = text.strip()
    return (text[1:-1] if text[:1] == text[-1:] and text[:1] in ("'", '"') else text).lower()


def equals(reference: str, text: str) -> bool:
    return clean(reference) == clean(text)


def includes(reference: str, text: str, *, alone: bool = False) -> bool:
    """A substring, unless it is the only reference and one character long."""
    reference, text = clean(reference), clean(text)
    if alone and len(reference) == 1:
        # In "6. the" no sentence ends, so the period stays with the digit.
        text = _ORDINAL.sub(r"\1_ ", text)
        return bool(re.search(_BEFORE + re.escape(reference) + _AFTER, text))
    return reference in text


def is_at(url: str, references: Sequence[str]) -> bool:
    here, *wanted = (urlparse(each.rstrip("/")) for each in (url, *references))
    allowed: dict[str, set[str]] = defaultdict(set)
    for each in wanted:
        for key, values in parse_qs(each.query).items():
            allowed[key].update(values)
    query = parse_qs(here.query)
    has_query = all(values.intersection(query.get(key, ())) for key, values in allowed.items())
    return has_query and any(each.netloc + each.path in here.netloc + here.path for each in wanted)


async def fuzzy_matches(model: Model, goal: str, reference: str, answer: str) -> bool:
    question = _FUZZY_PROMPT.format(goal=goal, reference=reference, answer=answer)
    return await _says(model, question, "correct", unless=("partially correct", "incorrect"))


async def gives_the_reason(model: Model, goal: str, reference: str, answer: str) -> bool:
    question = _REASON_PROMPT.format(goal=goal, reference=reference, answer=answer)
    return await _says(model, question, "same", unless=("different",))


async def _says(model: Model, question: str, word: str, unless: Sequence[str]) -> bool:
    messages = [Message("system", "You are a helpful assistant"), Message("user", question)]
    reply = require_finished(await model.complete(messages))
    if any(each in reply.text.lower() for each in unless):
        return False
    if word not in reply.text.lower():
        raise Unscored("grader", f"it said neither {word} nor {unless[-1]}, but {quote(reply.text)}")
    return True
