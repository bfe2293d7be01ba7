"""The plain part of OpenStreetMap's notation for opening hours, such as "Mo-Fr 10:00-18:00; Su off"."""

import re

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
CLOSED = "Closed"

_SHORT = [day[:2] for day in DAYS]
_DAY = f"(?:{'|'.join(_SHORT)})"
_RULE = re.compile(rf"({_DAY}(?:(?:-|, ?){_DAY})*) (?:(\d\d:\d\d-\d\d:\d\d)|off|closed)")
_BETWEEN_RULES = re.compile(r"(?:;|(?<=\d),) ?")


def week_of(notation: str) -> dict[str, str]:
    """Each day's hours. Empty for notation with seasons, holidays or breaks."""
    week = dict.fromkeys(DAYS, CLOSED)
    for text in _BETWEEN_RULES.split(notation.replace("24/7", "Mo-Su 00:00-24:00")):
        if not (rule := _RULE.fullmatch(text)):
            return {}
        for span in rule[1].split(","):
            week |= dict.fromkeys(_days(span.strip()), rule[2] or CLOSED)
    return week


def _days(span: str) -> list[str]:
    first, last = _SHORT.index(span[:2]), _SHORT.index(span[-2:])
    return [DAYS[(first + later) % 7] for later in range((last - first) % 7 + 1)]
