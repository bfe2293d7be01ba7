"""Whole runs, after which every file that was written is searched for the secrets."""

import json
import os
import sqlite3
import zlib
from contextlib import closing, suppress
from pathlib import Path

import pytest
from support.chat_server import ChatServer
from support.web import Web

import foreclick
from foreclick.core.errors import ActionError, ForeclickError
from foreclick.core.grammar import parse_action
from foreclick.core.tasks import Task
from foreclick.safety.task_secrets import fill_placeholders
from foreclick.store import StoreFolder
from foreclick.suites.files import read_tasks

pytestmark = pytest.mark.usefixtures("with_kept_chromium")
CARD, CODE, CVC, PASSWORD = "4000056655665556", "918273", "737", "made-up-heron"
SESSION, KEY = "c00k1e-made-up-0a1b2c3d", "sk-" + "Ab3dEf6hIj9kLm2nOp5qRs8t"
CHECKOUT = f"""<form action=/paid><input aria-label=A name=a autocomplete=cc-number>
<input aria-label=B name=b autocomplete=cc-csc><input aria-label=C name=c autocomplete=one-time-code>
<button>Go on</button></form><a href="/feed/{SESSION}">Feed</a><p>{KEY} belongs to ann@example.com"""
SIGN_IN = "<form action=/paid><input type=password aria-label=Key name=k></form>"


@pytest.fixture
def web(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    umask = os.umask(0o022)
    with Web() as server:
        server.serve(lambda request: f"<h1>Got {request.query.get('k', '')} for a Boeing 737</h1>", "/paid")
        yield server
    os.umask(umask)


def task_file(start, **fields):
    row = {"id": "t", "goal": "Go on.", "start": start, "checks": [{"kind": "page", "shows": ["Got"]}]}
    Path("tasks.jsonl").write_text(json.dumps(row | fields))
    return "tasks.jsonl"


def written(*folders):
    """All bytes in these folders, and each compressed cell of a store."""
    found = [file.read_bytes() for each in folders for file in Path(each).rglob("*") if file.is_file()]
    with closing(sqlite3.connect("S/store.sqlite")) as db:
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            for cell in (cell for row in db.execute(f"SELECT * FROM {table}") for cell in row):
                with suppress(TypeError, zlib.error):
                    found.append(zlib.decompress(cell))
    return b"\n".join(found).decode(errors="replace")


class Script:
    def __init__(self, *actions):
        self._actions = actions

    async def act(self, context):
        self.goal = context.goal
        return self._actions[len(context.history)]


def test_no_secret_is_stored_cached_or_shown_on_a_page(web):
    cookie = {"name": "s", "value": SESSION, "domain": "127.0.0.1"}
    Path("login.json").write_text(json.dumps({"cookies": [cookie]}))
    goal = f"Pay with {CARD} ({CVC}). If asked, use the password {PASSWORD}."
    tasks = task_file(web.serve(CHECKOUT), goal=goal, login="login.json")
    actions = [f"fill('2', '{CARD}')", f"fill('3', '{CVC}')", f"fill('4', '{CODE}')", "click('5')", "stop()"]
    with ChatServer(f"Thought: I have {CARD} and {CODE}.\nAction: {each}" for each in actions) as model:
        role = f'model = "mock"\nbase_url = "{model.url}"\ncache = "cache"'
        Path("foreclick.toml").write_text(f"[models.policy]\n{role}")
        reports = [foreclick.run(tasks, "S", policy="llm") for _ in range(2)]
    assert [each.success for each in reports] == [1, 1]
    assert len(model.requests) == len(actions)  # The second run resumed.
    assert web.asked("/paid")[0].query == {"a": CARD, "b": CVC, "c": CODE}

    secrets, kept = (CARD, CODE, PASSWORD, SESSION, KEY, f"={CVC}", f"({CVC})"), written("S", "cache")
    pages = "".join(request.text.partition("<page")[2] for request in model.requests)
    for text in (kept, pages, repr(reports)):
        assert [each for each in secrets if each in text] == []
    for text in (kept, pages):
        assert "ann@example.com" in text
        assert "Boeing 737" in text
    assert PASSWORD in model.requests[0].text
    files = [path for each in ("S", "cache") for path in Path(each).rglob("*") if path.is_file()]
    assert len(files) > len(actions)
    assert {path.stat().st_mode & 0o077 for path in (*files, Path("S"))} == {0}


def test_a_task_hands_over_a_secret_that_the_agent_never_sees(web, monkeypatch):
    tasks = task_file(web.serve(SIGN_IN), secrets={"password": {"env": "SHOP_PASSWORD"}})
    policy = Script("fill('2', '{{password}}', press_enter=True)", "stop()")
    with pytest.raises(ForeclickError, match="Set SHOP_PASSWORD"):
        foreclick.run(tasks, "S", policy=policy)
    for password in ("mistyped-9", PASSWORD):  # Another value is another task.
        monkeypatch.setenv("SHOP_PASSWORD", password)
        assert foreclick.run(tasks, "S", policy=policy).success == 1
    assert policy.goal == "Go on.\nWhere the password is asked for, type {{password}}."
    assert [each.same_end for each in foreclick.replay("S").episodes] == [True]
    assert [each.query["k"] for each in web.asked("/paid")] == ["mistyped-9", PASSWORD, PASSWORD]
    assert PASSWORD not in written("S")


@pytest.mark.parametrize(("typed", "passed"), [(PASSWORD, 1), ("made-up-otter", 0)])
def test_a_check_that_names_a_secret_tells_it_from_another_of_its_length(web, typed, passed):
    checks = [{"kind": "page", "shows": [f"Got {PASSWORD}"]}]
    tasks = task_file(web.serve(SIGN_IN), checks=checks, secrets={"key": PASSWORD})
    policy = Script(f"fill('2', '{typed}', press_enter=True)", "stop()")
    reports = [foreclick.run(tasks, "S", policy=policy) for _ in range(2)]
    reports += foreclick.score("S"), foreclick.score("S", tasks=tasks)
    assert [each.success for each in reports] == [passed] * 4
    assert "made-up-" not in written("S") + repr(reports)
    task_file(read_tasks(tasks)[0].start, checks=[{"kind": "page", "hides": [typed]}])
    assert foreclick.score("S", tasks=tasks).unscored == 1


def test_a_policy_s_exception_does_not_quote_the_password(web, caplog):
    class Failing:
        async def act(self, context):
            raise ValueError(context.goal)

    tasks = task_file(web.serve(SIGN_IN), goal=f"Sign in with the password {PASSWORD}")
    said = repr(foreclick.run(tasks, "S", policy=Failing())) + caplog.text + written("S")
    assert "ValueError('Sign in with the password" in said
    assert PASSWORD not in said


def test_a_secret_is_typed_only_on_a_site_that_its_task_names():
    fields = {"id": "t", "goal": "Go", "checks": [{"kind": "impossible"}], "secrets": {"pin": "4821"}}
    task, action = (
        Task(**fields, start=["https://shop.test/"], allow=["*"]),
        parse_action("fill('1', '{{pin}}')"),
    )
    assert fill_placeholders(action, task, "https://www.shop.test/in").text == "4821"
    assert fill_placeholders(goto := parse_action("goto('/?{{pin}}')"), task, "https://shop.test/") == goto
    with pytest.raises(ActionError, match="only on a site that the task names"):
        fill_placeholders(action, task, "https://other.test/")


@pytest.mark.parametrize(
    "secrets", [{"a b": PASSWORD}, {"key": {"value": PASSWORD}}, [PASSWORD], {"key": ""}]
)
def test_a_mistake_in_a_task_s_secrets_is_named_without_quoting_one(web, secrets):
    with pytest.raises(ForeclickError, match="line 1: `secrets") as raised:
        read_tasks(task_file(web.url, secrets=secrets))
    assert PASSWORD not in str(raised.value)


def test_a_writer_makes_an_older_store_private_and_leaves_its_folder(web):
    Path("S").mkdir()
    StoreFolder("S", create=True).close()
    (file := Path("S/store.sqlite")).chmod(0o644)
    StoreFolder("S", create=True).close()
    assert (file.stat().st_mode & 0o777, Path("S").stat().st_mode & 0o777) == (0o600, 0o755)
