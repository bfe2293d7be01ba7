"""What every site gets from its host, shown on the smallest."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import psutil
import pytest
from support.web import Web

import foreclick
from foreclick.arena.catalogue import SITES
from foreclick.arena.host import seeds
from foreclick.sites.sqlite_diff import changes_between, open_database, track_changes


def status(url, **headers):
    try:
        with urlopen(Request(url, headers=headers)) as reply:
            return reply.status
    except HTTPError as error:
        return error.code


def test_a_diff_has_counted_changes_and_no_others():
    db = sqlite3.connect(":memory:")
    db.executescript(
        "CREATE TABLE post (id INTEGER PRIMARY KEY, title, views); CREATE TABLE tag (post, name);"
        "INSERT INTO post VALUES (1, 'a', 0), (2, 'b', 0), (3, 'c', 0);"
        "INSERT INTO tag VALUES (1, 'x'), (2, 'y')"
    )
    seed = track_changes(db.serialize(), {"post": ["id", "title"], "tag": ["post", "name"]})
    now = open_database(seed)
    now.executescript(
        "UPDATE post SET views = 9; UPDATE post SET title = 'B' WHERE id = 2; DELETE FROM post WHERE id = 3;"
        "INSERT INTO post VALUES (7, 'gone', 0); DELETE FROM post WHERE id = 7;"
        "DELETE FROM tag WHERE post = 1; INSERT INTO tag VALUES (1, 'x'), (1, 'z')"
    )
    assert [(each.before, each.after) for each in changes_between(open_database(seed), now)] == [
        ({"id": 2, "title": "b"}, {"id": 2, "title": "B"}),
        ({"id": 3, "title": "c"}, None),
        (None, {"post": 1, "name": "z"}),
    ]


@pytest.mark.anyio
async def test_a_site_answers_only_loopback_names_and_live_copies():
    with foreclick.Arena() as arena:
        url, site = arena.url("map"), arena.site("map")
        copy = await site.fork(None)
        assert status(url) == status(url, Cookie=f"foreclick-copy={copy}") == 200
        await site.discard(copy)
        assert status(url, Cookie=f"foreclick-copy={copy}") == 410
        with pytest.raises(foreclick.Unscored, match="has no copy"):
            await site.fork(copy)
        assert status(url, Host="rebound.example:80") == 421
        assert arena.place(f"{url}?q=1") == "map/?q=1"


@pytest.mark.anyio
async def test_a_site_that_dies_is_unscored_and_is_started_again():
    with foreclick.Arena() as arena:
        site, process = arena.site("map"), arena._apps.processes["map"]._process
        process.kill()
        process.wait()
        with pytest.raises(foreclick.Unscored, match="site: map has stopped"):
            await site.fork(None)
        assert status(arena.url("map")) == 200


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_served_site_stops_with_its_owner(ending):
    command = [sys.executable, "-m", "foreclick", "serve", "map"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as owner:
        url = owner.stdout.readline().strip()
        assert status(url) == 200
        if ending == signal.SIGTERM:
            port = url.split(":")[2].strip("/")
            second = subprocess.run([*command, "--port", port], capture_output=True, text=True)
            assert f"Port {port} cannot be used" in second.stderr
        hosts = psutil.Process(owner.pid).children()
        os.kill(owner.pid, ending)
    alive = psutil.wait_procs(hosts, timeout=3)[1]
    assert hosts and all(each.status() == psutil.STATUS_ZOMBIE for each in alive)


def test_only_an_edit_to_an_apps_content_builds_it_again(tmp_path, monkeypatch):
    shutil.copytree(seeds._PACKAGE / "arena", tmp_path / "arena", ignore=shutil.ignore_patterns("*.pyc"))
    shutil.copytree(seeds._PACKAGE / "sites", tmp_path / "sites")
    monkeypatch.setattr(seeds, "_PACKAGE", tmp_path)

    def rebuilds(file):
        before = seeds._version.__wrapped__("map")
        with (tmp_path / "arena" / file).open("a") as source:
            source.write("# An edit.\n")
        return seeds._version.__wrapped__("map") != before

    assert not any(map(rebuilds, ["map/tasks/lists.py", "templates.py", "shop/seed/gear.py"]))
    assert all(map(rebuilds, ["map/app/pages.py", "map/seed/tiles.py", "company.py"]))


@pytest.mark.parametrize("app", sorted({each.app for each in SITES.values()}))
def test_an_apps_package_imports_nothing_so_that_its_server_loads_no_task(app):
    assert "import " not in (seeds._PACKAGE / "arena" / app / "__init__.py").read_text()


def test_the_map_answers_odd_addresses(kept_apps):
    assert status(kept_apps.url("map/lists/")) == status(kept_apps.url("map/search?q=%FF&page=")) == 200
    for missing in ("nowhere", "place/999999999", f"place/{'9' * 5000}", "lists//1", "saved/0/edit"):
        assert status(kept_apps.url(f"map/{missing}")) == 404


def test_an_unknown_site_names_the_known_ones():
    with pytest.raises(foreclick.ForeclickError, match="Did you mean forum"):
        foreclick.Arena().url("forums")


@pytest.mark.anyio
async def test_an_episode_finds_nothing_of_the_last_in_a_reused_tab(browser):
    traces = "[document.cookie, localStorage.length, sessionStorage.length, window.name, history.length]"
    async with browser.browse("map") as page:
        tab, fresh = page._visit.profile.tab, await page.evaluate(traces)
        await page.step(f"goto({browser.arena.url('map/lists')!r})")
        await page.evaluate("document.cookie = localStorage.a = sessionStorage.a = window.name = 'a=b'")
    async with browser.browse("map") as page:
        assert page._visit.profile.tab is tab
        assert await page.evaluate(traces) == fresh


@pytest.mark.anyio
@pytest.mark.parametrize("site", SITES)
async def test_a_page_asks_nothing_of_another_origin_and_cannot(browser, site):
    asked = "performance.getEntriesByType('resource').map((each) => new URL(each.name).origin)"
    with Web() as web:
        async with browser.browse(site) as page:
            assert set(await page.evaluate(asked)) <= {await page.evaluate("location.origin")}
            attempt = f"fetch({web.url!r}, {{mode: 'no-cors'}}).then(() => 'sent', () => 'refused')"
            assert await page.evaluate(attempt) == "refused"
        assert not web.requests
