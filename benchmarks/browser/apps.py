"""Six real single-page apps, each seeded in a temporary folder and served on loopback.

`INSTALL` says how they get into a folder. None of their code is in this project.
"""

import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

INSTALL = """python -m venv FOLDER/py && FOLDER/py/bin/pip install optuna-dashboard jupyterlab mlflow radicale
npm install --prefix FOLDER/js tiddlywiki@5 node-red@4"""
TOPICS = ("Tea", "Rivers", "Bread", "Maps", "Clocks", "Bees", "Kites", "Salt")
START_SECONDS = 180

STUDIES = """import optuna
for seed, name in enumerate(("kettle", "oven", "mill")):
    sampler = optuna.samplers.RandomSampler(seed)
    study = optuna.create_study(study_name=name, storage="sqlite:///data.db", sampler=sampler)
    study.optimize(lambda trial: trial.suggest_float("x", -9, 9) ** 2 + trial.suggest_int("y", 0, 5), 12)"""
RUNS = """import mlflow
mlflow.set_tracking_uri("sqlite:///data.db")
for name in ("kettle", "oven"):
    mlflow.set_experiment(name)
    for size in range(4):
        with mlflow.start_run(run_name=f"size {size}"):
            mlflow.log_param("size", size), mlflow.log_metric("loss", 1 / (1 + size))"""


def tiddlywiki(tools: Path, data: Path, port: int) -> list:
    program = tools / "js/node_modules/.bin/tiddlywiki"
    subprocess.run([program, data, "--init", "server"], check=True, capture_output=True)
    (data / "tiddlers").mkdir(exist_ok=True)
    for topic, other in zip(TOPICS, TOPICS[::-1], strict=True):
        (data / f"tiddlers/{topic}.tid").write_text(
            f"title: {topic}\ntags: Notes\n\nOn {topic}. See [[{other}]]."
        )
    (data / "tiddlers/start.tid").write_text("title: $:/DefaultTiddlers\n\nTea Rivers")
    return [program, data, "--listen", f"port={port}", "host=127.0.0.1"]


def node_red(tools: Path, data: Path, port: int) -> list:
    flows = [{"id": topic, "type": "tab", "label": topic} for topic in TOPICS[:3]]
    for topic in TOPICS[:3]:
        at = {"z": topic, "y": 80}
        flows.append(
            {"id": f"{topic}1", "type": "inject", "name": "Start", "x": 120, "wires": [[f"{topic}2"]]} | at
        )
        flows.append({"id": f"{topic}2", "type": "debug", "name": "Show", "x": 340, "wires": []} | at)
    (data / "flows.json").write_text(json.dumps(flows))
    settings = {
        "uiHost": "127.0.0.1",
        "flowFile": "flows.json",
        "telemetry": {"enabled": False},
        "editorTheme": {"tours": False, "palette": {"catalogues": []}},
        "externalModules": {"palette": {"allowInstall": False}},
    }
    (data / "settings.js").write_text(f"module.exports = {json.dumps(settings)}")
    return [tools / "js/node_modules/.bin/node-red", "--userDir", data, "--port", port]


def optuna(tools: Path, data: Path, port: int) -> list:
    subprocess.run([tools / "py/bin/python", "-c", STUDIES], cwd=data, check=True, capture_output=True)
    return [tools / "py/bin/optuna-dashboard", "sqlite:///data.db", "--port", port]


def jupyterlab(tools: Path, data: Path, port: int) -> list:
    (data / "notes").mkdir()
    for topic in TOPICS:
        (data / f"notes/{topic}.md").write_text(f"# {topic}\n\nOn {topic}.\n")
    return [
        *(tools / "py/bin/jupyter-lab", "--no-browser", "--allow-root", f"--port={port}", "--ip=127.0.0.1"),
        *("--IdentityProvider.token=", "--ServerApp.root_dir=notes", "--ServerApp.terminals_enabled=False"),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]


def mlflow(tools: Path, data: Path, port: int) -> list:
    subprocess.run([tools / "py/bin/python", "-c", RUNS], cwd=data, check=True, capture_output=True)
    store = ("--backend-store-uri", "sqlite:///data.db")
    return [tools / "py/bin/mlflow", "server", *store, "--port", port, "--workers", 1]


def radicale(tools: Path, data: Path, port: int) -> list:
    for topic in TOPICS[:4]:
        (folder := data / f"collection-root/text/{topic}").mkdir(parents=True)
        (folder / ".Radicale.props").write_text(json.dumps({"tag": "VCALENDAR", "D:displayname": topic}))
    options = ("--auth-type=none", f"--storage-filesystem-folder={data}", f"--hosts=127.0.0.1:{port}")
    return [tools / "py/bin/radicale", "--config", "", *options]


APPS = {
    app.__name__.replace("_", "-"): app
    for app in (tiddlywiki, node_red, optuna, jupyterlab, mlflow, radicale)
}


@contextmanager
def serving(name: str, tools: Path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    with tempfile.TemporaryDirectory() as data:
        command = [*map(str, APPS[name](tools.resolve(), Path(data), port))]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            command, cwd=data, env=os.environ | {"HOME": data}, process_group=0, **quiet
        ) as app:
            try:
                yield _when_up(f"http://127.0.0.1:{port}/", app)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(app.pid, signal.SIGKILL)


def _when_up(url: str, app: subprocess.Popen) -> str:
    deadline = time.monotonic() + START_SECONDS
    while app.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.HTTPError):
            httpx.get(url, follow_redirects=True, trust_env=False).raise_for_status()
            return url
        time.sleep(0.5)
    raise SystemExit(f"{' '.join(app.args)} did not start. Install the apps with:\n{INSTALL}")
