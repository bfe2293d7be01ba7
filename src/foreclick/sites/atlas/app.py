from contextlib import closing
from pathlib import Path
from sqlite3 import connect

from foreclick.sites.application import Application, Seed
from foreclick.sites.atlas.extract import helsinki
from foreclick.sites.atlas.pages import Pages
from foreclick.sites.atlas.saved import COUNTED
from foreclick.sites.atlas.seeding import seed
from foreclick.sites.atlas.tiles import draw_tiles


def build(folder: Path) -> Seed:
    draw_tiles(helsinki(), folder / "tiles")
    with closing(connect(":memory:", isolation_level=None)) as db:
        seed(db, helsinki())
        return Seed(db.serialize(), COUNTED)


def load(folder: Path, database: bytes) -> Application:
    pages = Pages()
    files = {"/static/": Path(__file__).with_name("static"), "/tiles/": folder / "tiles"}
    return Application(pages, pages.use, files)
