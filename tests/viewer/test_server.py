"""What the viewer serves and refuses, and what an export leaves on disk."""

import re
import shutil
import sqlite3
from contextlib import closing
from html import unescape
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from support.site import sample_store
from support.viewing import serving

from foreclick import ForeclickError, export_view
from foreclick.viewer import export, pages


def ask(url, path, method="GET", **headers):
    """The path goes as it is, which most clients would tidy."""
    connection = HTTPConnection(urlsplit(url).netloc, timeout=60)
    connection.request(method, path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def test_it_answers_only_to_loopbacks_names(viewer):
    assert viewer.startswith("http://127.0.0.1:")
    for host in ("localhost", f"localhost:{urlsplit(viewer).port}", "[::1]:1"):
        assert ask(viewer, "/", Host=host)[0] == 200
    for host in ("rebound.test", "127.0.0.1.rebound.test", "localhost@rebound.test", ""):
        assert ask(viewer, "/", Host=host)[0] == 421


def test_another_site_cannot_drive_the_playground(viewer):
    assert ask(viewer, "/playground?site=shop", "POST", Origin="http://other.test")[0] == 403
    assert ask(viewer, "/episodes", "DELETE")[0] == 405
    _, said = ask(viewer, "/playground?site=http://other.test", "POST", Origin=viewer.rstrip("/"))
    assert "opens only the arena" in said


@pytest.mark.parametrize(
    "path",
    [
        "/store.sqlite",
        "/../M/foreclick.json",
        "/static/../server.py",
        "/static/%2e%2e%2fserver.py",
        "/result?id=../../M/foreclick",
        "/image?id=../store.sqlite",
        "/episode?id=1&step=99",
        "/episode?id=%27",
        f"/episode?id={'9' * 30}",
        "/point?id=%00",
        "/compare?a=1",
    ],
)
def test_what_the_store_does_not_have_is_a_page_that_says_so(viewer, path):
    status, said = ask(viewer, path)
    assert (status, "This cannot be shown" in said) == (404, True)


def test_a_damaged_result_is_named_and_a_link_out_of_the_store_is_not_followed(measured, tmp_path):
    results = shutil.copytree(measured / "S", tmp_path / "S") / "results"
    curve = next(results.glob("curve-*"))
    curve.symlink_to(curve.rename(tmp_path / "outside.json"))
    (results / "broken.json").write_text("{")
    with serving(tmp_path / "S") as url:
        status, said = ask(url, "/")
    assert status == 200
    assert "broken.json is damaged" in said
    assert "Matching accuracy" in said
    assert "tuned" not in said


def test_a_link_into_the_unread_part_of_a_large_store_waits_for_it(tmp_path):
    sample_store(tmp_path, 1500).close()
    with serving(tmp_path) as url:
        status, said = ask(url, "/episode?id=1500")
    assert (status, "walk-1499" in said) == (200, True)


def files_of(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_an_export_keeps_to_its_limit_and_has_no_dead_link(measured, tmp_path):
    made = export_view(measured / "S", tmp_path, limit=3)
    assert (made.episodes, made.decision_points) == (3, 3)
    assert made.left_out > 100
    for page in tmp_path.rglob("*.html"):
        html = page.read_text()
        assert str(measured) not in html
        for link in re.findall(r'<[^<>]* (?:href|src|action)="([^"]*)"', html):
            assert (page.parent / unescape(link)).is_file()


def test_an_interrupted_export_goes_on_where_it_stopped(measured, tmp_path, monkeypatch):
    whole = export_view(measured / "S", tmp_path / "whole", limit=2)
    render, written = pages.Viewer.page, []

    def page(*arguments):
        written.append(arguments)
        if len(written) == 20:
            raise ForeclickError("Stopped.")
        return render(*arguments)

    monkeypatch.setattr(export.Viewer, "page", page)
    with pytest.raises(ForeclickError, match="Stopped"):
        export_view(measured / "S", tmp_path / "cut", limit=2)
    export_view(measured / "S", tmp_path / "cut", limit=2)
    assert len(written) == whole.pages + 1
    assert files_of(tmp_path / "cut") == files_of(Path(whole.index).parent)


def test_an_export_does_not_write_into_someone_elses_folder(measured, tmp_path):
    (tmp_path / "index.html").write_text("Mine")
    with pytest.raises(ForeclickError, match="is not empty"):
        export_view(measured / "S", tmp_path)
    assert (tmp_path / "index.html").read_text() == "Mine"


def test_odd_parameters_and_quotation_marks_change_nothing(viewer):
    for query in ("q=fetch&self=1&view=x", "q=%22Fetch%22"):
        status, said = ask(viewer, f"/search?{query}")
        assert (status, "for order x49" in said) == (200, True)


def test_a_damaged_episode_is_left_out_and_counted(tmp_path):
    sample_store(tmp_path, 5).close()
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as db, db:
        db.execute("UPDATE observations SET tree = x'00' WHERE id = (SELECT max(id) FROM observations)")
    with serving(tmp_path) as url:
        status, said = ask(url, "/")
    assert (status, "The store is damaged" in said) == (200, True)
