"""A site's own address is no part of a state."""

import html
import json
from urllib.parse import quote, quote_plus

import pytest

from foreclick.core.tree import parse_tree

SPELLINGS = {
    "plain": str,
    "upper case": str.upper,
    "ends a sentence": lambda url: f"Go to {url.removesuffix('/t/1')}.",
    "encoded": lambda url: quote(url, safe=""),
    "encoded but for slashes": quote,
    "encoded in lower case": lambda url: quote(url, safe="").lower(),
    "encoded with its dots": lambda url: quote(url, safe="").replace(".", "%2E"),
    "encoded twice": lambda url: quote(quote(url, safe=""), safe=""),
    "encoded three times": lambda url: quote(quote(quote(url, safe=""))),
    "encoded after words": lambda url: quote(f"See {url}", safe=""),
    "json": lambda url: json.dumps(url).replace("/", "\\/"),
    "encoded json": lambda url: quote_plus(json.dumps(url).replace("/", "\\/")),
    "script": lambda url: url.replace("/", "\\u002F").replace(":", "\\x3a"),
    "html": lambda url: url.replace("/", "&#x2F;").replace(":", "&#58;"),
    "html twice": lambda url: html.escape(url.replace("/", "&sol;").replace(":", "&colon;")),
    "no scheme": lambda url: url.partition(":")[2],
    "bare": lambda url: url.partition("//")[2],
    "bare and encoded": lambda url: quote(f"on {url.partition('//')[2]}", safe=""),
}


def page(origin, text):
    return parse_tree(
        f"RootWebArea 'Share', url={f'{origin}/share?back={text}'!r}\n"
        f"\t[1] link {text!r}, url={f'https://social.example/post?u={text}'!r}\n"
        f"\t[2] textbox 'Link' value={text!r}"
    )


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_two_addresses_of_a_site_give_one_state(spell):
    origins = (
        "http://127.0.0.1:8001",
        "http://127.0.0.1:43210",
        "https://my-shop.example:8443",
        "http://[::1]:81",
    )
    assert len({page(origin, spell(f"{origin}/t/1")).key for origin in origins}) == 1


@pytest.mark.parametrize("spell", [each for name, each in SPELLINGS.items() if name != "ends a sentence"])
def test_the_path_still_tells_states_apart(spell):
    origin = "http://127.0.0.1:8001"
    assert page(origin, spell(f"{origin}/t/1")).key != page(origin, spell(f"{origin}/t/2")).key


@pytest.mark.parametrize(
    "text",
    [
        "the shop is open",
        "shop:20",
        "workshop:8001",
        "ann@shop",
        "http://shop.example/a",
        "http%3A%2F%2Fshopping%3A8001",
        "https%3A%2F%2Fother.example%3A8001%2F",
    ],
)
def test_words_and_other_sites_stay(text):
    assert page("http://shop:8001", text).nodes[2].value == text
