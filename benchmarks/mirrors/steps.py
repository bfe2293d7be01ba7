"""What workflows are made of: plain Playwright. A step that cannot be done, or is not true, raises."""

import re
from collections.abc import Callable
from typing import NamedTuple

from playwright.sync_api import Page

Step = Callable[[Page], object]


class Workflow(NamedTuple):
    name: str
    is_new: bool
    steps: tuple[Step, ...]


def known(name: str, *steps: Step) -> Workflow:
    return Workflow(name, False, steps)


def new(name: str, *steps: Step) -> Workflow:
    return Workflow(name, True, steps)


def link(name: str) -> Step:
    with_icons = re.compile(rf"^\W*{re.escape(name)}\W*$")
    return lambda page: page.get_by_role("link", name=with_icons).first.click()


def button(name: str) -> Step:
    return lambda page: page.get_by_role("button", name=name).first.click()


def click(selector: str) -> Step:
    return lambda page: page.locator(selector).first.click()


def fill(selector: str, text: str) -> Step:
    return lambda page: page.locator(selector).first.fill(text)


def enter(selector: str, text: str) -> Step:
    return lambda page: (fill(selector, text)(page), page.locator(selector).first.press("Enter"))


def choose(selector: str, label: str) -> Step:
    return lambda page: page.locator(selector).first.select_option(label=label)


def sees(text: str, within: str = "body") -> Step:
    return lambda page: page.locator(within, has_text=text).first.wait_for()


def lacks(text: str, within: str = "body") -> Step:
    return lambda page: page.locator(within, has_text=text).first.wait_for(state="hidden")


def counts(selector: str, number: int) -> Step:
    def check(page: Page) -> None:
        page.locator(selector).nth(number - 1).wait_for()
        assert page.locator(selector).count() == number, f"{page.locator(selector).count()} of {selector}"

    return check


def first(selector: str, text: str) -> Step:
    return lambda page: page.locator(selector).first.filter(has_text=text).wait_for()
