"""A step's changes are kept by the store, a merge, an export and an import."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pyarrow.parquet as pq
from support.viewing import HOME, page_of, path, stored

import foreclick
from foreclick import Change, Changes

USER = {"email": "ann@corp.example", "phone": "5550132", "password": "hunter22"}
CHANGES = Changes.of(
    [Change(table="users", before=None, after=USER)]
    + [Change(table="products", before={"id": n}, after=None) for n in range(300)]
)
SUMMARY = "deletes 300 rows of products; adds 1 row of users"


def read(store):
    with foreclick.Store(store) as opened:
        [trajectory] = opened.trajectories()
        changes = [step.observation.changes for step in trajectory.steps]
        assert [each.after.changes for each in opened.transitions()] == changes[1:]
    return changes


def test_changes_are_stored_merged_exported_imported_and_verified(tmp_path):
    done, idle = replace(page_of("Done"), changes=CHANGES), replace(HOME, changes=Changes())
    store = stored(tmp_path / "store", path("Go", HOME, "click('1')", done, "go_back()", idle))
    unknown, kept, none = read(store)
    assert (unknown, str(kept), none) == (None, SUMMARY, Changes())
    assert kept.added[0].after == USER | {"password": "••••••••"}

    foreclick.merge([store], tmp_path / "merged")
    assert read(tmp_path / "merged") == [unknown, kept, none]

    rows = pq.read_table(foreclick.export_parquet(store, tmp_path / "out").file).to_pylist()
    assert [each["changes_summary"] for each in rows] == [None, SUMMARY, "no changes"]
    steps = [{name: each[name] for name in ("axtree", "action", "changes")} for each in rows]
    (tmp_path / "in.jsonl").write_text(json.dumps({"steps": steps}))
    foreclick.import_jsonl(tmp_path / "in.jsonl", tmp_path / "imported")
    unknown, shared, none = read(tmp_path / "imported")
    assert (unknown, str(shared), none) == (None, SUMMARY, Changes())
    assert shared.added[0].after == {"email": "[email-1]", "phone": "[phone-1]", "password": "••••••••"}

    assert foreclick.verify_store(store).problems == []
    with closing(sqlite3.connect(store / "store.sqlite")) as db, db:
        db.execute("UPDATE data_changes SET record = x'00' WHERE number = 1")
    assert foreclick.verify_store(store).problems == ["data_changes: row 1 is damaged"]
