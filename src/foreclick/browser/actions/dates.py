"""The spellings of dates, times and colours that mean one thing, in the form that their fields hold."""

import re
from contextlib import suppress
from datetime import datetime

FORMS = {
    "date": "2030-01-31",
    "time": "13:05",
    "datetime-local": "2030-01-31T13:05",
    "month": "2030-01",
    "week": "2030-W05",
    "color": "#ff8800",
}

# Both orders of day and month are tried, so that 03/04/2030 gives two readings and is refused.
_DAYS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y", "%Y %b %d")
_MONTHS = ("%Y %m", "%m %Y", "%b %Y", "%Y %b")
_CLOCKS = ("%H %M", "%H %M %S", "%I %p", "%I %M %p", "%I %M %S %p")
_PATTERNS = {
    "date": _DAYS,
    "time": _CLOCKS,
    "datetime-local": tuple(f"{day} {clock}" for day in _DAYS for clock in _CLOCKS),
    "month": _MONTHS,
}
_FILLERS = re.compile(
    r"(?<=\d)(?:st|nd|rd|th|t)(?![a-z])|\b(?:at|of|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)\b"
)
_MONTH_NAME = re.compile(r"(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*")
_ZONE = re.compile(r":\d\d(?:\.\d+)?\s*[-+]\d")


def held_form(kind: str, text: str) -> str:
    """Write `text` as a field of this kind holds it. With no reading, or several, it is given back."""
    spelt = text.strip().lower()
    if kind == "color":
        return re.sub(r"^#(\w)(\w)(\w)$", r"#\1\1\2\2\3\3", spelt)
    if kind == "week":
        week = re.fullmatch(r"(\d{4})[- ]?w(?:eek)? ?(\d\d?)", spelt)
        return f"{week[1]}-W{week[2]:0>2}" if week else text
    readings = set() if _ZONE.search(spelt) else _readings(_words(spelt), _PATTERNS.get(kind, ()))
    if len(readings) != 1:
        return text
    moment = readings.pop()
    day, _, clock = moment.isoformat(timespec="seconds" if moment.second else "minutes").partition("T")
    return {"date": day, "time": clock, "month": day[:7]}.get(kind, f"{day}T{clock}")


def _words(spelt: str) -> str:
    spelt = re.sub(r"^(\d{4})(\d\d)(\d\d)(?!\d)", r"\1 \2 \3", spelt)
    spelt = re.sub(r"(?<=:\d\d)\.0+$", "", re.sub(r"([ap])\.m\.?", r"\1m", spelt))
    spelt = spelt.replace("noon", "12 pm").replace("midnight", "12 am")
    return " ".join(re.findall(r"\d+|[a-z]+", _MONTH_NAME.sub(r"\1", _FILLERS.sub(" ", spelt))))


def _readings(words: str, patterns: tuple[str, ...]) -> set[datetime]:
    found = set()
    for pattern in patterns:
        if pattern.count(" ") == words.count(" "):
            with suppress(ValueError):
                found.add(datetime.strptime(words, pattern))
    return found
