import json
import sys
from pathlib import Path

import pytest

NOTES_APP = Path(__file__).parents[1] / "support/notes_app.py"
ADDED = {"kind": "database", "rows": {"table": "notes", "change": "insert"}}


@pytest.fixture(scope="session")
def task_file(tmp_path_factory):
    """Two tasks on a `site.toml`: to add exactly one note, and to answer with a word that no page has."""
    (folder := tmp_path_factory.mktemp("notes")).joinpath("data").mkdir()
    command = f"{sys.executable} -S {NOTES_APP} {{port}} {{state}}"
    (folder / "site.toml").write_text(f'command = "{command}"\nstate = "data"\n')
    tasks = [
        {"id": "add", "goal": "Add a note.", "checks": [ADDED], "max_steps": 6},
        {"id": "word", "goal": "Say the word.", "checks": [{"kind": "exact", "value": "quince"}]},
    ]
    file = folder / "tasks.jsonl"
    file.write_text("".join(json.dumps(each | {"start": "site.toml"}) + "\n" for each in tasks))
    return file
