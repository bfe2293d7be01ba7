"""How a solution gets about the forum and reads a topic. A step returns None once it has arrived."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from foreclick.arena.screen import Screen, ScreenElement

_PROFILE = re.compile(r"/user/\d+/")
_LIKES = re.compile(r"(?:like )?\((\d+)\)$")


@dataclass(frozen=True)
class Comment:
    """`heart` is the link that likes or unlikes it, and plain text on one's own."""

    author: ScreenElement
    text: str
    heart: ScreenElement

    @property
    def likes(self) -> int:
        return int(_LIKES.findall(self.heart.name)[0])

    @property
    def is_liked(self) -> bool:
        return self.heart.name.startswith("remove like")


def comments(screen: Screen) -> Iterator[Comment]:
    """A comment has no element of its own. It runs from its author's link to its row of actions."""
    top = [each for each in screen.all(None) if screen.tree.depths[each.line] == 1]
    author, paragraphs = None, list[str]()
    for each in top:
        if each.node.role == "link" and _PROFILE.search(each.node.url):
            author, paragraphs = each, []
        elif each.node.role == "paragraph":
            paragraphs.append(each.text)
        elif author and each.find("link", "report"):
            yield Comment(author, " ".join(paragraphs), each.get(None, _LIKES))


def opening(screen: Screen) -> Comment:
    return next(comments(screen))


def is_topic(screen: Screen, title: str) -> bool:
    return bool(re.match(r"/topic/(private/)?\d", screen.path)) and screen.tree.title.startswith(
        f"{title} - "
    )


def is_closed(screen: Screen) -> bool:
    return screen.get("heading").name.removeprefix("Pinned ").startswith("Closed ")


def search(screen: Screen, words: str) -> str | None:
    if screen.path == "/search/" and screen.query == {"q": words}:
        return None
    header = screen.get("banner")
    box = header.find("searchbox")
    return box.fill(words, enter=True) if box else header.get("link", "Search").click()


def open_topic(screen: Screen, title: str) -> str | None:
    """At its first page. Lists of topics link to where one stopped reading, and search results do not."""
    if is_topic(screen, title) and screen.query.get("page", "1") == "1":
        return None
    link = screen.find("link", title)
    if link and "page=" not in link.node.url and "/topic/" in link.node.url:
        return link.click()
    return search(screen, title) or screen.get("link", title).click()


def choose_in_menu(screen: Screen, entry: str) -> str:
    header = screen.get("banner")
    if link := header.find("link", entry):
        return link.click()
    return header.get("link", "Notifications").next("link").click()
