"""Telling that two texts differ only as the time that passed between them explains.

Loading a page again cannot show this for a clock that counts in minutes.
"""

import re

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_READING = re.compile(
    r"(?P<recent>just now|(?:a few seconds|less than a minute|moments|a moment) ago)"
    r"|\b(?P<count>\d{1,3}|an?) ?(?P<unit>s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:r|our)?s?|d(?:ays?)?) ago"
    r"|(?<![\d:])(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?(?!\d)"
    r"|(?<!\d)(?P<epoch>\d{10})(?:\d{3}|\.\d+)?(?!\d)",
    re.IGNORECASE,
)
_ZONE_STEP, _HALF_DAY = 15 * 60, 12 * 3600
_SKEW = 2  # Between this machine's clock and the server's.


def brought_forward(earlier: str, later: str, began: float, now: float) -> str:
    """Give `earlier` each reading of `later` that the time from `began` to `now` can have made of its own."""
    readings = _READING.finditer(later)

    def moved(old: re.Match[str]) -> str:
        new = next(readings, None)
        return new[0] if new and _follows(old, new, began, now) else old[0]

    return _READING.sub(moved, earlier)


def _follows(old: re.Match[str], new: re.Match[str], began: float, now: float) -> bool:
    passed = now - began + _SKEW
    if old["epoch"] and new["epoch"]:
        return all(began - _SKEW <= int(each["epoch"]) <= now + _SKEW for each in (old, new))
    if old["hour"] and new["hour"]:
        unit = 1 if new["second"] else 60
        is_now = (now + _SKEW - _time_of_day(new)) % _ZONE_STEP <= min(passed, 60) + unit + _SKEW
        return is_now and (_time_of_day(new) - _time_of_day(old)) % _HALF_DAY <= passed + unit
    if (old_age := _age(old)) and (new_age := _age(new)):
        # What the parent did a while ago, its fork has only just done.
        return new_age[0] - old_age[1] <= passed if new_age >= old_age else old_age[0] <= passed
    return False


def _time_of_day(reading: re.Match[str]) -> int:
    return int(reading["hour"]) * 3600 + int(reading["minute"]) * 60 + int(reading["second"] or 0)


def _age(reading: re.Match[str]) -> tuple[int, int] | None:
    """The least and the most seconds that it can stand for."""
    if not reading["unit"]:
        return (0, 60) if reading["recent"] else None
    count = int(reading["count"]) if reading["count"].isdigit() else 1
    unit = _SECONDS[reading["unit"][0].lower()]
    return count * unit, (count + 1) * unit
