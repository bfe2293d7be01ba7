"""Hidden inputs, which a form sends although no tree shows them."""

import re
from typing import NamedTuple

from foreclick.browser.forking.patterns import GAP, without_times
from foreclick.browser.observation.dom import Dom

_NAME_OF_A_TOKEN = re.compile(
    r"[cx]srf|token|nonce|captcha|signature|viewstate|eventvalidation|sess(?:ion|key|id)|timestamp|honeypot",
    re.IGNORECASE,
)
_LONG_WORD = re.compile(r"[\w%+/=.:~-]{8,}")
# Words and numbers joined by marks are an address, a date or a code of the site's own.
_RANDOM = re.compile(
    r"\d[a-z]+\d|[a-z]\d+[a-z]|(?-i:(?:[a-z][A-Z]+){3})|\d\.\d{6}|[a-z\d]{20}|^[a-f\d]{12}", re.IGNORECASE
)


class HiddenInput(NamedTuple):
    """`compared` is its value without tokens and times."""

    name: str
    value: str
    compared: str


def hidden_inputs(dom: Dom, on_arrival: Dom | None) -> dict[int, HiddenInput]:
    """What only looks like a token is compared if the input has been given it since the page arrived."""
    found = {}
    for node in dom.with_tag("INPUT"):
        if (attributes := dom.attributes(node)).get("type", "").lower() != "hidden":
            continue
        name, value = attributes.get("name") or attributes.get("id", ""), attributes.get("value", "")
        if _NAME_OF_A_TOKEN.search(name):
            compared = GAP
        elif (
            on_arrival and node in on_arrival.index and on_arrival.attributes(node).get("value", "") != value
        ):
            compared = without_times(value)
        else:
            compared = without_times(_without_tokens(value))
        found[node] = HiddenInput(_without_tokens(name), value, compared)
    return found


def _without_tokens(text: str) -> str:
    return _LONG_WORD.sub(lambda word: GAP if _RANDOM.search(word[0]) else word[0], text)
