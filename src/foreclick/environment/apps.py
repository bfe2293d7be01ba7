"""Users' own apps, as a kind of site. A place is a `site.toml`, with or without a page's path after it."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from foreclick.browser.login import Login, read_login
from foreclick.core.errors import ForeclickError
from foreclick.core.files import site_file_in
from foreclick.core.loopback import HOST
from foreclick.core.urls import is_loopback_name, origin_of
from foreclick.environment.known_apps import app_in, remember_app
from foreclick.sites import place_of
from foreclick.sites.command.settings import SiteFile, read_site_file
from foreclick.sites.command.site import CommandSite

PLACE = "app"  # How a check names a page, as in "app/orders/".
_LOGIN = "login.json"


class OwnApps:
    def __init__(self) -> None:
        self.sites: dict[Path, CommandSite] = {}
        self._starting = threading.Lock()

    @staticmethod
    def has(place: str) -> bool:
        return app_in(place) is not None

    def url(self, place: str, port: int = 0) -> str:
        return self._open(place, port, will_fork=False)[1]

    def place(self, url: str) -> str | None:
        origins = (site.origin for site in list(self.sites.values()))
        return place_of(url, PLACE, origins)

    def options(self, places: Sequence[str], seed: int) -> dict[str, Any]:
        if len({found and found[0].resolve() for found in map(site_file_in, places)}) > 1:
            raise ForeclickError(f"An app forks by itself, so give {places[0]} no other site beside it.")
        site, url = self._open(places[0], 0, will_fork=True)
        slow = site.app.start_seconds
        options = {"settle_seconds": max(5, 2 * slow), "step_seconds": 30 + site.starting_allowance}
        login = {"login": site.workspace.path / _LOGIN} if site.file.login else {}
        return {"url": url, "allow": [self.url(each) for each in places[1:]], "site": site} | options | login

    def start(self, file: SiteFile) -> CommandSite:
        """Start an app from a file that has been read, and prepare no fork yet."""
        with self._starting:
            site = self.sites[file.path.resolve()] = _start(file, 0, will_fork=False)
        return site

    def close(self) -> None:
        with self._starting:
            while self.sites:
                self.sites.popitem()[1].close()

    def _open(self, place: str, port: int, *, will_fork: bool) -> tuple[CommandSite, str]:
        path, page = site_file_in(place) or (Path(place), "")
        with self._starting:
            if (key := path.resolve()) not in self.sites:
                self.sites[key] = _start(read_site_file(path), port, will_fork)
            site = self.sites[key]
        return site, site.origin + (page or site.file.start)


def _start(file: SiteFile, port: int, will_fork: bool) -> CommandSite:
    remember_app(file.path)
    login = _of_the_app(read_login(file.login))
    cookie = "; ".join(f"{each.name}={each.value}" for each in login.cookies)
    site = CommandSite(file, cookie, port, will_fork=will_fork)
    if file.login:
        for saved in login.origins:
            saved.origin = site.origin
        (moved := site.workspace.path / _LOGIN).touch(0o600)
        moved.write_text(login.model_dump_json(), encoding="utf-8")
    return site


def _of_the_app(login: Login) -> Login:
    """Move a login to loopback. If part of it was saved there, the rest is other sites' and is dropped."""
    local = [each for each in login.cookies if is_loopback_name(each.domain.strip(".[]"))]
    hosts = ((origin_of(each.origin).partition("://")[2].rpartition(":")[0], each) for each in login.origins)
    stored = [each for host, each in hosts if is_loopback_name(host.strip("[]"))]
    cookies, origins = (local, stored) if local or stored else (login.cookies, login.origins)
    return Login(cookies=[each.model_copy(update={"domain": HOST}) for each in cookies], origins=origins[:1])
