"""Check what a prediction says of the site's data, in the words that `describe_data` has for it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from foreclick.core.claim_forms import BRACKETED, WILL
from foreclick.core.data_changes import VERBS, ChangeCount, Changes
from foreclick.core.text import legible

_KINDS = {verb.removesuffix("s"): kind for kind, verb in VERBS.items()}
_VERB = "|".join(_KINDS)
_END = rf"(?=\s*+$|; and [\d,]+ more change|(?:;|,|,? and)(?: it)?{WILL} (?:{_VERB})s? )"
_CLAUSE = re.compile(rf"\b(?P<verb>{_VERB})s? (?P<what>(?:{BRACKETED}|.)+?){_END}")
_WHAT = re.compile(r"(?:(?P<count>\d[\d,]{0,20}) |an? )?(?:rows? of (?P<table>.+)|files?(?P<paths> \(.*\))?)")
_LAST_SEEN = re.compile(r" \((?:[\d,]+ )?when last seen(?:: [^()]*)?\)$")
_MORE = re.compile(r" and [\d,]+ more$")


class DataClaim(NamedTuple):
    """A clause at `start` to `end`. It `is_named` if it says which table or file."""

    start: int
    end: int
    is_true: bool | None
    is_named: bool


def check_data_claims(clauses: str, changes: Changes | None) -> Iterator[DataClaim]:
    """Check what follows "In the site's data it", such as " deletes 14 rows of products; updates files"."""
    if not re.match(rf"{WILL} (?:{_VERB})s? ", clauses):  # It may be a denial.
        return
    for clause in _CLAUSE.finditer(clauses):
        said, kind = _LAST_SEEN.sub("", clause["what"]), _KINDS[clause["verb"]]
        what, truth = _WHAT.fullmatch(said), None
        if changes is not None:
            groups = [each for each in changes.counts if each.kind == kind]
            if what:
                truth = _check_groups(what, groups, changes)
            elif said == "something":
                truth = bool(groups)
        is_named = bool(what and (what["table"] or (what["paths"] and what["count"])))
        yield DataClaim(*clause.span(), truth, is_named)


def _check_groups(what: re.Match[str], groups: list[ChangeCount], changes: Changes) -> bool | None:
    """Without a number, only the table is claimed."""
    fitting = [(each, rest) for each in groups if (rest := _after_name(what, each.table)) is not None]
    if not fitting:
        return False
    group, rest = min(fitting, key=lambda pair: len(pair[1]))
    if rest and not rest.startswith(" ("):  # More words may be a part of another table's name.
        return None
    if not what["count"]:
        return True
    if int(what["count"].replace(",", "")) != group.count:
        return False
    if not rest:
        return True
    listed = _MORE.sub("", rest[2:-1]).split(", ")
    if group.table:  # Only an update has columns.
        return _has_all(group.columns, listed) or not group.columns
    paths = [each.file for each in changes if each.file and each.kind == group.kind]
    return _has_all(paths, listed) or (None if len(paths) < group.count else False)


def _after_name(what: re.Match[str], table: str) -> str | None:
    """The clause's words after the name of this table, or None if it is not about this table."""
    if not (what["table"] and table):
        return None if what["table"] or table else what["paths"] or ""
    said, name = what["table"].casefold(), legible(table).casefold()
    if f"{said} ".startswith(f"{name} "):
        return said[len(name) :]
    start, cut, rest = said.partition("…")
    return rest if cut and name.startswith(start) else None


def _has_all(names: Iterable[str], listed: Iterable[str]) -> bool:
    known = {part for name in names for part in legible(name).casefold().split(", ")}
    return all(
        said in known
        or (said.endswith("…") and any(each.startswith(said[:-1].rstrip(",")) for each in known))
        for said in map(str.casefold, listed)
    )
