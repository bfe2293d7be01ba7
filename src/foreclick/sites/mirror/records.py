"""An edit or a deletion of one record, on any page that shows it. Its old values place the new ones."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from urllib.parse import unquote_plus

from lxml import html

from foreclick.sites.mirror.addresses import fits, pairs_of, path_of, route_pairs, without_asides
from foreclick.sites.mirror.documents import (
    Chunk,
    Element,
    children,
    controls_of,
    fill_in,
    links_in,
    own_chunks,
    select,
    text_of,
    texts_of,
    type_of,
    walk,
    writable,
)
from foreclick.sites.mirror.prose import as_blocks, paragraphs_of
from foreclick.sites.mirror.rules import RecordChange, Values, as_pattern, render
from foreclick.sites.mirror.tables import table_of

_ROWS = ("tr", "li", "article", "json-object")
_BLOCKS = ("p", "li", "dd", "dt", "td", "th", "pre", "blockquote", "div", "h1", "h2", "h3", "h4", "h5", "h6")
_HEADINGS = "ancestor-or-self::*[self::title or self::h1 or self::h2 or self::h3 or self::a]"
_AROUND = "ancestor-or-self::*[self::nav or self::footer or self::button or self::label or self::th]"
_JSON_ROW = "//json-array/json-object[*[@class='id' or @class='pk' or @class='uuid'] = $key]"
_HELD_ID = re.compile(r"\d{1,18}|[\da-f-]{16,}")
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.(\d+))?")
_CLIMB, _DISTINCT_CHARS, _MOST_OF = 8, 12, 0.75


@lru_cache(maxsize=1 << 14)
def folded(text: str) -> str:
    """Return a name or an address without its case and its way of writing a space."""
    return re.sub(r"[\s_-]+", " ", unquote_plus(text.replace("%2A", "\0")).casefold())


def is_changed(name: str, values: Values) -> bool:
    """Whether a field was sent with another value than its form had."""
    return name in values and values[name].split() != values.get(f"old.{name}", "").split()


def ids_held_by(element: Element) -> list[str]:
    """Return the ids that stand in no address: in hidden fields, in attributes, or in JSON."""
    held = element.xpath(
        ".//input[@type='hidden' or @type='checkbox']/@value | .//button/@value"
        " | descendant-or-self::json-object/*[@class='id' or @class='pk' or @class='uuid']/text()"
        " | descendant-or-self::*/@*[starts-with(name(), 'data-')]"
        "[substring(name(), string-length(name()) - 1) = 'id']"
    )
    return [str(each) for each in held if _HELD_ID.fullmatch(each)]


def row_around(element: Element) -> Element | None:
    """Return the item of a list that an element lies in. A menu in a table's row is part of that row."""
    around = [element, *element.iterancestors()][:_CLIMB]
    rows = [each for each in around if each.tag in _ROWS]
    alike = (each for each in around if each.tag in ("div", "dl", "section") and _has_twin(each))
    return next((each for each in rows if each.tag == "tr"), rows[0] if rows else next(alike, None))


def names_record(change: RecordChange, values: Values, address: str) -> bool:
    """Whether an address is one of the record's own."""
    return any(
        _is_like(address, as_pattern(each, values), render(change.key, values)) for each in change.pages
    )


@lru_cache(maxsize=1 << 14)
def _is_like(address: str, pattern: str, key: str) -> bool:
    if not fits(folded(path_of(address)).rstrip("/"), folded(path_of(pattern)).rstrip("/")):
        return False
    has, wanted = ({(k, folded(v)) for k, v in pairs_of(without_asides(e))} for e in (address, pattern))
    is_elsewhere = (
        wanted and key.isdecimal() and not {(k, folded(v)) for k, v in route_pairs(address)} <= wanted
    )
    return wanted <= has and not is_elsewhere


class RecordPatcher:
    """Applies one write to the tree of the page at `address`. `placed` has the fields that it shows anew."""

    def __init__(self, root: Element, address: str, change: RecordChange, values: Values) -> None:
        self._root, self._address, self.change, self._values = root, address, change, values
        self._is_own = names_record(change, values, address)
        olds = (name.removeprefix("old.") for name in values if name.startswith("old."))
        self._changed = [each for each in olds if not each.startswith("label.") and is_changed(each, values)]
        self.placed: set[str] = set()

    def apply(self) -> None:
        if self.change.is_unlisted:
            for row in () if self._is_own else self._rows:
                if row.getparent() is not None and (row.tag in _ROWS or _has_twin(row)):
                    row.drop_tree()
            return
        holders = [self._root] if self._is_own else self._rows
        texts = (each for each in self._changed if f"label.{each}" not in self._values)
        for name in sorted(texts, key=lambda each: -len(self._values[f"old.{each}"])):
            old, new = self._values[f"old.{name}"], self._values[name]
            if [each for each in holders if _swap(each, old, new, self._is_own) or _rewrite(each, old, new)]:
                self.placed.add(name)
        kept = {name: self._values[name] for name in self._changed if name not in self.change.passing}
        for holder in holders:
            for form in (each for each in holder.iter("form") if self._is_about_it(each, kept)):
                fill_in(form, kept)
        self._fill_unsent(holders, kept)

    def relabel(self) -> None:
        """Show a new choice in place of the old one, where no effect has."""
        for name in (each for each in self._changed if each not in self.placed):
            old, new = (self._values.get(f"{each}label.{name}", "") for each in ("old.", ""))
            for holder in [self._root] if self._is_own else self._rows:
                same = (e for e in _chunks(holder) if _said(e) == old and not select(_holder_of(e), _AROUND))
                for chunk in list(same)[:1] if old and new else ():
                    chunk.write(new)

    @cached_property
    def _rows(self) -> list[Element]:
        """A row that leads first to another record only mentions this one."""
        key, rows = render(self.change.key, self._values), []
        kinds = RecordChange(pages=tuple(re.sub(r"\$\{\{.*?\}\}", "*", each) for each in self.change.pages))
        for to, link in links_in(self._root, self._address):
            if names_record(self.change, self._values, to):
                row = row_around(link)
                links = (each for each, _ in links_in(row, self._address)) if row is not None else ()
                first = next(
                    (e for e in links if e == to or (key.isdecimal() and names_record(kinds, {}, e))), to
                )
                rows.append(
                    row if row is not None and names_record(self.change, self._values, first) else link
                )
        if key and not rows and self._is_a_list:
            rows += self._root.xpath(_JSON_ROW, key=key)
            holding = (e for e in self._root.iter(*_ROWS, "div") if key in ids_held_by(e)) if not rows else ()
            inner = [e for e in holding if e.tag != "json-object" and (e.tag in _ROWS or _has_twin(e))]
            rows += [
                each
                for each in inner
                if ids_held_by(each)[0] == key and not set(each.iterdescendants()) & set(inner)
            ]
        return list(dict.fromkeys(rows))

    @property
    def _is_a_list(self) -> bool:
        """Whether it showed the record that was tried. A script's table counts under any filter."""
        lists = [as_pattern(each, self._values) for each in self.change.lists]
        tables = {each.split("/")[1] for each in map(table_of, lists) if each}
        is_a_table = bool(table_of(self._address)) and self._address.split("/")[1] in tables
        return is_a_table or any(fits(self._address, each) for each in lists)

    def _is_about_it(self, form: Element, kept: Values) -> bool:
        """Another form may have a field of the same name, but not with the record's value."""
        names = {each.get("name") for each in controls_of(form) if type_of(each) != "hidden"}
        own = {name.removeprefix("old.") for name in self._values if name.startswith("old.")}
        return bool(names & kept.keys()) and 2 * len(names & own) >= len(names - {None})

    def _fill_unsent(self, holders: Iterable[Element], kept: Values) -> None:
        """A script may send what a field without a name, or an attribute, holds."""
        swaps = {" ".join(self._values[f"old.{name}"].split()): writable(new) for name, new in kept.items()}
        swaps = {old: new for old, new in swaps.items() if len(old) > 3 and not old.isdecimal()}
        for element in (each for holder in holders for each in holder.iter("*")) if swaps else ():
            if element.tag == "textarea":
                element.text = swaps.get(text_of(element), element.text)
            for name, value in element.attrib.items():
                is_text = name in ("title", "aria-label") or (name == "value" and type_of(element) == "text")
                if value in swaps and (
                    is_text or re.fullmatch("data-.*(?:title|name|old|description)", name)
                ):
                    element.set(name, swaps[value] if is_text else re.sub("[<>]", "", swaps[value]))


def _swap(holder: Element, old: str, new: str, is_a_page: bool) -> bool:
    """Replace a text that is shown as it was typed, or cut short. A brief one must stand alone."""
    old, has_swapped = " ".join(old.split()), False
    if _NUMBER.fullmatch(old):
        return _swap_number(holder, old, new)
    whole = re.compile(rf"(?<!\w){re.escape(old)}(?!\w)")
    for chunk in _chunks(holder) if old else ():
        said, element = _said(chunk), _holder_of(chunk)
        start = said.removesuffix("…").removesuffix("...").strip()
        is_cut = start != said and len(start) >= _DISTINCT_CHARS and old.startswith(start)
        if said == old and "\n" in new.strip() and element.tag == "p" and not len(element):
            _replace_block(element, paragraphs_of(new))
        elif is_cut or (said == old and (len(old) > 2 or not is_a_page)):
            chunk.write(chunk.text.replace(chunk.text.strip(), new))
        elif whole.search(said) and (
            len(old) >= _DISTINCT_CHARS or (len(old) > 2 and select(element, _HEADINGS))
        ):
            chunk.write(whole.sub(lambda _: new, re.sub(r"\s+", " ", chunk.text)))
        else:
            continue
        has_swapped |= element.tag != "title"
    return has_swapped


def _swap_number(holder: Element, old: str, new: str) -> bool:
    def size(text: str) -> float:
        return float(text.replace(",", ""))

    found = [
        (e, n)
        for e in _chunks(holder)
        if len(n := list(_NUMBER.finditer(e.text))) == 1 and len(_said(e)) < 20
    ]
    same = [(chunk, numbers[0]) for chunk, numbers in found if size(numbers[0][0]) == size(old)]
    if len(same) != 1 or not _NUMBER.fullmatch(new):
        return False
    chunk, number = same[0]
    shown = f"{size(new):.{len(number[1])}f}" if number[1] else new
    chunk.write(chunk.text[: number.start()] + shown + chunk.text[number.end() :])
    return True


def _rewrite(holder: Element, old: str, new: str) -> bool:
    """Change a text that is shown as paragraphs. Those that are as they were keep the source's own markup."""
    olds, news = paragraphs_of(old), paragraphs_of(new)
    leaves = [e for e in walk(holder) if e.tag in _BLOCKS and not any(map(_is_block, e.iterdescendants()))]
    blocks = {
        each: own
        for each in leaves
        if (own := _words(" ".join(texts_of(each)))) and not select(each, "ancestor::nav | ancestor::form")
    }
    shown: dict[str, list[Element]] = {each: [] for each in olds}
    words = {each: _words(each) for each in olds}
    for block, own in blocks.items():
        best = max(olds, key=lambda each: (len(own & words[each]), -len(words[each])), default="")
        if best and len(own & words[best]) >= _MOST_OF * len(own):
            shown[best].append(block)
    largest = [max(each, key=lambda e: len(blocks[e])) for each in shown.values() if each]
    if not largest or sum(len(blocks[e]) for each in shown.values() for e in each) < len(_words(old)) / 3:
        return False
    body = _body_of(max(largest, key=lambda each: len(blocks[each])), largest, blocks)
    inside = {text: [e for e in each if body in (e, *e.iterancestors())] for text, each in shown.items()}
    place: Element | None = None
    for text in news:
        if text in inside:
            place = _top_of(inside[text][-1], body) if inside[text] else place
            continue
        for block in _blocks_for(text):
            if place is None:
                body.insert(0, block)
            else:
                place.addnext(block)
            place = block
    for block in (each for text, own in inside.items() if text not in news for each in own):
        if block is body:
            _clear_own_text(block)
        elif block.getparent() is not None:
            block.drop_tree()
    return True


def _body_of(largest: Element, others: Sequence[Element], blocks: dict[Element, set[str]]) -> Element:
    """The nearest element that holds most of a text."""
    total = sum(len(blocks[each]) for each in others)
    for holder in (largest, *largest.iterancestors()):
        held = sum(len(blocks[each]) for each in others if holder in (each, *each.iterancestors()))
        if held >= 0.9 * total and holder.tag in ("div", "td", "dd", "section", "article", "main", "body"):
            return holder
    return largest.getparent()


def _top_of(block: Element, body: Element) -> Element:
    """What follows a list's item or a table's cell follows the whole of that."""
    around = [each for each in (block, *block.iterancestors()) if body in each.iterancestors()]
    wholes = [each for each in around if each.tag in ("ul", "ol", "dl", "table", "blockquote")]
    if block is body:
        block.append(wholes := html.Element("span"))
        return wholes
    return wholes[-1] if wholes else block


def _clear_own_text(block: Element) -> None:
    for each in [each for each in block if not _is_block(each) and each.tag != "ul"]:
        each.drop_tree()
    for chunk in own_chunks(block):
        chunk.write("")


def _replace_block(block: Element, paragraphs: Iterable[str]) -> None:
    for new in (each for text in paragraphs for each in _blocks_for(text)):
        block.addprevious(new)
    block.drop_tree()


def _blocks_for(paragraph: str) -> list[Element]:
    return list(html.fragment_fromstring(writable(as_blocks(paragraph)), create_parent="div"))


def _is_block(element: Element) -> bool:
    return element.tag in _BLOCKS


def _has_twin(element: Element) -> bool:
    kind, parent = element.get("class", "").split()[:1], element.getparent()
    siblings = (each for each in children(parent) if each is not element) if parent is not None else ()
    return bool(kind) and any(
        e.tag == element.tag and e.get("class") == element.get("class") for e in siblings
    )


def _chunks(holder: Element) -> list[Chunk]:
    return [chunk for each in walk(holder) for chunk in own_chunks(each)]


def _holder_of(chunk: Chunk) -> Element:
    return chunk.holder.getparent() if chunk.is_tail else chunk.holder


def _said(chunk: Chunk) -> str:
    return " ".join(chunk.text.split())


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))
