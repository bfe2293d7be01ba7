"""The template language: `${{name}}` and `${{name|filter}}`. It has no calls, loops or attributes."""

import html
import re
import unicodedata
from collections.abc import Callable, Mapping
from urllib.parse import quote

Values = Mapping[str, str]

SLOT = re.compile(r"\$\{\{([^{}|]+)(?:\|(\w+))?\}\}")


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", plain).strip().lower()) or "item"


FILTERS: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "upper": str.upper,
    "slug": _slug,
    "url": lambda text: quote(text, safe="", errors="replace"),
    "number": lambda text: "".join(re.findall(r"\d+", text)[-1:]),
    "link": lambda text: text if text.startswith(("http://", "https://")) else "#",
}


def slot(name: str, filter: str = "") -> str:
    return "${{" + name + f"|{filter}" * bool(filter) + "}}"


def names_in(template: str) -> set[str]:
    return {found[1] for found in SLOT.finditer(template)}


def rendered(template: str, values: Values, escape: Callable[[str], str] = str) -> str:
    """A name that has no value gives nothing."""

    def fill(found: re.Match[str]) -> str:
        return escape(FILTERS.get(found[2], str)(values.get(found[1], "")))

    return SLOT.sub(fill, template)


def as_markup(template: str, values: Values) -> str:
    """A value stays text, also inside a script's string."""
    return rendered(template, values, lambda text: re.sub(r"[`\\]", _entity, html.escape(text)))


def as_pattern(template: str, values: Values) -> str:
    return rendered(template, values, lambda text: text.replace("*", "%2A"))


def _entity(found: re.Match[str]) -> str:
    return f"&#{ord(found[0])};"
