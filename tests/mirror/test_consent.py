"""What is asked of a source, and what is refused."""

import json
from itertools import pairwise

import pytest
from support.notebook import Notebook

import foreclick
from foreclick.mirror import source as sources
from foreclick.mirror.capture.crawler import SourceReader


@pytest.fixture
def app():
    with Notebook() as running:
        yield running


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"authorized": False}, "--authorized"),
        ({"rate": 0}, "rate"),
        ({"scope": "/docs/"}, "scope"),
        ({"allow": "cdn"}, "http://"),
    ],
)
def test_nothing_is_sent_or_made_without_proper_options(app, tmp_path, options, message):
    with pytest.raises(foreclick.ForeclickError, match=message):
        foreclick.mirror_site(app.url, tmp_path / "M", **{"authorized": True} | options)
    assert (app.requests, list(tmp_path.iterdir())) == ([], [])


def test_a_folder_with_other_files_and_an_expired_login_are_refused(app, tmp_path):
    (login := tmp_path / "old.json").write_text('{"cookies": []}')
    with pytest.raises(foreclick.ForeclickError, match="not empty"):
        foreclick.mirror_site(app.url, tmp_path, authorized=True)
    with pytest.raises(foreclick.ForeclickError, match="Sign in again"):
        foreclick.mirror_site(app.url, tmp_path / "M", authorized=True, login=login)


def test_requests_keep_their_distance(app, monkeypatch):
    now, sent = [100.0], []
    monkeypatch.setattr(
        sources,
        "time",
        type("Clock", (), {"monotonic": lambda: now[0], "sleep": lambda s: now.append(now.pop() + s)}),
    )
    source = sources.Source(sources.CrawlPolicy(url=app.url, rate=2))
    for _ in range(3):
        source.get("/")
        sent.append(now[0])
    assert [later - earlier for earlier, later in pairwise(sent)] == [0.5, 0.5]


def test_it_only_reads_what_its_tasks_need_and_resumes(app, tmp_path, monkeypatch):
    task = {
        "id": "a",
        "goal": "Read Golden ferry.",
        "start": f"{app.url}/",
        "checks": [{"kind": "impossible"}],
    }
    (tmp_path / "tasks.jsonl").write_text(json.dumps(task))
    options = {
        "authorized": True,
        "login": app.login(tmp_path),
        "rate": 9999,
        "new_tasks": 0,
        "tasks": tmp_path / "tasks.jsonl",
    }
    reply = SourceReader.reply

    def interrupted(reader, address, *rest):
        if address == "/notes/20":
            raise KeyboardInterrupt
        return reply(reader, address, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SourceReader, "reply", interrupted)
        foreclick.mirror_site(app.url, tmp_path / "M", **options)
    report = foreclick.mirror_site(app.url, tmp_path / "M", **options)
    assert [len(app.asked(each)) for each in ("/new", "/notes/20", "/notes/19")] == [1, 1, 0]
    assert (app.writes, report.gaps["POST /new Save"], report.findings.failed) == (
        [],
        "writes are not allowed",
        0,
    )


def test_drift_names_what_changed_went_and_came(app, made, tmp_path):
    app.notes[12][1] = "It has fallen down."
    app.notes[30] = app.notes.pop(11)
    found = foreclick.mirror_drift(
        made.folder, authorized=True, url=app.url, login=app.login(tmp_path), rate=9999
    )
    assert ("/notes/12" in found.changed, "/notes/13" in found.changed) == (True, False)
    assert (set(found.gone), found.new_links, app.writes) == (
        {"/notes/11", "/notes/11/edit"},
        ["/notes/30"],
        [],
    )


def test_a_blind_comparison_shows_each_shared_state(made, whole_copy, tmp_path):
    count = foreclick.blind_comparison(made.folder, whole_copy, tmp_path / "blind.html")
    assert (tmp_path / "blind.html").read_text().count("<img") == 3 * count == 3 * made.report.states


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("mirror.json", '{"format": 99}', "Upgrade"),
        ("site/rules.json", '{"writes": [{}]}', "writes.0.name"),
        ("site/recorded.sqlite", "x" * 999, "damaged"),
    ],
)
def test_a_newer_or_damaged_mirror_is_named(copy, file, content, message):
    (copy / file).write_text(content)
    with foreclick.Arena() as arena, pytest.raises(foreclick.ForeclickError, match=message):
        arena.url(str(copy))
