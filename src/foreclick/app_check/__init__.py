"""`check`: whether the app of a `site.toml` starts, signs in, forks, and keeps its forks apart."""

import asyncio
import logging
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import get_args
from urllib.parse import urljoin

from foreclick.app_check.findings import AppFinding, AppReport, Topic, listed, reason_of
from foreclick.app_check.original import changed_tables, digests_of, state_finding, ways_out
from foreclick.app_check.outside import OutsideUse
from foreclick.app_check.pages import check_fork, check_fork_after_link, check_login
from foreclick.app_check.watcher import AppWatcher
from foreclick.app_check.writes import WriteCheck, unwritten
from foreclick.core.concurrency import sync_twin
from foreclick.core.errors import ForeclickError
from foreclick.core.files import site_file_in
from foreclick.environment.apps import OwnApps
from foreclick.environment.browser import Browser
from foreclick.sites.command.servers import AppServer
from foreclick.sites.command.settings import SiteFile, read_site_file
from foreclick.sites.command.site import CommandSite
from foreclick.sites.command.upstream import NETWORK_ERRORS, fetch

log = logging.getLogger(__name__)

_REDIRECTS, _REPLY_SECONDS, _SCRATCH_SECONDS, _MOST_NOISE = 8, 60, 1, 30
_SPARES = 2  # It forks seldom, and each start takes time from the browser.
_AIMS: dict[Topic, str] = {
    "starts": "it starts",
    "copies": "two copies run at once",
    "login": "it signs in",
    "forks": "it forks",
    "apart": "forks are kept apart",
}


async def check_app_async(site: str | Path) -> AppReport:
    """Prove that an app starts, signs in, forks and keeps its forks apart, and name state outside `state`.

    Args:
        site: The path of its `site.toml`.

    Returns:
        What was proved, what failed and how to mend it, and what could not be tried.

    Raises:
        ForeclickError: The file cannot be read.
    """
    if not (found := site_file_in(str(site))) or found[1]:
        raise ForeclickError(
            f"{site} is no site.toml. Give that file's path, as in `foreclick check site.toml`."
        )
    return await _AppCheck(read_site_file(found[0])).run()


check_app = sync_twin(check_app_async)


class _AppCheck:
    def __init__(self, file: SiteFile) -> None:
        self._file, self._use = file, OutsideUse(file)
        self._found: list[AppFinding] = []
        self._topic: Topic = "starts"  # Whose failure an error is.
        self._seconds: float | None = None
        self._memory: int | None = None
        self._noise: list[str] = []

    async def run(self) -> AppReport:
        state = self._file.state
        before = await asyncio.to_thread(digests_of, state) if state else {}
        self._found += await asyncio.to_thread(ways_out, state) if state else []
        with closing(AppWatcher(self._file, self._use)) as watcher:
            apps = OwnApps()
            try:
                await self._try(apps, watcher.file)
            except ForeclickError as error:
                text = f"It could not be shown that {_AIMS[self._topic]}: {reason_of(error)}"
                self._found.append(AppFinding(self._topic, "failed", text))
            finally:
                await asyncio.to_thread(apps.close)
        if state:
            self._found.append(await asyncio.to_thread(state_finding, state, before))
        self._found += self._use.findings()
        self._conclude()
        findings = sorted(self._found, key=lambda each: get_args(Topic).index(each.topic))
        passed = all(each.status != "failed" for each in findings)
        return AppReport(str(self._file.path), passed, findings, self._seconds, self._memory, self._noise)

    async def _try(self, apps: OwnApps, file: SiteFile) -> None:
        site = await asyncio.to_thread(apps.start, file)
        self._use.connections.ports.add(int(site.origin.rpartition(":")[2]))
        site.limit_spares(_SPARES)
        try:
            if await self._check_start(site):
                async with Browser() as browser:
                    await self._check_pages(browser, site, apps)
        finally:
            self._noise = site.known.noise.places
            if file.database:
                self._found.append(await asyncio.to_thread(_database_finding, site))

    async def _check_start(self, site: CommandSite) -> bool:
        [first] = site.spare_servers
        self._seconds, self._memory = round(site.app.start_seconds, 2), first.process.memory_bytes
        target, status = await _first_page(site, first)
        took = f"It starts in {self._seconds:.1f} s and takes {self._memory >> 20:,} MB"
        if not 200 <= status < 300:
            answer = (
                f"has the status {status}"
                if status // 100 != 3
                else "leads away from the app, or in a circle"
            )
            fix = (
                "Give a `login` that is valid."
                if status in (401, 403)
                else "Name a page that works as `start`."
            )
            text = f"{took}, but its first page, {target}, {answer if status else 'does not answer'}."
            self._found.append(AppFinding("starts", "failed", text, fix))
            return False
        self._found.append(AppFinding("starts", "proved", f"{took}. Its first page is {target}."))
        self._topic = "copies"
        await site.start_spare()
        if all([200 <= (await _first_page(site, each))[1] < 300 for each in site.spare_servers]):
            self._found.append(AppFinding("copies", "proved", "Two copies run at once."))
            return True
        fix = "Move any lock, pid file or socket under {state}, and turn off any port but {port}."
        self._found.append(AppFinding("copies", "failed", "Of two copies, one stops answering.", fix))
        return False

    async def _check_pages(self, browser: Browser, site: CommandSite, apps: OwnApps) -> None:
        log.info("Reading and forking its pages.")
        options = apps.options([str(site.file.path)], 0)
        open_page, self._topic = partial(browser.browse, **options), "forks"
        async with open_page() as page:
            self._found.append(await check_fork(page, "at the first page"))
            self._topic = "login"
            self._found.append(await check_login(site, page, open_page))
            self._topic = "forks"
            self._found.append(await check_fork_after_link(page, site.origin))
        self._topic = "apart"
        if (
            any(e.topic == "outside" and e.status == "failed" for e in self._found)
            or await self._has_left_copy()
        ):
            self._found += unwritten("a write could reach the state that is outside the copy")
        else:
            log.info("Looking for writes.")
            self._use.expect_writes()
            self._found += await WriteCheck(browser, site, options, self._has_left_copy).run()

    async def _has_left_copy(self) -> bool:
        if files := self._use.shared_files():
            await asyncio.sleep(_SCRATCH_SECONDS)
            files &= self._use.shared_files()
        is_connected = any(each.status == "failed" for each in self._use.connections.findings())
        return bool(files or self._use.refused or self._use.of_other_copies) or is_connected

    def _conclude(self) -> None:
        topics = {each.topic for each in self._found}
        if left := [aim for topic, aim in _AIMS.items() if topic not in topics]:
            first = next(topic for topic in _AIMS if topic not in topics)
            text = f"After that failure it was not tried whether {', or '.join(left)}."
            self._found.append(AppFinding(first, "untried", text))
        apart = {each.status for each in self._found if each.topic == "apart"}
        is_doubtful = any(e.topic == "outside" and e.status in ("failed", "untried") for e in self._found)
        if not self._use.is_complete:
            text = "Files and connections that were open only for a moment could not be watched here."
            fix = "That needs Linux 5.8, and a command that gains no privileges, or root."
            self._found.append(AppFinding("outside", "untried", text, fix))
        elif self._seconds is not None and not is_doubtful and "failed" not in apart:
            others = "no server but that of `database`" if self._file.database else "no other server"
            text = f"In all that was tried, it kept no file outside its copy, and connected to {others}."
            self._found.append(AppFinding("outside", "proved" if "proved" in apart else "note", text))
        if self._noise:
            text = f"`changes` leaves out the noise in {listed(self._noise, _MOST_NOISE)}."
            self._found.append(AppFinding("noise", "note", text))


async def _first_page(site: CommandSite, server: AppServer) -> tuple[str, int]:
    """Ask one server for the first page. Return where that led, without its query, and the status."""
    target, cookies = site.file.start, site.app.cookie.split("; ")
    for _ in range(_REDIRECTS):
        asked = site.app.page(target, "; ".join(filter(None, cookies)))
        try:
            await asyncio.wait_for(fetch(asked, server.upstream), _REPLY_SECONDS)
        except NETWORK_ERRORS:
            return asked.path, 0
        cookies = list({each.partition("=")[0]: each for each in (*cookies, *asked.set_cookies)}.values())
        further = urljoin(site.origin + target, asked.reply_header("location"))
        if not (asked.is_redirected and further.startswith(f"{site.origin}/")):
            break
        target = further.removeprefix(site.origin).partition("#")[0]
    await asyncio.to_thread(server.capture)  # Or the first copy that it serves would seem to have done this.
    return asked.path, asked.status


def _database_finding(site: CommandSite) -> AppFinding:
    try:
        changed = changed_tables(site)
    except ForeclickError as error:
        return AppFinding("original", "untried", f"Your database could not be read again: {reason_of(error)}")
    if changed:
        fix = "Give the app {database} in place of its name, and stop any other program that writes to it."
        return AppFinding("original", "failed", f"Your own database has changed: {listed(changed)}.", fix)
    return AppFinding("original", "proved", "The database is as it was, in every row.")
