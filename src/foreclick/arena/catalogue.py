"""The arena's sites, and what they share."""

from datetime import UTC, datetime
from difflib import get_close_matches
from typing import NamedTuple

from foreclick.core.errors import ForeclickError

# Every copy's clock starts here, in the server and in the browser.
EPOCH = datetime(2025, 6, 2, 9, tzinfo=UTC)


class SiteEntry(NamedTuple):
    """One site of the arena. Sites of one `app` share a database, and it runs on the packages `needs`."""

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
            f"The arena has no site {site!r}.{hint} It has: {', '.join(SITES)}. "
            "Or give a mirror's folder, or a site.toml."
        )
    return SITES[site]


def site_in(place: str) -> str | None:
    """Return the site that a place such as "shop/basket/" names. A URL names none."""
    name = place.partition("/")[0]
    return name if name in SITES else None
