"""The capture: all that was seen at the source. It is only added to, so it can stop anywhere and go on."""

import hashlib
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, get_args

from foreclick.core.actions import Action
from foreclick.core.checks import Record
from foreclick.core.elements import ElementKey, with_other_ids
from foreclick.core.errors import ForeclickError
from foreclick.core.grammar import parse_action
from foreclick.core.tree import Tree
from foreclick.sites.mirror.addresses import pairs_of, route_of
from foreclick.sites.mirror.documents import HttpReply
from foreclick.sites.mirror.http import Encoding
from foreclick.sites.mirror.rules import WriteRule

FILE = "evidence.sqlite"
MAX_EVIDENCE_BYTES = 4 << 30
Use = Literal["page", "resource", "query", "held-out"]  # The builder never sees what is held out.
_STORED_NAMES = {
    "PageCapture": "Sight",
    "ListCapture": "Inquiry",
    "ScriptWrite": "Attempted",
    "RunCost": "Spent",
}
_SCHEMA = """
PRAGMA synchronous = OFF;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS blobs (digest TEXT PRIMARY KEY, content BLOB);
CREATE TABLE IF NOT EXISTS replies (address TEXT PRIMARY KEY, use TEXT, reply TEXT);
CREATE TABLE IF NOT EXISTS notes (kind TEXT, key TEXT, note TEXT, PRIMARY KEY (kind, key));
"""


class StoredReply(Record):
    """A reply, with the digest of its body."""

    status: int
    type: str
    digest: str
    location: str = ""


class Note(Record):
    key: str

    @classmethod
    def stored_as(cls) -> str:
        """Return the name that a mirror's folder has for this kind of note."""
        return _STORED_NAMES.get(cls.__name__, cls.__name__)


class Done(Note):
    """A stage that need not be run again."""


class Gap(Note):
    """Something that was left out. If the source `is_blocking`, it counts against the mirror."""

    reason: str
    is_blocking: bool = False


class Ignored(Note):
    """Whether a query's key changes the pages of one shape."""

    shape: str
    name: str
    changes_nothing: bool


class UsualChoice(Note):
    """The value that a key has on a route until the session has been given another."""

    route: str
    name: str
    value: str

    def is_missing_from(self, address: str) -> bool:
        return route_of(address) == self.route and self.name not in dict(pairs_of(address))


class PageMove(Record):
    action: str
    element: ElementKey

    def action_in(self, tree: Tree) -> Action | None:
        """Return the action with the id that its element has in `tree`, or None if it is not there."""
        return with_other_ids(parse_action(self.action), lambda _: self.element.find(tree))


class PageCapture(Note):
    """A state in the browser: `moves` lead to it from `address`. Several may share a URL."""

    address: str
    moves: tuple[PageMove, ...] = ()
    state: str
    tree: str
    text: str
    screenshot: str


class CapturedField(Record):
    name: str
    type: str = "hidden"
    options: Mapping[str, str] = {}
    attributes: Mapping[str, str] = {}


class Form(Record):
    """A way to write that `page` offers. `sends` is what it would send untouched."""

    page: str
    method: str
    action: str
    encoding: Encoding = "form"
    label: str = ""
    fields: tuple[CapturedField, ...] = ()
    sends: Mapping[str, Any] = {}
    buttons: Mapping[str, str | None] = {}  # The one that is pressed has a value.
    alike: Mapping[str, str] = {}  # Its other buttons that save as well, by name.
    headers: Mapping[str, str] = {}
    name: str = ""  # Of the control that sends it, where that shows no `label`.
    text: tuple[str, ...] = ()
    is_for_searching: bool = False


class ScriptWrite(Note):
    """A write that a page's script tried to send."""

    form: Form


class Sent(Note):
    """A write, by its digest. It is noted before it leaves, so that no later run sends it again."""


class Unsettled(Note):
    """A kind of form that was submitted, and whose outcome was never recorded."""


class SourceRecord(Record):
    """A record that a write made or worked on. `key` is the id or name that its `addresses` have."""

    key: str = ""
    page: str = ""
    addresses: tuple[str, ...] = ()
    lists: tuple[str, ...] = ()  # The other pages that show it.
    values: Mapping[str, str] = {}  # By field, the texts that it holds.


class SideRequest(Record):
    """A request that went with a write, as a page that asks first does, or as one that `follows` it."""

    path: str
    form: Form
    typed: Mapping[str, str] = {}
    reply: StoredReply
    headers: Mapping[str, str] = {}
    follows: bool = False


class Made(Note):
    """What one kind of form created: a `record` to work on, and a `spare` one to delete."""

    record: SourceRecord
    spare: SourceRecord | None = None
    jobs: tuple[str, ...]  # Those that made the two.
    rank: float
    shared: tuple[str, ...] = ()  # Addresses that the page of any such record has.


class Blank(Note):
    """What an address shows while no record has the `name` in it. `page` is that of such a record."""

    name: str
    page: str
    reply: StoredReply


class Probe(Note):
    """One accepted submission, and the pages before and after it. `path` is that of all such forms."""

    kind: str
    path: str
    form: Form
    typed: Mapping[str, str]
    refusals: int = 0
    reply: StoredReply
    landing: StoredReply | None = None
    lands_on: str = ""
    before: Mapping[str, StoredReply] = {}
    after: Mapping[str, StoredReply] = {}
    created: Mapping[str, StoredReply] = {}
    deleting_links: tuple[str, ...] = ()  # Those of the record that it created, opened or not.
    searched: Mapping[str, StoredReply] = {}  # By list, a search for a marker.
    subject: str = ""
    headers: Mapping[str, str] = {}  # Those of the reply that a script acts on.
    arrives_at: str = ""  # The browser's address at the end, which shows the page `lands_on`.
    others: tuple[SideRequest, ...] = ()
    record: SourceRecord | None = None
    is_creation: bool = False


class FormUse(Note):
    """How a person uses one form, and what came of it. In its texts, a marker stands for any new word."""

    name: str
    purpose: Literal["create", "add", "edit", "delete", "other"]  # To "add" is to comment, or the like.
    outcome: Literal["done", "refused", "not tried"]
    reason: str = ""
    start: str
    moves: tuple[PageMove, ...] = ()  # From `start`. Each question that the page asks is answered yes.
    typed: Mapping[str, str] = {}  # By the name of a field, its new value.
    needs: str = ""  # The key of the job that made the record that this one works on.
    record: str = ""  # The page, at the source, of the record that it made or worked on.
    lands_on: str = ""
    shows: Mapping[str, tuple[str, ...]] = {}  # By address, the markers then there. "" is the next page.
    hides: Mapping[str, tuple[str, ...]] = {}  # The same, for those that went.
    probes: tuple[str, ...] = ()


class ListLayout(Record):
    container: str
    tag: str
    parts: frozenset[str]


class ListPages(Record):
    pages: tuple[str, ...]
    is_whole: bool


class ListCapture(Note):
    """What a list did under other queries. `key` is its plainest address."""

    layout: ListLayout
    paging: str = ""
    search: str = ""
    asking: str = ""  # The address that its search form sends, without the words.
    offered_on: str = ""
    neutral: tuple[str, ...] = ()
    base: ListPages | None = None
    searches: tuple[ListPages, ...] = ()
    variations: tuple[ListPages, ...] = ()
    held_out: tuple[str, ...] = ()


class SearchCapture(Note):
    """What a search found. `asking` is the address that its form sends, without the words in `box`."""

    asking: str
    box: str
    neutral: tuple[str, ...] = ()  # As in the rule.
    pages: Mapping[str, tuple[str, ...]]  # By the words that were asked, the pages that they led to.


class Forwarded(Note):
    """A query that the source sent on. `shows` are the keys whose values can be told in `location`."""

    location: str
    shows: tuple[str, ...]


class RunCost(Note):
    """What one run cost."""

    requests: int
    writes: int
    seconds: float
    tokens: int
    dollars: float


class TaskRow(Note):
    """A row that `mirror` wrote to the task file, by its digest. Any other row is the user's."""


class Proposal(Note):
    """A language model's rule, which takes the place of the one that was derived."""

    rule: WriteRule


AnyNote = TypeVar("AnyNote", bound=Note)


class Capture:
    """A mirror's database of the source's replies, and of notes on them."""

    def __init__(self, folder: Path, *, writable: bool = False) -> None:
        self._file, self._lock = folder / FILE, threading.Lock()
        if not (writable or self._file.exists()):
            raise ForeclickError(f"{self._file} is missing. Run the same `foreclick mirror` command again.")
        address = f"{self._file.resolve().as_uri()}?mode={'rwc' if writable else 'ro'}"
        self._db = sqlite3.connect(address, uri=True, check_same_thread=False, isolation_level=None)
        for statement in _SCHEMA.split(";") * writable:
            self._rows(statement)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def keep(self, reply: HttpReply) -> StoredReply:
        return StoredReply(
            status=reply.status, type=reply.type, digest=self.put(reply.body), location=reply.location
        )

    def whole(self, kept: StoredReply) -> HttpReply:
        return HttpReply(kept.status, kept.type, self.blob(kept.digest), kept.location)

    def put(self, content: bytes) -> str:
        if self._file.stat().st_size > MAX_EVIDENCE_BYTES:
            raise ForeclickError(
                f"{self._file} has reached a mirror's limit of {MAX_EVIDENCE_BYTES >> 30} GB. Mirror into "
                "a new folder, with a narrower --scope, a smaller --max-pages or fewer origins in --allow."
            )
        digest = hashlib.sha256(content).hexdigest()[:32]
        self._rows("INSERT OR IGNORE INTO blobs VALUES (?, ?)", digest, zlib.compress(content, 1))
        return digest

    def blob(self, digest: str) -> bytes:
        try:
            return zlib.decompress(self._rows("SELECT content FROM blobs WHERE digest = ?", digest)[0][0])
        except (IndexError, zlib.error):
            raise self._damaged(f"it lacks {digest}") from None

    def scrub(self, clean: Callable[[bytes], bytes]) -> None:
        """Clean all that is kept again. A body keeps the digest that it was first known by."""
        for [digest] in self._rows("SELECT digest FROM blobs"):
            if (cleaned := clean(content := self.blob(digest))) != content:
                self._rows("UPDATE blobs SET content = ? WHERE digest = ?", zlib.compress(cleaned, 1), digest)
        for row, note in self._rows("SELECT rowid, note FROM notes"):
            if (text := clean(note.encode()).decode()) != note:
                self._rows("UPDATE notes SET note = ? WHERE rowid = ?", text, row)

    def record(self, address: str, reply: HttpReply, use: Use) -> None:
        self._rows("REPLACE INTO replies VALUES (?, ?, ?)", address, use, self.keep(reply).model_dump_json())

    def reuse(self, address: str, use: Use) -> None:
        self._rows("UPDATE replies SET use = ? WHERE address = ?", use, address)

    def reply(self, address: str) -> HttpReply | None:
        rows = self._rows("SELECT reply FROM replies WHERE address = ?", address)
        return self.whole(StoredReply.model_validate_json(rows[0][0])) if rows else None

    def addresses(self, *uses: Use) -> list[str]:
        rows = self._rows("SELECT address, use FROM replies ORDER BY rowid")
        return [address for address, use in rows if use in uses]

    def replies(self, *uses: Use) -> Iterator[tuple[str, HttpReply]]:
        return ((each, reply) for each in self.addresses(*uses) if (reply := self.reply(each)))

    def note(self, note: Note) -> None:
        self._rows("REPLACE INTO notes VALUES (?, ?, ?)", note.stored_as(), note.key, note.model_dump_json())

    def forget(self, kind: type[Note], key: str) -> None:
        self._rows("DELETE FROM notes WHERE (kind, key) = (?, ?)", kind.stored_as(), key)

    def notes(self, kind: type[AnyNote]) -> list[AnyNote]:
        rows = self._rows("SELECT note FROM notes WHERE kind = ? ORDER BY rowid", kind.stored_as())
        return [kind.model_validate_json(note) for [note] in rows]

    def has(self, kind: type[Note], key: str) -> bool:
        return bool(self._rows("SELECT 1 FROM notes WHERE (kind, key) = (?, ?)", kind.stored_as(), key))

    def size(self) -> tuple[int, ...]:
        """Count all that a build reads, so that an outdated build can be told."""
        return (
            len(self.addresses(*get_args(Use))),
            *(len(self.notes(each)) for each in (PageCapture, ListCapture, SearchCapture, Probe, FormUse)),
        )

    def _rows(self, sql: str, *parameters: object) -> list[Any]:
        try:
            with self._lock:
                return self._db.execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._damaged(str(error)) from None

    def _damaged(self, why: str) -> ForeclickError:
        return ForeclickError(
            f"{self._file} cannot be used ({why}). Restore it, or mirror into a new folder."
        )
