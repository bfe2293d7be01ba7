"""Finding the list on a page, its records and its next page, and the XPath of an element."""

import re
from collections import defaultdict
from collections.abc import Collection

from foreclick.mirror.evidence import ListLayout
from foreclick.sites.mirror.addresses import PAGING_KEY, is_same_page, pairs_of
from foreclick.sites.mirror.documents import (
    Element,
    anchors_in,
    children,
    links_in,
    select,
    text_of,
    texts_of,
    walk,
)

_NEXT = re.compile(
    r"\W*(?:next(?: page| \d+)?|older(?: \w+)?|more|weiter|suivante?|siguiente)\W*|[»›>→]+",  # noqa: RUF001
    re.IGNORECASE,
)
_AROUND = "ancestor-or-self::*[self::nav or self::header or self::footer or self::head or self::thead]"
_PLAIN_NAME = re.compile(r"[A-Za-z][\w-]*")


def parts_of(item: Element) -> frozenset[str]:
    if item.tag == "tr":
        return frozenset({f"{len(item.findall('td'))} cells"})
    return frozenset(
        f"{each.tag}.{''.join(each.get('class', '').split()[:1])}" for each in walk(item) if each is not item
    )


def is_alike(parts: frozenset[str], other: frozenset[str]) -> bool:
    return 2 * len(parts & other) >= len(parts | other)


def layout_in(root: Element, elsewhere: Collection[str]) -> tuple[int, ListLayout] | None:
    """Find the alike siblings with the most text, and how much. Texts that are `elsewhere` do not count."""
    best = None
    for holder in walk(root):
        groups: dict[str, list[Element]] = defaultdict(list)
        for child in children(holder):
            groups[child.tag].append(child)
        for tag, group in groups.items():
            is_inline = tag in ("td", "th", "a", "span", "option", "label")
            if len(group) < 2 or is_inline or select(holder, _AROUND):
                continue
            parts = list(map(parts_of, group))
            usual = max(parts[:40], key=parts.count)
            alike = (each for each, own in zip(group, parts, strict=True) if is_alike(own, usual))
            sizes = [sum(len(text) for text in texts_of(each) if text not in elsewhere) for each in alike]
            score = sum(min(size, 100) for size in sizes)
            if sum(map(bool, sizes)) > 1 and (not best or score > best[0]):
                best = score, ListLayout(container=xpath_of(holder), tag=tag, parts=usual)
    return best


def rows_in(root: Element, layout: ListLayout) -> dict[int, Element]:
    """Return a list's records, by their places among the container's children."""
    siblings = [each for holder in select(root, layout.container)[:1] for each in children(holder)]
    return {
        at: each
        for at, each in enumerate(siblings)
        if each.tag == layout.tag and is_alike(parts_of(each), layout.parts) and text_of(each)
    }


def identity_of(row: Element, address: str) -> str:
    """Name a record by its links to other pages, since its text may have a search's words marked in it."""
    links = {link for link, _ in links_in(row, address) if not is_same_page(address, link)}
    return " ".join(sorted(links)) or text_of(row)


def next_page(root: Element, address: str, number: int) -> str:
    """Return the address of the page after this one, whose `number` counts from 1, or nothing."""
    links = [(to, a) for to, a in anchors_in(root, address) if is_same_page(address, to) and to != address]
    named = (
        to
        for to, a in links
        if "next" in f"{a.get('rel')} {a.get('class')}".split()
        or any(map(_NEXT.fullmatch, (text_of(a), *a.xpath("@aria-label | @title | img/@alt"))))
    )
    numbered = (to for to, a in links if text_of(a) == str(number + 1) and paging_key(address, to))
    return next(named, "") or next(numbered, "")


def paging_key(address: str, following: str) -> str:
    changed = [key for key, value in pairs_of(following) if (key, value) not in pairs_of(address)]
    return next(filter(PAGING_KEY.search, changed), changed[0] if len(changed) == 1 else "")


def xpath_of(element: Element) -> str:
    """Return an XPath from the nearest holder with a unique id or class, since other pages have that too."""
    for holder in (element, *element.iterancestors()):
        test = node_test(holder, with_id=True)
        is_named = test != holder.tag or holder.tag in ("body", "title", "main", "html")
        if is_named and len(select(element, f"//{test}")) == 1:
            return f"//{test}{steps_down(holder, element)}"
    return str(element.getroottree().getpath(element))


def steps_down(holder: Element, element: Element) -> str:
    steps = ""
    while element is not holder and (parent := element.getparent()) is not None:
        twins = select(parent, test := node_test(element))
        steps, element = f"/{test}[{twins.index(element) + 1}]{steps}", parent
    return steps


def node_test(element: Element, with_id: bool = False) -> str:
    """Return the XPath test for an element's tag and class or id. An id with a digit names one record."""
    tag = element.tag if _PLAIN_NAME.fullmatch(element.tag) else "*"
    if with_id and re.fullmatch(r"[A-Za-z_-]+", name := element.get("id", "")):
        return f"{tag}[@id='{name}']"
    kind = element.get("class", "")
    return f"{tag}[@class='{kind}']" if kind.strip() and "'" not in kind and element.tag != "body" else tag
