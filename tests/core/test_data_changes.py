"""A step's changes: their summary, their bounds, and how they follow from a site's cumulative ones."""

import random

from foreclick import Change, Changes
from foreclick.core.data_changes import changes_from_json, changes_since, changes_to_json


def row(table, before, after):
    return Change(table=table, before=before, after=after)


def file(path):
    return Change(table="", file=path, before=None, after={"size": 1})


def test_the_summary_names_tables_files_and_columns():
    user = row("users", {"id": 1, "email": "a", "age": 3}, {"id": 1, "email": "b", "age": 3})
    changes = Changes.of([user, file("pages/a.txt"), *(row("products", {"id": n}, None) for n in range(14))])
    assert str(changes) == (
        "deletes 14 rows of products; adds 1 file (pages/a.txt); updates 1 row of users (email)"
    )
    assert (len(changes.deleted), changes.added, changes.changed) == (14, (file("pages/a.txt"),), (user,))
    assert changes_from_json(changes_to_json(changes)) == changes
    assert (bool(changes), bool(Changes()), str(Changes())) == (True, False, "no changes")


def test_a_large_change_is_cut_and_its_counts_stay_true():
    long = row("pages", {"body": "x" * 5000 + " old"}, {"body": "x" * 5000 + " new" + "y" * 5000})
    changes = Changes.of([*(row("logs", {"id": n}, None) for n in range(3000)), long])
    assert (len(changes), changes.total) == (200, 3001)
    assert str(changes) == "deletes 3,000 rows of logs; updates 1 row of pages (body)"
    [kept] = changes.changed
    assert kept.before["body"].endswith(" old") and " new" in kept.after["body"]
    assert len(kept.after["body"]) == 1000
    files = Changes.of([*(file(f"index/{n}") for n in range(9)), file("pages/a")])
    assert str(files) == "adds 10 files (pages/a, index/0, index/1, index/2, index/3 and 5 more)"
    tables = (row(f"table_{n}" * 30, None, {"id": 1}) for n in range(500))
    summary = str(Changes.of([*tables, *(file(f"f{n}") for n in range(50))]))
    assert summary.startswith("adds 50 files (f0 and 49 more); ")
    assert summary.endswith(" more changes") and len(summary) < 700


def test_a_steps_changes_follow_from_the_cumulative_ones():
    def between(old, new):
        keys = sorted(old.keys() | new.keys())
        return [row("t", old.get(key), new.get(key)) for key in keys if old.get(key) != new.get(key)]

    chance = random.Random(0)
    for _ in range(300):
        first, earlier, now = (
            {key: {"id": key, "n": chance.randrange(3)} for key in range(5) if chance.random() < 0.6}
            for _ in range(3)
        )
        found = changes_since(between(first, earlier), between(first, now))
        assert sorted(map(repr, found)) == sorted(map(repr, between(earlier, now)))
    twice = [row("t", None, {"text": "hi"})] * 2
    assert changes_since(twice[:1], twice) == twice[:1]
