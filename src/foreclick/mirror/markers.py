"""Made-up words that no site has, so that wherever one appears, a form has put it there."""

import re
from random import Random

from foreclick.sites.mirror.documents import Element, HttpReply, reply_of, tree_of

MARKER = re.compile(r"zq(?:[bdfgkmnprtvx][aiou]){3}", re.IGNORECASE)
_ITEMS = "ancestor-or-self::*[self::li or self::tr or self::option or self::article or self::json-object][1]"


def make_marker(chance: Random) -> str:
    return "zq" + "".join(chance.choice("bdfgkmnprtvx") + chance.choice("aiou") for _ in range(3))


def markers_in(text: str) -> set[str]:
    return {each.lower() for each in MARKER.findall(text)}


def with_new_markers(text: str) -> str:
    """Return a text with another marker for each of its own, in the same case."""
    new = {each: make_marker(Random()) for each in markers_in(text)}
    return MARKER.sub(lambda found: found[0][:2] + new[found[0].lower()][2:], text)


def drop_marked(root: Element, but: set[str]) -> None:
    """Remove each item that holds a marker of another submission, which is one that is not in `but`."""
    for element in list(root.iter()):
        if not isinstance(element.tag, str):
            continue
        if markers_in(" ".join((element.text or "", element.get("href", "")))) - but:
            for item in element.xpath(_ITEMS):
                if item.getparent() is not None and not markers_in(item.text_content()) & but:
                    item.drop_tree()


def strip_markers(reply: HttpReply) -> HttpReply:
    """Return a reply as it was before any form was tried, as far as that can be told."""
    if not (reply.is_document and MARKER.search(reply.body.decode(errors="replace"))):
        return reply
    drop_marked(root := tree_of(reply), set())
    return reply_of(root, reply)
