"""Text as a row of terms, so that two spellings of one word, number, date or time are equal."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import filterfalse

from foreclick.core.cache import LINES, cached
from foreclick.core.text import words

_MONTHS = words("january february march april may june july august september october november december")
CALENDAR = frozenset(_MONTHS + words("monday tuesday wednesday thursday friday saturday sunday"))
_COUNTS = words(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty"
)
_NUMBER_WORDS = {word: count for count, word in enumerate(_COUNTS)} | {"none": 0, "once": 1, "twice": 2}
_TENS = words("twenty thirty forty fifty sixty seventy eighty ninety")
_TENS_AND_ONES = re.compile(rf"({'|'.join(_TENS)})(?:[ -]({'|'.join(_COUNTS[1:10])}))?\b", re.I | re.A)
_SIGNS = "$€£¥¢\u20a0-\u20bf"
CURRENCY_NAMES = {
    "$": r"(?:us ?)?(?:\$|dollars?)|usd",
    "€": r"€|eur|euros?",
    "£": r"£|gbp",
    "¥": r"¥|jpy|yen",
    "₹": r"₹|inr|rupees?",
    **{code: code for code in words("aud cad chf cny dkk nok pln sek")},
}
_UNITS = CURRENCY_NAMES | {
    "%": r"%|per ?cent",
    "km": r"km|kilomet(?:er|re)s?",
    "m": r"m|met(?:er|re)s?",
    "cm": r"cm|centimet(?:er|re)s?",
    "mi": r"mi|miles?",
    "kg": r"kg|kilo(?:gram)?s?",
    "g": r"g|grams?",
    "h": r"h|hrs?|hours?",
    "min": r"mins?|minutes?",
    "sec": r"secs?|seconds?",
    "day": r"days?|(?-i:d)",
    "week": r"weeks?",
    "month": r"months?",
    "year": r"years?",
    "mm": r"mm|millimet(?:er|re)s?",
    "ft": r"ft|feet",
    "lb": r"lbs?",
    "oz": r"oz|ounces?",
    "mg": r"mg|milligrams?",
    "ms": r"ms|milliseconds?",
    "px": r"px|pixels?",
    "kcal": r"kcal|kilocalories?",
    "kwh": r"kwh|kilowatt[ -]hours?",
    "kw": r"kw|kilowatts?",
    "w": r"watts?|(?<![\d-])w",  # 12W may be a seat.
    "v": r"volts?|(?<![\d-])v",
    **{f"{size[0]}b": rf"{size[0]}b|{size}bytes?" for size in words("kilo mega giga tera")},
    **{f"{size[0]}hz": rf"{size[0]}hz|{size}hertz" for size in words("kilo mega giga")},
    "hz": r"hz|hertz",
    "l": r"lit(?:er|re)s?|l",
    "ml": r"ml|millilit(?:er|re)s?",
    "°c": r"(?:° ?|degrees? )c|(?:° ?|degrees? )?celsius",
    "°f": r"(?:° ?|degrees? )f|(?:° ?|degrees? )?fahrenheit",
}

_MONTH = rf"(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in _MONTHS)}|sept)\b\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?:,? (?P<year>\d{4})\b)?"
_WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day,? )?"
_DATES = [
    re.compile(_WEEKDAY + pattern, re.I)
    for pattern in (
        r"(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)\b",
        r"(?P<month>\d\d?)/(?P<day>\d\d?)/(?P<year>\d{4}|\d\d)\b",
        r"(?P<day>\d\d?)[./-](?P<month>\d\d?)[./-](?P<year>\d{4})\b",
        rf"{_MONTH} {_DAY}{_YEAR}",
        rf"{_DAY}\.? (?:of )?{_MONTH}{_YEAR}",
    )
]
_FIRST_YEAR_OF_LAST_CENTURY = 69  # Of those with two digits, as in POSIX.
_TIME = re.compile(r"(\d\d?)(?::(\d\d)(?::00)?|(?= ?[ap]\.?m\b))(?: ?([ap])\.?m\b)?(?![\d:])", re.I)
_CODES = "usd|eur|gbp|jpy|inr|" + "|".join(filter(str.isalpha, CURRENCY_NAMES))
_NUMBER = re.compile(
    r"(?P<sign>(?<![^\s(\[*`_\"'\u201c=:,;~])-)?"
    rf"(?:(?P<currency>[{_SIGNS}]|us\$|{_CODES}) ?(?P<late_sign>(?<![a-z])-)?)?"
    r"(?P<digits>\d{1,3}(?:,\d{3})++(?:\.\d++)?+|\d++(?:\.\d++)?+)"
    rf"(?:[ -]?(?P<unit>{'|'.join(_UNITS.values())}|[{_SIGNS}°])(?!(?<=[{_SIGNS}])\d))?(?!\w|\.\d)",
    re.I,
)
_ASKS_VERSION = re.compile(
    r"\b(?:which|what)(?:'s the| is the| was the)?(?: \w+)? (?:version|release|build|milestone)s?\b", re.I
)
_ASKS_AMOUNT = re.compile(
    r"[$€£%]|\b(?:how (?:much|many|far|long|heavy|high|tall|wide|big|large)|(?:cost|price|total|subtotal|sum"
    r"|amount|average|mean|rating|rate|star|score|fee|charge|tax|discount|balance|revenue|refund|spend|weigh"
    r"|weight|distance|length|width|height|latitude|longitude|coordinate|percent|percentage|ratio|value|worth"
    r"|pay|paid|spent|quantity|temperature)(?:s|d|ed)?)\b",
    re.I,
)
_EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+")
# The symbol of AB-, A+, C++ or C# is a part of the word.
_WORD = re.compile(r"[A-Za-z]{1,3}-(?![\w#-])|(?:\d+\.(?=\d))*[^\W_]+(?:(?<=[A-Za-z])(?:\++|#)(?![\w+]))?")
_JOINTS = frozenset("@._/\\+=^-")
_SHORT_FORMS = {"st": "street", "rd": "road", "ave": "avenue", "blvd": "boulevard"}
_START = re.compile(rf"[^\W_]|[-{_SIGNS}]")
_QUOTED = re.compile(r'"[^"]*"|\u201c[^\u201c\u201d]*\u201d')
_PAUSE = re.compile(r"[,;:.!?()\[\]|/\n•\u2013\u2014]| - ")
_REWRITES = [
    (re.compile(pattern, re.I), replacement)
    for pattern, replacement in (
        (r"[\u2018\u2019]", "'"),
        (r"[^\S\n]+", " "),
        (r"[\u2010\u2011\u2212]|(?<=[a-z])\u2013(?!\w)", "-"),
        (r"(?:(?<!\w)\u2013|^(?:minus|negative) )(?=[$€£]?\d)", "-"),
        (r"^([a-z]{1,3}) ([+-])$", r"\1\2"),
        (r"\bv(?=\d+\.\d)", ""),
        (r"(\d ?(?:years?|weeks?|days?|h|hrs?|hours?|mins?|minutes?)),? and (?=\d)", r"\1 "),
        (r"(\d ?h) ?(\d\d?) ?m(?:in)?\b", r"\1 \2 min"),
        (r"n't\b", " not"),
        (r"'s\b", ""),
        (r"&", " and "),
        (r"(?<![^\s(*])(?:[<≤≥] ?|>=? ?(?<!^> )(?<!\n> ))(?=[$€£]?\d)|(?<=\d)\+(?! ?\W?\d)", " than "),
        (r"(?<=\d),(?=\d\d ?(?:€|eur))", "."),
        (r"(€ ?\d+),(?=\d\d\b)", r"\1."),
    )
]


@dataclass(frozen=True)
class Term:
    """A date's `meanings` are its day, and its day in its year. A term `opens` a clause, or an item.

    A number that `keeps_zeros` may be a version, so its `fraction` is compared as text: 1.1 is not 1.10.
    Its `joint` is the symbol that ties it to the term before, as in ada_maki and 9-56.
    """

    text: str
    meanings: frozenset[str]
    is_number: bool = False
    unit: str = ""
    opens: bool = False
    fraction: str = ""
    keeps_zeros: bool = False
    joint: str = ""

    @property
    def word(self) -> str:
        return self.text.casefold()

    def says(self, wanted: "Term") -> bool:
        """A unit may be left out, but not changed."""
        if self.keeps_zeros and not (self.unit or wanted.unit) and self.fraction != wanted.fraction:
            return False
        same_unit = self.unit == wanted.unit or not (self.unit and wanted.unit)
        return same_unit and (self.word == wanted.word or wanted.meanings <= self.meanings)


def terms(text: str) -> list[Term]:
    return list(_read_terms(text))


@cached(LINES)  # One grade reads its answer, its goal and each value several times.
def _read_terms(text: str) -> list[Term]:
    text = unicodedata.normalize("NFKC", text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    found: list[Term] = []
    position = end = 0
    while start := _START.search(text, position):
        at = start.start()
        term = _email(text, at) or _date(text, at) or _time(text, at) or _number(text, at) or _word(text, at)
        if term:
            gap = text[end:at]
            joint = gap.strip(" #").replace("\u2013", "-") if term.is_number else gap
            opens = not found or bool(_PAUSE.search(gap))
            found.append(replace(term, opens=opens, joint=joint if joint in _JOINTS else ""))
            end = at + len(term.text)
        position = max(end, at + 1)
    return found


def unit_named(spelled: str) -> str:
    """Return the one name of a known unit, or an empty text."""
    return next((name for name, pattern in _UNITS.items() if re.fullmatch(pattern, spelled, re.I)), "")


def stem(term: Term) -> str:
    return re.sub(r"(?<=\w{3})(?:ing|e[dsr]|est|[es])$", "", term.word)


def without_titles(goal: str) -> str:
    """Return the goal's own words, without the titles that it quotes."""
    return _QUOTED.sub(",", goal)


def answer_terms(answer: str, goal: str) -> list[Term]:
    """Only a unit, or a goal that asks for an amount, makes 1.1 and 1.10 one number."""
    said, asks_version = terms(answer), bool(_ASKS_VERSION.search(goal))
    if not asks_version and _ASKS_AMOUNT.search(goal):
        return said
    return [replace(term, keeps_zeros=asks_version or bool(term.fraction.strip("0"))) for term in said]


def places(said: Sequence[Term], wanted: Sequence[Term]) -> list[range]:
    """Where the whole of `wanted` is said."""
    spans = (range(start, start + len(wanted)) for start in range(len(said) - len(wanted) + 1))
    return [span for span in spans if span and _is_same(said[span.start : span.stop], wanted)]


def _is_same(said: Sequence[Term], wanted: Sequence[Term]) -> bool:
    """A space may stand for a joint, but another symbol may not."""
    if not all(map(Term.says, said, wanted)):
        return False
    joints = ((one.joint, other.joint) for one, other in zip(said[1:], wanted[1:], strict=True))
    return all(a == b for a, b in joints if a and b)


def _email(text: str, at: int) -> Term | None:
    found = _EMAIL.match(text, at) if text[at].isalnum() else None
    return Term(found[0], frozenset({found[0].casefold()})) if found else None


def _date(text: str, at: int) -> Term | None:
    """The first reading that is a date, so 03/05/2025 is in March and 13/05/2025 in May."""
    for found in filter(None, (pattern.match(text, at) for pattern in _DATES)):
        name, day, year = found["month"].lower(), int(found["day"]), found["year"] or ""
        month = int(name) if name.isdigit() else [each[:3] for each in _MONTHS].index(name[:3]) + 1
        if len(year) == 2:
            year = f"{20 if int(year) < _FIRST_YEAR_OF_LAST_CENTURY else 19}{year}"
        if 1 <= month <= 12 and 1 <= day <= 31:
            meanings = {f"{month}/{day}", f"{month}/{day}/{year}".rstrip("/")}
            return Term(found[0], frozenset(meanings), is_number=True)
    return None


def _time(text: str, at: int) -> Term | None:
    if not (found := _TIME.match(text, at)):
        return None
    hour = int(found[1]) % 12 + 12 * (found[3].lower() == "p") if found[3] else int(found[1])
    return Term(found[0], frozenset({f"{hour}:{found[2] or '00'}"}), is_number=True)


def _number(text: str, at: int) -> Term | None:
    if not (found := _NUMBER.match(text, at)):
        return None
    amount = Decimal((found["sign"] or found["late_sign"] or "") + found["digits"].replace(",", ""))
    # "$40 USD" has one unit. "€40 USD" has a unit that fits nothing.
    unit = " ".join(dict.fromkeys(unit_named(e) or e for e in (found["currency"], found["unit"]) if e))
    plain = f"{amount:f}"
    meaning = plain.rstrip("0").rstrip(".") if "." in plain else plain
    return Term(found[0], frozenset({meaning}), True, unit, fraction=plain.partition(".")[2])


def _word(text: str, at: int) -> Term | None:
    if found := _TENS_AND_ONES.match(text, at):
        count = 20 + 10 * _TENS.index(found[1].casefold()) + _NUMBER_WORDS.get((found[2] or "").casefold(), 0)
        return Term(found[0], frozenset({str(count)}), is_number=True)
    if not (found := _WORD.match(text, at)):
        return None
    word = found[0].casefold()
    if word in _NUMBER_WORDS:
        return Term(found[0], frozenset({str(_NUMBER_WORDS[word])}), is_number=True)
    unaccented = "".join(filterfalse(unicodedata.combining, unicodedata.normalize("NFD", word)))
    return Term(found[0], frozenset({_SHORT_FORMS.get(unaccented, unaccented)}), is_number=word[0].isdigit())
