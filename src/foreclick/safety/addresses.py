"""What an address says about the effect of opening it: a command, a record, a token against forgery."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self
from urllib.parse import parse_qsl, unquote, urlsplit

from foreclick.core.urls import origin_of
from foreclick.safety.sessions import signs_out
from foreclick.safety.words import Sense, is_title, plain, sense_of, verb_of

COMMANDS: tuple[Sense, ...] = ("destroys", "commits", "at once")
# These are commands only where more points that way, such as a record to act on.
LIKELY_COMMANDS: tuple[Sense, ...] = ("sends", "marks", "saves")

_COMMAND_KEY = re.compile(
    r"[_@:]?(?:action|act|a|do|op|operation|cmd|command|task|method|func|function|mode)"
)
_ROUTE_KEY = re.compile(r"route|r|controller|page|module")
_SEARCH_KEY = re.compile(r"[_@]?(?:q|s|k|query|search\w*|\w*_search|keywords?|terms?|find|filter\w*|sort\w*)")
_RECORD_KEY = re.compile(r"(?:\w*[_-])?(?:id|ids|uuid|pk)(?:\[\])?|[a-z]id")
_PAGING_KEY = re.compile(
    r"p|page\w*|offset|start|limit|per_?page|size|year|month|day|v|t|ver|version|_|.*_forms"
)
_NUMBER = re.compile(r"(?!(?:19|20)\d\d$)\d+|(?=.*\d)[\da-f-]{16,}")
_YEAR = re.compile(r"(?:19|20)\d\d")
_FORGERY_KEY = re.compile(
    r".*(?:csrf|xsrf|nonce|sesskey|form_?key|form_?tok|sectok|authenticity|verification_?token).*|_token"
)
_TOKEN_KEY = re.compile(r"(?:.*[_-])?(?:token|tok|auth)")
_HARMLESS_TOKEN_KEY = re.compile(r".*(?:page|next|prev|continu|cursor|sync|access|api|share|preview|feed).*")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z])[\w+/=.:-]{8,}", re.IGNORECASE)
_PROGRAM = re.compile(r"\.(?:php\d?|aspx?|ashx|jsp|do|action|cgi|pl|py|cfm|html?|json)$", re.IGNORECASE)
_FILE = re.compile(
    r"\.(?:m?js|css|map|png|jpe?g|gif|svg|webp|avif|ico|woff2?|ttf|otf|mp[34]|webm|pdf|md|rst|txt)$",
    re.IGNORECASE,
)
_OF_ARTICLES = re.compile(r"help|docs?|wiki|blog|news|faqs?|guides?|support|tags?|topics?|search|categor\w+")
_TELEMETRY = re.compile(
    r"(?<![a-z])(?:analytics|telemetry|beacon|collect|track(?:ing)?|metrics|stats|ping|heartbeat|keepalive|rum"
    r"|pageviews?|vitals|matomo|piwik|sentry|csp)(?![a-z])"
)
_DISCUSSION = re.compile(r"\b(?:issues|merge_requests|pull|commit|tickets?|topics?|threads?)/[\da-f]+$")
_COMMAND_ON_A_RECORD = re.compile(
    r"(?:cart|basket|wish_?list|favou?rite)s?/(?:[^/]+/)?add\b|/(?:move[_-]to|default[_-]for[_-]\w+)(?:/|$)"
)
_PLAIN_COMMAND = re.compile(
    r"\b(?:delete|destroy|remove|cancel|un\w+|buy|purge|clear|empty|add to|mark|opt out|account|order|all)\b"
)
_REPORT = re.compile(r"events?|logs?|hits?|clicks?|views?|visits?|impressions?|count(?:er)?")
_QUERY = re.compile(r"graphql|gql|quer(?:y|ies)|search|rpc|lookup", re.IGNORECASE)
_WORDS_OF_A_STEP = 3
_LONGEST = 8000


@dataclass(frozen=True)
class Address:
    """The steps of a path, and the names and values of a query or of a form's fields."""

    steps: Sequence[str]
    pairs: Sequence[tuple[str, str]]
    is_file: bool = False  # A script, a style, a picture or the like.

    @classmethod
    def of(cls, url: str, fields: Iterable[tuple[str, str]] = ()) -> Self:
        try:
            parts = urlsplit(url[:_LONGEST])
        except ValueError:
            return cls((), ())
        # An icon or a script is often named after the command that it serves.
        steps = unquote(parts.path).split("/")[: -1 if is_file(parts.path) else None]
        pairs = [*parse_qsl(parts.query.replace(";", "&"), keep_blank_values=True), *fields]
        return cls(
            [_PROGRAM.sub("", step) for step in steps if step],
            [(key.lower(), value) for key, value in pairs],
            is_file(parts.path),
        )

    @property
    def sense(self) -> Sense:
        """That of the gravest command that it gives. A title's slug gives none."""
        found = set(self._commands())
        return next((sense for sense in (*COMMANDS, *LIKELY_COMMANDS) if sense in found), "unknown")

    @property
    def signs_out(self) -> bool:
        path = "/".join(step for step in self._steps_to_read() if not is_title(step))
        keys = (value if _is_command_key(key) else key for key, value in self.pairs)
        return signs_out(path, *keys)

    @property
    def is_search(self) -> bool:
        return any(_SEARCH_KEY.fullmatch(key) for key, _ in self.pairs)

    @property
    def names_record(self) -> bool:
        if not any(map(_YEAR.fullmatch, self.steps)) and any(map(_NUMBER.fullmatch, self.steps)):
            return "page" not in self.steps
        return any(
            value and (_RECORD_KEY.fullmatch(key) or (value.isdigit() and not _PAGING_KEY.fullmatch(key)))
            for key, value in self.pairs
        )

    @property
    def is_discussion(self) -> bool:
        """Whether it is just that of an issue or a thread, whose title may begin with any verb."""
        return not self.pairs and bool(_DISCUSSION.search("/".join(self.steps)))

    @property
    def orders(self) -> list[str]:
        """The values that say what is to be done, as "edit" does in "?action=edit"."""
        return [value for key, value in self.pairs if _COMMAND_KEY.fullmatch(key)]

    @property
    def has_only_token(self) -> bool:
        """Whether it names no record, and has nothing in its query but a token that may be a session's."""
        keys = [key for key, _ in self.pairs]
        is_plain = len(keys) == 1 and _TOKEN_KEY.fullmatch(keys[0]) and not _FORGERY_KEY.fullmatch(keys[0])
        return bool(is_plain) and not self.names_record

    def has_verb(self, verb: str) -> bool:
        """Whether a step of the path, or a name in the query, is just this verb."""
        return any(plain(part) == verb for part in (*self.steps, *dict(self.pairs)))

    def carries_token(self, page: "Address") -> bool:
        """Only a request that acts needs a token against forgery. One that `page` has too is a session's."""
        is_ordered = any(sense_of(each) not in ("reads", "moves on") for each in self.orders)
        is_sign_in = {"client_id", "response_type"} <= dict(self.pairs).keys()  # Its nonce guards the reply.
        if (self.is_search or self.is_file or is_sign_in) and not is_ordered:
            return False
        kept = set(page.pairs)
        for key, value in (*self.pairs, *zip(map(str.lower, self.steps), self.steps[1:], strict=False)):
            is_random = bool(_RANDOM.fullmatch(value)) and (key, value) not in kept
            if value and _FORGERY_KEY.fullmatch(key) and (is_random or (key, value) in self.pairs):
                return True
            is_token = _TOKEN_KEY.fullmatch(key) and not _HARMLESS_TOKEN_KEY.fullmatch(key)
            if is_token and is_ordered and value and (key, value) not in kept:
                return True
            if is_random and (is_token or (is_ordered and key in ("key", "hash", "sig", "signature"))):
                return True
        return False

    def _commands(self) -> Iterator[Sense]:
        has_record = self.names_record
        for step in self._steps_to_read():
            yield _sense_of_step(step, has_record)
        if has_record and _COMMAND_ON_A_RECORD.search("/".join(self.steps).lower()):
            yield "at once"
        for key, value in self.pairs:
            if _COMMAND_KEY.fullmatch(key):
                yield _sense_of_step(value, has_record=True, is_order=True)
            elif _ROUTE_KEY.fullmatch(key):
                yield from (_sense_of_step(step, has_record) for step in value.split("/"))
            elif value.lower() not in ("0", "false", "no") and not _SEARCH_KEY.fullmatch(key):
                # "?delete=3" is a command. "?archive=2020" and "?star=5" are filters.
                sense = _sense_of_step(key, has_record=False)
                yield "at once" if key in ("del", "rm") else sense if _is_bare(key) else "unknown"

    def _steps_to_read(self) -> list[str]:
        """Without a record to act on, what follows "help" or "wiki" is an article's name."""
        if self.names_record or (self.pairs and not self.is_search):
            return list(self.steps)
        first = next((at for at, step in enumerate(self.steps) if _OF_ARTICLES.fullmatch(step)), None)
        if first is None:
            return list(self.steps)
        later = [step for step in self.steps[first + 2 :] if " " not in plain(step)]
        return [*self.steps[:first], *later]


def is_file(url: str) -> bool:
    """Whether it names a script, a style, a picture or the like."""
    return bool(_FILE.search(url.partition("#")[0].partition("?")[0]))


def is_telemetry(url: str, start: str) -> bool:
    """Whether it looks like a place where a page of the site at `start` reports on itself."""
    address, host = Address.of(url), "" if origin_of(url) == origin_of(start) else origin_of(url)
    last = [step.lower() for step in address.steps[-2:]]
    is_named = _TELEMETRY.search("/".join((host, *last))) or any(map(_REPORT.fullmatch, last[-1:]))
    return bool(is_named) and address.sense == "unknown" and not address.names_record


def is_forgery_token(name: str) -> bool:
    """Whether a field of this name holds a token against forgery."""
    return bool(_FORGERY_KEY.fullmatch(name.lower()))


def is_query(url: str) -> bool:
    """Whether it looks like a place that a page reads its data from, although it does so by POST."""
    return any(map(_QUERY.search, Address.of(url).steps))


def _is_command_key(key: str) -> bool:
    return bool(_COMMAND_KEY.fullmatch(key) or _ROUTE_KEY.fullmatch(key))


def _is_bare(key: str) -> bool:
    """A name such as "cancel_url" or "enable_js" is a setting, and "delete_id" is not."""
    if (said := plain(key)) == "payer":  # In French it is a verb, but as a key it is who has paid.
        return False
    return said in ("add to cart", "cancel") or said.removesuffix(" id") == verb_of(said).partition(" ")[0]


def _sense_of_step(step: str, has_record: bool, *, is_order: bool = False) -> Sense:
    """The verb may also come last, as in "note_delete"."""
    said = plain(step).split()
    if not said or (not is_order and (len(said) > _WORDS_OF_A_STEP or is_title(step))):
        return "unknown"
    if len(said) > 1 and not (has_record or is_order or _PLAIN_COMMAND.search(" ".join(said))):
        return "unknown"  # As likely a product's name, such as "wipe-warmer".
    if "cancel" in (said[0], said[-1]):
        return "commits"
    if (first := sense_of(step)) in COMMANDS:
        return first
    if sense_of(said[-1]) in ("destroys", "at once"):
        return sense_of(said[-1])
    if len(said) == 1 and said[0].startswith(("delete", "remove")) and len(said[0]) > len("deleted") + 1:
        return "destroys"
    return first if first in LIKELY_COMMANDS and has_record and (is_order or len(said) == 1) else "unknown"
