"""How a mirror finds the record that a form works on, and what becomes of that record."""

import re

from foreclick.mirror.build.differences import Submission
from foreclick.mirror.build.kinds import FormKind
from foreclick.mirror.capture.forms import is_destructive
from foreclick.mirror.markers import markers_in
from foreclick.sites.mirror.addresses import join_query, pairs_of, path_of, route_pairs
from foreclick.sites.mirror.rules import SLOT, RecordChange, names_in

_MOST_PAGES = 30


def record_change(kind: FormKind) -> RecordChange | None:
    first = kind.submissions[0]
    if not (record := first.record):
        return None
    key = kind.key_of(first)
    own = (
        kind.pattern_of(first, _plainest(each, record.key)) for each in (*record.addresses, first.form.action)
    )
    pages = (_with_open_ids(each) for each in own if names_in(key) & names_in(each))
    shown = {name for each in kind.submissions for name in _shown_by(each)}
    is_deleted = is_destructive(first.form) and not first.probe.typed.keys() & shown
    return RecordChange(
        key=key,
        pages=tuple(dict.fromkeys(pages))[:_MOST_PAGES] if record.key else record.addresses,
        lists=tuple(kind.pattern_of(first, each) for each in record.lists),
        shows=tuple(sorted(shown)),
        passing=tuple(sorted({name for each in kind.submissions for name in _passing_in(each)})),
        is_unlisted=is_deleted and (first.is_unlisted or bool(first.gone) or not record.values),
        is_gone=is_deleted and bool(first.gone),
    )


def _plainest(address: str, key: str) -> str:
    """Drop from its query all that names neither the record nor the kind of page."""
    named = [(k, v) for k, v in pairs_of(address) if v == key or markers_in(v) & markers_in(key)]
    routes = route_pairs(address) if named and key.isdecimal() else []
    return join_query(path_of(address), {*named, *routes})


def _with_open_ids(pattern: str) -> str:
    """What lies under one record, as a comment does, has another id under the next."""
    head, slot, tail = pattern.rpartition("}}")
    return head + slot + (re.sub(r"(?<=/)\d+(?=/|$)", "*", tail) if not SLOT.search(tail) else tail)


def _shown_by(submission: Submission) -> list[str]:
    kept = submission.probe.after.get(submission.subject)
    shown = submission.shows(kept) if kept else set()
    return [name for name, value in submission.probe.typed.items() if markers_in(value) & shown]


def _passing_in(submission: Submission) -> list[str]:
    """The typed fields that were blank, and that no form held afterwards."""
    probe, sends = submission.probe, submission.form.sends
    roots = (submission.tree(each) for each in probe.after.values() if submission.is_readable(each))
    held = {name for root in roots for form in root.iter("form") for name in submission.held_in(form)}
    return [name for name in probe.typed if name not in held and not sends.get(name)]
