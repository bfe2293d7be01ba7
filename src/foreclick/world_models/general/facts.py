"""A fact: one thing that may be so after an action. A model rates facts, and states the likely ones."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from foreclick.core.text import clip
from foreclick.world_models.general.cues import Cue

FactKind = Literal[
    "effect",  # "opens", "changes" or "stays".
    "title",
    "address",
    "shows",  # A phrase, such as `"Size" set to "Large"`.
    "gone",  # A text that leaves the page.
    "event",  # "dialog", "refused" or "success".
    "data",  # A clause, such as "deletes 14 rows of products".
    "flag",  # "writes" or "irreversible".
]
FACT_KINDS: tuple[FactKind, ...] = get_args(FactKind)
QUOTED_CHARS, PLACE_CHARS = 60, 90

# A quotation mark would end the quotation. The rest stands for text that was masked.
_UNQUOTABLE = re.compile(r'["▒]|\[(?:email|phone|token)(?:-\d+)?\]')
_PHRASE = re.compile(r'(?:"([^"]+)"|a \w+)(?: set to "([^"]+)"|((?: [a-z]+)*))')


class Fact(NamedTuple):
    kind: FactKind
    text: str


class RatedFact(NamedTuple):
    """`truth` is the chance that it holds, and `match` that it sways a judge towards the true outcome."""

    fact: Fact
    truth: float
    match: float
    is_new: bool
    source: str


class Rating(NamedTuple):
    """All that a model thinks of one action, before it is put in words."""

    facts: Sequence[RatedFact]
    cue: Cue
    evidence: str
    landmarks: Sequence[str]  # Of the present page, which tell it from others if nothing changes.


def quotable(text: str, limit: int = QUOTED_CHARS) -> str:
    """The start of a text that can stand in double quotes. It is empty if no word is left."""
    head, *rest = _UNQUOTABLE.split(text, 1)
    return clip(head.rstrip() + "…" * len(rest), limit) if any(map(str.isalnum, head)) else ""


def shows(text: str) -> Fact:
    return Fact("shows", f'"{quotable(text)}"')


def title_fact(title: str) -> Fact:
    return Fact("title", quotable(title, PLACE_CHARS))


def address_fact(address: str) -> Fact:
    head, *rest = re.split(rf"\s|{_UNQUOTABLE.pattern}", address, maxsplit=1)
    return Fact("address", clip(head + "…" * len(rest), PLACE_CHARS) if head.startswith("/") else "")


def data_facts(verb: str, table: str, count: int) -> tuple[Fact, Fact, Fact]:
    """One change to a table, or to files if `table` is empty, said ever more exactly."""
    noun, where = ("row", f" of {quotable(table) or 'a table'}") if table else ("file", "")
    return (
        Fact("data", f"{verb} something"),
        Fact("data", f"{verb} {noun}s{where}"),
        Fact("data", f"{verb} {count:,} {noun}{'s' * (count != 1)}{where}"),
    )


def parts_of(phrase: str) -> tuple[str, str, str] | None:
    """The name, value and states of a phrase, or None if it cannot be stated as it is."""
    found = _PHRASE.fullmatch(phrase)
    if not found or _UNQUOTABLE.search(phrase.replace('"', "")):
        return None
    return found[1] or "", found[2] or "", (found[3] or "").strip()
