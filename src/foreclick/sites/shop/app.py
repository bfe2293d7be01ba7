"""Oscar's modules define models, so each can be imported only once Django is configured."""

from pathlib import Path

from foreclick.sites import django_apps
from foreclick.sites.application import Application, Seed
from foreclick.sites.shop.settings import oscar_settings


def build(folder: Path) -> Seed:
    django_apps.configure("shop", folder, **oscar_settings())
    from foreclick.sites.search import index_everything
    from foreclick.sites.shop.seeding import counted_columns, open_the_shop

    open_the_shop(folder / "media")
    index_everything()
    return Seed(django_apps.serialized(), counted_columns())


def load(folder: Path, database: bytes) -> Application:
    django_apps.configure("shop", folder, database, **oscar_settings())
    from foreclick.sites.shop.fitting import fit_oscar

    fit_oscar()
    return django_apps.application()
