"""The ids that a source gave to what was created, and where a mirror's own begin."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from foreclick.mirror.build.differences import Submission
from foreclick.mirror.markers import MARKER
from foreclick.sites.mirror.addresses import address_of, pairs_of, path_of
from foreclick.sites.mirror.documents import select, text_of
from foreclick.sites.mirror.rules import Counter

_KEY = re.compile(r"[A-Za-z0-9_-]{5,}")
_RANDOM = re.compile(r"\d[A-Za-z]")
_NO_ID = re.compile("page|start|size|message|msg|[a-z]{3}ed$")
_NUMBERED = re.compile(r"([A-Za-z]+)\d+")


class CreatedIds:
    """Finds new ids. Each is named after the word before it, so that like records share a counter."""

    def __init__(self, addresses: Iterable[str]) -> None:
        self.counters: dict[str, Counter] = {}
        self.keys: set[str] = set()  # Ids that are no numbers.
        self._names: dict[str, str] = {}
        self._prefixes = {prefix for each in addresses for prefix in _prefixes(each)}
        parts = {each.rpartition("/")[2] for each in self._prefixes}
        self._words = {each.rstrip("0123456789") for each in parts}
        self._highest: dict[str, int] = {}
        for prefix in self._prefixes:
            if number := _number(prefix.rpartition("/")[2]):
                name = self._name(prefix)
                self._highest[name] = max(self._highest.get(name, 0), int(number))

    def of(self, submission: Submission, peers: Sequence[Submission]) -> dict[str, str]:
        """Submissions must come in the order in which they were made."""
        own = set(_prefixes(submission.form.action)) | set(_prefixes(submission.form.page))
        theirs = {prefix for peer in peers for each in _addresses(peer) for prefix in _prefixes(each)}
        ids: dict[str, str] = {}
        for address in _addresses(submission):
            fresh = [e for e in _prefixes(address) if e not in self._prefixes and e not in own]
            for prefix in fresh:
                id = self._id(prefix, theirs - self._prefixes, is_first=prefix == fresh[0])
                if id and (prefix == fresh[0] or id not in submission.form.action.split("/")):
                    ids.setdefault(self._name(prefix), id)
        others = {each for peer in peers for each in _told(peer)}
        ids |= {
            name: id for name, id in _told(submission) if id not in ids.values() and (name, id) not in others
        }
        if (record := submission.probe.record) and not submission.probe.is_creation:
            ids = {name: id for name, id in ids.items() if id != record.key}
        elif record and record.key and not MARKER.search(record.key):
            ids = {
                name: id
                for name, id in ids.items()
                if id == record.key and name not in dict(_told(submission))
            }
            ids = ids or {self._name_of_key(submission): record.key}
        for name, id in ids.items():
            self.counters.setdefault(name, Counter(start=self._start(name, id, submission.probe.refusals)))
        return ids

    def _name_of_key(self, submission: Submission) -> str:
        """Records whose ids are in no path have a counter for each kind of form."""
        return self._names.setdefault(submission.probe.kind, f"new.record{len(self._names) + 1}")

    def _id(self, prefix: str, theirs: Collection[str], is_first: bool) -> str:
        """`theirs` are other submissions' new prefixes. A word is an id if they have another there."""
        above, _, part = prefix.rpartition("/")
        shared, stem = {each.rpartition("/")[2] for each in theirs}, part.rstrip("0123456789")
        if part in self._words or (part in shared and not (is_first and part.isdecimal())):
            return ""
        is_counted = not stem.isalnum() or stem in self._words or any(e.startswith(stem) for e in shared)
        if MARKER.search(part) or (is_counted and _number(part) and not _RANDOM.search(part)):
            return _number(MARKER.sub("", part))
        has_rivals = any(each.rpartition("/")[0] == above for each in theirs)
        if _KEY.fullmatch(part) and (has_rivals or _number(part)):
            self.keys.add(part)
            return part
        return ""

    def _name(self, prefix: str) -> str:
        *above, part = prefix.split("/")
        if (numbered := _NUMBERED.fullmatch(part)) and part not in self.keys:
            return f"new.{numbered[1]}"
        words = [(at, each) for at, each in enumerate(reversed(above)) if each.isalpha()]
        distance, word = words[0] if words else (0, "id")
        return f"new.{word}{distance or ''}"

    def _start(self, name: str, id: str, refusals: int) -> str:
        """A refused submission may have used up an id."""
        following = self._highest.get(name, 0) + 1
        return str(following) if _number(id) == id and 0 <= int(id) - following <= refusals else id


def _prefixes(address: str) -> list[str]:
    path = path_of(address)
    return [path[: each.end()] for each in re.finditer(r"[^/]+", path)]


def _number(part: str) -> str:
    return "".join(re.findall(r"(?<![0-9])[0-9]{1,18}(?![0-9])", part)[-1:])


def _addresses(submission: Submission) -> list[str]:
    location = submission.probe.reply.location
    landing = [address_of(location)] if location else []
    record = submission.probe.record if submission.probe.is_creation else None
    return [
        *landing,
        *(record.addresses if record else ()),
        *submission.probe.created,
        *submission.probe.deleting_links,
    ]


def _told(submission: Submission) -> Iterator[tuple[str, str]]:
    """Ids that are in no path: in the query of the next page, or in a script's reply."""
    reply = submission.probe.reply
    sent = set(map(str, submission.form.sends.values())) | set(submission.probe.typed.values())
    pairs = pairs_of(address_of(reply.location)) if reply.location else []
    if "json" in reply.type:
        pairs += [
            ("id", text_of(e)) for e in select(submission.tree(reply), "body/json-object/*[@class='id']")
        ]
    for key, value in pairs:
        if value and _number(value) == value and value not in sent and not _NO_ID.search(key):
            yield f"new.{key}", value
