import gc
import os
import random
import subprocess
import sys
from collections import Counter
from contextlib import closing
from hashlib import sha256

import pytest
from support.databases import PASSWORD, Client, mariadb, postgres  # noqa: F401

from foreclick.core.errors import ForeclickError
from foreclick.sites.command.databases import cleanup_command, open_database
from foreclick.sites.command.databases.address import DatabaseAddress
from foreclick.sites.command.databases.snapshots import difference

SHARED = (
    "CREATE TABLE posts (id INT PRIMARY KEY, author INT, body TEXT,"
    " FOREIGN KEY (author) REFERENCES people (id) ON DELETE CASCADE)",
    "CREATE TABLE audit (what TEXT)",
    "CREATE VIEW z_names AS SELECT name FROM people",
    "CREATE VIEW a_names AS SELECT name FROM z_names",
)
PEOPLE = "INSERT INTO people (name, price) VALUES ('Ann', 1.5), ('Bob', NULL)"
SCHEMAS = {
    "postgresql": (
        "CREATE EXTENSION citext",
        "CREATE TYPE mood AS ENUM ('calm', 'glad')",
        "CREATE TABLE people (id INT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name CITEXT,"
        " price NUMERIC(6, 2), photo BYTEA, twice NUMERIC GENERATED ALWAYS AS (price * 2) STORED)",
        *SHARED,
        "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql"
        " AS 'BEGIN INSERT INTO audit VALUES (''added''); RETURN NULL; END'",
        "CREATE TRIGGER noting AFTER INSERT ON people FOR EACH ROW EXECUTE FUNCTION note()",
        PEOPLE,
        "INSERT INTO posts SELECT n, 1 + (n = 7)::int, repeat('x', 300) FROM generate_series(1, 1000) n",
        'CREATE SCHEMA "o ther"',
        """CREATE TABLE "o ther"."o""dd:x" (n INT, m mood, at TIMESTAMPTZ, j JSONB, a TEXT[], f REAL,
            who INT REFERENCES people ON DELETE SET NULL) PARTITION BY RANGE (n)""",
        'CREATE TABLE "o ther".low PARTITION OF "o ther"."o""dd:x" DEFAULT',
        """INSERT INTO "o ther".low VALUES (1, 'glad', now(), '{"a": "\\n"}', '{b,NULL}', 1.2345678, 2)""",
        "CREATE MATERIALIZED VIEW total AS SELECT 3 AS n",
        "SELECT lo_from_bytea(77777, 'large')",
        "GRANT SELECT ON people TO PUBLIC",
        "ALTER DATABASE {name} SET search_path = public, 'o ther'",
    ),
    "mysql": (
        "CREATE TABLE people (id INT AUTO_INCREMENT PRIMARY KEY, name TEXT, price DECIMAL(6, 2),"
        " photo BLOB, twice DECIMAL(7, 2) AS (price * 2) STORED)",
        *SHARED,
        "CREATE TRIGGER {name}.noting AFTER INSERT ON {name}.people FOR EACH ROW"
        " INSERT INTO {name}.audit VALUES ('added')",
        PEOPLE,
        "INSERT INTO posts SELECT seq, 1 + (seq = 7), repeat('x', 300) FROM seq_1_to_1000",
        "CREATE SEQUENCE tickets NOCACHE",
        "CREATE TABLE `o``dd%` (n INT DEFAULT NEXTVAL(tickets), m ENUM ('calm', 'glad'), at TIMESTAMP(3),"
        " j JSON, b BIT(9), f FLOAT, l VARCHAR(9) CHARSET latin1, p POINT, d DATE, z INT(4) ZEROFILL)",
        "INSERT INTO `o``dd%`"
        " VALUES (DEFAULT, 'glad', now(3), '[1]', 257, 1.2345678, 'é', POINT(1, 2), 0, 7)",
        "CREATE FUNCTION three() RETURNS INT DETERMINISTIC RETURN 3",
    ),
}
READS = {
    "postgresql": (
        "SELECT * FROM low",
        "SELECT n, lo_get(77777), has_table_privilege('public', 'people', 'SELECT') FROM total",
    ),
    "mysql": ("SELECT *, f + 0, three(), (SELECT next_not_cached_value FROM tickets) FROM `o``dd%`",),
}
OWNER = """
import sys, pathlib
from foreclick.sites.command.databases import open_database
storage = open_database(sys.argv[1], pathlib.Path(sys.argv[2]))
storage.open(storage.first)
print(flush=True)
while True:
    storage.open(storage.first)
"""


@pytest.fixture(params=["postgres", "mariadb"])
def server(request):
    return request.getfixturevalue(request.param)


def client(copy):
    return Client(copy.placeholders["database"])


def contents(server, url):
    reads = [f"SELECT * FROM {name} ORDER BY 1" for name in ("people", "posts", "audit", "a_names")]
    with Client(url) as run:
        return [run(read) for read in (*reads, *READS[server.scheme])]


def summary(later, earlier):
    return sorted((each.table, bool(each.before), bool(each.after)) for each in later.changes_since(earlier))


@pytest.mark.parametrize(("kind", "user"), [("postgres", "app"), ("postgres", "root"), ("mariadb", "app")])
def test_copies_hold_their_snapshots_and_every_write_is_seen(kind, user, request, tmp_path):
    server, name = request.getfixturevalue(kind), f"whole_{user}"
    url = server.create(name, *(each.replace("{name}", name) for each in SCHEMAS[server.scheme]))
    original = contents(server, url)
    with Client(url) as other:
        other("BEGIN", "INSERT INTO audit VALUES ('never committed')")
        storage = open_database(server.url(name, user), tmp_path)
    with closing(storage):
        first, copy = storage.first, storage.open(storage.first)
        assert contents(server, copy.placeholders["database"]) == original
        assert copy.capture() is first

        with client(copy) as app, client(copy) as slow:
            slow("BEGIN", "UPDATE posts SET body = 'late' WHERE id = 1")
            app("INSERT INTO people (name, price, photo) VALUES ('C\té\n😀,''', 2.25, 'abc')")
            added = copy.capture()
            row = {"id": 3, "name": "C\té\n😀,'", "price": 2.25, "photo": sha256(b"abc").hexdigest()}
            assert [(each.table, each.before, each.after) for each in added.changes_since(first)] == [
                ("audit", None, {"what": "added"}),
                ("people", None, row),
            ]
            slow("COMMIT")
            late = copy.capture()
            assert [(each.before["id"], each.after["body"]) for each in late.changes_since(added)] == [
                (1, "late")
            ]

            app("DELETE FROM people WHERE id > 1")
            deleted = copy.capture()
            cascaded = [("o ther.low", False, True), ("o ther.low", True, False)] * (kind == "postgres")
            assert summary(deleted, late) == [
                *cascaded,
                *[("people", True, False)] * 2,
                ("posts", True, False),
            ]
            expected = contents(server, copy.placeholders["database"])

            app("TRUNCATE posts")
            assert summary(copy.capture(), deleted) == [("posts", True, False)] * 999
            copy.restore(first)
            assert copy.capture() is first
            assert contents(server, copy.placeholders["database"]) == original
            app("INSERT INTO people (name) VALUES ('Dee')")
            assert app("SELECT max(id), (SELECT count(*) FROM audit) FROM people") == [(3, 3)]

        new = storage.open(deleted)
        copy.close()
        reused = storage.open(deleted)
        assert reused.placeholders == copy.placeholders != new.placeholders
        for each in (new, reused):
            assert each.capture() is deleted
            assert contents(server, each.placeholders["database"]) == expected
            with client(each) as app:
                app("INSERT INTO people (name) VALUES ('Eve')")
                assert app("SELECT max(id) FROM people") == [(4,)]

        with client(new) as app:
            app("ALTER TABLE audit ADD COLUMN n INT DEFAULT 5", "CREATE TABLE more (n INT)")
        migrated = new.capture()
        new.close()
        with client(storage.open(migrated)) as app:
            assert app("SELECT sum(n), (SELECT count(*) FROM more) FROM audit") == [(20, 0)]

        files = len(list(tmp_path.rglob("*")))
        del added, late
        gc.collect()
        assert len(list(tmp_path.rglob("*"))) < files
    assert (contents(server, url), server.copies()) == (original, set())


def test_tables_without_transactions_are_forked(mariadb, tmp_path):  # noqa: F811
    mariadb.create("plain", "CREATE TABLE t (a TEXT, b TEXT) ENGINE=MyISAM", "INSERT INTO t VALUES ('x', '')")
    url = f"mariadb+pymysql://root@/plain?unix_socket={mariadb.folder}/socket"
    with closing(open_database(url, tmp_path)) as storage:
        copy = storage.open(storage.first)
        with Client(mariadb.url(copy.placeholders["database.name"])) as app:
            app("UPDATE t SET a = '', b = 'x'")
            assert summary(copy.capture(), storage.first) == [("t", False, True), ("t", True, False)]
            copy.restore(storage.first)
            assert app("SELECT * FROM t") == [("x", "")]


def test_only_a_dead_owners_databases_are_dropped(server, tmp_path):
    url = server.create("owned")
    server.as_root(f"CREATE DATABASE {(lookalike := 'foreclick_' + 'a' * 22 + '_1')}")

    def kill_an_owner(workspace):
        before = server.copies()
        with subprocess.Popen([sys.executable, "-c", OWNER, url, workspace], stdout=subprocess.PIPE) as owner:
            owner.stdout.readline()
            owner.kill()
        assert server.copies() > before

    with closing(open_database(url, tmp_path / "living")) as living:
        living.open(living.first)
        kept = server.copies()
        kill_an_owner(tmp_path / "watched")
        words, variables = cleanup_command(url, tmp_path / "watched")
        assert "p%40ss" not in str(words)
        subprocess.run(words, env=os.environ | variables, check=True)
        assert server.copies() == kept
        kill_an_owner(tmp_path / "unwatched")
        open_database(url, tmp_path / "next").close()
        assert server.copies() == kept
    assert server.copies() == {lookalike}
    server.as_root(f"DROP DATABASE {lookalike}")


def test_errors_give_the_fix_and_no_password(server, tmp_path):
    url = server.create("guarded")
    if server.scheme == "postgresql":
        server.as_root(f"CREATE ROLE weak LOGIN PASSWORD '{PASSWORD}'")
        grant = 'ALTER ROLE "weak" CREATEDB;'
    else:
        server.as_root(f"CREATE USER weak IDENTIFIED BY '{PASSWORD}'", "GRANT ALL ON guarded.* TO weak")
        grant = r"GRANT ALL ON `foreclick\_%`.* TO 'weak'@'%';"
    for wrong, fix in {
        url.replace("p%40ss", "p%40ss2"): "Correct the user and password",
        url.replace("guarded", "absent"): "the name at the end of `database`",
        f"{url}?host={tmp_path}/none": "Start it",
        server.url("guarded", "weak"): grant,
        f"{server.scheme}://app:{PASSWORD}@/guarded": "percent-encode",
        server.url(""): "names no database",
    }.items():
        with pytest.raises(ForeclickError) as caught, closing(open_database(wrong, tmp_path)) as storage:
            storage.open(storage.first)
        assert fix in str(caught.value)
        assert not any(part in str(caught.value) for part in ("p@ss", "p%40ss", "w:rd"))


def test_the_difference_of_two_tables_is_that_of_their_multisets():
    chance = random.Random(0)
    for _ in range(20):
        lines = [b"%d" % number for number in range(chance.choice([3, 5000]))]
        old, new = (chance.choices(lines, k=chance.choice([0, 5, 4500])) for _ in range(2))
        removed, added = map(Counter, difference(old, new))
        assert (removed, added) == (Counter(old) - Counter(new), Counter(new) - Counter(old))


def test_a_copys_url_differs_only_in_its_name(monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "secret")
    address = DatabaseAddress.parse("postgres+psycopg://a%20b@%2Frun%2FPg:6000/x?dbname=real&sslmode=disable")
    assert (address.name, address.socket) == ("real", "/run/Pg/.s.PGSQL.6000")
    assert address.placeholders("copy") == {
        "database": "postgres+psycopg://a%20b@%2Frun%2FPg:6000/copy?sslmode=disable",
        "database.name": "copy",
        "database.host": "/run/Pg",
        "database.port": "6000",
        "database.user": "a b",
        "database.password": "secret",
    }
