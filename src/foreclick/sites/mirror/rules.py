"""What a mirror knows of its server beyond the recording. docs/mirror.md describes the format.

Its templates have only `${{name}}` and `${{name|filter|filter}}`: no calls, loops or attributes.
"""

import html
import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Annotated, Literal, Self
from urllib.parse import quote, unquote

from lxml.etree import XPath, XPathError
from pydantic import AfterValidator, Field, model_validator

from foreclick.core.checks import Record
from foreclick.sites.mirror.addresses import scopes_of, without
from foreclick.sites.mirror.prose import as_paragraphs

Values = Mapping[str, str]

SLOT = re.compile(r"\$\{\{([^{}|]+)(?:\|([\w|]+))?\}\}")
_DERIVED = ("old.", "label.", "path.", "new.", "read.", "page.", "last.")  # The slots that are no fields.


def _xpath(text: str) -> str:
    try:
        XPath(text)
    except XPathError:
        raise ValueError(f"{text!r} is no XPath") from None
    return text


Place = Annotated[str, AfterValidator(_xpath)]
Match = Literal["equals", "words", "prefixes", "contains", "above", "below", "between"]


class Rule(Record):
    """What all rules have. One is "observed" if it reproduces all the `evidence` that it cites."""

    name: str = Field(min_length=1)
    basis: Literal["observed", "inferred"] = "inferred"
    evidence: tuple[str, ...] = Field(min_length=1)


class PageEffect(Record):
    """A change to each `page` that fits, at the XPath `at`. With `near`, that starts from a link there."""

    kind: Literal["insert", "replace", "remove", "text", "swap", "add", "fill"]
    page: str
    at: Place
    near: str = ""
    value: str = ""
    index: int = 0  # Of a child or a run of text. For an insert, -1 is the end.
    had: str = ""  # It applies only where the element has this text.


class PageTemplate(Record):
    address: str = ""
    type: str
    markup: str
    fills: tuple[str, ...] = ()  # Fields whose choice its forms show.
    is_fragment: bool = False  # A script puts it into a page.


class Counter(Record):
    start: str
    step: int = 1


class RecordChange(Record):
    """The record that a write works on. It is found on any page by its `key` and by links to its `pages`."""

    key: str = ""
    pages: tuple[str, ...] = ()
    lists: tuple[str, ...] = ()  # The pages on which its row may have no link.
    shows: tuple[str, ...] = ()  # The fields whose values its own page shows.
    passing: tuple[str, ...] = ()  # The fields that its forms do not keep, as a comment's.
    is_unlisted: bool = False
    is_gone: bool = False


class WriteRule(Rule):
    """What a form or request changes. Of the `variants` seen, a page gets the one that fits it best."""

    method: str
    path: str
    fields: tuple[str, ...] = ()
    fixed: Mapping[str, str | None] = {}  # None for a field that must be absent.
    alike: Mapping[str, str] = {}  # Other buttons, which may be pressed in place of those that are `fixed`.
    buttons: tuple[str, ...] = ()
    typed: tuple[str, ...] = ()
    labels: Mapping[str, Mapping[str, str]] = {}
    counters: Mapping[str, Counter] = {}
    subject: str = ""
    reads: Mapping[str, Place] = {}
    status: int = Field(303, ge=200, lt=500)
    location: str = ""
    headers: Mapping[str, str] = {}
    arrives_at: str = ""  # Where a script goes next. As `location` does, it shows the page `lands_on`.
    lands_on: str = ""
    reply: PageTemplate | None = None
    notice: tuple[PageEffect, ...] = ()
    variants: tuple[tuple[PageEffect, ...], ...] = ()
    creates: tuple[PageTemplate, ...] = ()
    deletes: tuple[str, ...] = ()
    listed: Mapping[str, str] = {}  # By listing, the record that a search finds afterwards.
    record: RecordChange | None = None
    absent: str = ""  # The rule is for a name that is not taken, so this page must not be there.
    taken: tuple[str, ...] = ()  # Such pages that the source has, and the mirror lacks.
    is_idle: bool = False  # It changes nothing, as a page that asks first does not.

    @model_validator(mode="after")
    def _slots_are_known(self) -> Self:
        for name, filter in SLOT.findall(self.model_dump_json()):
            if name not in self.fields and not name.startswith(_DERIVED):
                raise ValueError(f"the slot {name!r} is none of its fields")
            for each in filter.split("|") if filter else ():
                if each not in FILTERS:
                    raise ValueError(f"no filter is named {each!r}")
        return self

    @property
    def columns(self) -> list[str]:
        """Those of the row that a check sees."""
        return [*self.fields, *(f"path.{at}" for at, part in enumerate(self.path.split("/")) if "*" in part)]


class Forward(Rule):
    """A GET with all of `keys` is sent on to `location`, with whatever else it has but `drops`."""

    path: str
    keys: tuple[str, ...] = Field(min_length=1)
    drops: tuple[str, ...] = ()
    location: str


class Filter(Record):
    """Selects records by the XPath `field`. With `deep`, the text of a record's own page counts too."""

    field: Place = "."
    match: Match
    deep: bool = False
    labels: Mapping[str, str] = {}  # If it has any, what records show for each value that it knows.


class Order(Record):
    field: Place
    descending: bool = False
    numeric: bool = False


class Paging(Record):
    """The value for page n, counted from 0, is `first` + n * `step`. A step of 0 is for opaque tokens."""

    key: str
    size: int = Field(ge=1)
    first: int = 0
    step: int = Field(0, ge=0)


class PageFrame(Record):
    """A recorded page whose surroundings are reused. `rows` are the places of its records."""

    address: str
    total: int
    offset: int = 0
    rows: tuple[int, ...] = ()
    next: str = ""
    turns: Mapping[str, int] = {}  # By address, how many pages each of its other links turns.


class Listing(Rule):
    """TextSearch, filters, orders and paging over the records of the view at `address`."""

    address: str
    container: Place
    tag: str
    neutral: tuple[str, ...] = ()
    filters: Mapping[str, Filter] = {}
    orders: Mapping[str, Order] = {}
    usual_order: Order | None = None
    paging: Paging | None = None
    needs_filter: bool = False
    frames: tuple[PageFrame, ...] = Field(min_length=1)
    counts: Mapping[str, tuple[str, ...]] = {}  # By a text with # for its numbers, what each one counts.


class TextSearch(Rule):
    """A search of the text of records, for the words in the field `box`. `address` is the query without them.

    The pages `found` and `empty`, and the result `model`, are templates.
    """

    address: str
    box: str
    neutral: tuple[str, ...] = ()  # Pairs that it may have or lack. A star is any value, and "=/path" a path.
    echoes: tuple[str, ...] = ()  # The keys by which a result's link repeats the words.
    match: Match = "prefixes"
    deep: bool = False
    jumps: bool = False  # A record's whole title leads straight to its page.
    container: Place
    found: str
    empty: str
    model: str = ""
    snippet: str = ""  # The XPath, in a result, of the text around the words.
    mark: str = ""  # The element that the site puts around them.


class MirrorRules(Record):
    ignored: Mapping[str, tuple[str, ...]] = {}  # By a path's shape or a route, keys that change nothing.
    writes: tuple[WriteRule, ...] = ()
    forwards: tuple[Forward, ...] = ()
    listings: tuple[Listing, ...] = ()
    searches: tuple[TextSearch, ...] = ()

    def plain(self, address: str) -> str:
        return without(address, *(key for each in scopes_of(address) for key in self.ignored.get(each, ())))


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", plain).strip().lower()) or "item"


def _local(text: str) -> str:
    path = re.sub(r"^https?://[^/]*", "", text)
    return path if re.match(r"/(?![/\\\s])", path) else "/"


def _decimal(text: str) -> str:
    return f"{float(text):.2f}" if re.fullmatch(r"-?[0-9]{1,15}(?:\.[0-9]*)?", text) else text


def _words(text: str) -> str:
    return unquote(text).replace("_", " ")


FILTERS: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "upper": str.upper,
    "slug": _slug,
    "url": lambda text: quote(text, safe="", errors="replace"),
    "number": lambda text: "".join(re.findall(r"\d+", text)[-1:]),
    "link": lambda text: text if text.startswith(("http://", "https://")) else "#",
    "path": lambda text: quote(unquote(text).lstrip("/"), safe="/@:,()!~", errors="replace"),
    "local": _local,
    "unquoted": unquote,
    "words": _words,
    "capital": lambda text: text[:1].upper() + text[1:],
    "underscores": lambda text: "_".join(unquote(text).split()),
    "dashes": lambda text: "-".join(unquote(text).split()),
    "decimal": _decimal,
    "html": lambda text: re.sub(r"[^\w .,@-]", _entity, text),
    "script": lambda text: re.sub(r"[^\w .@-]", _escape, text),
    "prose": as_paragraphs,
}
_ESCAPING = ("script", "prose")  # What these give is safe in markup as it is.


def slot(name: str, filter: str = "") -> str:
    return "${{" + name + f"|{filter}" * bool(filter) + "}}"


def names_in(template: str) -> set[str]:
    return {found[1] for found in SLOT.finditer(template)}


def render(template: str, values: Values, escape: Callable[[str], str] = str) -> str:
    """Fill a template's slots. A name that has no value gives nothing."""

    def fill(found: re.Match[str]) -> str:
        text, filters = values.get(found[1], ""), (found[2] or "").split("|")
        for each in filters:
            text = FILTERS.get(each, str)(text)
        return text if filters[-1] in _ESCAPING else escape(text)

    return SLOT.sub(fill, template)


def as_markup(template: str, values: Values) -> str:
    """Fill a template of HTML. A value stays text, also inside a script's string."""
    return render(template, values, lambda text: re.sub(r"[`\\]", _entity, html.escape(text)))


def as_pattern(template: str, values: Values) -> str:
    return render(template, values, lambda text: text.replace("*", "%2A"))


def _escape(found: re.Match[str]) -> str:
    units = found[0].encode("utf-16-be", "replace").hex()
    return "".join(f"\\u{units[at : at + 4]}" for at in range(0, len(units), 4))


def _entity(found: re.Match[str]) -> str:
    return f"&#{ord(found[0])};"
