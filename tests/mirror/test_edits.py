"""What the user has written in a mirror's folder stays when the same command is given again."""

import json

import pytest
from support.notebook import Notebook

import foreclick
from foreclick.mirror.build import BUILT, build, prepare_for_edits
from foreclick.mirror.evidence import Capture, Ignored, TaskRow


@pytest.mark.parametrize("has_notes", [True, False])
def test_rows_that_were_added_edited_or_deleted_stay_so(copy, tmp_path, has_notes):
    first, second, *others = (file := copy / "tasks.jsonl").read_text().splitlines()
    edited = json.dumps(json.loads(first) | {"goal": "Do it my way."})
    own = '{"id": "mine",   "goal": "Päivää", "start": ".", "checks": [{"kind": "impossible"}]}'
    file.write_text("\n".join([own, edited, *others]))
    with Capture(copy, writable=True) as capture:
        for row in () if has_notes else capture.notes(TaskRow):
            capture.forget(TaskRow, row.key)
    with Notebook() as app:
        options = {"login": app.login(tmp_path), "rate": 9999, "new_tasks": 5}
        foreclick.mirror_site(app.url, copy, authorized=True, **options)
    assert file.read_text().splitlines() == [*[second] * (not has_notes), *others[:-1], own, edited]


@pytest.mark.parametrize("has_record", [True, False])
def test_edited_rules_outlast_a_build_from_more_evidence(copy, has_record):
    rules = json.loads((file := copy / "site/rules.json").read_text())
    rules.setdefault("ignored", {})["/mine"] = ["ref"]
    rules["writes"][0]["location"] = "/mine"
    dropped = rules["writes"].pop()
    file.write_text(json.dumps(rules))
    if not has_record:
        (copy / BUILT).unlink()
    with Capture(copy, writable=True) as capture:
        prepare_for_edits(copy, capture)
        capture.note(Ignored(key="new", shape="/new", name="from", changes_nothing=True))
        build(copy, capture)
        assert json.loads(file.read_text()) == rules | {"ignored": rules["ignored"] | {"/new": ["from"]}}
        build(copy, capture, keeps_edits=False)
    assert (dropped in json.loads(file.read_text())["writes"], "/mine" in file.read_text()) == (True, False)


@pytest.mark.parametrize("name", ["report.html", "contract.json", "site/rules.json"])
def test_an_edit_that_cannot_be_kept_is_refused_before_any_request(copy, tmp_path, name):
    (copy / name).write_text("Mine")
    with Notebook() as app, pytest.raises(foreclick.ForeclickError, match=name):
        foreclick.mirror_site(app.url, copy, authorized=True, login=app.login(tmp_path))
    assert (app.requests, (copy / name).read_text()) == ([], "Mine")
