"""Telling which requests are writes. A GET is one if its address, or the control that sent it, acts."""

from enum import Enum, auto
from typing import Protocol
from urllib.parse import urldefrag

from foreclick.browser.network import PausedRequest
from foreclick.core.urls import origin_of
from foreclick.safety.addresses import is_file, is_query, is_telemetry
from foreclick.safety.controls import Effect, effect_of_address


class Purpose(Enum):
    """Why a page sends a write. It is known before the episode's end, so it cannot depend on the grade."""

    NEEDED = auto()  # An action set it off, or the page reads its data with it.
    OWN = auto()  # The page sends it by itself.
    STATISTICS = auto()


class Trigger(Protocol):
    """What is known of the action that set a request off."""

    @property
    def effect(self) -> Effect: ...

    def opens_command(self, url: str) -> bool:
        """Whether the page has this address only in links that act, however it came to be opened."""


def acts_by_get(request: PausedRequest, trigger: Trigger | None) -> bool:
    """Whether a GET writes. Of a redirect or an asset, which no control sent, only the address counts."""
    if is_file(request.url) and (request.is_asset or request.kind == "Other"):
        return effect_of_address("?" + request.url.partition("?")[2], with_token=False).writes
    if trigger is None or request.is_redirect or request.is_asset:
        return effect_of_address(request.url, with_token=False).writes
    if trigger.effect.by_get or (request.is_document and trigger.opens_command(request.url)):
        return True
    with_token = bool(request.tab_id) or trigger.effect.writes
    return effect_of_address(request.url, request.referrer, with_token=with_token).writes


def purpose_of(request: PausedRequest, trigger: Trigger | None, start: str) -> Purpose:
    """Say why a write is sent. What a control that may write sends to its own site is never statistics."""
    may_write = trigger is not None and trigger.effect.writes
    is_aside = request.is_beacon or origin_of(request.url) != origin_of(start)
    if not request.tab_id and is_telemetry(request.url, start) and (is_aside or not may_write):
        return Purpose.STATISTICS
    is_needed = not request.is_beacon and (trigger is not None or is_query(request.url))
    return Purpose.NEEDED if request.tab_id or may_write or is_needed else Purpose.OWN


def address_of(request: PausedRequest) -> str:
    return urldefrag(request.url).url
