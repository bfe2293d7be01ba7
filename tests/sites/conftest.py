import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

NOTES_APP = Path(__file__).parents[1] / "support/notes_app.py"


@pytest.fixture
def site_file(tmp_path):
    """Make a `site.toml` for the notes app in some modes. Its one note lies in a WAL that was left open."""

    def make(*modes, more=""):
        (folder := tmp_path / "my app's").mkdir()
        (state := folder / "data").mkdir()
        with closing(sqlite3.connect(tmp_path / "app.db", isolation_level=None)) as db:
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT, views INTEGER DEFAULT 0)")
            db.execute("INSERT INTO notes (text) VALUES ('seeded')")
            for file in tmp_path.glob("app.db*"):
                (state / file.name).write_bytes(file.read_bytes())
        command = f"{sys.executable} -S {NOTES_APP} {{port}} '{{state}}' {' '.join(modes)}"
        (file := folder / "site.toml").write_text(f'command = "{command}"\nstate = "data"\n{more}')
        return file

    return make
