"""Django's and Oscar's settings for the shop."""

from pathlib import Path
from typing import Any

import oscar
import oscar.defaults

from foreclick.arena import company
from foreclick.arena.host.django_apps import SIGN_IN
from foreclick.arena.host.record_lists import TEMPLATE_FOLDER

MANAGER = company.STAFF[0]  # Whom the dashboard has signed in.

_HERE = Path(__file__).parent
_PIPELINE = {
    "Pending": ("Processing", "Cancelled"),
    "Processing": ("Shipped", "Cancelled"),
    "Shipped": ("Delivered",),
    "Delivered": (),
    "Cancelled": (),
}
_MIDDLEWARE = [
    "django.middleware.common.CommonMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    SIGN_IN,
    "django.contrib.messages.middleware.MessageMiddleware",
    "oscar.apps.basket.middleware.BasketMiddleware",
    "django.contrib.flatpages.middleware.FlatpageFallbackMiddleware",
]
_CONTEXT = [
    "django.template.context_processors.request",
    "django.template.context_processors.i18n",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
    "oscar.apps.search.context_processors.search_form",
    "oscar.apps.checkout.context_processors.checkout",
    "oscar.apps.communication.notifications.context_processors.notifications",
    "oscar.core.context_processors.metadata",
]
_PRICE_BANDS = [
    ("Under €25", "[0 TO 25]"),
    ("€25 to €75", "[25 TO 75]"),
    ("€75 to €200", "[75 TO 200]"),
    ("Over €200", "[200 TO *]"),
]
_OWN_PAGES = {
    "fas fa-sitemap": ("Price changes",),
    "fas fa-shopping-cart": ("Shipments", "Returns"),
    "fas fa-users": ("Data requests",),
    "fas fa-bullhorn": ("Gift cards",),
    "fas fa-folder": ("Reported reviews", "Newsletters", "Outgoing mail"),
}
_DJANGO = {
    "INSTALLED_APPS": [*oscar.INSTALLED_APPS, "foreclick.arena.shop.app.store"],
    "MIDDLEWARE": _MIDDLEWARE,
    "ROOT_URLCONF": "foreclick.arena.shop.app.urls",
    "TEMPLATES": [
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "DIRS": [_HERE / "templates", TEMPLATE_FOLDER],
            "APP_DIRS": True,
            "OPTIONS": {"context_processors": _CONTEXT},
        }
    ],
    "STATICFILES_DIRS": [_HERE / "static"],
    "SITE_ID": 1,
    "LANGUAGE_CODE": "en-gb",
    "LANGUAGES": [("en-gb", "English")],
    "USE_I18N": False,
    "CSRF_COOKIE_NAME": "shop_csrf",
    "MESSAGE_STORAGE": "django.contrib.messages.storage.session.SessionStorage",
    "ARENA_USERS": {"shop": company.USER.username, "shop-admin": MANAGER.username},
}
_SHOP = {
    "OSCAR_SHOP_NAME": company.COMPANY,
    "OSCAR_SHOP_TAGLINE": "Helsinki",
    "OSCAR_DEFAULT_CURRENCY": "EUR",
    "OSCAR_PRODUCTS_PER_PAGE": 12,
    "OSCAR_RECENTLY_VIEWED_PRODUCTS": 4,
    "OSCAR_THUMBNAILER": "foreclick.arena.shop.app.thumbnails.Thumbnailer",
    "OSCAR_DELETE_IMAGE_FILES": False,
    "OSCAR_INITIAL_ORDER_STATUS": "Pending",
    "OSCAR_INITIAL_LINE_STATUS": "Pending",
    "OSCAR_ORDER_STATUS_PIPELINE": _PIPELINE,
    "OSCAR_LINE_STATUS_PIPELINE": _PIPELINE,
    "OSCAR_ORDER_STATUS_CASCADE": {status: status for status in _PIPELINE},
}
_SEARCH = {
    "HAYSTACK_CONNECTIONS": {"default": {"ENGINE": "foreclick.arena.host.search.SearchEngine"}},
    "HAYSTACK_SIGNAL_PROCESSOR": "foreclick.arena.host.search.Reindexer",
    "ARENA_SEARCH_PARTS": {
        "partner.StockRecord": ["product", "product.parent"],
        "catalogue.ProductCategory": ["product"],
    },
    "OSCAR_SEARCH_FACETS": {
        "fields": {},
        "queries": {"price_range": {"name": "Price range", "field": "price", "queries": _PRICE_BANDS}},
    },
}


def oscar_settings() -> dict[str, Any]:
    defaults = {name: value for name, value in vars(oscar.defaults).items() if name.isupper()}
    menus = [_with_own_pages(menu) for menu in defaults["OSCAR_DASHBOARD_NAVIGATION"]]
    return defaults | _DJANGO | _SHOP | _SEARCH | {"OSCAR_DASHBOARD_NAVIGATION": menus}


def _with_own_pages(menu: dict[str, Any]) -> dict[str, Any]:
    """A menu is known by its icon, since its label cannot be read before the settings exist."""
    own = [
        {
            "label": title,
            "url_name": title.lower().replace(" ", "-"),
            "access_fn": lambda user, *_: user.is_staff,
        }
        for title in _OWN_PAGES.get(menu["icon"], ())
    ]
    return menu | {"children": [*menu["children"], *own]} if own else menu
