"""A search that was never recorded: the records whose text has the words, in the site's own result markup."""

import re
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from foreclick.sites.mirror.addresses import (
    ORIGIN,
    address_of,
    is_sibling,
    pairs_of,
    path_of,
    record_address,
    without,
    without_asides,
)
from foreclick.sites.mirror.documents import (
    HTML,
    Element,
    HttpReply,
    anchors_in,
    children,
    element_from,
    markup_of,
    select,
    text_of,
    texts_of,
    tree_of,
    writable,
)
from foreclick.sites.mirror.folder import Recording
from foreclick.sites.mirror.listings import ListQuery, matches
from foreclick.sites.mirror.rules import (
    Match,
    MirrorRules,
    TextSearch,
    Values,
    WriteRule,
    as_markup,
    names_in,
    render,
    slot,
)

RESULTS = "<!--results-->"  # In a page's template, it stands where the results do.
_MOST_RESULTS, _BEFORE, _AFTER = 100, 60, 140

Pages = Callable[[str], HttpReply | None]
Writes = Sequence[tuple[WriteRule, Values]]


class Result(NamedTuple):
    """`element` holds a result's markup, `address` is its record's page, and `more` that page's text."""

    element: Element
    address: str = ""
    more: str = ""

    @property
    def text(self) -> str:
        return " ".join(texts_of(self.element))

    @property
    def title(self) -> str:
        names = (text_of(link) for to, link in anchors_in(self.element, "/") if to == self.address)
        return max(names, key=len, default="")


def has_words(text: str, match: Match, words: str) -> bool:
    each_word = words.replace('"', " ").replace("*", " ").split()
    return bool(each_word) and all(matches(text, match, word) for word in each_word)


def differences(address: str, other: str) -> set[str]:
    """Return the pairs that only one of two addresses has. Another path counts as a pair without a key."""
    pairs = set(pairs_of(without_asides(address))) ^ set(pairs_of(without_asides(other)))
    return {*map("=".join, pairs), *([f"={path_of(address)}"] if path_of(address) != path_of(other) else ())}


def unexplained(differing: set[str], neutral: Sequence[str]) -> set[str]:
    return {
        each for each in differing if each not in neutral and f"{each.partition('=')[0]}=*" not in neutral
    }


def result_for(rule: TextSearch, address: str, title: str, more: str) -> Result:
    return Result(element_from(as_markup(rule.model, {"address": address, "title": title})), address, more)


class Searches:
    def __init__(self, rules: MirrorRules, recorded: Recording) -> None:
        self._rules, self._recorded = rules, recorded

    def answer(self, address: str, known: HttpReply | None, pages: Pages, writes: Writes) -> HttpReply | None:
        """Return a search's page. None if `address` is no search, or if the reply that is `known` will do."""
        pairs = dict(pairs_of(address))
        fitting = [
            (unexplained(differences(without(address, each.box), each.address), each.neutral), at)
            for at, each in enumerate(self._rules.searches)
            if pairs.get(each.box, "").strip()
        ]
        if not fitting:
            return None
        others, at = min(fitting, key=lambda each: len(each[0]))
        query = _SearchQuery(
            rule := self._rules.searches[at], writable(pairs[rule.box]), pages, self._recorded
        )
        if (others and known) or ((is_exact := bool(known) and self._is_exact(address)) and not writes):
            return None
        before, after = query.found(()), query.found(writes)
        if is_exact and known and _agrees(known, address, before, after):
            return None
        if others:  # They filter or sort, as they do on the same page without the words.
            listed = pages(without(address, rule.box))
            if not (listed and listed.is_page and path_of(address) == path_of(rule.address)):
                return None
            if not (
                links := [record_address(to) for to, _ in anchors_in(tree_of(listed), address)]
            ) or not any(each.address in links for each in query.records):
                return None
            after = sorted((e for e in after if e.address in links), key=lambda e: links.index(e.address))
        return query.page(after)

    def _is_exact(self, address: str) -> bool:
        """Whether it was recorded, or a list's own rule was seen to get every such search right."""
        plain = self._rules.plain(address)
        return bool(self._recorded.reply(address, plain)) or any(
            each.basis == "observed" and (each.paging or not each.needs_filter) and ListQuery.of(each, plain)
            for each in self._rules.listings
        )


def _agrees(known: HttpReply, address: str, before: list[Result], after: list[Result]) -> bool:
    """Whether a page shows what the writes have made of its results."""
    old, new = ({(each.address, each.title or each.text) for each in found} for found in (before, after))
    if old == new:
        return True
    links = {(record_address(to), text_of(link)) for to, link in anchors_in(tree_of(known), address)}
    return new - old <= links and not (old - new) & links


class _SearchQuery:
    def __init__(self, rule: TextSearch, words: str, pages: Pages, recorded: Recording) -> None:
        self._rule, self._words, self._pages, self._recorded = rule, words, pages, recorded

    @cached_property
    def records(self) -> list[Result]:
        rows = self._recorded.records(self._rule.name)
        return [Result(element_from(each.markup), each.heading, each.more) for each in rows]

    def found(self, writes: Writes) -> list[Result]:
        """Return the records that have the words after these writes. Those that show them come first."""
        kept = [each for each in self.records if self._has(f"{each.text} {each.more * self._rule.deep}")]
        if writes:
            kept = list(filter(None, (self._as_it_is_now(each, writes) for each in kept)))
            fresh = {each.address or each.text: each for each in self._written(writes)}
            kept = [*fresh.values(), *(each for each in kept if (each.address or each.text) not in fresh)]
        return sorted(kept, key=lambda each: not self._has(each.title or each.text))

    def page(self, found: list[Result]) -> HttpReply:
        rule, wanted = self._rule, " ".join(self._words.casefold().split())
        if rule.jumps and (named := [each for each in found if each.title.casefold() == wanted]):
            return HttpReply(302, location=ORIGIN + named[0].address)
        page = as_markup(
            rule.found if found else rule.empty, {"words": self._words, "count": str(len(found))}
        )
        rows = "".join(markup_of(row) for each in found[:_MOST_RESULTS] for row in self._shown(each))
        return HttpReply(200, HTML, page.replace(RESULTS, rows, 1).encode())

    def _has(self, text: str) -> bool:
        return has_words(text, self._rule.match, self._words)

    def _shown(self, result: Result) -> Element:
        element = deepcopy(result.element)
        for holder in select(element, self._rule.snippet)[:1] if self._rule.snippet else ():
            if not self._has(text_of(holder)) and (self._has(result.more) or not text_of(holder)):
                self._quote(holder, result.more)
        return element

    def _quote(self, holder: Element, text: str) -> None:
        word = re.search("|".join(map(re.escape, self._words.split())), text, re.IGNORECASE)
        start, end = word.span() if word else (0, 0)
        holder[:] = []
        holder.text, after = text[max(start - _BEFORE, 0) : start], text[end : end + _AFTER]
        if word and self._rule.mark:
            holder.append(mark := element_from(self._rule.mark))
            mark.text, mark.tail = word[0], after
        else:
            holder.text += text[start:end] + after

    # What writes have done

    def _as_it_is_now(self, result: Result, writes: Writes) -> Result | None:
        """None if its record is gone, or no longer has the words."""
        now, then = self._pages(result.address), self._recorded.reply(result.address, "")
        if now and now.status in (404, 410):
            return None
        if not (now and then and now.is_page and then.is_page):
            was_listed = any(text_of(row) in result.text for row in self._rows(self._plain_list))
            is_listed = any(
                text_of(row) in result.text for row in self._rows(self._pages(self._rule.address))
            )
            return None if was_listed and not is_listed else result
        if now == then:
            return result
        old, new = (" ".join(texts_of(tree_of(each))) for each in (then, now))
        if self._has(old) and not self._has(new):
            return None
        if result.title in old and result.title not in new and self._rule.model:
            return result_for(self._rule, result.address, _title_in(new, writes) or result.title, result.more)
        return result

    @cached_property
    def _plain_list(self) -> HttpReply | None:
        return self._recorded.reply(self._rule.address, "")

    def _rows(self, reply: HttpReply | None) -> list[Element]:
        holders = select(tree_of(reply), self._rule.container) if reply and reply.is_page else ()
        return [row for holder in holders for row in children(holder) if text_of(row)]

    def _written(self, writes: Writes) -> Iterator[Result]:
        """The records into which the words were typed."""
        telling = [each for each in writes if self._has(" ".join((_page_name(*each), *_typed(*each))))]
        listed = self._rows(self._pages(self._rule.address)) if telling else []
        known = {each.address: each for each in self.records if each.address}
        for rule, values in telling:
            typed = _typed(rule, values)
            for address in self._pages_of(rule, values):
                is_a_record = address in known or any(is_sibling(address, each) for each in known)
                if not (
                    is_a_record and self._rule.model and (reply := self._pages(address)) and reply.is_page
                ):
                    continue
                name, old = _page_name(rule, values), known.get(address)
                text = " ".join((*texts_of(tree_of(reply)), name))
                if not (self._has(text) and (old or not self._recorded.reply(address, ""))):
                    continue
                if old and old.title in text:
                    result = old._replace(more=" ".join(typed))
                else:
                    title = _first_title(address, text, writes) or name or _title_in(text, [(rule, values)])
                    result = result_for(self._rule, address, title, " ".join(typed))
                if self._rule.deep or self._has(result.text):
                    yield result
            for row in (each for each in listed if self._has(text_of(each))):
                if any(each in text_of(row) for each in typed):
                    (holder := element_from("<div></div>")).append(deepcopy(row))
                    links = [record_address(to) for to, _ in anchors_in(row, self._rule.address)]
                    alike = (to for to in links if any(is_sibling(to, each) for each in known))
                    yield Result(holder, next(alike, ""))

    def _pages_of(self, rule: WriteRule, values: Values) -> list[str]:
        """The pages that a write made or changed, and those that a link with the words then led to."""
        effects = (effect.page for variant in rule.variants for effect in variant)
        changed = (*(rule.record.pages if rule.record else ()), slot("page.subject"), *effects)
        templates = (rule.lands_on, *(each.address for each in rule.creates), *changed)
        links = [render(each.removesuffix("?*"), values) for each in templates]
        addresses = [address_of(each) for each in links if each and "*" not in each]
        if links[0] and (reply := self._pages(page := address_of(links[0]))) and reply.is_page:
            addresses += (to for to, link in anchors_in(tree_of(reply), page) if self._has(text_of(link)))
        return list(dict.fromkeys(map(record_address, addresses)))


def _typed(rule: WriteRule, values: Values) -> list[str]:
    return [" ".join(text.split()) for name in rule.typed if (text := values.get(name, "")).strip()]


def _page_name(rule: WriteRule, values: Values) -> str:
    """The words of a new page's address, if no field gave them. A wiki names its pages so."""
    template = rule.creates[0].address if rule.creates else ""
    if any(name in rule.typed or name.startswith("new.") for name in names_in(template)):
        return ""
    slots = (values.get(name, "") for name in sorted(names_in(template)))
    return " ".join(unquote(each).replace("_", " ") for each in slots if not each.isdecimal())


def _first_title(address: str, text: str, writes: Writes) -> str:
    """The title with which a record was made, if its page still has it. A comment gives it no other."""
    for rule, values in writes:
        if any(record_address(address_of(render(each.address, values))) == address for each in rule.creates):
            titles = (_page_name(rule, values), *_typed(rule, values)[:1])
            return next((each for each in titles if each and each in text), "")
    return ""


def _title_in(text: str, writes: Writes) -> str:
    """The first field that was typed into, of the last write that a page shows."""
    return next((each for write in reversed(writes) for each in _typed(*write) if each in text), "")
