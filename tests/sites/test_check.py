"""`foreclick check`, on an app that is sound and on apps with one kind of fault each."""

import json
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import anyio
import pytest
from browser.driving import act

import foreclick
from foreclick.app_check import watcher, writes

pytestmark = pytest.mark.usefixtures("with_kept_chromium")
FAULTY_APP = Path(__file__).parents[1] / "support/faulty_app.py"


@pytest.fixture
def faulty(tmp_path):
    def make(*faults, cookie=""):
        (tmp_path / "data").mkdir(exist_ok=True)
        (tmp_path / "data/notes.txt").write_text("seeded\n")
        command = [sys.executable, "-S", str(FAULTY_APP), "{port}", "{state}", *faults]
        login = 'login = "login.json"' * bool(cookie)
        save_login(tmp_path, cookie)
        (file := tmp_path / "site.toml").write_text(
            f'command = {json.dumps(command)}\nstate = "data"\n{login}'
        )
        return file

    return make


def save_login(folder, value):
    cookies = [{"name": "key", "value": value, "domain": "localhost"}]
    (folder / "login.json").write_text(json.dumps({"cookies": cookies}))


def said(report, topic, status):
    return " ".join(f"{e.text} {e.fix}" for e in report.findings if (e.topic, e.status) == (topic, status))


def test_a_sound_app_has_everything_proved(site_file, monkeypatch):
    monkeypatch.setattr(writes, "_ACTIONS", 7)
    file = site_file(more='login = "login.json"')
    with closing(sqlite3.connect(file.parent / "data/app.db")) as db:
        db.executescript(
            "CREATE TABLE xq (key, name, at); INSERT INTO xq VALUES ('k3y0fthisv1s1tor', 'Bo', 0)"
        )
    save_login(file.parent, "k3y0fthisv1s1tor")
    report = foreclick.check_app(file)
    proved = ["starts", "copies", "login", "forks", "forks", "forks", "apart", "original"]
    assert [(e.topic, e.status) for e in report.findings] == [
        *((e, "proved") for e in proved),
        ("outside", "note"),
        ("outside", "proved"),
        ("noise", "note"),
    ]
    assert "on their page /" in said(report, "apart", "proved") and "trail.txt" in report.noise
    assert report.passed and report.start_seconds > 0 and report.memory_bytes > 1 << 20


def test_state_outside_is_named_and_then_nothing_is_written(faulty, tmp_path, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("outside")
    file = faulty("original", "redis=redis.sock", f"visits={elsewhere}/visits", "file=beside.txt")
    (tmp_path / "data/uploads").symlink_to(elsewhere)
    (settings := tmp_path / "data/app.ini").write_text(f"folder = {tmp_path}/data/files")
    assert "app.ini" in said(foreclick.check_app(file), "outside", "failed")
    settings.unlink()
    with socket.socket(socket.AF_UNIX) as cache:
        cache.bind(str(tmp_path / "redis.sock"))
        cache.listen(50)
        report = foreclick.check_app(file)
    failed = said(report, "outside", "failed")
    for name in (
        f"wrote {elsewhere}/visits,",
        "data/uploads (to",
        "Redis at",
        "data/notes.txt, in your",
    ):
        assert name in failed
    assert "pyc" not in failed and "app.log" not in failed and "app.log" in said(report, "outside", "note")
    assert said(report, "original", "proved") and (tmp_path / "data/notes.txt").read_text() == "seeded\n"
    assert said(report, "apart", "untried") and not (tmp_path / "beside.txt").exists()


def test_the_search_ends_at_the_first_write_to_a_file_outside(faulty, tmp_path):
    report = foreclick.check_app(faulty("file=beside.txt"))
    assert [e.text.split(",")[0] for e in report.findings if e.status == "failed"] == [
        f"The app wrote {tmp_path}/beside.txt"
    ]
    assert len((tmp_path / "beside.txt").read_text().splitlines()) == 1 and not said(
        report, "apart", "proved"
    )


def test_a_second_form_that_writes_outside_is_found(faulty, tmp_path):
    report = foreclick.check_app(faulty("second=beside.txt"))
    assert said(report, "apart", "proved") and f"{tmp_path}/beside.txt" in said(report, "outside", "failed")


def test_a_write_that_shows_in_another_copy_fails_though_nothing_was_watched(faulty, monkeypatch):
    kept = []

    class Service(BaseHTTPRequestHandler):
        def do_GET(self):
            kept.extend(filter(None, [self.rfile.read(int(self.headers["Content-Length"] or 0))]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + b" ".join(kept))

        do_POST = do_GET

    monkeypatch.setattr(watcher, "_can_report", lambda _: False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as service:
        threading.Thread(target=service.serve_forever, daemon=True).start()
        report = foreclick.check_app(faulty(f"service=http://127.0.0.1:{service.server_port}/"))
        service.shutdown()
    assert "left no change in its own copy" in said(report, "apart", "failed") and len(kept) == 1
    assert "could not be watched" in said(report, "outside", "untried") and not report.passed


@pytest.mark.parametrize(
    ("fault", "cookie", "advice"),
    [
        ("private", "0123456789abcdef", "sessions in memory"),
        ("guest", f"mara.{'f0' * 16}", "key at each start"),
    ],
)
def test_a_login_that_no_new_server_knows_gets_its_own_advice(faulty, fault, cookie, advice):
    report = foreclick.check_app(faulty(fault, cookie=cookie))
    assert advice in said(report, "login", "failed")
    assert "no write that could be found" in said(report, "apart", "untried")


def test_the_command_fails_an_app_that_runs_only_once(faulty):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "foreclick", "check", faulty(f"port={port}"), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    findings = json.loads(done.stdout)["findings"]
    assert (done.returncode, [e["status"] for e in findings[:3]]) == (1, ["proved", "failed", "untried"])
    assert "turn off any port but {port}" in findings[1]["text"]


@pytest.mark.anyio
async def test_browsing_explains_a_write_that_was_kept_from_the_users_own_state(faulty, tmp_path):
    if (await anyio.run_process(["unshare", "-rm", "true"], check=False)).returncode:
        pytest.skip("This system gives the user no mount namespace.")
    async with foreclick.browse(faulty("file=data/notes.txt")) as page:
        await act(page, "fill", "Note", "lost")
        with pytest.raises(foreclick.Unscored, match="may not write to your own `state`"):
            await act(page, "click", "Add")
    assert (tmp_path / "data/notes.txt").read_text() == "seeded\n"
