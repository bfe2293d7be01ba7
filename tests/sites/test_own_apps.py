"""An app from a `site.toml`, in the real browser."""

import asyncio
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil
import pytest
from browser.driving import act, click
from support.databases import Client, postgres  # noqa: F401
from support.patience import PatientBrowser

import foreclick
from foreclick.sites.command import pool
from foreclick.sites.command.leftovers import MARKER
from foreclick.sites.command.process import KEEPER
from foreclick.sites.command.workspace import Workspace

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def few_spares(monkeypatch):
    monkeypatch.setattr(pool, "MOST_SPARES", 2)


@pytest.fixture
async def own(with_kept_chromium):
    """A browser whose apps stop with the test."""
    async with PatientBrowser() as browser:
        yield browser


def notes(seen):
    texts = [node.name for node in seen.parsed.nodes if node.role == "StaticText"]
    return [each for each in texts if not each.startswith("Hello")]


async def add(page, text):
    await act(page, "fill", "Note", text)
    return await click(page, "Add")


def bytes_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*")}


def processes_in(folder):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] * (str(folder) in " ".join(process.cmdline()))
    return found


def until(is_done):
    deadline = time.monotonic() + 60
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.02)


async def test_every_way_of_writing_stays_in_its_fork(own, site_file):
    file = site_file(*["nobody"] * (os.geteuid() == 0))
    for path in [file.parent / "data", *file.parent.glob("data/*")] * (os.geteuid() == 0):
        os.chown(path, 65534, 65534)
    before = bytes_of(file.parent / "data")
    async with own.browse(file) as page:
        assert not (await click(page, "Sign in", "Home")).changes
        seen = await add(page, "first")
        assert notes(seen) == ["seeded", "first from Ada"]
        assert {each.table or each.file for each in seen.changes} == {"notes", "last.txt"}
        for name, text in {"Go": "by link", "Save": "by script", "Send": "by socket"}.items():
            async with page.fork() as fork:
                assert [each.after["text"] for each in (await click(fork, name)).changes] == [text]
                async with fork.fork() as deeper:
                    assert notes(await add(deeper, "more")) == [
                        "seeded",
                        "first from Ada",
                        text,
                        "more from Ada",
                    ]
        async with page.fork() as fork:
            await add(page, "later")
            assert notes(await click(fork, "About", "Home")) == ["seeded", "first from Ada"]
        assert notes(await page.reset()) == ["seeded"]
    assert bytes_of(file.parent / "data") == before


async def test_forks_share_a_server_until_sixteen_write_at_once(own, site_file, monkeypatch):
    monkeypatch.setattr(pool.ServerPool, "start_ahead", lambda _: None)
    async with own.browse(site_file()) as page, AsyncExitStack() as stack:
        forks = [await stack.enter_async_context(page.fork()) for _ in range(16)]
        [site] = own.arena._own.sites.values()
        assert len(site.app._servers) <= 2
        written = await asyncio.gather(*(add(fork, f"n{at}") for at, fork in enumerate(forks)))
        assert list(map(notes, written)) == [["seeded", f"n{at} from stranger"] for at in range(16)]
        assert notes(await click(page, "About", "Home")) == ["seeded"]


async def test_a_fork_that_was_made_ahead_is_used_only_while_it_equals_its_parent(own, site_file):
    async with own.browse(site_file()) as page:
        await act(page, "fill", "Note", "typed")
        for is_ready in (False, False, True):
            ready = page._forks._next and await page._forks._next[0]
            async with page.fork() as fork:
                assert (fork._visit is ready) == is_ready
                assert notes(await click(fork, "Add")) == ["seeded", "typed from stranger"]
        await (await page._forks._next[0]).profile.tab.top.evaluate("document.querySelector('li').remove()")
        async with page.fork() as fork:
            assert await fork.observe() == await page.observe()
        await click(page, "Add")
        assert not page._forks._next
        async with page.fork() as fork:
            assert notes(await fork.observe()) == ["seeded", "typed from stranger"]


async def test_a_session_in_memory_and_a_late_save_reach_the_fork(own, site_file):
    async with own.browse(site_file("memory", "late")) as page:
        async with page.fork() as fork:
            assert "notes" in str((await click(fork, "Go")).changes)
        await click(page, "Badge", "About")
        async with page.fork() as fork:
            assert "Hello Cy" in (await click(fork, "Home")).tree
        await page.reset()
        await click(page, "Sign in")  # The page that follows is the same for a stranger.
        async with page.fork() as fork:
            await click(fork, "Home")
            assert notes(await add(fork, "mine")) == ["seeded", "mine from Ada"]


async def test_a_page_keeps_the_server_whose_token_it_has(own, site_file, monkeypatch):
    monkeypatch.setattr(pool.ServerPool, "start_ahead", lambda _: None)
    async with own.browse(site_file("token")) as page:
        async with page.fork() as fork:
            assert notes(await add(fork, "a")) == ["seeded", "a from stranger"]
        assert notes(await add(page, "b")) == ["seeded", "b from stranger"]
        [site] = own.arena._own.sites.values()
        monkeypatch.undo()
        site.expect_no_pauses()
        site._loop.call_soon_threadsafe(site._pool.start_ahead)
        async with page.fork() as fork:  # No spare is started on its data, so it must get a server by asking.
            assert notes(await fork.observe()) == ["seeded", "b from stranger"]


async def test_a_task_starts_signed_in_and_checks_the_data(own, site_file):
    file = site_file(more='login = "login.json"\nstart = "about"')
    script = "CREATE TABLE xq (key, name, at); INSERT INTO xq VALUES ('k3y0fthisv1s1tor', 'Bo', 0)"
    with closing(sqlite3.connect(file.parent / "data/app.db")) as db:
        db.executescript(script)
    cookies = [{"name": "key", "value": "k3y0fthisv1s1tor", "domain": "staging.example.com"}]
    file.with_name("login.json").write_text(json.dumps({"cookies": cookies}))
    checks = [
        {"kind": "database", "rows": {"table": "notes", "where": {"text": "tea from Bo"}}},
        {"kind": "url", "any_of": ["app/"]},
    ]
    (tasks := file.with_name("tasks.jsonl")).write_text(
        json.dumps({"id": 1, "goal": "Note tea", "start": "site.toml/", "checks": checks})
    )
    async with own.episode(*foreclick.load_tasks(tasks)) as episode:
        assert not (await episode.grade()).passed
        await add(episode.page, "tea")
        assert (await episode.grade()).passed


ON_POSTGRES = """import sys, pg8000.native, http.server, os
db = pg8000.native.Connection("app", port=int(sys.argv[2]), database=sys.argv[3], password=os.environ["KEY"])
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\\r\\nContent-Type: text/html\\r\\n\\r\\n")
        self.wfile.write(b"<form method=post><button>Add</button></form>")
        self.wfile.write(b"<p>%d rows" % db.run("SELECT count(*) FROM things")[0][0])
    def do_POST(self):
        db.run("INSERT INTO things DEFAULT VALUES")
        self.wfile.write(b"HTTP/1.0 303 OK\\r\\nLocation: /\\r\\n\\r\\n")
http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()"""


async def test_an_app_on_a_database_server(tmp_path, postgres):  # noqa: F811
    url = postgres.create("own_app", "CREATE TABLE things (id serial PRIMARY KEY)")
    (tmp_path / "app.py").write_text(ON_POSTGRES)
    words = json.dumps([sys.executable, "app.py", "{port}", "{database.port}", "{database.name}"])
    (file := tmp_path / "site.toml").write_text(
        f'command = {words}\ndatabase = "{url}"\nenv.KEY = "{{database.password}}"'
    )
    async with PatientBrowser() as browser, browser.browse(file) as page:
        await click(page, "Add")
        async with page.fork() as fork:
            seen = await click(fork, "Add")
            assert (notes(seen), [each.after for each in seen.changes]) == (["2 rows"], [{"id": 2}])
        assert notes(await click(page, "Add")) == ["2 rows"]
    with Client(url) as run:
        assert (run("SELECT * FROM things"), postgres.copies()) == ([], set())


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("no-such-program {port} {state}", ["no-such-program", "Install the program"]),
        (
            "seq 99; echo No key $API_TOKEN at {state} for {port} >&2; exit 3",
            ["status 3", "99\n  No key *** at", "by hand"],
        ),
    ],
)
def test_an_app_that_does_not_start_gives_its_last_lines(tmp_path, command, said):
    (tmp_path / "data").mkdir()
    (file := tmp_path / "site.toml").write_text(
        f'command = "{command}"\nstate = "data"\nenv.API_TOKEN = "hunter2"'
    )
    with pytest.raises(foreclick.ForeclickError) as error, foreclick.Arena() as arena:
        arena.url(str(file))
    assert [each for each in (*said, str(file)) if each not in str(error.value)] == []
    assert "\n  1\n" not in str(error.value)


@pytest.mark.parametrize("user", [os.geteuid(), *[65534] * (os.geteuid() == 0)])
def test_a_path_in_the_apps_code_cannot_write_to_the_users_own_state(user):
    as_user = {"user": user} if user else {}
    if subprocess.run(["unshare", "-rm" if user else "-m", "true"], **as_user).returncode:
        pytest.skip("This system gives the user no mount namespace.")
    with TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        keeper = shutil.copy(KEEPER, folder)
        (state := Path(folder, "data")).mkdir()
        state.chmod(0o777)
        script = f"echo a > {state}/a; echo b > b; id -u > ../user"
        python = shutil.which("python3", path="/usr/bin") or sys.executable  # Ours may be root's alone.
        words = [python, keeper, "0", state, "sh", "-c", script]
        with subprocess.Popen(
            words, cwd=state, stdin=subprocess.PIPE, stderr=subprocess.PIPE, **as_user
        ) as app:
            assert app.stderr.read().count(b"Read-only file system") == 2
        assert not list(state.iterdir()) and Path(folder, "user").read_text() == f"{user}\n"
        (state / "ours").touch()


@pytest.mark.parametrize("killed", ["owner", "keepers", "all"])
def test_nothing_outlives_a_kill(site_file, tmp_path, monkeypatch, killed):
    (temporary := tmp_path / "tmp").mkdir()
    words = [sys.executable, "-m", "foreclick", "serve", site_file("child")]
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": str(temporary)}
    ) as owner:
        url = owner.stdout.readline().strip()
        assert "a from stranger" in httpx.post(f"{url}add", data={"text": "a"}, follow_redirects=True).text
        assert httpx.get(url, headers={"Host": "example.com:1"}).status_code == 421
        ours = psutil.Process(owner.pid).children(recursive=True)
        assert any(MARKER not in each.environ() for each in ours if "sleep" in each.name())
        helpers = psutil.Process(owner.pid).children()
        keepers = [each for each in helpers if each.name() != "sh"]
        for process in [*{"owner": [], "keepers": keepers, "all": helpers}[killed], owner]:
            process.send_signal(signal.SIGKILL)
    if killed == "all":
        assert processes_in(temporary)
        monkeypatch.setattr("tempfile.tempdir", str(temporary))
        Workspace().close()  # As any start does.
    until(lambda: not list(temporary.iterdir()))
    until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in ours))
