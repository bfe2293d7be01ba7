"""Which links and forms are about a record that a submission created. Only those may edit or delete."""

import re
from collections.abc import Collection, Iterator, Mapping

from foreclick.mirror.capture.forms import form_of
from foreclick.mirror.evidence import Form
from foreclick.mirror.links import name_of
from foreclick.mirror.markers import markers_in
from foreclick.safety.addresses import Address
from foreclick.sites.mirror.addresses import pairs_of, path_of, shape_of
from foreclick.sites.mirror.documents import Element, HttpReply, anchors_in, text_of, tree_of

_ID = re.compile(r"[\da-f-]{16,}|(?<![^\W_])[^\W\d_]*+\d[^\W_]*")
_ITEMS = ("li", "tr", "article")
_DIGITS_OF_A_TIME = 10


class Creation:
    """What `form` brought about, with the `markers` that were typed into it.

    `known` has the addresses that were seen before it. `pages` are those that were read after it.
    """

    def __init__(
        self,
        form: Form,
        markers: set[str],
        known: Collection[str],
        pages: Mapping[str, HttpReply],
        lands_on: str,
    ) -> None:
        self._markers, self._known = markers, known
        self._others = {*_ids_of(form), *_ID.findall(form.page)}  # Of what it was added to.
        self._roots = {address: tree_of(reply) for address, reply in pages.items() if reply.is_page}
        named = [to for at, root in self._roots.items() for to, a in anchors_in(root, at) if self._shows(a)]
        if lands_on in self._roots and self._shows(self._roots[lands_on]) and _ID.search(lands_on):
            named.append(lands_on)
        self._records = [each for each in named if self._is_new_record(each)]
        # On a page that was never seen before, a record that shows a marker may only mention it.
        self._lists = {lands_on, *self._records, *(each for each in pages if each in known)}

    def links(self) -> Iterator[str]:
        for page, root in self._roots.items():
            links = [(to, name_of(anchor), anchor) for to, anchor in anchors_in(root, page)]
            for to, name, anchor in (each for each in links if each[0] not in self._known):
                rivals = [e for other, its, e in links if other != to and _is_alike(other, its, to, name)]
                if self._is_about_it(page, to, _ID.findall(to), anchor, rivals):
                    yield to

    def forms(self, earlier: Collection[object], links: Collection[str]) -> Iterator[Form]:
        """`earlier` has the `target_of` each form that was offered before. `links` are the record's own."""
        for page, root in self._roots.items():
            forms = [(form, each) for each in root.iter("form") if (form := form_of(each, page))]
            for form, element in forms:
                if form.method != "POST" or (page in self._known and target_of(form) in earlier):
                    continue
                is_new, ids = target_of(form) not in earlier, _ids_of(form)
                if (
                    self._holds_it(form)
                    or (form.action == page and page in links)
                    or (is_new and self._is_about_it(page, form.action, ids, element, _rivals(form, forms)))
                ):
                    yield form

    def _shows(self, element: Element) -> bool:
        held = element.xpath(".//input/@value")
        return bool(self._markers & markers_in(" ".join((text_of(element), *held))))

    def _holds_it(self, form: Form) -> bool:
        """It opens with what was typed, as the form that edits the record does."""
        held = markers_in(" ".join(map(str, form.sends.values())))
        ids = _ids_of(form) or _ID.findall(form.page)
        return bool(held & self._markers and ids) and ids[-1] not in self._others

    def _is_new_record(self, address: str) -> bool:
        ids, path = _ID.findall(_without_notes(address)), path_of(address)
        if self._markers & markers_in(path):
            return True
        if address in self._known or (ids and ids[-1] in self._others):
            return False
        if ids and not _ID.search(path):
            return _without_notes(address) not in map(_without_notes, self._known)
        return not any(is_under(each, path) for each in self._known)

    def _is_about_it(
        self, page: str, address: str, ids: list[str], element: Element, rivals: list[Element]
    ) -> bool:
        if self._markers & markers_in(path_of(address)):
            return True
        for record in self._records:
            own = _ID.findall(_without_notes(record))[-1:]
            is_by_path = not own or _ID.search(path_of(record))
            if is_by_path and is_under(address, path_of(record)):
                return True
            if own and own == ids[-1:] and page in (record, address):
                return True
        is_new = bool(ids) and ids[-1] not in self._others
        return is_new and page in self._lists and self._is_in_its_row(element, rivals)

    def _is_in_its_row(self, element: Element, rivals: list[Element]) -> bool:
        """A row has one control of a kind. Without others like it, only an item of a list is a row."""
        shared = {holder for each in rivals for holder in each.iterancestors()}
        holders = [each for each in element.iterancestors() if each not in shared]
        return any(self._shows(each) for each in holders if rivals or each.tag in _ITEMS)


def target_of(form: Form) -> object:
    """What tells the forms of two records apart."""
    hidden = ((e.name, str(form.sends.get(e.name, ""))) for e in form.fields if e.type == "hidden")
    return form.action, form.label, *(each for each in hidden if _is_id(*each))


def _ids_of(form: Form) -> list[str]:
    hidden = ((e.name, str(form.sends.get(e.name, ""))) for e in form.fields if e.type == "hidden")
    pressed = ((name, value or "") for name, value in form.buttons.items())
    return _ID.findall(_without_notes(form.action)) or [v for k, v in (*hidden, *pressed) if _is_id(k, v)]


def _is_id(name: str, value: str) -> bool:
    """A long number under another name is a time, which differs at each visit."""
    is_time = value.isdecimal() and len(value) >= _DIGITS_OF_A_TIME and not name.lower().endswith("id")
    return not is_time and Address.of("", [(name, value)]).names_record


def _rivals(form: Form, forms: list[tuple[Form, Element]]) -> list[Element]:
    return [e for other, e in forms if target_of(other) != target_of(form) and other.label == form.label]


def _is_alike(address: str, name: str, other: str, other_name: str) -> bool:
    return name == other_name or shape_of(address) == shape_of(other)


def _without_notes(address: str) -> str:
    """Its path and the ids in its query. A message or a page's number may ride there too."""
    if _ID.search(path := path_of(address)):
        return path
    return " ".join((path, *(v for k, v in pairs_of(address) if _is_id(k, v))))


def is_under(address: str, path: str) -> bool:
    return f"{path_of(address)}/".startswith(f"{path.rstrip('/')}/")
