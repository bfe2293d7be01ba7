"""The main forms of a site: those that create, comment on, edit and delete the records that it lists most."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, islice
from typing import NamedTuple, get_args

from foreclick.browser.page import Page
from foreclick.core.text import words
from foreclick.mirror.likeness import place_of
from foreclick.mirror.page_capture import evaluated
from foreclick.mirror.survey.choices import ShownLink, is_creating, is_editing
from foreclick.mirror.walks import FormKind, FormOffer
from foreclick.safety.words import is_removing, is_search, is_title, plain
from foreclick.sites.mirror.addresses import route_of

# A closed menu hides its items from the tree.
_CONTROLS = """[...document.querySelectorAll(
  "a[href], button, input[type=submit], [role=button], [role=menuitem], textarea, input[placeholder], " +
  "form[method=post i] input:is([type=text], :not([type]))"
)].slice(0, 1000).map((e) => {
  const shown = e.matches("input[type=submit]") ? e.value : e.matches("textarea") ? "" : e.textContent;
  const names = [shown, e.ariaLabel, e.title, e.placeholder, e.querySelector("[alt]")?.alt, e.name];
  const opens = e.matches("form[method=get i][action] button") && !e.form.querySelector("input, select");
  const to = opens ? new URL(e.form.getAttribute("action"), location) : e;
  return [
    (names.find((name) => /\\p{L}/u.test(name ?? "")) ?? "").trim().replace(/\\s+/g, " ").slice(0, 200),
    to.origin === location.origin && e.getAttribute("href") !== "#" ? to.pathname + to.search + to.hash : "",
    e.checkVisibility(),
    !e.matches("textarea, input:not([type=submit])") ? "" : e.value ? "filled" : e.localName,
    e.name ?? "",
  ];
})"""
_COMMENTS = re.compile(
    r"(?:(?:add|new|post|write|leave|your) (?:an? )?)?(?:comment|reply|answer|review)\b|add note"
)
_NOT_A_RECORD = re.compile(
    r"\b(?:filters?|search|selected|selection|all|account|profile|settings|password)\b"
)
_NO_NOUNS = ("php", "aspx", "html", "action", "edit", "view", "show")
_LIGHTEST = 20  # The weight of a page that lists nothing.


class WritingControl(NamedTuple):
    name: str
    leads_to: str
    is_shown: bool
    field: str  # "filled", or the tag of an empty one.
    key: str

    @property
    def kind(self) -> FormKind | None:
        said = plain(self.name)
        if self.field == "filled":
            return "edit" if self.is_shown and not is_search(self.name) else None
        if _COMMENTS.match(said) or (self.field == "textarea" and self.is_shown):
            return "comment"
        if is_title(self.name) or is_search(self.name) or _NOT_A_RECORD.search(said):
            return None
        if is_creating(self.name):
            return "create"
        if self.field:
            return None
        return "delete" if is_removing(self.name) else "edit" if is_editing(self.name) else None


class OfferingPage(NamedTuple):
    """A page's controls. It `lists` records by their pattern, and may be that of one from `listed_on`."""

    stop: int
    place: str
    controls: Sequence[WritingControl]
    lists: Mapping[str, Sequence[ShownLink]]
    pattern: str = ""
    title: str = ""
    listed_on: str = ""


async def controls_on(page: Page) -> list[WritingControl]:
    """Return the controls that write, and those that open a form."""
    found = (
        WritingControl(name, place_of(url), *rest) for name, url, *rest in await evaluated(page, _CONTROLS)
    )
    return [each for each in found if each.kind]


def draw_offers(pages: Sequence[OfferingPage], weights: Mapping[str, int], count: int) -> list[FormOffer]:
    """Draw `count` offers, and at least one of each kind. The kinds take turns."""
    found: dict[FormKind, dict[str, list[FormOffer]]] = {
        kind: defaultdict(list) for kind in get_args(FormKind)
    }
    sizes: dict[str, int] = {}
    for page in pages:
        for subject, size, offer in _offers_on(page, weights):
            found[offer.kind][subject].append(offer)
            sizes[subject] = max(size, sizes.get(subject, 0))
    turns = [_by_weight(offers, sizes, at) for at, offers in enumerate(found.values()) if offers]
    return [next(each) for each in islice(cycle(turns), max(count, len(turns)))]


def _by_weight(
    offers: Mapping[str, list[FormOffer]], sizes: Mapping[str, int], first: int
) -> Iterator[FormOffer]:
    """A kind of record with twice the weight gets four times the turns. Each turn is another record's."""
    used = Counter[str]()
    while True:
        subject = max(offers, key=lambda each: sizes[each] ** 2 / (1 + used[each]))
        yield offers[subject][(first + used[subject]) % len(offers[subject])]
        used[subject] += 1


def _makes_its_like(control: WritingControl, record: str) -> bool:
    """Whether it names what the record's address does, as "New issue" does for "/tools/issues/5"."""
    nouns = [each.removesuffix("s") for each in plain(route_of(record)).split() if each not in _NO_NOUNS]
    return any(each.removesuffix("s") in nouns[-1:] for each in plain(control.name).split())


def _offers_on(page: OfferingPage, weights: Mapping[str, int]) -> Iterator[tuple[str, int, FormOffer]]:
    """Yield each offer with what it is about, and the weight of that."""

    def offer(control: WritingControl, **about: str) -> FormOffer:
        assert control.kind
        about["field"] = control.key if control.field else ""
        return FormOffer(
            kind=control.kind, stop=page.stop, name=control.name, leads_to=control.leads_to, **about
        )

    records = {link.place for links in page.lists.values() for link in links}
    controls = [each for each in page.controls if each.leads_to not in records]
    uses = Counter(each.name for each in controls)
    ranked = sorted(
        controls,
        key=lambda each: (
            bool(each.field),
            plain(each.name).startswith("rename"),
            not each.is_shown,
            len(words(each.name)),
            "remove" in plain(each.name),
        ),
    )
    listed = max(page.lists, key=lambda each: weights.get(each, 0), default="")
    for kind in get_args(FormKind):
        own = [each for each in ranked if each.kind == kind]
        rows = [each for each in own if uses[each.name] > 2 and not each.field]
        if page.pattern and kind != "create" and own:
            control = next((each for each in own if each not in rows), own[0])
            about = {"record": page.place, "title": page.title, "listed_on": page.listed_on}
            yield page.pattern, weights.get(page.pattern, _LIGHTEST), offer(control, **about)
        elif kind == "create" and own:
            pattern = page.pattern or listed
            record = page.place if page.pattern else page.lists[listed][0].place if listed else ""
            size = weights.get(pattern, _LIGHTEST)
            if alike := [each for each in own if _makes_its_like(each, record)]:
                yield pattern, size, offer(alike[0], record=record)
            elif not page.pattern and own[0].is_shown:
                yield pattern, size, offer(own[0], record=record)
            elif (
                not page.pattern or listed
            ):  # A closed menu, or a record's page, offers to make other things.
                yield own[0].name, max(size // 4, _LIGHTEST), offer(own[0])
        elif kind in ("edit", "delete") and rows:
            routes = Counter(route_of(each.leads_to) for each in rows if each.name == rows[0].name)
            [(route, _)] = routes.most_common(1)
            alike = [each for each in rows if (each.name, route_of(each.leads_to)) == (rows[0].name, route)]
            size = weights.get(listed, 0) // 2 or _LIGHTEST * min(len(alike), 10) // 2
            for control in alike[::-1] if kind == "delete" else alike:
                yield f"rows of {listed or page.place}", size, offer(control, listed_on=page.place)
