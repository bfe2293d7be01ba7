"""Made-up values for a field, in the order in which a site is likely to accept them.

No value is anyone's. The domains and the phone number are reserved for examples, and no web address or host
can be reached, because many sites fetch what they are given.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from foreclick.core.text import digest, split_camel_case
from foreclick.exploration.field_patterns import fits_pattern, text_for_pattern
from foreclick.safety.secret_labels import is_secret_input

PASSWORD = "Made-up-Passw0rd!"

_MOMENT = datetime(2030, 1, 15, 9, 30)
# Each shape of value: as it usually is, and with a marker in place of "{}".
_SHAPES = {
    "password": (PASSWORD, PASSWORD),
    "email": ("alex@example.com", "{}@example.com"),
    "phone": ("202-555-0142", "202-555-0142"),
    "url": ("https://example.invalid/", "https://example.invalid/{}"),
    "host": ("example.invalid", "{}.invalid"),
    "login": ("alex_example", "{}"),
    "given name": ("Alex", "{0}"),
    "family name": ("Example", "{0}"),
    "company": ("Example Ltd", "{0} Ltd"),
    "postcode": ("12345", "12345"),
    "city": ("Springfield", "{0}"),
    "country": ("Canada", "Canada"),
    "street": ("1 Example Street", "1 {0} Street"),
    "date": ("2030-01-15", "2030-01-15"),
    "time": ("09:30", "09:30"),
    "year": ("2030", "2030"),
    "age": ("30", "30"),
    "price": ("10", "10"),
    "number": ("2", "2"),
    "colour": ("#336699", "#336699"),
    "name": ("Alex Example", "Alex {0}"),
    "title": ("A short example", "Example {}"),
    "prose": ("This is an example, written as a test.", "This is an example about {}, written as a test."),
    "word": ("example", "{}"),
    "json": ("{}", "{{}}"),
}
_BY_TYPE = {"email": "email", "tel": "phone", "url": "url", "color": "colour"}
_CALENDAR_TYPES = {
    "date": "%Y-%m-%d",
    "datetime-local": "%Y-%m-%dT%H:%M",
    "month": "%Y-%m",
    "week": "%Y-W%V",
    "time": "%H:%M",
}
# The first that fits the label, or else the field's name in the markup, is used.
_BY_LABEL = {
    "password": r"pass(word|phrase|code|wort)|mot de passe|contraseña|senha|пароль|密码|パスワード",
    "email": r"\be ?mail|courriel|correo|почта|邮箱|メール",
    "phone": r"phone|\btel\b|mobile|t[eé]l[eé](fon|phon)|телефон|电话|電話",
    "url": r"\bur[il]s?\b|web ?site|homepage|\blink$|endpoint|webhook",
    "host": r"\bhost|\bserver\b|\bdomain|\bip\b|\bproxy",
    "login": r"user ?name|\blogin\b|nickname|benutzer|usuario",
    "given name": r"(first|given) ?name|vorname|prénom",
    "family name": r"(last|family) ?name|surname|nachname|apellido",
    "company": r"company|organi[sz]ation|firma|empresa",
    "postcode": r"\bzip|post(al)? ?code|\bplz\b",
    "city": r"\bcity|\btown|stadt|ville|ciudad",
    "country": r"country|\bland\b|\bpays\b|país",
    "street": r"address|street|adresse|straße|dirección",
    "date": r"\bdate\b|birthday|datum|fecha|deadline",
    "year": r"\byear\b|\bjahr\b",
    "age": r"\bage\b",
    "price": r"price|amount|cost|preis|prix|precio",
    "number": r"quantity|\bqty\b|\bcount\b|number|anzahl|cantidad",
    "word": r"\bslug\b|identifier|\balias\b|\bhandle\b",
    "colour": r"colou?r|farbe|couleur",
    "name": r"\bname\b|\bnom\b|nombre|\bnome\b|имя|姓名|名前",
    "title": r"title|subject|titel|betreff|titre|título",
    "prose": r"comment|message|description|\bnotes?\b|nachricht|mensaje",
}
_BY_REFUSAL = {
    "word": r"letters|alpha|a-z|lower.?case|spaces|special char|(invalid|illegal) char|slug|buchstaben",
    "email": r"valid e.?mail|e.?mail.* (in|not )valid|'@'",
    "url": r"\bur[il]\b|https?\b",
    "host": r"\bhost|\bdomain",
    "date": r"\bdate\b|datum|fecha",
    "time": r"valid time\b",
    "number": r"number|numeric|integer|digits|decimal|greater than|positive|zahl|nombre|número",
    "colour": r"colou?r|\bhex",
    "json": r"\bjson\b",
}
_SEARCH = re.compile(r"search|\bfind\b|filter|query|^q$|suche|recherch|busca|cerca|поиск|搜索|検索")
_LEAST = r"(?:at least|minimum(?: length)?(?: is| of)?|min\.?|between|mindestens|au moins) (\d{1,4})"
_MOST = (
    r"(?:at most|maximum(?: length)?(?: is| of)?|max\.?|up to|exceed|(?:no|not be) \w+ than|\d and) (\d{1,4})"
)
_OF_LENGTH = re.compile(r"char|letters|\blong|short|length|zeichen|caract", re.IGNORECASE)
_EXAMPLE = re.compile(
    r"""(?:\be\.? ?g\b\.?|\bfor example|\bexample:|\bsuch as|\bz\. ?B\.)[,:]? *"""
    r"""(?:["'“‘]([^"'”’]+)|([^\s,;)]*[^\s,;.)]))""",  # noqa: RUF001
    re.IGNORECASE,
)
NAMES_A_PLACE = re.compile(r"[@\\]|://|^[/~.]|\.\.|[a-z]\.[a-z]|\d+\.\d+\.\d+\.|localhost|[a-z]:\d|::", re.I)
_DATE_FORMAT = re.compile(r"\b(?:yy(?:yy)?|mm?|dd?)(?:[-/. ](?:yy(?:yy)?|mm?|dd?)){2}(?: hh:mm)?", re.I)
_DATE_PARTS = {"hh:mm": "%H:%M", "yyyy": "%Y", "yy": "%y", "mm": "%m", "m": "%m", "dd": "%d", "d": "%d"}
_OTHER_DATES = ("%Y-%m-%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%Y-%m-%d %H:%M")


@dataclass(frozen=True)
class FieldDescription:
    """A field that is typed into. `type` is an input's type or "textarea". `help` is the text beside it."""

    type: str = "text"
    label: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)
    help: str = ""

    @property
    def names(self) -> list[str]:
        """What it is called, the most telling first, in plain words."""
        given = (self.attributes.get(name, "") for name in ("autocomplete", "name", "placeholder"))
        texts = (self.label, *map(split_camel_case, given))
        return [" ".join(re.split(r"[\W_]+", text.casefold())).strip() for text in texts]

    @property
    def shape(self) -> str:
        """The kind of value that its type or its label asks for, such as "email" or "search", if any."""
        return _BY_TYPE.get(self.type) or _shape_by_label(self)

    @property
    def is_secret(self) -> bool:
        return self.type != "number" and is_secret_input({"type": self.type, **self.attributes}, self.label)


def values_for(field: FieldDescription, refusal: str = "", marker: str = "", word: str = "") -> list[str]:
    """List the values to try, the likeliest first. The list is never empty.

    Args:
        field: What the page says of the field.
        refusal: What the site said of an earlier value. What it asks for comes first.
        marker: A word of small letters, which makes a value unique wherever there is room for it.
        word: A word of the page, for a search.
    """
    if field.type in _CALENDAR_TYPES:
        return _moments(field)
    said = f"{refusal} {field.help} {field.attributes.get('title', '')}"
    if field.type in ("number", "range"):
        return _numbers(field, said)
    least, most = _lengths(field, said)
    if field.is_secret:
        # It is masked wherever it stands from then on, so it must be no word of the site's.
        return [_sized(PASSWORD, least, most)]
    pattern = field.attributes.get("pattern", "")
    texts = [*_texts(field, refusal, marker, word), text_for_pattern(pattern, marker or "example")]
    sized = list(dict.fromkeys(_sized(text, least, most) for text in texts if text))
    # A value that was cut has lost its marker.
    whole = sorted(sized, key=lambda text: bool(marker) and len(text) == most and text not in texts)
    return [text for text in whole if fits_pattern(pattern, text)] or whole


def _texts(field: FieldDescription, refusal: str, marker: str, word: str) -> Iterator[str]:
    def shaped(shape: str) -> str:
        usual, marked = _SHAPES[shape]
        return marked.format(marker.capitalize() if "{0}" in marked else marker) if marker else usual

    own = field.shape
    if field.type in _BY_TYPE or own == "host":  # Any other text in a host's place might reach one.
        yield from (shaped(own), *([shaped("url")] if own == "host" else ()))
        yield from ("+12025550142", "2025550142") if own == "phone" else ()
        return
    placeholder = field.attributes.get("placeholder", "")
    said = f"{refusal} {field.label} {placeholder} {field.help} {field.attributes.get('title', '')}"
    if found := _DATE_FORMAT.search(said):
        yield _MOMENT.strftime(re.sub("|".join(_DATE_PARTS), lambda e: _DATE_PARTS[e[0]], found[0].lower()))
    if re.search(r"upper.?case|capital", refusal, re.IGNORECASE):
        yield shaped("word").upper()
    asked = [shape for shape, sign in _BY_REFUSAL.items() if re.search(sign, refusal, re.IGNORECASE)]
    yield from _examples(refusal)
    for shape in asked:
        yield from _numbers(field, refusal) if shape == "number" else [shaped(shape)]
    if own == "search":
        yield word or shaped("word")
    elif own:
        yield shaped(own)
    elif marker or not word:
        yield shaped("prose" if field.type == "textarea" else "word")
    else:
        yield word
    if own == "url":
        return
    if "date" in (own, *asked):
        yield from map(_MOMENT.strftime, _OTHER_DATES)
    yield shaped("word")
    yield from _examples(said)
    if re.search(r"\d", placeholder) and " " not in placeholder and not NAMES_A_PLACE.search(placeholder):
        yield placeholder
    yield str(int(digest(marker), 16) % 9000 + 1000)
    yield from (shaped("word")[-4:].upper(), *map(shaped, ("number", "email", "url", "date", "prose")))


def _shape_by_label(field: FieldDescription) -> str:
    if field.type == "search":
        return "search"
    if field.attributes.get("placeholder", "").startswith(("http://", "https://")):
        return "url"
    for name in field.names:
        if _SEARCH.search(name):
            return "search"
        if shape := next((shape for shape, sign in _BY_LABEL.items() if re.search(sign, name)), ""):
            return shape
    return "number" if field.attributes.get("inputmode") in ("numeric", "decimal") else ""


def _examples(text: str) -> list[str]:
    """What the page offers as an example, unless it names a host or a file, which the site might open."""
    found = (quoted or bare for quoted, bare in _EXAMPLE.findall(text))
    return [each for each in found if not NAMES_A_PLACE.search(each)]


def _moments(field: FieldDescription) -> list[str]:
    """One in the future, and one in the past, since a site may take only either."""
    bounds = [bound for name in ("min", "max") if (bound := field.attributes.get(name))]
    moments = (_MOMENT, datetime(2020, 2, 14, 16, 45))
    return bounds or [moment.strftime(_CALENDAR_TYPES[field.type]) for moment in moments]


def _numbers(field: FieldDescription, said: str) -> list[str]:
    """Each is within the field's bounds, and on one of its steps."""
    least, most = _setting(field, "min", -math.inf), _setting(field, "max", math.inf)
    step, base = abs(_setting(field, "step", 1)) or 1, least if math.isfinite(least) else 0
    usual = _SHAPES.get(_shape_by_label(field), ("",))[0]
    named = (int(each) for sign in (_LEAST, _MOST) for each in re.findall(sign, said, re.IGNORECASE))
    wanted = (*named, int(usual) if usual.isdecimal() else 2, 1, 30, 1000)
    bounded = (max(min(number, most), least) for number in wanted)
    return list(dict.fromkeys(f"{base + (number - base) // step * step:.12g}" for number in bounded))


def _lengths(field: FieldDescription, said: str) -> tuple[int, int]:
    least, most = _setting(field, "minlength", 0), _setting(field, "maxlength", 0)
    if _OF_LENGTH.search(said):
        least = max([least, *map(int, re.findall(_LEAST, said, re.IGNORECASE))])
        most = min(filter(None, (most, *map(int, re.findall(_MOST, said, re.IGNORECASE)))), default=0)
    return int(min(least, 2000)), int(most) if most > 0 else 2000


def _sized(text: str, least: int, most: int) -> str:
    return text.ljust(least, text[-1] if text.isdecimal() or text.isupper() else "x")[:most]


def _setting(field: FieldDescription, name: str, default: float) -> float:
    try:
        number = float(field.attributes.get(name, ""))
    except ValueError:
        return default
    return number if math.isfinite(number) else default
