"""Defects that are planted in a good mirror, and how they are mended."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest
from support.chat_server import ChatServer
from support.notebook import Notebook

import foreclick
from foreclick.mirror.evidence import Capture, PageCapture
from foreclick.mirror.page_capture import describe_state
from foreclick.mirror.verify.__main__ import verify


def in_sql(statement, file="site/recorded.sqlite"):
    def plant(folder):
        with closing(sqlite3.connect(folder / file)) as db, db:
            assert db.execute(statement).rowcount

    return plant


def in_rules(change):
    def plant(folder):
        rules = json.loads((file := folder / "site/rules.json").read_text())
        change(rules, {each["name"]: each for each in rules["writes"]})
        file.write_text(json.dumps(rules))

    return plant


def rewritten(address, old, new):
    return in_sql(f"UPDATE replies SET body = replace(body, '{old}', '{new}') WHERE address = '{address}'")


DEFECTS = {
    "a page is missing": (in_sql("DELETE FROM replies WHERE address = '/notes/15'"), "page", "/notes/15"),
    "a text is wrong": (rewritten("/notes/16", "metres", "miles"), "page", "/notes/16"),
    "a link leads elsewhere": (rewritten("/notes/17", "17/edit", "18/edit"), "page", "/notes/17"),
    "a style is wrong": (rewritten("/app.css?v=7", "teal", "red"), "state", "/new"),
    "a script is broken": (rewritten("/app.js", "fold.onclick", "fold.x"), "state", "click Help"),
    "a list lacks a new record": (
        in_rules(lambda _, w: w["new-save"].update(variants=[], listed={})),
        "workflow",
        "/new",
    ),
    "an edit does nothing": (
        in_rules(lambda _, w: w["notes-edit-save"].update(variants=[], record=None)),
        "workflow",
        "edit",
    ),
    "a deleted page stays": (
        in_rules(lambda _, w: w["notes-delete-delete"].update(record=None)),
        "workflow",
        "delete",
    ),
    "a form leads elsewhere": (
        in_rules(lambda _, w: w["notes-edit-save"].update(location="/shop", lands_on="/shop")),
        "workflow",
        "edit",
    ),
    "a search finds too little": (in_sql("DELETE FROM records WHERE rowid > 1"), "search", "q="),
    "a page is made up": (
        in_rules(lambda rules, _: rules.setdefault("ignored", {}).update({"/": ["page"]})),
        "promise",
        "past the end",
    ),
}


@pytest.mark.parametrize("defect", DEFECTS)
def test_a_planted_defect_is_caught(request, defect):
    plant, kind, name = DEFECTS[defect]
    plant(copy := request.getfixturevalue("whole_copy" if kind == "state" else "copy"))
    with Capture(copy) as capture:  # The browser's part takes longest.
        states = [each.key for each in capture.notes(PageCapture) if name in describe_state(each)]
    contract = json.loads((copy / "contract.json").read_text())
    (copy / "contract.json").write_text(json.dumps(contract | {"states": states}))
    failed = asyncio.run(verify(copy)).failed
    assert any(each.kind == kind and name in each.name for each in failed), failed


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"at": "//p["}, "no XPath"),
        ({"value": "${{titel}}"}, "titel"),
        ({"value": "${{title|up}}"}, "filter"),
    ],
)
def test_a_slip_in_an_edited_rule_is_named(copy, change, message):
    in_rules(lambda _, writes: writes["new-save"]["variants"][0][0].update(change))(copy)
    with foreclick.Arena() as arena, pytest.raises(foreclick.ForeclickError, match=f"at `writes.*{message}"):
        arena.url(str(copy))


def test_a_damaged_site_is_made_again_without_its_source(copy):
    good = (file := copy / "site/rules.json").read_bytes()
    file.write_bytes(good[:99])
    assert (foreclick.verify_mirror(copy, rebuild=True).failed, file.read_bytes()) == (0, good)


def again(folder, **options):
    with Notebook() as app:
        options |= {"login": app.login(folder.parent), "rate": 9999, "new_tasks": 0}
        return foreclick.mirror_site(app.url, folder, authorized=True, allow_writes=True, **options), app


def test_repair_uses_the_evidence_and_recapture_asks_for_what_it_lacks(whole_copy):
    with Capture(copy := whole_copy, writable=True) as capture:  # One state is enough to ask for the cart.
        for each in capture.notes(PageCapture):
            if each.moves or not each.address.startswith("/shop"):
                capture.forget(PageCapture, each.key)
    DEFECTS["a text is wrong"][0](copy)
    for file in ("site/recorded.sqlite", "evidence.sqlite"):
        in_sql("DELETE FROM replies WHERE address = '/cart'", file)(copy)
    assert {each.remedy for each in asyncio.run(verify(copy)).failed} == {"repair", "recapture"}
    report, app = again(copy)
    assert (report.rounds[0] > 0, report.rounds[-1]) == (True, 0)
    assert (len(app.asked("/cart")), app.asked("/notes/16"), app.writes) == (1, [], [])


@pytest.mark.parametrize("is_right", [True, False])
def test_a_models_rule_is_kept_only_if_it_passes(copy, monkeypatch, is_right):
    from foreclick.mirror.build import writes

    rules = json.loads((copy / "site/rules.json").read_text())
    [right] = [each["variants"][0] for each in rules["writes"] if each["name"] == "notes-edit-save"]
    derived, change = writes.keep_confirmed, writes.record_change
    monkeypatch.setattr(writes, "record_change", lambda kind: None if "edit" in kind.path else change(kind))
    monkeypatch.setattr(
        writes,
        "keep_confirmed",
        lambda v, kind: () if any(e.kind == "fill" for e in v[0]) else derived(v, kind),
    )
    (copy / "contract.json").unlink()
    with ChatServer([f"<effects>{json.dumps(right if is_right else [])}</effects>"]) as model:
        report, _ = again(copy, model="m", base_url=model.url)
    assert "<failure>" in model.requests[0].text
    kept = json.loads((copy / "site/rules.json").read_text())["writes"]
    [basis] = [each.get("basis", "inferred") for each in kept if each["name"] == "notes-edit-save"]
    assert (report.findings.failed == 0, basis == "inferred") == (is_right, is_right)
