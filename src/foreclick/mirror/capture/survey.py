"""What the pages that were read have to offer: their texts, the names of their links, lists and searches."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from foreclick.mirror.capture.frontier import OfferedLink
from foreclick.mirror.capture.reading_forms import ReadingForm
from foreclick.mirror.evidence import Form
from foreclick.mirror.lists import next_page
from foreclick.sites.mirror.addresses import PAGING_KEY, pairs_of, record_address, route_of
from foreclick.sites.mirror.documents import Element

_WORD = re.compile(r"[^\W\d_]{4,14}")
_SHOWN = "//*[not(self::script or self::style or self::option or self::textarea)]/text()[normalize-space()]"
_HELD = "//input[not(@type='hidden')]/@value | //textarea/text()"
_MOST_TEXTS, _MOST_SEARCHES, _TEXT_CHARS = 100_000, 2000, 300


def words_in(texts: Iterable[str]) -> list[str]:
    return [each.lower() for text in texts for each in _WORD.findall(text)]


class OfferedSearch(NamedTuple):
    form: Form
    asking: str
    box: str


class PageSummary:
    def __init__(self) -> None:
        self.texts: Counter[str] = Counter()  # How many pages have each.
        self.names: dict[str, str] = {}  # By address, the longest label of a link to it.
        self.lists: list[str] = []  # The first pages of those that have more.
        self.searches: dict[tuple[str, str], OfferedSearch] = {}  # By `asking` and `box`.
        self._offers: Counter[tuple[str, str]] = Counter()  # By route and box.
        self._sizes: dict[tuple[str, str], int] = {}
        self._said: set[int] = set()
        self._pages = 0

    @property
    def common(self) -> set[str]:
        """The texts that say nothing of one page."""
        return {text for text, count in self.texts.items() if count > max(2, 0.3 * self._pages)}

    def weight(self, search: tuple[str, str]) -> tuple[bool, int]:
        """A search matters most if every page has its field, and else by the length of the list beside it."""
        is_everywhere = 2 * self._offers[route_of(search[0]), search[1]] > self._pages
        return is_everywhere, 0 if is_everywhere else self._sizes[search]

    def add_ways(self, links: Sequence[OfferedLink], forms: Iterable[ReadingForm]) -> None:
        for link in links:
            plain = record_address(link.address)
            self.names[plain] = max(self.names.get(plain, ""), link.label[:_TEXT_CHARS], key=len)
        for each in (each for each in forms if each.box):
            if (key := (each.asking, each.box)) in self.searches or len(self.searches) < _MOST_SEARCHES:
                self.searches.setdefault(key, OfferedSearch(each.form, *key))
                self._offers[route_of(each.asking), each.box] += 1
                titles = {link.address for link in links if " " in link.label and not link.is_in_menu}
                self._sizes.setdefault(key, len(titles))

    def add_page(self, page: str, root: Element) -> bool:
        """Return whether it says or holds anything that no page has before."""
        self._pages += 1
        texts, known = (
            {" ".join(each.split()) for each in root.xpath(_SHOWN, smart_strings=False)},
            len(self._said),
        )
        self._said.update(map(hash, (*texts, *map(str, root.xpath(_HELD)))))
        has_room = len(self.texts) < _MOST_TEXTS
        self.texts.update(each for each in texts if has_room or each in self.texts)
        if next_page(root, page, 1) and not any(PAGING_KEY.search(k) and v != "0" for k, v in pairs_of(page)):
            self.lists.append(page)
        return len(self._said) > known
