"""Telling an app's data from its noise: sessions, logs, caches and counters, which reading changes too."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from foreclick.core.checks import Cell
from foreclick.core.tasks import Change
from foreclick.core.text import split_camel_case
from foreclick.sites.command.exchange import Exchange

# A name is never enough, since a conference has sessions and a ship has a log. It only backs up other signs.
_LOG = re.compile(r"(?<![a-z])(logs?|access|audit|requests?)(?![a-z])")
_SESSION = re.compile(r"sess|token|login|auth")
_CACHE = re.compile(r"cache")
_COUNTER = re.compile(r"view|hit|visit|seen|access|activ")
_TIME = re.compile(r"\d{4}-?\d\d-?\d\d[T ]?\d\d:?\d\d|^1\d{9}")
_WITH_DIGIT = re.compile(r"\b(?:[a-zA-Z_-]*\d[\w.:+-]*|[a-f]{1,2}(?=/))")
_ROUTES, _ADDRESSES = 2, 3
_SHORTEST_VALUE = 4

# A kind of change: the table or files, and then what is done there.
_Trait = tuple[str, ...]


@dataclass(frozen=True)
class Requests:
    """The requests that a server got between two snapshots. A write's effects may come late."""

    exchanges: Sequence[Exchange]
    follows_write: bool = False

    @cached_property
    def writes(self) -> list[Exchange]:
        return [each for each in self.exchanges if each.may_write or each.has_sent_message]

    @cached_property
    def only_reads(self) -> bool:
        """A link that acts is most often answered with a redirect."""
        is_redirected = any(each.is_redirected for each in self.exchanges)
        return bool(self.exchanges) and not (self.writes or self.follows_write or is_redirected)

    @cached_property
    def is_background(self) -> bool:
        """Whether none of the requests is anybody's action."""
        return bool(self.exchanges) and all(each.is_background for each in self.exchanges)

    @cached_property
    def typed(self) -> set[str]:
        return {value for each in self.writes for value in each.values}

    @cached_property
    def session_keys(self) -> set[str]:
        keys = {key for each in self.exchanges for key in each.session_keys}
        return keys | {
            hashlib.new(name, e.encode()).hexdigest() for e in keys for name in ("md5", "sha1", "sha256")
        }

    @cached_property
    def paths(self) -> re.Pattern[str]:
        paths = "|".join({re.escape(each.path) for each in self.exchanges})
        return re.compile(rf"(?<![\w/<])(?:{paths})(?![\w/>])" if paths else "(?!)")


class Noise:
    """What has been learnt of one app."""

    def __init__(self) -> None:
        self._sessions: set[str] = set()
        self._logs: set[str] = set()
        self._of_background: set[str] = set()
        self._traits: set[_Trait] = set()
        self._seen: dict[_Trait, set[tuple[str, str]]] = defaultdict(set)

    @property
    def places(self) -> list[str]:
        """The tables and files that have noise."""
        return sorted(
            {*self._sessions, *self._logs, *self._of_background, *(trait[0] for trait in self._traits)}
        )

    def learn(self, changes: Iterable[Change], requests: Requests, occasion: str = "") -> None:
        """What reading changes on two occasions is noise. By default each kind of page is one."""
        first = next(iter(requests.exchanges), None)
        for change in changes:
            if _is_session(change, requests):
                self._sessions.add(_place(change))
            elif _is_log(change, requests):
                self._logs.add(_place(change))
            elif requests.is_background and requests.only_reads:
                self._of_background.add(_folder(change))
            elif first and (occasion or requests.only_reads):
                for trait in _traits(change):
                    (seen := self._seen[trait]).add((occasion or first.route, first.target))
                    is_often = len(seen) >= _ADDRESSES or len({route for route, _ in seen}) >= _ROUTES
                    is_cache = change.after and (trait[1] == "files" or _CACHE.search(_name(change)))
                    if is_often or is_cache or trait[1] in ("time", "counter") or _is_clock(change):
                        self._traits.add(trait)
                        del self._seen[trait]

    def learn_from_rest(self, changes: Iterable[Change]) -> None:
        """What a server rewrites with no request is noise. What it adds may be the end of its setup."""
        self._traits.update(*(_traits(each) for each in changes if each.before and each.after))

    def data_in(self, changes: Iterable[Change], requests: Requests) -> list[Change]:
        return [change for change in changes if not self._explains(change, requests)]

    def is_session(self, change: Change) -> bool:
        return _place(change) in self._sessions

    def _is_log(self, change: Change) -> bool:
        return _place(change) in self._logs and (not change.file or _only_grows(change) or not change.after)

    def _explains(self, change: Change, requests: Requests) -> bool:
        if self.is_session(change) or self._is_log(change):
            return True
        if (
            _folder(change) in self._of_background
            and any(e.is_background for e in requests.exchanges)
            and not (requests.writes or requests.follows_write)
        ):
            return True
        traits = _traits(change)
        # A file that cannot be read may hold the data beside its noise.
        is_unread = any(trait[1] == "bytes" for trait in traits)
        return (
            self._traits >= traits
            and not (requests.writes and is_unread)
            and not _was_typed(change, requests)
        )


def _place(change: Change) -> str:
    """A table, or a file without the parts of its path that are numbers or keys."""
    if not change.file:
        return change.table
    path = PurePosixPath(change.file)
    is_key = len(path.stem) >= 20 and not re.search(r"[ .]", path.stem)
    return _WITH_DIGIT.sub("*", str(path.with_name("*" + path.suffix) if is_key else path))


def _folder(change: Change) -> str:
    """As `_place`, but for all files of one type in one folder."""
    path = PurePosixPath(place := _place(change))
    return str(path.with_name("*" + path.suffix)) if change.file and path.parent.name else place


def _new_cells(change: Change) -> dict[str, Cell]:
    before, after = change.before or {}, change.after or change.before or {}
    return {
        name: e for name, e in after.items() if not change.after or name not in before or before[name] != e
    }


def _only_grows(change: Change) -> bool:
    return bool(change.after and change.after.get("text")) and not (
        change.before and change.before.get("text")
    )


def _name(change: Change) -> str:
    return split_camel_case(change.table or change.file).lower()


def _is_session(change: Change, requests: Requests) -> bool:
    """Whether it is kept under a cookie's value. A basket may be too, but reading leaves that alone."""
    row, is_named = change.after or change.before or {}, bool(_SESSION.search(_name(change)))
    if change.file:
        is_keyed = any(key in change.file for key in requests.session_keys)
    else:
        is_keyed = not requests.session_keys.isdisjoint(row.values())
    begins = change.before is None and (requests.only_reads or any(e.has_password for e in requests.writes))
    return is_keyed and (is_named or begins)


def _is_log(change: Change, requests: Requests) -> bool:
    """Whether it adds a note of a request."""
    is_named = bool(_LOG.search(_name(change)))
    if not (_only_grows(change) if change.file else change.before is None):
        return False
    texts = [str((change.after or {}).get("text"))] if change.file else map(str, _new_cells(change).values())
    if any(map(requests.paths.search, texts)):
        return is_named or (requests.only_reads and (not change.file or change.before is not None))
    return is_named and bool(change.file) and (requests.only_reads or change.file.endswith(".log"))


def _is_clock(change: Change) -> bool:
    """Whether it only rewrites the time in a file."""
    text = str(change.after.get("text", "")) if change.file and change.after else ""
    return len(_traits(change)) == 1 and not _only_grows(change) and bool(_TIME.search(text[:100]))


def _was_typed(change: Change, requests: Requests) -> bool:
    cells = [str(each) for each in _new_cells(change).values()]
    if change.before and change.after and not change.file:
        return not requests.typed.isdisjoint(cells)
    long = [value for value in requests.typed if len(value) >= _SHORTEST_VALUE]
    if change.file:
        return any(
            value in change.file or value in str((change.after or {}).get("text", "")) for value in long
        )
    return not set(long).isdisjoint(cells)


def _traits(change: Change) -> set[_Trait]:
    place = _place(change)
    if not (change.before and change.after):
        return {(_folder(change), "files" if change.file else "added" if change.after else "deleted")}
    if change.file:
        if "text" not in change.after or "*" in place:
            return {(place, "rewritten" if "*" in place else "bytes")}
        if _only_grows(change):
            return {(place, "grown")}
        lines = re.split(r"[,\n]", f"{change.before.get('text', '')}\n{change.after['text']}")
        return {
            (place, "line", _WITH_DIGIT.sub("*", line.strip(" \t{}[]"))) for line in lines if line.strip()
        }
    cells = _new_cells(change)
    # In a table of names and values, one row may be noise and the next a setting.
    label = next((e for name, e in change.after.items() if isinstance(e, str) and name not in cells), "")
    return {_column_trait(place, name, value, label) for name, value in cells.items()}


def _column_trait(table: str, name: str, value: Cell, label: str) -> _Trait:
    if _TIME.search(str(value)[:32]):
        return table, "time", name
    if (
        isinstance(value, int)
        and _COUNTER.search(f"{table} {name}".lower())
        and "review" not in table.lower()
    ):
        return table, "counter", name
    return table, "cell", name, label
