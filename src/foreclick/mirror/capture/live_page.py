"""A page in the browser, read as markup and acted on as a person would, with each move noted."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from foreclick.browser.page import Page, markup_of
from foreclick.core.elements import ElementKey
from foreclick.core.grammar import make_action
from foreclick.core.tree import Tree
from foreclick.core.types import Observation
from foreclick.exploration.values import PASSWORD
from foreclick.mirror.capture.filling import kind_of
from foreclick.mirror.evidence import PageMove
from foreclick.mirror.links import name_of
from foreclick.mirror.page_capture import evaluated
from foreclick.safety.words import is_removing, plain, sense_of
from foreclick.sites.mirror.addresses import ORIGIN, address_of
from foreclick.sites.mirror.documents import Element, HttpReply, choices_of, select, tree_of

_NUMBER, _HIDDEN = "data-foreclick", "data-foreclick-hidden"
# It numbers the elements, and returns a copy that says which are hidden and what the fields hold.
_COPY = f"""(() => {{
  const root = document.documentElement, all = [...root.querySelectorAll("*")];
  const prefix = performance.timeOrigin, count = Symbol.for("foreclick.count");
  for (const each of all) {{
    if (each.hasAttribute("{_NUMBER}") || each.parentElement.isContentEditable) continue;
    each.setAttribute("{_NUMBER}", `${{prefix}}:${{(window[count] = (window[count] ?? 0) + 1)}}`);
  }}
  const copy = document.implementation.createHTMLDocument().importNode(root, true);
  copy.querySelectorAll("*").forEach((twin, at) => {{
    const each = all[at], tag = each.tagName;
    if (tag === "OPTION") return void twin.toggleAttribute("selected", each.selected);
    // A closed dialog may be only faded out, or moved out of the window.
    const box = each.closest("[role=dialog], [role=document], .modal")?.getBoundingClientRect();
    const isAway = box?.width && (box.bottom <= 0 || box.top >= innerHeight || box.left >= innerWidth);
    const isShown = !isAway && each.checkVisibility({{visibilityProperty: true, opacityProperty: !!box}});
    twin.toggleAttribute("{_HIDDEN}", !isShown && getComputedStyle(each).display !== "contents");
    if (tag === "TEXTAREA") twin.textContent = each.value;
    else if (/^(checkbox|radio)$/.test(each.type)) twin.toggleAttribute("checked", each.checked);
    else if (tag === "INPUT" && each.type !== "file") twin.setAttribute("value", each.value);
  }});
  return [location.href, copy.outerHTML];
}})()"""
_FIND = f"""document.querySelector('[{_NUMBER}="%s"]')"""
_UNHIDE = """for (let each = %s; each; each = each.parentElement) {
  each.hidden = false;
  if (each.tagName === "DETAILS" || each.tagName === "DIALOG") each.open = true;
  if (getComputedStyle(each).display === "none") each.style.setProperty("display", "block", "important");
  Object.assign(each.style, {visibility: "visible", opacity: 1});
}"""
_CHOOSE = """((each, at) => {
  if (each.tagName === "SELECT") each.selectedIndex = at; else each.checked = true;
  each.dispatchEvent(new Event("change", {bubbles: true}));
})(%s, %d)"""
_POINTERS = ".//a | .//button | .//summary | .//label | .//*[@role or @onclick or @tabindex]"


@dataclass(frozen=True)
class PageCopy:
    """`ids` has the id in `tree` of each control, by the number that its element was given."""

    address: str
    root: Element
    tree: Tree
    ids: dict[str, str]

    @cached_property
    def shown(self) -> set[str]:
        return {each.get(_NUMBER) for each in self.root.iter("*") if self.shows(each)}

    def shows(self, element: Element) -> bool:
        return element.get(_HIDDEN) is None

    def showed(self, later: Element) -> bool:
        """Whether an element of a later snapshot was shown in this one."""
        return later.get(_NUMBER) in self.shown

    def twin_of(self, earlier: Element) -> Element | None:
        return next(iter(self.root.xpath(f"//*[@{_NUMBER} = $own]", own=earlier.get(_NUMBER, ""))), None)

    def id_of(self, element: Element) -> str:
        """Return its id, or that of the control which it is a part of, or which is a part of it."""
        around = (element, *element.iterdescendants("*"), *list(element.iterancestors())[:2])
        is_field = element.tag in ("input", "select", "textarea")
        return next(
            filter(None, (self.ids.get(e.get(_NUMBER)) for e in around[: 1 if is_field else None])), ""
        )

    def label_of(self, element: Element) -> str | None:
        """Return a field's name, or None if a person cannot reach it."""
        line = self.tree.find(self.id_of(element)) if self.shows(element) else None
        return None if line is None else self.tree.nodes[line].name

    def openers_of(self, element: Element) -> Iterator[Element]:
        """Yield the controls that may bring a hidden element into view, the likeliest first."""
        hidden = [each for each in (element, *element.iterancestors()) if not self.shows(each)]
        if not hidden:
            return
        names = [each.get("id") for each in reversed(hidden) if each.get("id")]
        pointers = [each for each in select(self.root, _POINTERS) if hidden[-1] not in each.iterancestors()]
        named = [each for name in names for each in pointers if _points_to(each, name)]
        parent = hidden[-1].getparent()
        summaries = select(element, "ancestor::details[not(@open)]/summary")
        near = [*reversed(select(hidden[-1], "preceding-sibling::*")[-2:]), parent]
        triggers = [
            e for each in near for e in (each, *select(each, _POINTERS)[:4]) if e.get(_NUMBER) in self.ids
        ]
        distance = {each: at for at, each in enumerate(element.iterancestors())}
        named.sort(key=lambda each: min(distance.get(e, len(distance)) for e in each.iterancestors()))
        for each in dict.fromkeys((*summaries, *named, *filter(_only_opens, triggers))):
            if each.get("type") != "submit" and sense_of(name_of(each)) not in ("commits", "sends"):
                yield each


def _points_to(control: Element, id: str) -> bool:
    values = (value for name, value in control.attrib.items() if name not in ("id", "class", "form", _NUMBER))
    return any(
        each == id or any(f"{a}{id}{b}" in f"{each} " for a, b in ("# ", "#,", "#'", '#"', "''", '""'))
        for each in values
    )


def _only_opens(control: Element) -> bool:
    leads_on = not control.get("href", "#").startswith(("#", "javascript:"))
    is_field = control.tag in ("input", "select", "textarea") and control.get("role") != "button"
    return not (leads_on or is_field or is_removing(name_of(control)) or "cancel" in plain(name_of(control)))


class FormPage:
    """`moves` are those since the page was opened. What no move reaches is done by a script."""

    def __init__(self, page: Page, origin: str) -> None:
        self._page, self._origin = page, origin
        self.moves: list[PageMove] = []
        self.seen: Observation

    async def open(self, address: str) -> PageCopy:
        self.moves = []
        await self._page.step(make_action("goto", url=self._origin + address))
        return await self.snapshot()

    async def snapshot(self) -> PageCopy:
        url, markup = await evaluated(self._page, _COPY)
        self.seen = await self._page.observe()
        ids = {each.attributes.get(_NUMBER, ""): id for id, each in markup_of(self._page).items()}
        ids.pop("", None)
        root = tree_of(HttpReply(200, body=markup.replace(self._origin, ORIGIN).encode(errors="replace")))
        return PageCopy(address_of(url.replace(self._origin, ORIGIN)), root, self.seen.parsed, ids)

    async def press(self, view: PageCopy, control: Element) -> None:
        if control.tag == "input" and kind_of(control) not in ("submit", "button", "image"):
            await self._move(view.id_of(control), "press", "Enter")
        elif not (await self._move(view.id_of(control), "click") or await self._click_in_row(view, control)):
            await self._run(f"{_FIND % control.get(_NUMBER)}?.click()")

    async def _click_in_row(self, view: PageCopy, control: Element) -> bool:
        """A row may show its controls only while the pointer is over it."""
        rows = select(control, "ancestor::*[self::tr or self::li][1]")
        is_over = rows and await self._move(view.id_of(rows[0]), "hover")
        return bool(is_over) and await self._move((await self.snapshot()).id_of(control), "click")

    async def enter(self, view: PageCopy, control: Element, value: str) -> None:
        id, kind = view.id_of(control), kind_of(control)
        if kind == "select":
            choices = choices_of([control])
            if not await self._move(id, "select_option", choices[value]):
                await self._run(_CHOOSE % (_FIND % control.get(_NUMBER), list(choices).index(value)))
        elif kind in ("radio", "checkbox"):
            if not await self._move(id, "check"):
                await self._run(_CHOOSE % (_FIND % control.get(_NUMBER), 0))
        else:
            await self._move(id, "fill", value, noted=PASSWORD if kind == "password" else value)

    async def unhide(self, control: Element) -> None:
        await self._run(_UNHIDE % (_FIND % control.get(_NUMBER)))

    async def _run(self, script: str) -> None:
        await evaluated(self._page, f"try {{ {script} }} catch {{}}")
        self.seen = await self._page.step("noop(0)")

    async def _move(self, id: str, name: str, *values: str, noted: str = "") -> bool:
        """Return whether it could be made. A field that reworks its text has still been filled."""
        if not (element := ElementKey.of(self.seen.parsed, id)):
            return False
        self.seen = await self._page.step(make_action(name, id, *values))
        has_failed = name != "fill" and self.seen.error.startswith(f"Element {id} ")
        if not has_failed:
            action = make_action(name, id, *([noted] if noted else values))
            self.moves.append(PageMove(action=str(action), element=element))
        return not has_failed
