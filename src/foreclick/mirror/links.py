"""Which addresses act when they are opened, by the rule for controls and the links that lead to them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

from foreclick.core.tree import Tree, parse_tree
from foreclick.mirror.evidence import Capture, PageCapture
from foreclick.safety.actions import Markup
from foreclick.safety.controls import WRITE_METHODS, Control, Effect, effect_of, effect_of_address, method_of
from foreclick.safety.words import is_vague, sense_of
from foreclick.sites.mirror.addresses import (
    ORIGIN,
    POSTED,
    RECORD_KEY,
    REMOVED,
    address_of,
    pairs_of,
    record_address,
    route_of,
    route_pairs,
    shape_of,
)
from foreclick.sites.mirror.documents import (
    Element,
    HttpReply,
    anchors_in,
    markup_of,
    select,
    text_of,
    tree_of,
)

_REMOVED_VALUE = re.compile(rf"(?<=[=/]){REMOVED}\b")
_ANY_TOKEN = "t0k3n0f4nyk1nd"
_TEXTS_BEFORE, _TITLES, _PLACE_CHARS = 3, 3, 12
_GOES_TO = re.compile(
    r"""\s*(?:\w+\.)?location(?:\.href)?\s*=\s*['"]([^'"]+)['"]\s*;?\s*(?:return false;?)?"""
)
_SCRIPTED = (
    "//*[not(self::form)]/@hx-get | //turbo-frame/@src | //include-fragment/@src | //area/@href"
    " | //tr/@data-href | //*/@onclick | //select[not(@name) or not(ancestor::form)]//option/@value"
)


class LinkEffects:
    """What the links that were seen say of each address. `home` is the one that the user named."""

    def __init__(self, home: str) -> None:
        self._home = home
        self._acting: dict[str, dict[str, Effect]] = defaultdict(dict)  # By address, and then by name.
        self._reading: dict[str, set[str]] = defaultdict(set)
        self._titles: dict[str, dict[str, str]] = defaultdict(dict)  # By route and name, an address.
        self._by_name: set[tuple[str, str]] = set()  # The links that seem to act by their names alone.
        self._plain: set[int] = set()  # The links that only read, whichever page has them.

    def learn(self, address: str, reply: HttpReply) -> None:
        """Judge each link of a page."""
        if "html" not in reply.type:
            return
        self.learn_elements(address, ways_in(tree_of(reply), address))

    def learn_elements(self, page: str, ways: Iterable[tuple[str, Element]]) -> None:
        for to, anchor in ways:
            if (look := hash((to, markup_of(anchor)))) in self._plain:
                continue
            link = _control_of(anchor, to, page)
            if to == page and method_of(link) in WRITE_METHODS:  # A GET has just shown this page.
                continue
            if (effect := effect_of(link)).writes:
                self._acting[to] = {
                    **self._acting[to],
                    link.name: effect,
                }  # Another thread may be reading it.
                if (
                    _is_wordy(link.name)
                    and not effect_of(replace(link, name="", attributes=_unnamed(link))).writes
                ):
                    self._by_name.add((to, link.name))
                continue
            self._reading[to] = {*self._reading[to], link.name}
            if _is_wordy(link.name) and (records := _records_of(to)):
                self._titles[records].setdefault(link.name, to)
            if (
                REMOVED not in to
                and sense_of(link.name) == "unknown"
                and not re.search("cancel", link.name, re.I)
            ):
                self._plain.add(look)

    def learn_tree(self, tree: Tree, markup: Mapping[str, Markup]) -> None:
        """Judge the links of a page in the browser, which scripts may have made."""
        page = with_tokens(tree.address)
        for element_id, node in zip(tree.ids, tree.nodes, strict=True):
            if node.role == "link" and node.url.startswith("/") and (to := address_of(node.url)):
                attributes = markup.get(element_id or "", Markup()).attributes
                link = Control(True, node.name, with_tokens(to), attributes=attributes, page=page)
                if not self._reading.get(to) and (effect := effect_of(link)).writes:
                    self._acting[to].setdefault(node.name, effect)

    def effect(self, address: str) -> Effect | None:
        """What opening it would do, or None if it only reads.

        "Buy now" may lead to the page that "Tent" does. So a link that names a page clears its address.
        """
        if address == self._home:
            return None
        acting, reading = self._acting.get(address, {}), self._reading.get(address, set())
        if (
            acting
            and not self._are_titles(address, acting)
            and all(name in acting or is_vague(name) for name in reading)
        ):
            return next(iter(acting.values()))
        return _by_address(
            address, self._home, not reading and POSTED not in address
        )  # Any POST has a token.

    def _are_titles(self, address: str, names: Iterable[str]) -> bool:
        """Where the links to a kind of record each have a name of their own, "Buy seeds" is a title too."""
        titles = self._titles.get(_records_of(address), {})
        is_titled = len({*titles.copy().values()}) >= _TITLES
        return is_titled and all((address, name) in self._by_name for name in names)


def _records_of(address: str) -> str:
    """Return the route of an address that ends in a record's id and says nothing else, or else nothing."""
    keys = [key for key, _ in set(pairs_of(record_address(address))) - set(route_pairs(address))]
    is_by_query = len(keys) == 1 and RECORD_KEY.fullmatch(keys[0])
    return (
        route_of(address) if is_by_query or (not keys and shape_of(address).rstrip("/").endswith("*")) else ""
    )


def _is_wordy(name: str) -> bool:
    return len(name.split()) > 1


def _unnamed(link: Control) -> dict[str, str]:
    return {key: value for key, value in link.attributes.items() if value != link.name}


def ways_in(root: Element, page: str) -> Iterator[tuple[str, Element]]:
    """Yield a page's links, and the other elements whose markup says which address they open."""
    base = next((address_of(each, page) for each in root.xpath("/html/head/base/@href")), "") or page
    yield from anchors_in(root, base)
    for value in root.xpath(_SCRIPTED):
        link = str(value)
        if value.attrname == "onclick":
            link = found[1] if (found := _GOES_TO.fullmatch(link)) else ""
        elif value.attrname == "value" and not link.startswith(("/", "?", ORIGIN)):
            continue
        if link and (to := address_of(link, base)):
            yield to, value.getparent()


def spelled_alike(path: str, body: bytes, other: bytes) -> str:
    """Return the path that `other` has in the place where `body` has `path`, or nothing."""
    if (at := body.find(path.encode())) < _PLACE_CHARS:
        return ""
    before = re.escape(body[at - _PLACE_CHARS : at])
    found = re.search(before + b"(/" + re.escape(path.split("/")[1].encode()) + rb"""[^\s"'<>?]*)""", other)
    return address_of(found[1].decode(errors="replace")) if found else ""


def learn_links(links: LinkEffects, capture: Capture) -> None:
    """Judge the links of all that was recorded, by whichever run."""
    for address, reply in capture.replies("page", "query"):
        links.learn(address, reply)
    for view in capture.notes(PageCapture):
        links.learn_tree(parse_tree(view.tree, ORIGIN + view.address), {})


@lru_cache(maxsize=1 << 14)
def _by_address(address: str, home: str, with_token: bool) -> Effect | None:
    effect = effect_of_address(with_tokens(address), with_tokens(home), with_token=with_token)
    return effect if effect.writes else None


def with_tokens(text: str) -> str:
    """Put something that looks like a token where one was removed, since the rule knows one by its looks."""
    return _ANY_TOKEN if text == REMOVED else _REMOVED_VALUE.sub(_ANY_TOKEN, text)


def name_of(control: Element) -> str:
    """Return what a control shows, or else what it or a picture in it is called."""
    if any(map(str.isalpha, shown := text_of(control) or control.get("value", ""))):
        return shown
    names = control.xpath(".//@aria-label | .//@alt | .//@title")
    for other in control.get("aria-labelledby", "").split():
        names += map(text_of, control.xpath("//*[@id = $name]", name=other))
    return next((str(each) for each in names if each.strip()), shown)


def text_before(element: Element) -> list[str]:
    """Return the heading and the questions that stand just before an element."""
    near = select(element, f"preceding::*[text()[normalize-space()]][position() <= {_TEXTS_BEFORE}]")
    texts = ((each, text_of(each)) for each in near if not select(each, "ancestor-or-self::a | self::button"))
    return [text for each, text in texts if text.endswith("?") or each.tag in ("h1", "h2", "h3", "h4")]


def _control_of(anchor: Element, to: str, page: str) -> Control:
    name = name_of(anchor)
    return Control(
        is_link=True,
        name=name,
        address=with_tokens(to),
        text=text_before(anchor) if sense_of(name) == "agrees" else (),
        attributes={**anchor.attrib, "class": " ".join(anchor.xpath(".//@class"))},  # With its icons'.
        page=with_tokens(page),
        in_menu=any(each.tag == "nav" for each in anchor.iterancestors()),
    )
