"""Which remembered site a page belongs to. Its words decide, since a host may change and a port be reused."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from foreclick.core.cache import LINES, cached

Hashes = NDArray[np.uint32]

_PAGES_A_SITE = 200
_MOST_OF_A_PAGE = 0.5
_PAGES_THAT_AGREE = 0.1  # Of a site's, so that one form for signing in does not make two sites one.
_MOST_PAGES_THAT_AGREE = 4


_USUAL_LABELS = (
    "home, help, about, about us, contact, contact us, search, menu, more, close, cancel, save, submit, "
    "edit, delete, add, new, next, previous, back, continue, ok, yes, no, go, settings, account, my "
    "account, profile, sign in, sign out, sign up, log in, log out, login, logout, register, username, "
    "password, email, name, orders, cart, products, dashboard, admin, users, reports, blog, news, faq, "
    "privacy, privacy policy, terms, skip to content, skip to main content, actions, status, date, title, "
    "description, filter, all, 1, 2, 3, 0"
)


@cached(LINES)
def hash_of(member: object) -> int:
    return crc32(ascii(member).encode())


_CASES = (str.lower, str.upper, str.title, str.capitalize)
_USUAL = np.array([hash_of(case(each)) for each in _USUAL_LABELS.split(", ") for case in _CASES], np.uint32)


class _Agreement(NamedTuple):
    """The least that a new page must share with a remembered one."""

    share: float  # Of the remembered page's names.
    names: int
    unusual_names: int


_AT_HOME, _ELSEWHERE = _Agreement(0.1, 1, 1), _Agreement(0.4, 3, 4)


class Place(NamedTuple):
    site: str
    deployment: str
    page: int


class KnownSites:
    """`names_of` gives, for some entries' positions, the hashes of a sample of each one's page's names."""

    def __init__(self, places: Sequence[Place], names_of: Callable[[list[int]], Hashes]) -> None:
        pages: dict[str, dict[int, int]] = defaultdict(dict)
        self._deployments: dict[str, set[str]] = defaultdict(set)
        for position, (site, deployment, page) in enumerate(places):
            pages[site].setdefault(page, position)
            self._deployments[site].add(deployment)
        numbers = {site: number for number, site in enumerate(pages)}
        self._site_of_entry = np.array([numbers[each.site] for each in places], np.int32)
        self._names: dict[str, Hashes] = {}
        for site, positions in pages.items():
            spread = list(positions.values())[:: 1 + len(positions) // _PAGES_A_SITE]
            self._names[site] = np.sort(names_of(spread))

    def entries_of(self, names: Hashes, deployment: str, is_public: bool) -> NDArray[np.bool_]:
        """Mark the entries of the sites that a page with these names may belong to.

        A `deployment` that `is_public` is one site. On loopback, another app may have taken its port.
        """
        known = np.unique(names)
        at_home = {site: bool(deployment) and deployment in own for site, own in self._deployments.items()}
        found = [
            (is_public and is_home) or self._has(site, known, is_home) for site, is_home in at_home.items()
        ]
        return np.array(found)[self._site_of_entry]

    def _has(self, site: str, known: Hashes, is_home: bool) -> bool:
        if not len(known):
            return False
        samples = self._names[site]
        shared = known[np.searchsorted(known, samples).clip(max=len(known) - 1)] == samples
        distinct = shared & (samples != np.roll(samples, 1, axis=1))
        least = _AT_HOME if is_home else _ELSEWHERE
        # Many sites have one menu. So either the shared names are unusual, or they are most of this page.
        is_unusual = (distinct & ~np.isin(samples, _USUAL)).sum(axis=1) >= least.unusual_names
        is_most = distinct.sum(axis=1) >= max(len(known) * _MOST_OF_A_PAGE, least.names)
        agreeing = ((shared.mean(axis=1) >= least.share) & (is_unusual | is_most)).sum()
        return bool(
            agreeing >= (1 if is_home else min(_PAGES_THAT_AGREE * len(samples), _MOST_PAGES_THAT_AGREE))
        )
