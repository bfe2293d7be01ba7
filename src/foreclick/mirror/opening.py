"""Opening a mirror's source: a site at an address, or a disposable copy of the app of a `site.toml`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from foreclick.core.files import site_file_in
from foreclick.environment.sites import Arena
from foreclick.mirror.source import CrawlPolicy, Source, check_policy


@contextmanager
def open_source(policy: CrawlPolicy, is_authorized: bool) -> Iterator[Source]:
    """An app that is started here needs no consent, since nothing that is done to its copy lasts."""
    with Arena() as arena:
        if site_file_of(policy.url):
            url = arena.url(policy.url)  # Asked first, it prepares no forks.
            login = policy.login or arena.options([policy.url]).get("login")
            own = {"url": url, "login": login, "allow_writes": True, "is_disposable": True}
            policy, is_authorized = policy.model_copy(update=own), True
        check_policy(policy, is_authorized)
        with closing(Source(policy)) as source:
            yield source


def site_file_of(place: str) -> Path | None:
    """Return the `site.toml` that a place names, if it is not an address."""
    return found[0].resolve() if (found := site_file_in(place)) else None
