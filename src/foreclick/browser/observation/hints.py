"""A few plain words for a control that the page has not named, from its classes, ids, icons and address.

They are the same on every load and in every state, so whatever looks generated or names a state is left out.
"""

import re
from collections.abc import Iterator

from foreclick.browser.observation.dom import Dom
from foreclick.core.cache import LINES, cached
from foreclick.core.text import split_camel_case
from foreclick.safety.words import sense_of

_MOST_WORDS, _MOST_NODES = 4, 12
_ICON_NAMES = ("data-icon", "icon", "data-lucide", "data-feather", "data-testid")
_OWN_NAMES = ("data-action", "data-testid", "data-test", "name", "id", "class")
_ICON_CLASS = re.compile(r"icon|^(?:fa|bi|mdi|ti|ri|pi|ph|bx|la|lucide|feather|i)-", re.IGNORECASE)
# Classes for a state, for layout, or from a style compiler.
_SAYS_NOTHING = re.compile(
    r".*[:\[/!].*|(?:is|has|css|sc|jsx|svelte|emotion|ng|v|Mui)-.*|Mui.*|(?:in)?active|open(?:ed)?|closed|show"
    r"|selected|checked|disabled|focus(?:ed)?|hover(?:ed)?|visible|hidden|collapsed|expanded|loading|dragging"
    r"|-?(?:[mp][trblxyse]?|[whdz]|min|max|size|gap|space|inset|top|left|right|bottom|text|font|bg|border|ring"
    r"|rounded|shadow|flex|grid|col|items|justify|self|align|float|pull|inline|cursor|opacity|overflow|outline"
    r"|transition|duration|ease|leading|tracking|shrink|grow|fill|stroke|position|pointer|whitespace)-.*"
    r"|select-none|.*--(?:active|open|selected|checked|disabled|focused)"
)
_COMPILED_ENDING = re.compile(
    r"(?<=[a-z])(?:___[\w-]{5}|(?<=_)__[\w-]{5})$|^_(.*)_\w{5}_\d+$|^(\w+_\w+?)__[\w-]{5,6}$"
)
_NOISE = frozenset("""
    btn button icon icons ico svg img image glyph glyphicon octicon fa fas far fab fal fw bi mdi ti ri pi ph
    bx la lucide feather material symbols ui js el ant mat mdc radix headlessui react aria ember module root
    wrapper container inner item link control form input field default primary secondary light dark small mini
    tiny large big sm md lg xs xl solid regular outline outlined filled ghost basic plain round rounded circle
    flex block inline grid relative absolute fixed group peer border shadow transition truncate grow shrink
    clickable pointer hand png jpg jpeg gif webp html htm php aspx index the
""".split())  # fmt: skip # noqa: SIM905
_JOINING_WORDS = frozenset({"to", "on", "in", "of", "my", "by"})
_SHORT_WORDS = _JOINING_WORDS | {"x", "up", "go", "ok", "no"}
_WORD = re.compile(r"(?=.*[aeiouy])(?!.*(?:[^aeiouy]{5}|q(?!u)|[jvx][^aeioupty]))[a-z]{3,15}")


def hint_for(dom: Dom, node: int) -> str:
    """Of all that could name it, the first that says what it does, or else the first."""
    hints = [hint for hint in map(_plain_words, _sources(dom, node)) if hint]
    return next((hint for hint in hints if sense_of(hint) != "unknown"), hints[0] if hints else "")


def _sources(dom: Dom, node: int) -> Iterator[str]:
    own, *inner = (dom.attributes(each) for each in dom.inside(node)[:_MOST_NODES])
    if own.get("type") in ("radio", "checkbox"):
        yield f"{own.get('name', '')} {own.get('value', '')}"
    for attributes in (own, *inner):
        yield from (attributes.get(name, "") for name in _ICON_NAMES)
        yield " ".join(filter(_ICON_CLASS.search, attributes.get("class", "").split()))
        yield _last_part(attributes.get("src", ""))
    yield from (_last_part(each.get("href") or each.get("xlink:href", "")) for each in inner)
    yield from (
        own.get(name, "").rpartition("#")[2].replace("[", " ").replace("]", "") for name in _OWN_NAMES[:-1]
    )
    yield from (each.get("class", "") for each in (own, *inner))
    yield _last_part(own.get("href") or own.get("formaction", ""))


def _last_part(address: str) -> str:
    """Of a file's name, what follows the first dot is a hash or its type."""
    if address.startswith(("data:", "blob:", "javascript:")):
        return ""
    path, _, fragment = address.partition("#")
    return (fragment or path).partition("?")[0].rstrip("/").rpartition("/")[2].partition(".")[0]


@cached(LINES)
def _plain_words(source: str) -> str:
    names = [name for name in source.split() if not _SAYS_NOTHING.fullmatch(name)]
    parts = (part for name in names for part in re.split(r"[\W_]+", _COMPILED_ENDING.sub(r"\1\2", name)))
    found = [word for part in parts for word in _words_in(part) if word not in _NOISE]
    return "" if _JOINING_WORDS.issuperset(found) else " ".join([*dict.fromkeys(found)][:_MOST_WORDS])


def _words_in(part: str) -> list[str]:
    """None of them, if any is no word: then the others are words by chance."""
    found = split_camel_case(part).lower().split()
    is_plain = all(word in _SHORT_WORDS or word in _NOISE or _WORD.fullmatch(word) for word in found)
    return found if is_plain else []
