"""Telling an app's data from its noise: sessions, logs, caches and counters.

What is taken for noise is not reported, and does not keep a server from being shared. So a change that only
one link causes is never enough to go by, since a link may act.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from foreclick.core.checks import Cell
from foreclick.core.tasks import Change
from foreclick.core.text import split_camel_case, words
from foreclick.sites.command.exchange import Exchange

# A name is never enough, since a conference has sessions and a ship has a log. It only backs up other signs.
_LOG = {"log", "logs"}
_CACHE = {"cache", "caches", "objectcache", "tmp", "temp", "thumbs", "thumbnails", "locks", "compiled"}
_COUNTER = {"view", "views", "hit", "hits", "visit", "visits"}
_SESSION = re.compile(r"sess|token", re.IGNORECASE)
_TIME = re.compile(r"\d{4}-?\d\d-?\d\d[T ]?\d\d:?\d\d|(?<!\d)1\d{9}")
_WITH_DIGIT = re.compile(r"\b[a-zA-Z_-]*\d[\w.:+-]*")
_SHARD = re.compile(r"(?<![^/])\w\w?/")  # A folder that is named after the start of a key.
_SHORTEST_VALUE = 4

# A kind of change: its table or file, and then what is done there.
_Trait = tuple[str, ...]


@dataclass(frozen=True)
class Requests:
    """The requests that a server got between two snapshots. A write's effects may come late."""

    exchanges: Sequence[Exchange]
    follows_write: bool = False
    is_start_page: bool = False

    @cached_property
    def writes(self) -> list[Exchange]:
        return [each for each in self.exchanges if each.may_write or each.has_sent_message]

    @cached_property
    def only_reads(self) -> bool:
        return self.are_reads and not self.follows_write

    @cached_property
    def are_reads(self) -> bool:
        """A link that acts is most often answered with a redirect."""
        is_redirected = not self.is_start_page and any(each.is_redirected for each in self.exchanges)
        return bool(self.exchanges) and not (self.writes or is_redirected)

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


class Noise:
    """What has been learnt of one app."""

    def __init__(self) -> None:
        self._session_tables: set[str] = set()
        self._session_files: dict[str, re.Pattern[str]] = {}
        self._logs: set[str] = set()
        self._caches: set[str] = set()
        self._of_background: set[str] = set()
        self._traits: set[_Trait] = set()
        self._of_start_page = Counter[_Trait]()

    @property
    def places(self) -> list[str]:
        """The tables and files that are noise, and the parts of others that are."""
        whole = self._session_tables.union(self._session_files, self._logs, self._caches, self._of_background)
        return sorted(whole | {f"{place} ({' '.join(how)})" for place, *how in self._traits})

    def learn(self, changes: Iterable[Change], requests: Requests) -> None:
        for change in changes:
            self._learn_session(change, requests)
            if _is_log(change, requests):
                self._logs.add(_undated(change))
            elif requests.are_reads and (cache := _cache_of(change)):
                self._caches.add(cache)
            elif requests.only_reads and requests.is_background:
                self._of_background.add(_folder(change))
            elif requests.are_reads:
                self._traits.update(each for each in _traits(change) if each[1] in ("time", "views"))

    def learn_from_start_page(self, changes: Sequence[Change], requests: Requests) -> None:
        """What one visit changes, and no other, may be data that the app makes when it is first needed."""
        self.learn(changes, requests)
        self._of_start_page.update(set[_Trait]().union(*map(_traits, changes)))
        self._traits.update(trait for trait, visits in self._of_start_page.items() if visits > 1)

    def learn_from_rest(self, changes: Iterable[Change]) -> None:
        """A time that moves on a server with no requests is a heartbeat. Anything else may be a job."""
        self._traits.update(trait for each in changes for trait in _traits(each) if trait[1] == "time")

    def data_in(self, changes: Iterable[Change], requests: Requests) -> list[Change]:
        return [change for change in changes if not self._explains(change, requests)]

    def is_session(self, change: Change) -> bool:
        is_file = any(pattern.fullmatch(change.file) for pattern in self._session_files.values())
        return is_file or change.table in self._session_tables

    def _learn_session(self, change: Change, requests: Requests) -> None:
        """A session is kept under a cookie's value. So may a basket or a user be, which a write makes."""
        cells = (change.after or change.before or {}).values()
        keys = [key for key in requests.session_keys if key in (change.file or cells)]
        is_begun = requests.only_reads and not change.before
        if not (keys and (is_begun or _SESSION.search(change.table or change.file))):
            return
        if change.table:
            self._session_tables.add(change.table)
        else:
            key = max(keys, key=len)
            name = _SHARD.sub("*/", change.file.replace(key, "*"))
            self._session_files[name] = _pattern_of_sessions(change.file, key)

    def _explains(self, change: Change, requests: Requests) -> bool:
        if self.is_session(change) or _cache_of(change) in self._caches:
            return True
        if _undated(change) in self._logs and (_only_grows(change) or not change.after or not change.file):
            return bool(change.file) or not _was_typed(change, requests)
        if requests.is_background and not requests.follows_write and _folder(change) in self._of_background:
            return True
        traits = _traits(change)
        # A file that cannot be read may hold the data beside its noise.
        is_unread = any(trait[1] == "bytes" for trait in traits) and not requests.only_reads
        return self._traits >= traits and not is_unread and not _was_typed(change, requests)


def is_made_by_reading(change: Change, requests: Requests) -> bool:
    """Whether a page has only made a file, such as a preview. That is no news, though it may be data."""
    return requests.only_reads and bool(change.file) and not change.before


def _words(name: str) -> set[str]:
    return set(words(split_camel_case(name)))


def _undated(change: Change) -> str:
    return change.table or re.sub(r"\d{4}[-_.]?\d\d[-_.]?\d\d", "*", change.file)


def _folder(change: Change) -> str:
    """A table, a file at the top, or all files of one type in a folder."""
    path = PurePosixPath(change.file)
    return str(path.with_name("*" + path.suffix)) if path.parent.name else change.table or change.file


def _cache_of(change: Change) -> str:
    """Give the table or folder, if it is named like a cache."""
    names = [change.table] if change.table else change.file.split("/")[:-1]
    ends = [at for at, name in enumerate(names, 1) if _words(name) & _CACHE]
    return "/".join(names[: ends[0]]) if ends else ""


def _pattern_of_sessions(path: str, key: str) -> re.Pattern[str]:
    """Match the same path for any key of this length."""
    pattern = re.escape(path).replace(re.escape(key), rf"[^/.]{{{len(key)}}}")
    return re.compile(_SHARD.sub(lambda _: r"\w\w?/", pattern))


def _new_cells(change: Change) -> dict[str, Cell]:
    if not (change.before and change.after):
        return dict(change.after or change.before or {})
    return {name: change.after.get(name) for name in change.columns}


def _texts(change: Change) -> tuple[str, str]:
    """The lines that a file has lost, and those that it has gained."""
    lost, gained = (str((each or {}).get("text", "")) for each in (change.before, change.after))
    return lost, gained


def _only_grows(change: Change) -> bool:
    lost, gained = _texts(change)
    return bool(change.file and gained) and not lost


def _is_log(change: Change, requests: Requests) -> bool:
    """Whether it adds a note of a request."""
    if change.file:
        is_named = change.file.endswith(".log") or (requests.only_reads and bool(_words(change.file) & _LOG))
        names_request = any(f"{each.method} {each.path}" in _texts(change)[1] for each in requests.exchanges)
        return _only_grows(change) and (is_named or names_request)
    paths = {
        text for each in requests.exchanges for text in (each.path, each.target, f"{each.method} {each.path}")
    }
    return requests.only_reads and not change.before and not paths.isdisjoint(_new_cells(change).values())


def _was_typed(change: Change, requests: Requests) -> bool:
    is_update = change.before and change.after and not change.file
    typed = {value for value in requests.typed if is_update or len(value) >= _SHORTEST_VALUE}
    if change.file:
        return any(value in change.file or value in _texts(change)[1] for value in typed)
    return not typed.isdisjoint(map(str, _new_cells(change).values()))


def _traits(change: Change) -> set[_Trait]:
    """There is always at least one."""
    if not (change.before and change.after):
        return {(_folder(change), "added" if change.after else "deleted")}
    if not change.file:
        return {_column_trait(change, name) for name in change.columns} or {(change.table, "rewritten")}
    if _only_grows(change):
        return {(change.file, "grown")}
    lost, gained = (
        [e.strip(" \t\r{}[]") for e in re.split("[,\n]", text) if e.strip()] for text in _texts(change)
    )
    shapes = [[_WITH_DIGIT.sub("*", line) for line in lines] for lines in (lost, gained)]
    if shapes[0] == shapes[1] and all(map(_TIME.search, lost + gained)) and lost:
        return {(change.file, "time", shape) for shape in shapes[0]}
    return {(change.file, "line", shape) for shape in shapes[0] + shapes[1]} or {(change.file, "bytes")}


def _column_trait(change: Change, name: str) -> _Trait:
    before, after = change.before or {}, change.after or {}
    old, new = before.get(name), after.get(name)
    is_seen = old is None and bool(_words(name) & {"seen", "last"})
    if _TIME.match(str(new)) and (is_seen or _TIME.match(str(old))):
        return change.table, "time", name
    if isinstance(old, int) and new == old + 1 and _words(f"{change.table} {name}") & _COUNTER:
        return change.table, "views", name
    # In a table of names and values, one row may be noise and the next a setting.
    label = next(
        (each for column, each in after.items() if isinstance(each, str) and each == before.get(column)), ""
    )
    return change.table, "cell", name, *filter(None, [label])
