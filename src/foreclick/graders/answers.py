"""Checks on an answer. It must state what is wanted, and the rest of it must offer nothing else."""

import re
from collections.abc import Sequence
from decimal import Decimal

from foreclick.core.checks import Exact, MustInclude
from foreclick.core.tasks import IMPOSSIBLE, Evidence
from foreclick.core.text import legible
from foreclick.graders.bare import is_bare
from foreclick.graders.statements import Room, Statement, quote
from foreclick.graders.terms import answer_terms, places, terms
from foreclick.graders.units import Units, without_unit

MAX_ANSWER_CHARS = 5_000
NO_ANSWER = "No answer was given."

_LIST_MARK = re.compile(r"^\s*\d+[.)] (?=\S)", re.MULTILINE)
_FIGURE = r"[$€£]?\d++(?:,\d{3})*+(?:\.\d++)?+(?: ?(?:€|km\b|m\b|days?\b))?"
_SUM = re.compile(rf"(?<![\w.,]){_FIGURE}(?: ?\+ ?{_FIGURE})+")
_GIVES_UP = re.compile(rf"\b{IMPOSSIBLE}\b", re.I)
_PHONE = re.compile(r"\+?(?:[ ()-]*\d){7,}")
_THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}(?:[^\S\n]\d{3})+\b")
_DECIMAL_COMMA = re.compile(r"(?<![\d,.])(\d+),(?=\d\d?\b(?!,\d))")
_DEGREES = re.compile(r"(?<=\d) ?(?:([CF])\b|(?:°|degrees?\b)(?! ?[CF]))", re.I)
_SCALE = re.compile(r"° ?([CF])\b", re.I)
_CLOCK = re.compile(r"\d:\d\d")
_DOTTED_TIME = re.compile(r"(?<![\d.])(\d\d?)\.(?=\d\d\b(?!\.\d))")
_OF_FIVE = re.compile(r"(?<=\d)(?: stars?)?(?: ?/ ?| out of )5(?:\.0)?(?: stars)?\b(?![./]\d)", re.I)
_ASKS_RATING = re.compile(r"\b(?:rating|rated|stars)\b", re.I)


def gives_up(answer: str | None) -> bool:
    return bool(_GIVES_UP.fullmatch((answer or "").strip(" \t\r\n.'\"`*")))


def value_failure(check: Exact | MustInclude, evidence: Evidence, goal: str, is_shared: bool = False) -> str:
    """Say why the answer fails a check. It `is_shared` if other checks want values in it too."""
    room: Room | None = "sentence" if is_shared else None
    if isinstance(check, Exact):
        return answer_failure([(check.value, *check.also)], evidence, goal, room=room)
    return answer_failure([(value,) for value in check.values], evidence, goal, wrong=check.wrong, room=room)


def answer_failure(
    wanted: Sequence[Sequence[str]],
    evidence: Evidence,
    goal: str,
    *,
    wrong: Sequence[str] = (),
    room: Room | None = None,
) -> str:
    """Say why the answer does not give `wanted`, each of which is the names of one value."""
    answer = evidence.answer or ""
    if not answer.strip():
        return NO_ANSWER
    if all(legible(answer) in map(legible, names) for names in wanted):  # It may be all symbols.
        return ""
    if len(answer) > MAX_ANSWER_CHARS:
        return f"The answer has over {MAX_ANSWER_CHARS:,} characters."
    names = [name for each in wanted for name in each]
    text = _LIST_MARK.sub("", answer) if len(_LIST_MARK.findall(answer)) > 1 else answer
    if _GIVES_UP.search(text) and not any(map(_GIVES_UP.search, names)):
        return f"The answer {quote(answer)} gives up on a task that can be done."
    text = _SUM.sub(lambda found: "" if _adds_up(found[0], wanted) else found[0], text)
    room = room or _room_for(evidence, goal)
    if room != "pieces":
        wanted = [(*each, *map(without_unit, each)) for each in wanted]
    units = Units(names, goal, evidence.tree)
    problems = [
        Statement(answer_terms(each, goal), terms(goal), room, units).problem(wanted, wrong)
        for each in dict.fromkeys([*_readings(text, names, len(wanted) > 1), _in_full(text, names, goal)])
    ]
    return f"The answer {quote(answer)} {problems[0]}." if all(problems) else ""


def _room_for(evidence: Evidence, goal: str) -> Room:
    if is_bare(evidence.answer or "", goal):
        return "bare"
    return "sentence" if evidence.first_answer is None else "restated"


def _readings(text: str, names: Sequence[str], is_list: bool) -> list[str]:
    """The text as written, and with other spacing. 101,102 is one number, or a list of two."""
    respaced = text
    for name in names:
        respaced = _respaced(respaced, name)
    joined = _THOUSANDS.sub(lambda found: "".join(found[0].split()), text)
    return [text, respaced, text.replace(",", ", ") if is_list else _DECIMAL_COMMA.sub(r"\1.", joined)]


def _in_full(text: str, names: Sequence[str], goal: str) -> str:
    """Rewrite what only the task makes clear: 5 C as a temperature, 9.30 as a time, 4.5/5 as a rating."""
    if scale := _SCALE.search(" ".join(names)):
        text = _DEGREES.sub(lambda found: f" °{found[1] or scale[1]}", text)
    if any(map(_CLOCK.search, names)):
        text = _DOTTED_TIME.sub(r"\1:", text)
    return _OF_FIVE.sub("", text) if _ASKS_RATING.search(goal) and "how many" not in goal.lower() else text


def _respaced(text: str, name: str) -> str:
    """Write `name` wherever the text has it with other spacing. "1 2" is two numbers all the same."""
    is_phone = _PHONE.fullmatch(name) and not name.isdigit() and len(terms(name)) > 1
    chars = re.findall(r"\d" if is_phone else r"\S", name)
    if len(chars) < 4:
        return text
    gap = r"[\s().\u2010-\u2013-]*" if is_phone else r"[^\S\n]*"
    pattern = rf"(?<!\w)(?<!\d[.,]){gap.join(map(re.escape, chars))}(?!\w|[.,]\d)"
    return re.sub(pattern, lambda _: name, text, flags=re.I)


def _adds_up(working: str, wanted: Sequence[Sequence[str]]) -> bool:
    """The 40 and 51 of "40 + 51 = 91" are no other answers."""
    total = sum(Decimal(re.sub(r"[^\d.]", "", figure)) for figure in working.split("+"))
    return any(places(terms(str(total)), terms(name)) for names in wanted for name in names)
