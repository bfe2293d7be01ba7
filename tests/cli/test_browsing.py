"""`explore`, `login` and `doctor`, as a user runs them."""

import asyncio
import json
import os
import pty
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.web import Web, redirect

from foreclick.browser.login import Cookie, Login, Origin, read_login, signed_in_state, state_of
from foreclick.store import StoreFolder

FORECLICK = Path(sys.executable).with_name("foreclick")
PATIENCE = 300
NO_DISPLAY = {"DISPLAY": "", "WAYLAND_DISPLAY": ""}


@contextmanager
def started(folder, command, stdin=subprocess.DEVNULL, **environment):
    with subprocess.Popen(
        [FORECLICK, *command.split()],
        cwd=folder,
        env=os.environ | environment,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        # A test run in the background would hand down an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def ended(process, status=0):
    out, err = process.communicate(timeout=PATIENCE)
    assert "Traceback" not in err
    assert process.returncode == status, err
    return out, err


def run(folder, command, status=0, **environment):
    with started(folder, command, **environment) as process:
        return ended(process, status)


@pytest.fixture
def web():
    with Web() as server:
        yield server


def test_exploring_resumes_after_a_kill_and_after_ctrl_c(web, tmp_path):
    reached = threading.Event()
    web.serve("<title>Home</title><a href=/hall>Hall</a> <a href=/shed>Shed</a>", "/")
    web.serve("<title>Shed</title>", "/shed")
    web.serve("<title>Hall</title><a href=/attic>Attic</a>", "/hall")
    web.serve(lambda _: reached.set() or (web.closing.wait() and "Late"), "/attic")
    command = f"explore {web.url} --store S --rate 1000 --timeout 120"
    for stop, status in [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)]:
        reached.clear()
        with started(tmp_path, command) as process:
            assert reached.wait(PATIENCE)
            process.send_signal(stop)
            _, err = ended(process, status)
    assert "Going on from 2 recorded actions" in err
    assert "What was written is kept" in err

    web.serve("<title>Attic</title>", "/attic")
    web.serve("<title>Never asked for again</title>", "/shed")
    report = json.loads(run(tmp_path, f"{command} --budget 3 --json")[0])
    assert (report["actions"], report["new_actions"], report["stopped"]) == (3, 1, "budget")
    with StoreFolder(tmp_path / "S") as store:
        ends = [each.steps[-1].observation.parsed.title for each in store.trajectories()]
    assert sorted(ends) == ["Attic", "Hall", "Shed"]

    web.requests.clear()
    assert "3 actions on 127.0.0.1" in run(tmp_path, f"{command} --budget 3")[0]
    assert web.requests == []


def test_a_failing_reset_command_is_explained(web, tmp_path):
    assert "reset command failed with status 1" in run(tmp_path, f"explore {web.url} --reset false", 1)[1]


@pytest.mark.parametrize("command", ["explore", "login"])
def test_a_url_without_a_scheme_is_explained(tmp_path, command):
    assert "must start with http://" in run(tmp_path, f"{command} example.com", 1)[1]


@pytest.fixture
def signing_in(web):
    """A site that signs its visitor in by way of another origin, and an event for when it has."""
    done = threading.Event()
    web.serve(redirect(f"{web.other_url}/provider"), "/")
    web.serve(redirect(f"{web.url}/back", **{"Set-Cookie": "provider=everywhere"}), "/provider")
    web.serve(redirect("/in", **{"Set-Cookie": "id=s3cret; HttpOnly"}), "/back")
    web.serve("<script>localStorage.token = 't0ken'; fetch('/done')</script>", "/in")
    web.serve(lambda _: done.set() or "", "/done")
    return done


def check_state(state, web):
    assert [(each.name, each.value, each.httpOnly) for each in state.cookies] == [("id", "s3cret", True)]
    assert [each.model_dump() for each in state.origins] == [
        {"origin": web.url, "localStorage": [{"name": "token", "value": "t0ken"}]}
    ]


def test_signing_in_may_lead_through_another_origin(web, signing_in):
    done = lambda: asyncio.to_thread(signing_in.wait, PATIENCE)  # noqa: E731
    check_state(asyncio.run(signed_in_state(web.url, done, headless=True)), web)


@pytest.fixture
def display():
    if not shutil.which("Xvfb"):
        pytest.skip("a window needs Xvfb")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


def test_login_saves_a_private_file_when_enter_is_pressed(web, signing_in, display, tmp_path):
    (file := tmp_path / "me.json").write_text(Login(cookies=[]).model_dump_json(indent=2))
    keyboard, terminal = pty.openpty()
    with started(tmp_path, f"login {web.url} --out me.json", terminal, DISPLAY=display) as process:
        assert signing_in.wait(PATIENCE)
        os.write(keyboard, b"\n")
        said = "".join(ended(process))
    os.close(keyboard), os.close(terminal)
    check_state(read_login(file), web)
    assert file.stat().st_mode & 0o777 == 0o600
    assert "s3cret" not in said
    assert "Not saved: localhost." in said


def test_login_refuses_a_file_of_the_users_before_it_opens_a_window(web, tmp_path):
    (file := tmp_path / "package.json").write_text('{"name": "mine"}')
    assert "package.json exists" in run(tmp_path, f"login {web.url} --out package.json", 1)[1]
    assert (file.read_text(), web.requests) == ('{"name": "mine"}', [])


@pytest.mark.parametrize(
    ("urls", "cookies", "origins"),
    [
        (["https://app.shop.test/in"], "app.shop.test .shop.test", "https://app.shop.test"),
        (["http://shop.test"], ".shop.test shop.test www.shop.test", "https://www.shop.test"),
        (["https://myshop.test", "https://id.test"], ".id.test", "https://id.test"),
        (["http://[::1]:81"], "[::1]", ""),
    ],
)
def test_login_keeps_the_state_of_the_site_and_of_named_origins_alone(urls, cookies, origins):
    domains = "app.shop.test .shop.test shop.test www.shop.test sso.shop.test .id.test [::1]"
    places = "app.shop.test www.shop.test sso.shop.test app.shop.test:8443 id.test"
    whole = Login(
        cookies=[Cookie(name="a", value="b", domain=each) for each in domains.split()],
        origins=[Origin(origin=f"https://{each}") for each in places.split()],
    )
    kept = state_of(whole, urls)
    assert [each.domain for each in kept.cookies] == cookies.split()
    assert [each.origin for each in kept.origins] == origins.split()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize(
    ("flags", "environment", "message"),
    [
        ("", NO_DISPLAY, "no display"),
        ("", {"DISPLAY": "unused"}, "needs a terminal"),
        ("--out .", {}, "cannot be written"),
    ],
)
def test_login_says_what_it_lacks(web, tmp_path, flags, environment, message):
    assert message in run(tmp_path, f"login {web.url} {flags}", 1, **environment)[1]
    assert list(tmp_path.iterdir()) == []


def test_doctor_passes_when_only_optional_things_are_missing(tmp_path):
    report = json.loads(run(tmp_path, "doctor --json", HF_HUB_CACHE=str(tmp_path))[0])
    checks = {check["name"]: check for check in report["checks"]}
    assert report["ready"]
    assert checks["Chromium"]["present"]
    assert not checks["Encoder model"]["present"]
    assert all(check["present"] or check["fix"] for check in checks.values())


@pytest.mark.parametrize(("program", "problem"), [("false", "did not start"), ("./none", "is not a program")])
def test_doctor_fails_without_a_chromium_that_starts(tmp_path, program, problem):
    out, _ = run(tmp_path, "doctor", 1, FORECLICK_CHROMIUM=program)
    assert out.startswith("MISSING  Chromium")
    assert problem in out
    assert "apt install chromium" in out
