"""Snapshots of a folder, and how two of them differ."""

import os
import random
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from foreclick.core.errors import ForeclickError
from foreclick.sites.command.folder import Folder
from foreclick.sites.command.workspace import Workspace


@pytest.fixture
def workspace():
    with closing(Workspace()) as made:
        yield made
    assert not made.path.exists()


def content_of(root):
    return {
        str(path.relative_to(root)): (path.read_bytes(), path.stat().st_mtime_ns) if path.is_file() else None
        for path in root.rglob("*")
    }


def root_of(copy):
    return Path(copy.placeholders["state"])


def rows(file, query):
    with closing(sqlite3.connect(file)) as db:
        return db.execute(query).fetchall()


def test_any_snapshot_comes_back_in_a_folder_that_held_another(tmp_path, workspace):
    folder, chance, taken = Folder(tmp_path, workspace), random.Random(0), []
    copy = folder.open(folder.first)
    for number in range(60):
        path = root_of(copy).joinpath(*chance.choices(["a", "a-journal", "é b"], k=chance.randint(1, 3)))
        if chance.random() < 0.7 and (file := next(filter(Path.is_file, (path, *path.parents)), None)):
            file.unlink()
        if path.is_dir():
            shutil.rmtree(path)
        elif not any(each.is_file() for each in path.parents):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{number:02}")
        taken.append((copy.capture(), content_of(root_of(copy))))
        assert copy.capture() is taken[-1][0]
    for snapshot, content in chance.sample(taken, len(taken)):
        (root_of(copy) / "stray").touch()
        copy.close()
        copy = folder.open(snapshot)
        assert content_of(root_of(copy)) == content
    assert not list(tmp_path.iterdir())
    del taken, snapshot
    assert len(list(folder.contents.iterdir())) == sum(each is not None for each in content.values())


def test_a_link_never_leads_a_write_back_to_the_original(tmp_path, workspace):
    (state := tmp_path / "state").mkdir()
    for file in (state / "real", tmp_path / "theme"):
        file.write_text("first")
    (state / "absolute").symlink_to(state / "real")
    (state / "outward").symlink_to("../theme")
    os.mkfifo(state / "pipe")
    folder = Folder(state, workspace)
    root = root_of(folder.open(folder.first))
    (root / "absolute").write_text("second")
    assert [each.read_text() for each in (state / "real", root / "real", root / "outward")] == [
        "first",
        "second",
        "first",
    ]


def test_one_database_file_is_a_state_and_is_never_caught_within_a_transaction(tmp_path, workspace):
    with closing(sqlite3.connect(tmp_path / "app.db")) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (0), (0)")
    (tmp_path / "beside").touch()
    folder, stop = Folder(tmp_path / "app.db", workspace), threading.Event()
    copy = folder.open(folder.first)

    def write():
        with closing(sqlite3.connect(root_of(copy))) as db:
            while not stop.wait(0.02):
                with db:
                    db.execute("UPDATE t SET n = n + 1 WHERE rowid = 1")
                    db.execute("UPDATE t SET n = n - 1 WHERE rowid = 2")

    (writer := threading.Thread(target=write)).start()
    try:
        seen = set()
        while len(seen) < 5:
            other = folder.open(copy.capture())
            [(total, most)] = rows(root_of(other), "SELECT sum(n), max(n) FROM t")
            assert total == 0
            assert not (root_of(other).parent / "beside").exists()
            seen.add(most)
            other.close()
    finally:
        stop.set()
        writer.join()


def test_changes_are_rows_of_a_database_and_lines_of_a_text(tmp_path, workspace):
    with closing(sqlite3.connect(tmp_path / "data")) as db:
        db.executescript(
            """CREATE TABLE "a ""b" (id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE, picture BLOB);
            INSERT INTO "a ""b" VALUES (1, 'tea', NULL), (2, 'salt', NULL), (3, 'kept', NULL);
            CREATE TABLE tags (name); INSERT INTO tags VALUES ('x'), ('y'), ('y');
            CREATE TABLE pairs (k PRIMARY KEY, v) WITHOUT ROWID;
            CREATE VIRTUAL TABLE words USING fts5(w, content='');"""
        )
    (tmp_path / "page.txt").write_text("one\ntwo\n")
    (tmp_path / "all.json").write_text('{"hits": 1, "notes": ["a"]}')
    (tmp_path / "same").write_text("same")
    folder = Folder(tmp_path, workspace)
    root = root_of(copy := folder.open(folder.first))
    with closing(sqlite3.connect(root / "data")) as db:
        db.executescript(
            """UPDATE "a ""b" SET name = 'TEA' WHERE id = 1; DELETE FROM "a ""b" WHERE id = 2;
            DELETE FROM tags; INSERT INTO tags VALUES ('y'), ('x');
            INSERT INTO pairs VALUES ('k', 9e999); INSERT INTO words VALUES ('tea');"""
        )
    (root / "page.txt").write_text("one\nthree\n")
    (root / "all.json").write_text('{"hits": 2, "notes": ["a"]}')
    (root / "same").write_text("same")
    changes = copy.capture().changes_since(folder.first)
    assert [(each.file, each.before["text"], each.after["text"]) for each in changes if each.file] == [
        ("all.json", '{"hits": 1,', '{"hits": 2,'),
        ("page.txt", "two\n", "three\n"),
    ]
    assert [(each.table, each.before, each.after) for each in changes if each.table] == [
        ('a "b', {"id": 1, "name": "tea", "picture": None}, {"id": 1, "name": "TEA", "picture": None}),
        ('a "b', {"id": 2, "name": "salt", "picture": None}, None),
        ("pairs", None, {"k": "k", "v": "inf"}),
        ("tags", {"name": "y"}, None),
    ]


def test_a_new_order_and_an_edit_anywhere_in_a_long_file_are_seen(tmp_path, workspace):
    lines = [f"{number},{'x' * 50}\n" for number in range(100_000)]
    (tmp_path / "long.csv").write_text("".join(lines))
    (tmp_path / "list.json").write_text('["a","b","c","d"]')
    folder = Folder(tmp_path, workspace)
    root = root_of(copy := folder.open(folder.first))
    (root / "long.csv").write_text("".join([*lines[:500], "new\n", *lines[501:]]))
    (root / "list.json").write_text('["a","c","b","d"]')
    texts = [(each.before["text"], each.after["text"]) for each in copy.capture().changes_since(folder.first)]
    assert texts == [('"b","c",', '"c","b",'), (lines[500], "new\n")]


def test_a_state_whose_settings_name_its_own_path_is_refused(tmp_path, workspace):
    (tmp_path / "app.ini").write_text(f"database = {tmp_path}/app.db")
    with pytest.raises(ForeclickError, match=r"app\.ini, so a copy could write there"):
        Folder(tmp_path, workspace)
