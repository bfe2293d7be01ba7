"""The map's web app."""

from contextlib import closing
from pathlib import Path
from sqlite3 import connect

from foreclick.arena.host import Application, Seed
from foreclick.arena.map.app import outings, saved
from foreclick.arena.map.app.pages import Pages
from foreclick.arena.map.seed.extract import helsinki
from foreclick.arena.map.seed.tiles import draw_tiles


def build(folder: Path) -> Seed:
    from foreclick.arena.map.seed.database import seed  # It imports this package.

    draw_tiles(helsinki(), folder / "tiles")
    with closing(connect(":memory:", isolation_level=None)) as db:
        seed(db, helsinki())
        return Seed(db.serialize(), {**saved.COUNTED, **outings.COUNTED})


def load(folder: Path, database: bytes) -> Application:
    pages = Pages()
    files = {"/static/": Path(__file__).with_name("static"), "/tiles/": folder / "tiles"}
    return Application(pages, pages.use, files)
