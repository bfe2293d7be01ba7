"""The path of a `site.toml` in the commands that take a site."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from browser.driving import act, click
from support.patience import PatientBrowser

import foreclick
from foreclick.gym import ArenaEnv
from foreclick.servers.mcp.limits import McpLimits
from foreclick.servers.mcp.session import McpSession
from foreclick.sites.command import pool

pytestmark = pytest.mark.usefixtures("with_kept_chromium")
GOAL = "Note tea"


@pytest.fixture
def file(site_file, monkeypatch):
    """The app is signed in to as Bo, and stamps each note with a random key."""
    monkeypatch.setattr(pool, "MOST_SPARES", 1)
    file = site_file(more='login = "login.json"')
    with closing(sqlite3.connect(file.parent / "data/app.db")) as db:
        db.executescript(
            """CREATE TABLE xq (key, name, at); INSERT INTO xq VALUES ('k3y0fthisv1s1tor', 'Bo', 0);
            ALTER TABLE notes ADD COLUMN mark; CREATE TRIGGER marking AFTER INSERT ON notes
            BEGIN UPDATE notes SET mark = hex(randomblob(16)) WHERE id = new.id; END"""
        )
    cookies = [{"name": "key", "value": "k3y0fthisv1s1tor", "domain": "localhost"}]
    file.with_name("login.json").write_text(json.dumps({"cookies": cookies}))
    tasks = (
        {"id": name, "goal": GOAL, "start": "site.toml", "checks": [{"kind": "database", "rows": rows}]}
        for name, text in (("passes", "tea from Bo"), ("fails", "milk from Bo"))
        if (rows := {"table": "notes", "where": {"text": text}})
    )
    file.with_name("tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    return file


def next_action(tree):
    field = next(each for each, node in zip(tree.ids, tree.nodes, strict=True) if node.role == "textbox")
    return "stop()" if "tea" in str(tree.nodes) else f"fill('{field}', 'tea', press_enter=True)"


class Writer:
    async def act(self, context):
        return next_action(context.observation.parsed)


def test_a_run_resumes_and_is_replayed_but_not_from_a_file_that_came_with_the_store(file, tmp_path):
    tasks, store = file.with_name("tasks.jsonl"), tmp_path / "store"
    for _ in range(2):
        foreclick.run(tasks, store, policy=Writer(), concurrency=2)
    with foreclick.Store(store) as opened:
        assert len(list(opened.trajectories())) == 2
    [again] = foreclick.replay(store, only=["passes"]).episodes
    assert (again.same_end, again.differs_at, again.problem) == (True, None, "")

    # To this user, a file with other content is a stranger's.
    shutil.copy(file, own := tmp_path / "own")
    file.write_text(file.read_text().replace('command = "', 'command = "touch started; '))
    refused = [
        foreclick.replay(store).episodes[0].problem,
        foreclick.blame(store, finisher="idle").episodes[0].note,
    ]
    assert all("you have not started that file" in each for each in refused)
    assert not file.with_name("started").exists()
    shutil.copy(own, file)
    [blamed] = foreclick.blame(store, finisher="idle").episodes
    assert not blamed.note.startswith(("site:", "replay:", "fork:"))


def test_gymnasium_starts_signed_in(file):
    with closing(ArenaEnv(str(file.with_name("tasks.jsonl")), only="passes")) as env:
        env.step(next_action(foreclick.Observation(env.reset()[0]["tree"]).parsed))
        assert env.step("stop()")[1] == 1


@pytest.mark.anyio
async def test_mcp_opens_only_the_persons_app_and_check_site_takes_it(file, tmp_path):
    (link := tmp_path / "site.toml").symlink_to(file)
    async with PatientBrowser() as browser:
        session = McpSession(browser, foreclick.load_world_model("rules"), McpLimits(str(file)))
        with pytest.raises(foreclick.ForeclickError, match="only the person"):
            await session.open(str(link))
        assert "About" in await session.open("app/about")
        tree = foreclick.Observation((await session.open("app")).partition("\n\n")[2]).parsed
        [tried] = await session.preview([next_action(tree)], True, "")
        assert tried.writes and "adds 1 row of notes" in tried.prediction
        assert "Hello Bo" in (shown := await session.observe()) and "tea" not in shown
        await session.close()

        async def write(page, text):
            await act(page, "fill", "Note", text)
            await click(page, "Add")

        async def read(page, _):
            return (await page.observe()).tree

        assert await foreclick.check_site(browser, str(file), write, read, forks=2) == []
