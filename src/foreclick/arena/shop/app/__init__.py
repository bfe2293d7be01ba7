"""The shop's web app. Oscar's modules define models, so they are imported once Django is configured."""

from pathlib import Path

from foreclick.arena.host import Application, Seed, django_apps
from foreclick.arena.shop.app.settings import oscar_settings


def build(folder: Path) -> Seed:
    django_apps.configure("shop", folder, **oscar_settings())
    from foreclick.arena.host.search import index_everything
    from foreclick.arena.shop.seed import counted_columns, open_the_shop

    open_the_shop(folder / "media")
    index_everything()
    return Seed(django_apps.serialized(), counted_columns())


def load(folder: Path, database: bytes) -> Application:
    django_apps.configure("shop", folder, database, **oscar_settings())
    from foreclick.arena.shop.app.overrides import fit_oscar

    fit_oscar()
    return django_apps.application()
