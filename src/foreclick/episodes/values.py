"""Made-up values for fields. None is anyone's: the domains and the phone number are reserved for examples."""

import math
import re

from foreclick.core.text import digest, words
from foreclick.core.tree import Node, Tree
from foreclick.safety.actions import Markup
from foreclick.safety.secret_labels import is_secret_input

PASSWORD = "Made-up-Passw0rd!"
_EMAIL, _PHONE, _WEB_ADDRESS, _DATE = "alex@example.com", "202-555-0142", "https://example.com/", "2030-01-15"

_BY_TYPE = {
    "email": _EMAIL,
    "tel": _PHONE,
    "url": _WEB_ADDRESS,
    "color": "#336699",
    "date": _DATE,
    "datetime-local": f"{_DATE}T09:30",
    "month": "2030-01",
    "week": "2030-W03",
    "time": "09:30",
}
_CALENDAR_TYPES = frozenset({"date", "datetime-local", "month", "week", "time"})
# The first that fits the label, or else the field's name in the markup, is used.
_BY_LABEL = {
    r"pass(word|phrase|code|wort)|mot de passe|contraseña|senha|пароль|密码|パスワード": PASSWORD,
    r"\be ?mail|courriel|correo|почта|邮箱|メール": _EMAIL,
    r"phone|\btel\b|mobile|t[eé]l[eé](fon|phon)|телефон|电话|電話": _PHONE,
    r"\burl\b|web ?site|homepage": _WEB_ADDRESS,
    r"user ?name|\blogin\b|nickname|benutzer|usuario": "alex_example",
    r"(first|given) ?name|vorname|prénom": "Alex",
    r"(last|family) ?name|surname|nachname|apellido": "Example",
    r"company|organi[sz]ation|firma|empresa": "Example Ltd",
    r"\bzip|post(al)? ?code|\bplz\b": "12345",
    r"\bcity|\btown|stadt|ville|ciudad": "Springfield",
    r"country|\bland\b|\bpays\b|país": "Canada",
    r"address|street|adresse|straße|dirección": "1 Example Street",
    r"\bdate\b|birthday|datum|fecha": _DATE,
    r"\byear\b|\bjahr\b": "2030",
    r"\bage\b": "30",
    r"price|amount|cost|preis|prix|precio": "10",
    r"quantity|\bqty\b|\bcount\b|number|anzahl|cantidad": "2",
    r"\bname\b|\bnom\b|nombre|\bnome\b|имя|姓名|名前": "Alex Example",
    r"title|subject|titel|betreff|titre|título": "A short example",
    r"comment|message|description|\bnotes?\b|nachricht|mensaje": "This is an example, written as a test.",
}
_SEARCH = re.compile(r"search|\bfind\b|filter|query|^q$|such|recherch|busca|cerca|поиск|搜索|検索")
_ORDINARY_WORD_CHARS = range(4, 13)


def value_for(field: Node, markup: Markup, tree: Tree, seed: int) -> str:
    """The same for the same field, page and seed."""
    attributes = markup.attributes
    if markup.type in _CALENDAR_TYPES:
        return attributes.get("min") or attributes.get("max") or _BY_TYPE[markup.type]
    longest = attributes.get("maxlength", "")
    if field.role != "spinbutton" and is_secret_input(attributes, field.name):
        # It is masked wherever it stands from then on, so it must be no word of the site's.
        return PASSWORD[: int(longest)] if longest.isdecimal() else PASSWORD
    if markup.type in _BY_TYPE:
        return _BY_TYPE[markup.type]
    labels = (field.name, *(attributes.get(name, "") for name in ("autocomplete", "name", "placeholder")))
    spaced = (" ".join(re.split(r"[\W_]+", label.casefold())).strip() for label in labels)
    text = next(filter(None, (_by_label(label, tree, seed) for label in spaced)), "")
    if field.role in ("spinbutton", "slider"):
        return _number(float(text) if text.isdecimal() else 2, markup)
    if field.role == "searchbox" or not text:
        text = _word_from(tree, seed)
    return text[: int(longest)] if longest.isdecimal() else text


def _by_label(label: str, tree: Tree, seed: int) -> str:
    if _SEARCH.search(label):
        return _word_from(tree, seed)
    return next((value for pattern, value in _BY_LABEL.items() if re.search(pattern, label)), "")


def _word_from(tree: Tree, seed: int) -> str:
    """A word of the page's content, so that a search for it tends to find something."""
    for roles in (("cell", "gridcell"), ("link", "heading", "StaticText")):
        found = {word for node in tree.nodes if node.role in roles for word in words(node.name)}
        if ordinary := [word for word in found if word.isalpha() and len(word) in _ORDINARY_WORD_CHARS]:
            return min(ordinary, key=lambda word: digest(seed, tree.page, word))
    return "example"


def _number(wanted: float, markup: Markup) -> str:
    """Within the field's bounds, and on one of its steps."""
    least, most = _setting(markup, "min", -math.inf), _setting(markup, "max", math.inf)
    step, base = abs(_setting(markup, "step", 1)) or 1, least if math.isfinite(least) else 0
    return f"{base + (max(min(wanted, most), least) - base) // step * step:.12g}"


def _setting(markup: Markup, name: str, default: float) -> float:
    try:
        number = float(markup.attributes.get(name, ""))
    except ValueError:
        return default
    return number if math.isfinite(number) else default
