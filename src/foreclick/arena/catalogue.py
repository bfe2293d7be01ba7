"""The arena's sites, and what they share."""

from datetime import UTC, datetime
from difflib import get_close_matches
from typing import NamedTuple

from foreclick.core.errors import ForeclickError
from foreclick.sites.mirror.folder import is_mirror

# Every copy's clock starts here, in the server and in the browser.
EPOCH = datetime(2025, 6, 2, 9, tzinfo=UTC)


class SiteEntry(NamedTuple):
    """Sites of one `app` share a database. `needs` are the distributions that it runs on."""

    app: str
    home: str
    needs: tuple[str, ...] = ()


_OSCAR, _TRAC = ("django", "django-oscar"), ("trac",)
SITES = {
    "shop": SiteEntry("shop", "/catalogue/", _OSCAR),
    "shop-admin": SiteEntry("shop", "/dashboard/", _OSCAR),
    "forum": SiteEntry("forum", "/", ("django", "django-spirit")),
    "cms": SiteEntry("cms", "/admin/", ("django", "wagtail")),
    "dev": SiteEntry("tracker", "/roadmap", _TRAC),
    "wiki": SiteEntry("tracker", "/wiki", _TRAC),
    "map": SiteEntry("map", "/"),
}


def site_entry(site: str) -> SiteEntry:
    if site not in SITES:
        hint = "".join(f" Did you mean {name}?" for name in get_close_matches(site, SITES, 1))
        raise ForeclickError(
            f"The arena has no site {site!r}.{hint} It has: {', '.join(SITES)}. Or give a mirror's folder."
        )
    return SITES[site]


def site_in(place: str) -> str | None:
    """A place is a site's name and perhaps a path, as in "shop/basket/". A URL names no site."""
    name = place.partition("/")[0]
    return name if name in SITES else None


def is_local(place: str) -> bool:
    """An arena place or a mirror's folder: a site that is started here, and forks."""
    return bool(site_in(place)) or is_mirror(place)
