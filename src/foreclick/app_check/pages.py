"""The checks that only read: the first page, the login, and forks before any write."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from urllib.parse import unquote

from foreclick.app_check.findings import AppFinding, page_of, reason_of
from foreclick.app_check.original import files_of
from foreclick.browser.login import read_login
from foreclick.browser.page import Page, can_reach
from foreclick.core.errors import ForkError, Unscored
from foreclick.core.grammar import make_action
from foreclick.core.tree import Node, Tree
from foreclick.core.types import Observation
from foreclick.exploration.variation import skeleton
from foreclick.exploration.writes import intent_of
from foreclick.safety.controls import effect_of_address
from foreclick.safety.sessions import asks_for_password, looks_signed_out, signs_out
from foreclick.sites.command.own_path import has_text
from foreclick.sites.command.site import CommandSite

OpenPage = Callable[..., AbstractAsyncContextManager[Page]]

_SIGNED = re.compile(r"^\.?[\w=+/-]{4,}(?:[.:|][\w=+/-]+)*(?:[.:|]|--)[\w=+/-]{20,}$|^s:.+\..{20,}$")
_REFUSAL = re.compile(r"expir|session|again|invalid|token|cookie|time|out\b|error", re.IGNORECASE)
_SIGN_IN = "sign in to the app as it runs on `state` itself, with `foreclick login URL`, and then stop it"
_MOST_LINKS = 4


async def load(page: Page, url: str) -> Observation:
    """Load a page anew. In the same tab, an address that differs only after its # would ask for nothing."""
    await page.step("tab_close()")
    return await page.step(make_action("goto", url=url))


async def check_login(site: CommandSite, page: Page, open_page: OpenPage) -> AppFinding:
    first, start = await page.observe(), site.origin + site.file.start
    asks_to_sign_in = looks_signed_out(first.parsed) and asks_for_password(first.parsed)
    if not site.file.login:
        if looks_signed_out(first.parsed) or asks_for_password(first.parsed):
            text = "The first page offers to sign in. With no `login`, only a stranger's pages are tried."
            return AppFinding("login", "note", text, f"To go further, {_SIGN_IN}. Name the file as `login`.")
        return AppFinding("login", "note", "There is no `login`, and the first page asks for none.")
    async with open_page(login=None) as stranger:
        strangers = [_words((await stranger.observe()).parsed), _words((await stranger.reset()).parsed)]

    def is_known(seen: Observation) -> bool:
        words, (one, other) = _words(seen.parsed), strangers
        lost, gained = (one & other) - words, words - one - other
        if looks_signed_out(seen.parsed):
            # A page may keep its offer for whoever is signed in. A refusal says why, or is another page.
            is_refusal = _REFUSAL.search(" ".join(gained)) or page_of(seen.url) != page_of(start)
            return bool(lost and gained) and not is_refusal
        return bool(lost) or len(gained) > len(one ^ other)  # What varies for a stranger varies here too.

    if not is_known(first):
        text = "asks to sign in" if asks_to_sign_in else "is the same as a stranger's"
        fix = await asyncio.to_thread(_advice, site)
        if not looks_signed_out(first.parsed):
            fix = f"{fix} Or, if that page is the same for all, name one that needs the login as `start`."
        return AppFinding("login", "failed", f"With `login`, the first page {text}.", fix)
    async with open_page() as other:
        await site.restart(other.site_copy)
        if not is_known(await load(other, start)):
            text = "The first page is signed in, but no longer on a newly started server."
            return AppFinding("login", "failed", text, await asyncio.to_thread(_advice, site))
    text = "It signs in: the first page differs from a stranger's, on a newly started server too."
    return AppFinding("login", "proved", text)


async def check_fork(page: Page, where: str, *, is_retry: bool = False) -> AppFinding:
    before = await page.observe()
    try:
        async with page.fork():
            return AppFinding("forks", "proved", f"It forks {where}.")
    except Unscored as error:
        # A parent that was still loading has left the state that its fork was compared with.
        if isinstance(error, ForkError) and not is_retry and (await page.observe()).tree != before.tree:
            return await check_fork(page, where, is_retry=True)
        return failed_fork(where, error)


def failed_fork(where: str, error: Unscored) -> AppFinding:
    fix = "Have the app keep all that its pages show, and its sessions, under {state} or in {database}."
    return AppFinding("forks", "failed", f"It does not fork {where}: {reason_of(error)}", fix)


async def check_fork_after_link(page: Page, origin: str) -> AppFinding:
    first = await page.observe()
    tree, tried = first.parsed, 0
    # A link that changes only what follows the # may just scroll, so those come last.
    for element, node in sorted(zip(tree.ids, tree.nodes, strict=True), key=lambda each: "#" in each[1].url):
        if not (element and _only_leads_on(node, tree, origin)):
            continue
        if tried < _MOST_LINKS and await can_reach(page, click := make_action("click", element)):
            seen, tried = await page.step(click), tried + 1
            if seen.url != first.url:
                return await check_fork(page, f"after a link, at {page_of(seen.url)}")
    return AppFinding("forks", "untried", "The first page has no link to another, so none was forked after.")


def _only_leads_on(node: Node, tree: Tree, origin: str) -> bool:
    if node.role != "link" or not node.url.startswith(("/", "#", f"{origin}/")) or node.url.startswith("//"):
        return False
    if node.url == tree.root.url or node.url.endswith("#"):  # With a bare #, it is a script's button.
        return False
    acts = intent_of(node) not in ("", "shows") or signs_out(node.name, node.url)
    return not (acts or effect_of_address(origin + node.url.removeprefix(origin)).writes)


def _words(tree: Tree) -> set[str]:
    return {word for node in tree.nodes for word in skeleton(node.name).split()}


def _advice(site: CommandSite) -> str:
    """Tell from a login's cookies, and from whether the state has them, why a server does not honour it."""
    cookies = read_login(site.file.login).cookies
    again = f"Then {_SIGN_IN}."
    if expired := [each.name for each in cookies if 0 < each.expires < time.time()]:
        return f"Its cookie {expired[0]} has expired. Give the app's sessions a long life. {again}"
    keys = site.app.page("/", site.app.cookie).session_keys
    if keys and _is_in_state(site, keys):
        return (
            "The state has its session, so that has ended, or the app makes a new secret key at each start. "
            f"Give it a fixed key, and sessions with a long life. {again}"
        )
    if any(_SIGNED.match(unquote(each.value).strip('"')) for each in cookies) or not cookies:
        return (
            "The login is signed, so the app may make a new secret key at each start. Give it a fixed key, "
            f"under [env] or in {{state}}. {again}"
        )
    return (
        "The state does not have its session, so the app may keep sessions in memory. Have it keep them "
        f"under {{state}} or in {{database}}. {again}"
    )


def _is_in_state(site: CommandSite, keys: set[str]) -> bool:
    pattern = re.compile("|".join(map(re.escape, keys)).encode())
    paths: list[Path] = list(files_of(site.file.state)) if site.file.state else []
    if site.file.database:
        paths += [rows.path for rows in site.app.storages[0].first.rows.values()]
    return any(pattern.search(bytes(path)) or has_text(path, pattern) for path in paths)
