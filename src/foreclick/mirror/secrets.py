"""Secrets are taken out of a reply as it arrives, so that nothing later can store or show one."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote_plus

from foreclick.safety.detectors import credential_spans, detect_tokens, looks_random
from foreclick.safety.spellings import Spellings
from foreclick.sites.mirror.addresses import REMOVED, SHORTEST_SECRET, is_secret

_TAG = re.compile(r"<(?:input|meta)\b[^>]*>", re.IGNORECASE)
_ANY_TAG = re.compile(r"<[^<>]*>")
_ATTRIBUTE = re.compile(r"""([\w-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
_IN_QUERY = re.compile(r"""[?&;]([\w@.%-]{1,60})=([^&#"'\s<>\\]+)""")
_IN_SCRIPT = re.compile(r"""(?<![\w-])([\w-]++)["']?\s*[:=]\s*["']((?=[^"'\s]*\d)[\w.+/=-]{16,})["']""")
_CODE = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+")
_LONGER_THAN_A_WORD = 20
_FEW_SECRETS, _START, _LABEL_CHARS, _MOST_PIECES = 8, 8, 80, 100_000
_RUN = re.compile(rf"[A-Za-z0-9+/_-]{{{_START},}}")
_LONG_WORD = re.compile(r"\S{8,}+")
_QUOTED = re.compile(r"""(?<=["'`])[\w+/~%.\\-]{8,}+=*+""")


class Scrubber:
    """Learns a site's secrets and removes them. `latest` has each name's last value, to send it back."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.latest: dict[str, str] = {}
        self._spellings: dict[str, Spellings] = {}
        self._by_start: dict[str, list[Spellings]] = defaultdict(list)  # Of a cue. "" for the short ones.
        self._scanned: list[str] = []
        self._named: dict[int, tuple[tuple[str, str], ...]] = {}  # By the hash of a piece of a document.
        for each in secrets:
            self._index(each)

    def add(self, secret: str) -> None:
        if len(secret) >= SHORTEST_SECRET and secret not in self._spellings:
            self._index(secret)

    def learn(self, text: str) -> None:
        """Learn the secrets of a document: those with a secret's name, and the tokens that the scan knows."""
        if len(self._named) > _MOST_PIECES:
            self._named.clear()
        unseen = []
        for piece in text.split(">"):  # A site's pages share most of their tags, which are scanned once.
            if (named := self._named.get(key := hash(piece))) is None:
                named = self._named[key] = _named_secrets(piece)
                unseen.append(piece)
            for name, value in named:
                self.latest[name] = value
                self.add(value)
        # A tag may stand between a token and the label that gives it away.
        shown = " ".join(html.unescape(_ANY_TAG.sub(" ", _TAG.sub(_shown_for, text))).split())
        for each in (">".join(unseen), _around(_LONG_WORD, shown)):
            self._add_scanned(span.value for span in detect_tokens(each))

    def learn_script(self, text: str) -> None:
        """Learn the tokens of a script or another file. Outside quotes, what follows `token:` is code."""
        likely = _around(_QUOTED, text)
        self._add_scanned(e.value for e in detect_tokens(likely) if likely[e.start - 1] in "\"'`")
        self._add_scanned(text[start:end] for start, end in credential_spans(text))

    def take_scanned(self) -> "Scrubber | None":
        """A scrubber of the tokens that the scan has found since the last call, if there are any."""
        found, self._scanned = self._scanned, []
        return Scrubber(found) if found else None

    def clean(self, body: bytes, *, is_document: bool = False) -> bytes:
        """In a document, a password in an address goes too, however plain a word it is."""
        text, pieces, position = body.decode(errors="surrogateescape"), [], 0
        spans = [span for each in self._possible_in(text) for span in each.spans(text)]
        for start, end in sorted([*spans, *(credential_spans(text) if is_document else ())]):
            if start >= position:
                pieces += [text[position:start], REMOVED]
            position = max(position, end)
        return "".join([*pieces, text[position:]]).encode(errors="surrogateescape") if pieces else body

    def text(self, text: str) -> str:
        self.learn(text)
        return self.clean(text.encode(errors="replace"), is_document=True).decode()

    def restored(self, name: str, value: str) -> str:
        return self.latest.get(name, value) if value == REMOVED else value

    def _index(self, secret: str) -> None:
        own = self._spellings[secret] = Spellings(secret)
        for start in {cue[:_START] * (len(cue) >= _START) for cue in own.cues}:
            self._by_start[start].append(own)

    def _possible_in(self, text: str) -> list[Spellings]:
        """A site may have a new token on every page. Few of a page's words are long enough to hold one."""
        if len(self._spellings) < _FEW_SECRETS:
            return list(self._spellings.values())
        runs = set(_RUN.findall(text))
        starts = (run[at : at + _START] for run in runs for at in range(len(run) - _START + 1))
        found = ("", *filter(self._by_start.__contains__, starts))
        return list({own: None for start in dict.fromkeys(found) for own in self._by_start.get(start, ())})

    def _add_scanned(self, tokens: Iterable[str]) -> None:
        for token in tokens:
            if token not in self._spellings and _is_distinctive(token):
                self._scanned.append(token)
                self.add(token)


def _named_secrets(text: str) -> tuple[tuple[str, str], ...]:
    if "=" not in text and ":" not in text:
        return ()
    named = [(unquote_plus(name), unquote_plus(value)) for name, value in _IN_QUERY.findall(text)]
    named += _IN_SCRIPT.findall(text)
    for has in map(_attributes_in, _TAG.findall(f"{text}>")):
        name = "password" if has.get("type") == "password" else has.get("name", "")
        named.append((name, has.get("value") or has.get("content", "")))
    return tuple(each for each in named if is_secret(*each))


def _around(words: re.Pattern[str], text: str) -> str:
    """Return the words that could be tokens, each with the text before it, which may be its label."""
    pieces, end = [], 0
    for found in words.finditer(text):
        if len(found[0]) >= _LONGER_THAN_A_WORD or looks_random(found[0]):
            start = found.start() - _LABEL_CHARS
            pieces.append("\n" * (start > end) + text[max(start, end) : found.end()])
            end = found.end()
    return "".join(pieces)


def _is_distinctive(token: str) -> bool:
    """A plain word after `?token=` is not removed from every page, nor is a name in a script."""
    is_code = _CODE.fullmatch(token) and max(map(len, token.split("."))) < _LONGER_THAN_A_WORD
    is_unlike_a_word = looks_random(token) or len(token) >= _LONGER_THAN_A_WORD
    return len(token) >= SHORTEST_SECRET and is_unlike_a_word and not is_code


def _attributes_in(tag: str) -> dict[str, str]:
    return {name.lower(): html.unescape("".join(value)) for name, *value in _ATTRIBUTE.findall(tag)}


def _shown_for(tag: re.Match[str]) -> str:
    has = _attributes_in(tag[0])
    return f" {has.get('aria-label', '')} value={has['value']} " if has.get("value") else " "
