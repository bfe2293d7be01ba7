"""Which of a visit's requests are writes. A GET is one if its address, or the control that sent it, acts."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from urllib.parse import urldefrag, urlsplit

from foreclick.browser.network import PausedRequest
from foreclick.browser.observation.markup import markup_in
from foreclick.browser.observation.view import View
from foreclick.core.actions import Action
from foreclick.core.grammar import make_action
from foreclick.core.text import clip
from foreclick.core.types import Observation
from foreclick.core.urls import origin_of
from foreclick.safety.actions import Markup, effect_of_action, effect_of_link
from foreclick.safety.addresses import is_file, is_query, is_telemetry
from foreclick.safety.controls import Effect, effect_of_address, effect_of_question

_URL_CHARS = 200
_AT_A_POINT = ("mouse_click", "mouse_dblclick", "mouse_up")


class Purpose(Enum):
    """Why a page sends a write. It is known before the episode's end, so it cannot depend on the grade."""

    NEEDED = auto()  # An action set it off, or the page reads its data with it.
    OWN = auto()  # The page sends it by itself.
    STATISTICS = auto()


@dataclass
class Press:
    """An action, and the view that it was taken on. What it does is worked out only if a request asks."""

    action: Action
    view: View
    zoom: float
    question: str = ""  # A `confirm()` that it raised, and that was accepted.

    @property
    def effect(self) -> Effect:
        return effect_of_question(self.question) if self.question else self._own_effect

    def opens_command(self, url: str) -> bool:
        """Whether the page has this address only in links that act, however it came to be opened."""
        return effect_of_link(self._seen, url, self._markup) is not None

    @cached_property
    def _own_effect(self) -> Effect:
        return effect_of_action(self._seen, self._on_element(), self._markup)

    @cached_property
    def _seen(self) -> Observation:
        return Observation(self.view.render())

    @cached_property
    def _markup(self) -> dict[str, Markup]:
        return markup_in(self.view)

    def _on_element(self) -> Action:
        """A click at a point is one on the innermost control of the top frame that lies there."""
        if self.action.name not in _AT_A_POINT:
            return self.action
        x, y = (float(str(self.action.get(name))) / self.zoom for name in "xy")
        top = self.view.lines[0].frame
        for line, number in zip(reversed(self.view.lines), reversed(self.view.ids), strict=True):
            box = self.view.doms[top].box(line.node) if line.frame is top and line.is_control else None
            if box and 0 <= x - box.x <= box.width and 0 <= y - box.y <= box.height:
                return make_action("click", str(number))
        return self.action


def acts_by_get(request: PausedRequest, press: Press | None) -> bool:
    """A redirect, or a part of a page, is not the control's own request, so only its address counts."""
    if is_file(request.url) and (request.is_asset or request.kind == "Other"):
        return effect_of_address("?" + request.url.partition("?")[2], with_token=False).writes
    if press is None or request.is_redirect or request.is_asset:
        return effect_of_address(request.url, with_token=False).writes
    if press.effect.by_get or (request.is_document and press.opens_command(request.url)):
        return True
    with_token = request.tab is not None or press.effect.writes
    return effect_of_address(request.url, request.referrer, with_token=with_token).writes


def purpose_of(request: PausedRequest, press: Press | None, start: str) -> Purpose:
    """Whatever its address, what a control that may write sends to its own site may be that write."""
    may_write = press is not None and press.effect.writes
    is_aside = request.is_beacon or origin_of(request.url) != origin_of(start)
    if request.tab is None and is_telemetry(request.url, start) and (is_aside or not may_write):
        return Purpose.STATISTICS
    is_needed = not request.is_beacon and (press is not None or is_query(request.url))
    return Purpose.NEEDED if request.tab or may_write or is_needed else Purpose.OWN


def address_of(request: PausedRequest) -> str:
    return urldefrag(request.url).url


def describe(method: str, url: str, start: str) -> str:
    """Such as "POST /cart". It has no query, which may hold a token."""
    parts = urlsplit(url)
    same_site = origin_of(url) == origin_of(start)
    place = parts.path if same_site else f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    return f"{method} {clip(place, _URL_CHARS)}"
