"""Records that are made by opening a name that is not taken, as a wiki's pages are."""

import re
from collections.abc import Iterable, Iterator
from random import Random

from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.capture.offers import Offer, editors_in, offers_in
from foreclick.mirror.capture.ownership import as_address, ids_in, names_in_address
from foreclick.mirror.capture.watching import kind_of_page, links_of
from foreclick.mirror.evidence import Blank
from foreclick.mirror.markers import make_marker, markers_in, with_new_markers
from foreclick.safety.words import is_adding, is_altering
from foreclick.sites.mirror.addresses import join_query, pairs_of, path_of, route_pairs
from foreclick.sites.mirror.documents import text_of, tree_of, type_of

_PROGRAM = re.compile(r"\.(?:php|cgi|aspx?|jsp)$")
_KINDS, _BLANK_PAGES = 4, 6


def offers_for_new_names(reader: SourceReader, offers: Iterable[Offer]) -> Iterator[Offer]:
    """Yield each form that edits a text, as it is offered under a made-up name in place of its own."""
    tried = set[str]()
    for offer in (each for each in offers if each.is_usual and each.form and not each.deletes):
        root = offer.control.getroottree().getroot()
        texts = [*(each for each in offer.fields if type_of(each) == "textarea"), *editors_in(root)]
        is_for_editing = any(
            map(is_altering, (*names_in_address(offer.page)[-1:], *dict(pairs_of(offer.page))))
        )
        is_scripted = is_for_editing and not any(map(text_of, offer.fields)) and offer.address != offer.page
        if not (any(map(text_of, texts)) or is_scripted) or offer.signature in tried or len(tried) == _KINDS:
            continue
        routes = {value for _, value in route_pairs(offer.page)}
        own = [e for e in names_in_address(offer.page) if e not in routes and not _is_a_verb(e)]
        if not (names := [each for each in own[-1:] if not (ids_in(offer.page) or _PROGRAM.search(each))]):
            continue
        tried.add(offer.signature)
        chance = Random()
        address = _renamed(offer.page, names[0], f"{make_marker(chance).capitalize()}_{make_marker(chance)}")
        if (reply := reader.fresh(address)) and "html" in reply.type and not reply.location:
            blank = offers_in(tree_of(reply), address, reader.source.links.effect)
            named = (
                e for e in blank if e.form and markers_in(" ".join(names_in_address(as_address(e.form))))
            )
            named = (each for each in named if _is_blank(each, offer))
            yield from [each for each in named if each.is_usual and _is_like(each, offer)][:1]


def note_blank_pages(reader: SourceReader, key: str, page: str, seen: Iterable[str]) -> None:
    """Keep what a record's `page`, and those `seen` before it was made, show for a name that is not taken."""
    name, page, *waiting = with_new_markers("\n".join((key, page, *seen))).split("\n")
    waiting, kinds = [page, *waiting], set[str]()
    for address in waiting:
        is_named = markers_in(name) & markers_in(" ".join(names_in_address(address)))
        kind = kind_of_page(address)
        if not is_named or kind in kinds or len(kinds) == _BLANK_PAGES or reader.source.links.effect(address):
            continue
        kinds.add(kind)
        if (reply := reader.fresh(address)) and reply.status < 500 and "html" in reply.type:
            reader.capture.note(Blank(key=address, name=name, page=page, reply=reader.capture.keep(reply)))
            reader.gather(address, reply)
            onward = (*links_of(address, reply, with_forms=False), reply.leads_to)
            waiting += (each for each in onward if any(map(_is_a_verb, names_in_address(each))))


def _is_blank(offer: Offer, other: Offer) -> bool:
    """A site that ignores the name would show the other record's text, and save over it."""
    held = [{text_of(e) for e in each.control.xpath("//textarea")} - {""} for each in (offer, other)]
    is_sent_to_its_name = offer.address != offer.page and bool(markers_in(path_of(offer.address)))
    return not held[0] & held[1] if held[1] else is_sent_to_its_name


def _is_like(offer: Offer, other: Offer) -> bool:
    """The button for a new text may have another name than the one for a change."""
    texts = [{e.get("name") for e in each.fields if type_of(e) == "textarea"} for each in (offer, other)]
    return offer.name == other.name or bool(texts[0] & texts[1])


def _is_a_verb(word: str) -> bool:
    return len(word) < 8 and (is_altering(word) or is_adding(word, is_verb=False))


def _renamed(address: str, old: str, new: str) -> str:
    path = "/".join(new if part == old else part for part in path_of(address).split("/"))
    return join_query(path, [(key, new if value == old else value) for key, value in pairs_of(address)])
