"""`check_site`: whether a `Site` keeps its promises."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from itertools import islice, product
from typing import Any

from foreclick.browser.page import Page
from foreclick.core.errors import ForeclickError, ForkError
from foreclick.core.protocols import Site
from foreclick.environment.browser import Browser
from foreclick.environment.sites import is_local

Write = Callable[[Page, str], Awaitable[object]]
Read = Callable[[Page, str], Awaitable[str]]

WORD = "quokka"
_SYLLABLES = [consonant + vowel for consonant in "bdfklmnprt" for vowel in "aiou"]
_STEPPING_AT_ONCE = 3


async def check_site(
    browser: Browser, url: str, write: Write, read: Read, *, forks: int = 24, **options: Any
) -> list[str]:
    """Check that a site's forks are isolated from each other, and that the same actions give the same state.

    Args:
        browser: The browser in which to open the site.
        url: The first page or a `site.toml`, where `write` and `read` both begin.
        write: Called with a page and a text of two words, which it saves on the site.
        read: Called with a page and a word. It returns the tree of a page, such as a search for the word,
            that would show every text with that word.
        forks: How many forks write at once.
        **options: Those of `browse`. A site of your own is given as `site`.

    Returns:
        What is wrong, in sentences. The list is empty if the site keeps its promises.
    """
    if is_local(url):
        options = await asyncio.to_thread(browser.arena.options, [url]) | options
        url = options.pop("url")
    if not isinstance(site := options.get("site"), Site):
        raise ForeclickError("Give `site`: an object with the methods fork, fingerprint and discard.")
    async with browser.browse(url, **options) as page:
        try:
            return [*await _isolation(page, write, read, forks), *await _repeating(page, site, write, read)]
        except ForkError as error:
            return [f"A fork does not match its parent: {error.reason}"]


async def _isolation(page: Page, write: Write, read: Read, count: int) -> list[str]:
    texts = [f"{WORD} zu{''.join(each)}" for each in islice(product(_SYLLABLES, repeat=2), count)]
    turn = asyncio.Semaphore(_STEPPING_AT_ONCE)

    async def written(fork: Page, text: str) -> None:
        async with turn:
            await write(fork, text)
            await fork.step("restart()")

    async def shown(fork: Page) -> list[str]:
        async with turn:
            tree = (await read(fork, WORD)).casefold()
        return [text for text in texts if text.split()[1] in tree]

    async with AsyncExitStack() as stack:
        pages = [await stack.enter_async_context(page.fork()) for _ in texts]
        await asyncio.gather(*map(written, pages, texts))
        *in_forks, in_parent = await asyncio.gather(*map(shown, [*pages, page]))
    problems = [
        f"The fork that wrote {text!r} shows {found or 'nothing of it'}."
        for text, found in zip(texts, in_forks, strict=True)
        if found != [text]
    ]
    return problems + [f"The parent shows what its forks wrote: {in_parent}."] * bool(in_parent)


async def _repeating(page: Page, site: Site, write: Write, read: Read) -> list[str]:
    async def moment() -> tuple[str, str]:
        return (await page.observe()).tree, await site.fingerprint(page.site_copy)

    async def run() -> list[tuple[str, str]]:
        await page.reset()
        start = await moment()
        await write(page, f"{WORD} again")
        written = await moment()
        async with page.fork():
            pass
        await page.step("restart()")
        await read(page, WORD)
        return [start, written, await moment()]

    first, second = await run(), await run()
    if not getattr(site, "repeats_exactly", True):  # Its pages may show the time.
        first, second = ([(str(WORD in tree.casefold()), mark) for tree, mark in e] for e in (first, second))
    faults = {
        "A reset does not bring back the first state.": first[0] != second[0],
        "A write does not change the fingerprint.": first[0][1] == first[1][1],
        "The same actions give different trees.": [each[0] for each in first] != [each[0] for each in second],
        "The same actions give different fingerprints.": first[2][1] != second[2][1],
    }
    return [fault for fault, found in faults.items() if found]
