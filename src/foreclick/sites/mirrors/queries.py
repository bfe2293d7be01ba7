"""Which records a query selects, and in what order."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from foreclick.sites.mirrors.documents import Element, found, text_of, texts_of
from foreclick.sites.mirrors.effects import NUMBER, number_in
from foreclick.sites.mirrors.rules import Filter, Match, Order

_WORD = re.compile(r"\w+")


class ListItem(NamedTuple):
    element: Element
    heading: str = ""
    more: str = ""

    def field(self, xpath: str) -> str:
        if xpath == ".":
            return " ".join(texts_of(self.element))
        return " ".join(map(text_of, found(self.element, xpath)[:1]))


def passes(item: ListItem, filter: Filter, value: str) -> bool:
    return matches(
        item.field(filter.field) + f" {item.more}" * filter.deep,
        filter.match,
        filter.labels.get(value, value),
    )


def matches(text: str, match: Match, value: str) -> bool:
    text, value = text.casefold(), " ".join(value.casefold().split())
    match match:
        case "equals":
            return text == value
        case "contains":
            return value in text
        case "words":
            return bool(wanted := _stems(value)) and wanted <= _stems(text)
        case "prefixes":
            return all(re.search(rf"\b{re.escape(word)}", text) for word in value.split())
    number, bounds = number_in(text), [number_in(each) or 0 for each in NUMBER.findall(value)]
    if number is None or not bounds:
        return False
    if match == "between":
        return bounds[0] <= number and all(number <= each for each in bounds[1:])
    return number > bounds[0] if match == "above" else number < bounds[0]


def sort_key(item: ListItem, order: Order) -> tuple[float, str]:
    text = item.field(order.field)
    return (number_in(text) or 0, "") if order.numeric else (0, text.casefold())


def ordered(items: Sequence[ListItem], order: Order) -> list[ListItem]:
    return sorted(items, key=lambda item: sort_key(item, order), reverse=order.descending)


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in _WORD.findall(text)}
