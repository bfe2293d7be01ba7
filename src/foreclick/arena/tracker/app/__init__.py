"""One Trac environment behind both sites, on a database that is swapped between requests."""

import gc
import sqlite3
from collections.abc import Iterable, Iterator
from configparser import ConfigParser
from importlib.resources import files
from pathlib import Path
from wsgiref.types import StartResponse, WSGIEnvironment

from trac.cache import CacheManager
from trac.core import Component, implements
from trac.db.sqlite_backend import SQLiteConnection, SQLiteConnector
from trac.env import Environment, env_cache
from trac.web.api import IAuthenticator, Request
from trac.web.chrome import Chrome, INavigationContributor
from trac.web.main import dispatch_request

from foreclick.arena.catalogue import SITES
from foreclick.arena.company import USER
from foreclick.arena.host import SITE_KEY, Application, Seed
from foreclick.arena.tracker.app import actions, plugin  # noqa: F401  Importing a component registers it.
from foreclick.arena.tracker.seed import fill
from foreclick.arena.tracker.seed.repository import create_repository, require_plain_git
from foreclick.arena.tracker.seed.stories import stories
from foreclick.arena.tracker.seed.team import add_team_records

_HERE = Path(__file__).parent
_COUNTED = {
    "ticket": """id type component priority owner reporter cc version milestone status resolution summary
        description keywords""",
    "ticket_change": "ticket author field oldvalue newvalue",
    "milestone": "name due completed description",
    "wiki": "name version author text comment readonly",
    "preference": "name value",
    **actions.TABLES,
}
_PREFERENCES = """name email tz language lc_time dateinfo default_handler accesskeys pygments_style
    ui.hide_help ui.use_symbols"""


class SignedIn(Component):
    implements(IAuthenticator, INavigationContributor)

    def authenticate(self, req: Request) -> str:
        return USER.username

    def get_active_navigation_item(self, req: Request) -> str:
        return "login"

    def get_navigation_items(self, req: Request) -> Iterator[tuple[str, str, str]]:
        yield "metanav", "login", f"logged in as {Chrome(self.env).format_author(req, req.authname)}"


class _Unpooled(SQLiteConnection):
    poolable = False  # The pool would hand one copy's connection to the next.


def build(folder: Path) -> Seed:
    require_plain_git()
    tickets = stories()
    hashes = create_repository(folder / "trailhead.git", tickets)
    settings = ConfigParser()
    settings.read(_HERE / "trac.ini")
    options = [(section, *option) for section in settings.sections() for option in settings.items(section)]
    env = Environment(str(folder / "trac"), create=True, options=options)
    fill(env, tickets, hashes)
    add_team_records(env, actions.TABLES)
    database = SQLiteConnector(env).memory_cnx.cnx
    _mirror_preferences(database)
    return Seed(database.serialize(), {table: columns.split() for table, columns in _COUNTED.items()})


def load(folder: Path, database: bytes) -> Application:
    require_plain_git()
    env = Environment(str(folder / "trac"))
    env_cache[env.path] = env
    connector = SQLiteConnector(env)

    def use(database: bytes) -> sqlite3.Connection:
        if connector.memory_cnx:
            connector.memory_cnx.close()
        connector.memory_cnx = _Unpooled(":memory:")
        live: sqlite3.Connection = connector.memory_cnx.cnx
        live.deserialize(database)
        CacheManager(env)._cache.clear()  # It trusts a counter, which two copies can raise to the same value.
        return live

    def wsgi(request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        if request["PATH_INFO"] == "/":
            request["PATH_INFO"] = SITES[request[SITE_KEY]].home
        body: Iterable[bytes] = dispatch_request(request | {"trac.env_path": env.path}, respond)
        return body

    use(database)
    gc.freeze()  # Trac collects garbage after every request, and need not search its own code for it.
    htdocs = Path(str(files("trac") / "htdocs"))
    return Application(wsgi, use, {"chrome/common": htdocs, "chrome/site": _HERE / "static"})


def _mirror_preferences(database: sqlite3.Connection) -> None:
    """Trac keeps them among the last query and the like, which mere browsing writes."""
    database.executescript("""
        CREATE TABLE preference (name TEXT PRIMARY KEY, value TEXT);
        CREATE TRIGGER preference_set AFTER INSERT ON session_attribute
            BEGIN UPDATE preference SET value = new.value WHERE name = new.name; END;
        CREATE TRIGGER preference_unset AFTER DELETE ON session_attribute
            BEGIN UPDATE preference SET value = NULL WHERE name = old.name; END;
    """)
    database.executemany(
        "INSERT INTO preference SELECT ?1, max(value) FROM session_attribute WHERE name = ?1 AND sid = ?2",
        [(name, USER.username) for name in _PREFERENCES.split()],
    )
    database.commit()
