"""Which forms the recorded pages offer, and in which order to try them: the site's main ones first."""

import math
import re
from collections import Counter
from collections.abc import Iterator

from foreclick.core.selection import in_turns
from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.capture.offers import Offer, offers_in
from foreclick.mirror.capture.ownership import ids_in
from foreclick.mirror.capture.watching import Watcher, is_for_editing, kind_of_page
from foreclick.mirror.evidence import PageCapture, ScriptWrite
from foreclick.safety.addresses import Address
from foreclick.safety.words import is_adding, is_altering, plain, sense_of
from foreclick.sites.mirror.addresses import path_of, route_of, route_pairs
from foreclick.sites.mirror.documents import tree_of, type_of

_PAGES, _OF_A_KIND, _SCRIPTED_PAGES, _WAYS = 120, 2, 3, 30
_NO_NOUN = re.compile(r"submit|php|aspx?|jsp|index|action|template|item|view|show|id|table|type")
_OF_SETTINGS = re.compile(
    r"\b(?:settings?|preferences|prefs|options|config\w*|profile|account|security|import|migrate|plugins?"
    r"|themes?|tools?|workflows?|permissions?|roles?|custom|quer(?:y|ies)|upload|install)\b"
)
_OF_A_STATUS = re.compile(
    r"\b(?:close|reopen|resolve|complete|done|finish|status|state|publish|archive|take)"
)
_CONTROL = re.compile(r"^\s*\[[\w-]+\] (button|textbox) '([^']+)'", re.MULTILINE)


def recorded_offers(reader: SourceReader, watcher: Watcher) -> Iterator[Offer]:
    """Yield those of a few pages of each kind. Pages whose address says that they add or edit come first."""
    pages = sorted(watcher.links, key=lambda each: not _says_it_writes(each))
    for address in in_turns(pages, _kind_of, _OF_A_KIND)[:_PAGES]:
        if reply := reader.capture.reply(address):
            yield from offers_in(tree_of(reply), address, reader.source.links.effect)


def scripted_pages(reader: SourceReader) -> list[str]:
    """Return the pages to which scripts have added a control that may write."""
    pages = [each.form.page for each in reader.capture.notes(ScriptWrite)]
    for view in (each for each in reader.capture.notes(PageCapture) if not each.moves):
        markup = reply.body if (reply := reader.capture.reply(view.address)) else b""
        made = [(role, name) for role, name in _CONTROL.findall(view.tree) if name.encode() not in markup]
        pages += [view.address] * any(is_adding(name) or b"<input" not in markup for _, name in made)
    return in_turns(dict.fromkeys(pages), kind_of_page, 1)[:_SCRIPTED_PAGES]


class FormRanking:
    """The lower its rank, the sooner a form is tried."""

    def __init__(self, watcher: Watcher) -> None:
        self._ways = Counter(
            kind for links in watcher.links.values() for kind in set(map(kind_of_page, links))
        )
        self._words = Counter(word for address in watcher.known for word in set(_nouns_of(route_of(address))))
        ids = {id for address in watcher.links for id in ids_in(address)[-1:]}
        self._records = Counter(noun for id in ids for noun in _nouns_of(id.role)[-1:])

    def of_creating(self, offer: Offer) -> float:
        """A main kind of record has a text, and many pages of its own, and many pages lead to its form."""
        kinds, said = set(map(type_of, offer.fields)), plain(f"{offer.page} {offer.address}")
        addresses = min((self._words[each] for each in _nouns_of(route_of(offer.page))), default=0)
        nouns = _nouns_of(route_of(offer.address))[-1:]
        ways, records = self._ways[kind_of_page(offer.page)], sum(self._records[each] for each in nouns)
        weight = math.log2(1 + min(ways, _WAYS)) + math.log2(1 + addresses) / 2 + math.log2(1 + records)
        weight += 3 * ("textarea" in kinds) + 6 * bool(offer.form) + 2 * (offer.purpose == "create")
        weight -= 4 * ("password" in kinds) + 2 * offer.page.count("&") + 6 * bool(ids_in(offer.page))
        return 8 * bool(_OF_SETTINGS.search(said)) + 3 * bool(re.search(r"\badmin\b", said)) - weight

    @staticmethod
    def of_working(offer: Offer) -> float:
        """Return what to add to the rank of the form that made the record. Infinity is for never."""
        is_a_form = bool(offer.form and offer.is_usual and (offer.fields or offer.purpose != "other"))
        if offer.purpose == "delete":
            return -0.6 + len(Address.of(offer.address).steps) / 100
        if re.match("rename|move", plain(offer.name)):  # Its pages are elsewhere afterwards.
            return 2
        dismisses = sense_of(offer.name) == "moves on" and not (
            offer.form or offer.link or _is_a_write(offer)
        )
        if _OF_A_STATUS.search(plain(offer.name)) and not dismisses:
            return -0.7
        if is_a_form and (offer.purpose == "edit" or _has_text(offer) or is_for_editing(offer.page)):
            return -0.9
        if is_altering(offer.name) or (is_adding(offer.name) and _has_text(offer)):
            return -0.5
        is_a_command = sense_of(offer.name) in ("at once", "marks", "saves") or is_adding(offer.name)
        return 3 if is_a_form else 8 if is_a_command else math.inf


def _kind_of(page: str) -> tuple[str, ...]:
    """A list has the same forms under any filter, and under any parent."""
    if _says_it_writes(page):
        return (kind_of_page(page),)
    route = route_of(page)
    return route.rpartition("?")[2] * ("?" in route), *path_of(route).rstrip("/").split("/")[-2:]


def _is_a_write(offer: Offer) -> bool:
    return any(re.search("method|url|post|patch", each) for each in offer.control.attrib)


def _has_text(offer: Offer) -> bool:
    return any(type_of(each) == "textarea" for each in offer.fields)


def _says_it_writes(address: str) -> bool:
    said = (*Address.of(address).steps[-2:], *(value for _, value in route_pairs(address)))
    return any(is_adding(each, is_verb=False) or is_altering(each) for each in said)


def _nouns_of(text: str) -> list[str]:
    """The words that may name a kind of record, in the singular."""
    words = (each for each in plain(text).split() if not _NO_NOUN.fullmatch(each) and each.isalpha())
    return [e.removesuffix("s") for e in words if not (is_adding(e, is_verb=False) or is_altering(e))]
