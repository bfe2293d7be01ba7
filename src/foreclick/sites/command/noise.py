"""Telling an app's data from its noise: sessions, logs, caches and counters.

What is taken for noise is not reported, and does not keep a server from being shared. So a write is excused
only for what reads were seen to do, and a change that only one link causes is never enough to go by.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from foreclick.core.tasks import Change, Row
from foreclick.sites.command.exchange import Exchange
from foreclick.sites.command.traits import (
    TIME,
    Trait,
    column_trait,
    new_cells,
    place_of,
    texts_of,
    traits_of,
    words_of,
)

# A name is never enough, since a conference has sessions and a ship has a log. It only backs up other signs.
_LOG = {"log", "logs"}
_CACHE = {"cache", "caches", "objectcache", "tmp", "temp", "thumbs", "thumbnails", "locks", "compiled"}
_SESSION = re.compile(r"sess|token", re.IGNORECASE)
_SHARD = re.compile(r"(?<![^/])\w\w?/")  # A folder that is named after the start of a key.
_OF_ANY_READ = ("time", "views")
_START = "start"
_SHORTEST_VALUE = 4


@dataclass(frozen=True)
class Requests:
    """The requests that a server got between two snapshots. A write's effects may come late."""

    exchanges: Sequence[Exchange]
    follows_write: bool = False
    is_start_page: bool = False
    first_pages: Container[str] = ()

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
    def pages(self) -> set[str]:
        """The kinds of page that sent them."""
        targets = {each.header("referer").removeprefix(each.origin) for each in self.exchanges}
        return {_START if each in self.first_pages else Exchange("", "GET", each).route for each in targets}

    @cached_property
    def names(self) -> set[str]:
        """What a log may call them."""
        return {text for e in self.exchanges for text in (e.path, e.target, f"{e.method} {e.path}")}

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
    """What has been learnt of one app. The user's patterns say what is `noise` or `data` in any case."""

    def __init__(self, noise: Sequence[str] = (), data: Sequence[str] = ()) -> None:
        self._named_noise, self._named_data = noise, data
        self._session_tables: set[str] = set()
        self._session_files: dict[str, re.Pattern[str]] = {}
        self._logs: set[str] = set()
        self._caches: set[str] = set()
        self._of_background: dict[str, set[str]] = defaultdict(set)  # The pages that change each place.
        self._traits: set[Trait] = set()
        self._of_start_page = Counter[Trait]()
        self._rows: dict[str, Row] = {}  # By table, the cells that all rows have which the start page adds.

    @property
    def places(self) -> list[str]:
        """The tables and files that have noise, with the column if only one does."""
        parts = {
            f"{place}.{rest[0]}" if how in (*_OF_ANY_READ, "cell") and rest[0].isidentifier() else place
            for place, how, *rest in self._traits
        }
        usual = filter(self._is_usual_in_background, self._of_background)
        return sorted(parts.union(self._session_tables, self._session_files, self._logs, self._caches, usual))

    def learn(self, changes: Iterable[Change], requests: Requests) -> None:
        for change in changes:
            self._learn_session(change, requests)
            traits = traits_of(change)
            if _is_log(change, requests):
                self._logs.add(_undated(change))
            elif not requests.are_reads:
                continue
            elif all(each[1] in _OF_ANY_READ for each in traits):
                self._traits |= traits
            elif cache := _cache_of(change):
                self._caches.add(cache)
            elif requests.only_reads and requests.is_background:
                self._of_background[place_of(change)] |= requests.pages
            elif change.table in self._rows and not change.before and self._is_usual_row(change, requests):
                usual = self._rows[change.table].items()  # A number may be a duration, or a record's id.
                new = new_cells(change)
                self._rows[change.table] = {k: e for k, e in usual if isinstance(e, str) or e == new.get(k)}

    def learn_from_start_page(self, changes: Sequence[Change], requests: Requests) -> None:
        """What one visit changes, and no other, may be data that the app makes when it is first needed."""
        self.learn(changes, requests)
        self._of_start_page.update(set[Trait]().union(*map(traits_of, changes)))
        self._traits.update(trait for trait, visits in self._of_start_page.items() if visits > 1)
        for change in changes:
            if change.table and change.after and not change.before:
                row = self._rows.get(change.table, change.after).items()
                self._rows[change.table] = {
                    name: cell
                    for name, cell in row
                    if cell == change.after.get(name) and cell != "GET" and not TIME.match(str(cell))
                }

    def learn_from_rest(self, changes: Sequence[Change]) -> None:
        """A time that moves on a server with no requests is a heartbeat. Anything else may be a job."""
        self.learn(changes, Requests(()))
        self._traits.update(trait for each in changes for trait in traits_of(each) if trait[1] == "time")

    def data_in(self, changes: Iterable[Change], requests: Requests) -> list[Change]:
        found = (change for change in changes if not self._explains(change, requests))
        return [self.without_columns(change, requests.typed) for change in found]

    def without_columns(self, change: Change, typed: Container[str] = ()) -> Change:
        """Leave out of an updated row the columns that are noise, unless no other has changed."""
        if change.file or not (change.before and change.after):
            return change
        noise = {name for name in change.columns if str(change.after.get(name)) not in typed}
        noise = {name for name in noise - {next(iter(change.after))} if self._is_noise_column(change, name)}
        if not noise or noise.issuperset(change.columns):
            return change
        before, after = (
            {k: e for k, e in row.items() if k not in noise} for row in (change.before, change.after)
        )
        return change.model_copy(update={"before": before, "after": after})

    def is_session(self, change: Change) -> bool:
        is_file = any(pattern.fullmatch(change.file) for pattern in self._session_files.values())
        return is_file or change.table in self._session_tables

    def _learn_session(self, change: Change, requests: Requests) -> None:
        """A session is kept under a cookie's value. So may a basket or a user be, which a write makes."""
        is_begun = requests.only_reads and not change.before
        if not ((key := _key_of(change, requests)) and (is_begun or _is_named_session(change))):
            return
        if change.table:
            self._session_tables.add(change.table)
        else:
            name = _SHARD.sub("*/", change.file.replace(key, "*"))
            self._session_files[name] = _pattern_of_sessions(change.file, key)

    def _explains(self, change: Change, requests: Requests) -> bool:
        place = change.table or change.file
        if _matches(place, self._named_data) or _matches(place, self._named_noise):
            return not _matches(place, self._named_data)
        if self._is_session_upkeep(change, requests) or self._is_log_upkeep(change, requests):
            return True
        if _cache_of(change) in self._caches:  # A file there may well quote what was typed.
            return bool(change.file) or not _was_typed(change, requests)
        if requests.is_background and not requests.follows_write and place_of(change) in self._of_background:
            is_index = (
                change.file and change.after and not any(e.has_write_method for e in requests.exchanges)
            )
            if is_index or self._is_usual_in_background(place_of(change)):
                return True
        if _was_typed(change, requests):
            return False
        if change.table and change.before and change.after and change.columns:
            return all(self._is_noise_column(change, name) for name in change.columns)
        traits = traits_of(change)
        if change.table and change.after and not change.before:
            return self._traits >= traits and self._is_usual_row(change, requests)
        # A file that cannot be read may hold the data beside its noise. Deletes are of chosen records.
        is_opaque = any(trait[1] == "bytes" for trait in traits) or (change.table and not change.after)
        return self._traits >= traits and (requests.only_reads or not is_opaque)

    def _is_noise_column(self, change: Change, name: str) -> bool:
        if any(_matches(each, self._named_data) for each in (change.table, f"{change.table}.{name}")):
            return False
        return column_trait(change, name) in self._traits or _matches(
            f"{change.table}.{name}", self._named_noise
        )

    def _is_session_upkeep(self, change: Change, requests: Requests) -> bool:
        """Reading may clear old sessions away. A write is excused only for its visitor's own."""
        if not self.is_session(change):
            return False
        is_named, is_own = _is_named_session(change), bool(_key_of(change, requests))
        if requests.are_reads or not requests.exchanges:
            return is_named or is_own
        if change.file:
            return is_own and (is_named or not _was_typed(change, requests))
        # A row in a table of another name may be a guest's account.
        return is_own and (is_named or not change.before) and not _was_typed(change, requests)

    def _is_log_upkeep(self, change: Change, requests: Requests) -> bool:
        if _undated(change) not in self._logs:
            return False
        if not change.after:
            return requests.are_reads or not requests.exchanges
        if change.file:
            return _only_grows(change)
        is_entry = not requests.exchanges or not requests.names.isdisjoint(change.after.values())
        return not change.before and (is_entry or requests.only_reads) and not _was_typed(change, requests)

    def _is_usual_in_background(self, place: str) -> bool:
        """One page alone may be one that acts as it loads, as that of a link in a mail does."""
        return _START in (pages := self._of_background[place]) or len(pages) > 1

    def _is_usual_row(self, change: Change, requests: Requests) -> bool:
        """Whether it is like those that the start page adds. One that a read adds need be only half like."""
        cells, usual = new_cells(change), self._rows.get(change.table, {})
        alike = sum(cells.get(name) == cell for name, cell in usual.items())
        return alike >= len(usual) / (2 if requests.are_reads else 1)


def is_made_by_reading(change: Change, requests: Requests) -> bool:
    """Whether a page has only made a file, such as a preview. That is no news, though it may be data."""
    return requests.only_reads and bool(change.file) and not change.before


def _matches(name: str, patterns: Sequence[str]) -> bool:
    """A folder stands for all that it holds."""
    return any(fnmatchcase(name, e) or fnmatchcase(name, f"{e.rstrip('/')}/*") for e in patterns)


def _undated(change: Change) -> str:
    return change.table or re.sub(r"\d{4}[-_.]?\d\d[-_.]?\d\d", "*", change.file)


def _cache_of(change: Change) -> str:
    """Give the table or folder, if it is named like a cache."""
    names = [change.table] if change.table else change.file.split("/")[:-1]
    ends = [at for at, name in enumerate(names, 1) if words_of(name) & _CACHE]
    return "/".join(names[: ends[0]]) if ends else ""


def _key_of(change: Change, requests: Requests) -> str:
    """The cookie's value that a row or file is kept under, if any."""
    cells = (change.after or change.before or {}).values()
    return max((key for key in requests.session_keys if key in (change.file or cells)), key=len, default="")


def _is_named_session(change: Change) -> bool:
    return bool(_SESSION.search(change.table or change.file))


def _pattern_of_sessions(path: str, key: str) -> re.Pattern[str]:
    """Match the same path for any key of this length."""
    pattern = re.escape(path).replace(re.escape(key), rf"[^/.]{{{len(key)}}}")
    return re.compile(_SHARD.sub(lambda _: r"\w\w?/", pattern))


def _only_grows(change: Change) -> bool:
    lost, gained = texts_of(change)
    return bool(change.file and gained) and not lost


def _is_log(change: Change, requests: Requests) -> bool:
    """Whether it adds a note of a request. A file that only writes add to may be a ledger."""
    if not change.file:
        is_entry = not change.before and not requests.names.isdisjoint(new_cells(change).values())
        return requests.only_reads and is_entry
    if not _only_grows(change) or change.file.endswith(".json"):
        return False
    if any(f"{each.method} {each.path}" in texts_of(change)[1] for each in requests.exchanges):
        return True
    if change.file.endswith(".log"):
        is_in_logs = bool(words_of(change.file.rpartition("/")[0]) & _LOG)
        return is_in_logs or not (requests.writes or requests.follows_write)
    return requests.only_reads and bool(words_of(change.file) & _LOG)


def _was_typed(change: Change, requests: Requests) -> bool:
    is_update = change.before and change.after and not change.file
    typed = {value for value in requests.typed if is_update or len(value) >= _SHORTEST_VALUE}
    if change.file:
        return any(value in change.file or value in texts_of(change)[1] for value in typed)
    return not typed.isdisjoint(map(str, new_cells(change).values()))
