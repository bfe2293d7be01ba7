"""Commands, task files and mirrors on a site that is behind a password, a proxy and its own certificate."""

import json
import pickle
from contextlib import closing
from urllib.parse import quote

import pytest
from support.staging import (
    ACCOUNT,
    PASSWORD,
    PROXY_PASSWORD,
    Proxy,
    basic,
    locked,
    locked_by_digest,
    self_signed,
)
from typer.main import get_command
from typer.testing import CliRunner

import foreclick
from foreclick import ForeclickError, Task
from foreclick.cli import app
from foreclick.core.access import read_access
from foreclick.improvement.tasks import CycleTasks, TaskFinder
from foreclick.mirror.source import Blocked, CrawlPolicy, Source
from foreclick.safety.consent import Consent
from foreclick.servers.mcp.limits import McpLimits
from foreclick.store import StoreFolder
from foreclick.store.episodes import task_version

SPELLINGS = (PASSWORD, quote(PASSWORD), basic(ACCOUNT)[6:], PROXY_PASSWORD)
ECHO = locked(lambda request: f"<h1>Staging</h1><p>{request.headers['authorization']} {PASSWORD}</p>")
FIELDS = {"id": "t", "goal": "Look.", "checks": [{"kind": "page", "shows": ["Staging"]}]}


def command(*words, **variables):
    result = CliRunner().invoke(app, list(map(str, words)), env=variables, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def leaks(text):
    return [each for each in SPELLINGS if each in text]


def test_every_command_that_takes_a_login_or_a_reset_takes_the_three():
    flags = {name: {each.opts[0] for each in own.params} for name, own in get_command(app).commands.items()}
    opening = {name for name in flags if flags[name] & {"--login", "--reset"}} | {"login"}
    three = {"--http-credentials", "--proxy", "--ignore-https-errors"}
    assert {name for name in flags if three <= flags[name]} == opening


def test_a_stored_task_has_no_password_and_yet_resumes_and_replays(web, tmp_path):
    file, store = tmp_path / "tasks.json", tmp_path / "store"
    with Proxy(web) as proxy:
        fields = FIELDS | {"start": web.serve(ECHO), "proxy": proxy.settings}
        file.write_text(json.dumps(fields | {"http_credentials": ACCOUNT}))
        assert foreclick.run(file, store, policy="idle").success == 1
        asked = len(proxy.offered)
        file.write_text(json.dumps(fields | {"http_credentials": ACCOUNT | {"password": "a new one"}}))
        assert (foreclick.run(file, store, policy="idle").success, len(proxy.offered)) == (1, asked)
        flags = ("--http-credentials", "mira", "--proxy", proxy.url.replace("//", "//porter@"))
        passwords = {"FORECLICK_HTTP_PASSWORD": PASSWORD, "FORECLICK_PROXY_PASSWORD": PROXY_PASSWORD}
        assert "the same end" in command("replay", store, *flags, **passwords)
    with StoreFolder(store) as kept:
        [episode] = kept.episode_headings()
        tree = kept.trajectory(episode.trajectory).steps[0].observation.tree
    assert (episode.task.http_credentials[0].is_withheld, "Basic •" in tree) == (True, True)
    assert (
        leaks(tree + "".join(each.read_text("latin-1") for each in store.rglob("*") if each.is_file())) == []
    )


def test_a_task_keeps_its_password_only_in_memory_and_an_old_task_its_version():
    plain = Task(**FIELDS, start="http://127.0.0.1:8/")
    task = Task(**FIELDS, start=plain.start, http_credentials=ACCOUNT, proxy="porter:shy%23otter:7@gate.test")
    assert task_version(plain) == "7d6e82ea" != task_version(task)
    assert leaks(repr(task) + task.model_dump_json()) == []
    assert pickle.loads(pickle.dumps(task)).proxy.plain_password == PROXY_PASSWORD  # As a worker gets it.
    saved = CycleTasks.model_validate_json(CycleTasks(tasks=[task]).model_dump_json())
    assert TaskFinder(None, None, [task], None, None, None).with_passwords(saved).tasks == (task,)
    with pytest.raises(ValueError, match="username") as failure:
        Task(**FIELDS, start=plain.start, http_credentials={"password": PASSWORD})
    assert leaks(str(failure.value)) == []


def test_an_mcp_client_cannot_choose_who_gets_the_password():
    consent = Consent(access=read_access(ACCOUNT, None, False))
    limits = McpLimits("http://127.0.0.1:8/", ["http://127.0.0.1:9"], consent=consent)
    [credentials] = limits.options("http://127.0.0.1:9/")["http_credentials"]
    assert credentials.origin == "http://127.0.0.1:8"
    with pytest.raises(ForeclickError, match="are for one site"):
        McpLimits(consent=consent)


def test_a_mirrors_client_gets_in_as_the_browser_does_and_keeps_no_password(tmp_path):
    with self_signed(tmp_path) as site, Proxy(site) as proxy:
        url = site.serve(ECHO, "/")
        site.serve(locked("\nUser-agent: *\nDisallow: /private"), "/robots.txt")
        site.serve(locked_by_digest("<h1>Vault</h1>"), "/vault")
        site.serve(locked("theirs"), "/theirs.css")
        access = {"http_credentials": ACCOUNT, "proxy": proxy.settings, "ignore_https_errors": True}
        for wrong, problem in [
            ({"ignore_https_errors": False}, "--ignore-https-errors"),
            ({"proxy": {"server": proxy.url}}, r"\(407\)\. Give them in `proxy`"),
            ({"http_credentials": None}, r"\(401\)\. Give them as `http_credentials`"),
            ({"http_credentials": ACCOUNT | {"password": "not-this-one"}}, "refused the user name"),
        ]:
            with pytest.raises(ForeclickError, match=problem):
                foreclick.mirror_site(url, tmp_path / "mirror", authorized=True, rate=1000, **access | wrong)
        policy = CrawlPolicy(url=url, allow=[site.other_url], rate=1000, access=read_access(**access))
        with closing(Source(policy)) as source:
            home = source.get("/").body.decode()
            assert ("Staging" in home, leaks(home), b"Vault" in source.get("/vault").body) == (True, [], True)
            assert source.get(f"{next(iter(source._others))}/theirs.css").status == 401
            with pytest.raises(Blocked, match=r"robots\.txt disallows it"):
                source.get("/private")
    assert [each.headers.get("authorization") for each in site.asked("/theirs.css")] == [None]
    assert set(proxy.passed) == {"CONNECT"}
