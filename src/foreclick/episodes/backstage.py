"""What exploring, previews and rewinding need from a page beyond its public methods."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from foreclick.browser.dom import Dom
from foreclick.browser.forking import Checkpoint, reach
from foreclick.browser.page import Page
from foreclick.browser.view import View
from foreclick.core.actions import Action
from foreclick.core.errors import ForkError

# A fork is also compared by each element's tag, class and style, on lines such as "DIV card wide".
STYLE_LINE = re.compile(r"^[A-Z][A-Z\d-]*( .*)?$", re.DOTALL)


class Markup(NamedTuple):
    """What the DOM says of a control, and the tree does not. `form` is empty outside a form."""

    tag: str = ""
    attributes: Mapping[str, str] = {}
    form: str = ""
    submits_to: str = ""
    method: str = ""  # In capitals. Empty for a form that names no method or address, as a script's does.

    @property
    def type(self) -> str:
        return self.attributes.get("type", "submit" if self.tag == "BUTTON" else "").lower()


class Snapshot(NamedTuple):
    checkpoint: Checkpoint
    history: tuple[Action, ...]


async def snapshot_of(page: Page) -> Snapshot:
    async with page._alone():
        return Snapshot(await Checkpoint.of(page._visit, with_shortcut=False), page.history)


async def restore(page: Page, snapshot: Snapshot) -> None:
    """It is verified as a fork is. After a `ForkError` the page is as it was."""
    if snapshot.checkpoint.wrote and not forks_may_write(page):
        raise ForkError("the way there wrote to the site, and replaying it would write again.")
    async with page._alone(), page._server.turn():
        left = page._visit
        page._visit = await reach(page._episode, snapshot.checkpoint, left.guard.read_only)
        page._history = list(snapshot.history)
        await left.end()


def ignore_in_forks(page: Page, patterns: Iterable[re.Pattern[str]]) -> None:
    ignored = page._episode.ignore
    ignored.extend(pattern for pattern in patterns if pattern not in ignored)


def without_password(page: Page, action: Action) -> Action:
    """As `page.history` would have it."""
    return page._episode.secrets.mask_action(action, page._visit.view)


def forks_may_write(page: Page) -> bool:
    return page._episode.server.forks_may_write and not page._visit.guard.read_only


async def server_state(page: Page) -> object:
    """Where forks may write, it differs after a step that did."""
    mark = page._visit.guard.mark
    return mark, await page._episode.server.fingerprint(mark)


def markup_of(page: Page) -> dict[str, Markup]:
    """By id, for each control of the latest observation."""
    return markup_in(page._visit.view)


def markup_in(view: View) -> dict[str, Markup]:
    return {
        str(number): _markup(view.doms[line.frame], line.node)
        for line, number in zip(view.lines, view.ids, strict=True)
        if number and line.is_control and line.node in view.doms[line.frame].index
    }


def _markup(dom: Dom, node: int) -> Markup:
    attributes, form = dom.attributes(node), dom.parent(node)
    while form is not None and dom.tag(form) != "FORM":
        form = dom.parent(form)
    if form is None:
        return Markup(dom.tag(node), attributes)
    of_form = dom.attributes(form)
    address = attributes.get("formaction") or of_form.get("action", "")
    is_scripted = address.startswith(("#", "javascript:")) or not address
    method = attributes.get("formmethod") or of_form.get("method") or ("" if is_scripted else "GET")
    return Markup(dom.tag(node), attributes, f"{dom.frame} {form}", address, method.upper())
