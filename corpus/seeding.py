"""Run an app as its `site.toml` says, fill in its forms, and save who is signed in."""

import json
import os
import re
import shlex
import signal
import socket
import subprocess
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx
import lxml.html
import psutil

START_SECONDS = 300


def settings(folder: Path) -> dict[str, Any]:
    return tomllib.loads((folder / "site.toml").read_text())


def environment(folder: Path, port: int = 0) -> dict[str, str]:
    """The `env` table of `site.toml`, filled in, for running the app's own tools on its state."""
    return {name: _fill(value, folder, port) for name, value in settings(folder).get("env", {}).items()}


@contextmanager
def running(folder: Path) -> Iterator[httpx.Client]:
    """Run the app on the folder's own state. The client keeps cookies and follows redirects."""
    print("  seeding", flush=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = settings(folder)["command"]
    if isinstance(command, str):
        words = ["sh", "-c", _fill(command, folder, port, shlex.quote)]
    else:
        words = [_fill(word, folder, port) for word in command]
    env, address = os.environ | environment(folder, port), f"http://127.0.0.1:{port}"
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(words, cwd=folder, env=env, stdout=log, stderr=log, start_new_session=True) as app,
        httpx.Client(base_url=address, follow_redirects=True, trust_env=False, timeout=120) as client,
    ):
        try:
            _wait_for_port(port, app)
            yield client
        except Exception as error:
            log.seek(0)
            error.add_note(f"The app's last output:\n{log.read().decode(errors='replace')[-3000:]}")
            raise
        finally:
            _stop(app)


def submit(client: httpx.Client, page: str, values: dict[str, Any]) -> httpx.Response:
    """Open a page, and post its first form that has all of these fields. The others keep their values."""
    shown = client.get(page)
    for form in lxml.html.fromstring(shown.content, base_url=str(shown.url)).forms:
        if set(values) <= set(form.xpath(".//*/@name")):
            data = dict(form.form_values()) | values
            answer = client.post(form.action or shown.url, data=data, headers={"Referer": str(shown.url)})
            return answer.raise_for_status()
    raise RuntimeError(f"{page} has no form with the fields {', '.join(values)}:\n{shown.text[-1500:]}")


def save_login(client: httpx.Client, folder: Path, proof: str) -> None:
    """Write the client's cookies to `login.json`. `proof` is on the start page only after signing in."""
    start = client.get(settings(folder).get("start", "/"))
    if proof not in start.text:
        raise RuntimeError(f"Signing in failed: {start.url} does not have {proof!r}:\n{start.text[-1500:]}")
    cookies = [
        {
            "name": cookie.name,
            "value": cookie.value,
            "domain": "127.0.0.1",
            "path": cookie.path,
            "expires": -1,
            "httpOnly": cookie.has_nonstandard_attr("HttpOnly"),
            "secure": False,
            "sameSite": "Lax",
        }
        for cookie in client.cookies.jar
    ]
    (folder / "login.json").write_text(json.dumps({"cookies": cookies, "origins": []}, indent=2))


def _fill(text: str, folder: Path, port: int, quote: Callable[[str], str] = str) -> str:
    site = settings(folder)
    values = {"port": port, "folder": folder, "state": folder / site.get("state", "state")}
    if url := site.get("database"):
        parts = urlsplit(url)
        values |= {"database": url, "database.name": parts.path[1:], "database.host": parts.hostname}
        values |= {"database.port": parts.port, "database.user": parts.username}
        values |= {"database.password": parts.password}
    return re.sub(r"\{([\w.]+)\}", lambda at: quote(str(values[at[1]])) if at[1] in values else at[0], text)


def _wait_for_port(port: int, app: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while app.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    raise RuntimeError("The app did not start.")


def _stop(app: subprocess.Popen[bytes]) -> None:
    """Let the app finish its writes, then end whatever is left of it."""
    members = []
    with suppress(psutil.NoSuchProcess):
        members = [psutil.Process(app.pid), *psutil.Process(app.pid).children(recursive=True)]
    with suppress(ProcessLookupError):
        os.killpg(app.pid, signal.SIGTERM)
    for member in psutil.wait_procs(members, timeout=10)[1]:
        with suppress(psutil.NoSuchProcess):
            member.kill()
