"""Every reader of a file that people write, with a clean sample. Each gives what it read, without paths."""

import json
from contextlib import chdir
from tempfile import TemporaryDirectory
from unittest.mock import patch

from support.saved import TASKS

from foreclick.browser.login import read_login
from foreclick.datasets.importers import import_go_browse, import_jsonl
from foreclick.graders.webarena.settings import read_settings
from foreclick.llm.prompts import Prompt
from foreclick.llm.settings import settings_for
from foreclick.previews.predict import predict_lines
from foreclick.rankers.preferences.webprm import read_preferences
from foreclick.sites.command.settings import read_site_file
from foreclick.sites.mirror.folder import read_json, read_manifest
from foreclick.sites.mirror.rules import MirrorRules
from foreclick.store.store import StoreFolder
from foreclick.suites.files import read_tasks
from foreclick.world_models import baselines
from foreclick.world_models.train.recipes import load_recipe

TREE = "RootWebArea 'Café'\n\t[1] link 'Tea'\n\t[2] button 'Pay'"
STEP = {"axtree": TREE, "action": "click('1')"}
GO_BROWSE = {
    "step_idx": 0,
    "step_number": 0,
    "step_data": {"goal": "Buy tea", "axtree_txt": TREE, "action": "click('1')"},
}
WEBPRM = {
    "intent": "Buy tea",
    "step_id": 0,
    "text_observation": TREE,
    "action_history": [],
    "chosen": [{"action": "click('1')"}],
    "rejected": [{"action": "click('2')"}],
}
MANIFEST = {"format": 1, "source": "http://localhost:8000", "home": "/", "captured_at": "2025-01-02T03:04:05"}
FORWARD = {"name": "café", "evidence": ["/a"], "path": "/a", "keys": ["q"], "location": "/b"}
SETTINGS = """\
[models.judge]
model = "café"
max_tokens = 64
prompt = "mon modèle.j2"
[webarena]
shopping = "http://localhost:7770"
"""


def lines(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def document(data):
    return json.dumps(data, ensure_ascii=False, indent=2) + "\n"


def tasks(file):
    return [task.model_dump(exclude={"login"}) for task in read_tasks(file)]


def imported_by(importer):
    def imported(file):
        with TemporaryDirectory(prefix="mes données ") as folder:
            damaged = importer(file, folder).damaged
            with StoreFolder(folder) as store:
                return list(store.trajectories()), damaged

    return imported


def predicted(file):
    with file.open("rb") as stream:
        return list(predict_lines(baselines.Rules(), stream))


def model_settings(file):
    with patch("foreclick.llm.settings.SETTINGS_FILE", file):
        settings = settings_for("judge")
    return settings.model_dump(exclude={"prompt"}), settings.prompt.relative_to(file.parent)


def webarena_settings(file):
    with chdir(file.parent):
        return read_settings()


def recipe_prompt(file):
    return load_recipe("two-cores", [f"prompt_file={file}"]).prompt_text().split()


def site_file(file):
    (file.parent / "données").mkdir(exist_ok=True)
    site = read_site_file(file)
    return site.command, site.state.name, site.env


READERS = {
    "site": (site_file, "site.toml", 'command = "app {port} {state}"\nstate = "données"\n[env]\nA = "é"\n'),
    **{f"{form} tasks": (tasks, f"{form}.jsonl", lines(row)) for form, row in TASKS.items()},
    "list of tasks": (tasks, "list.json", document(list(TASKS.values()))),
    "lines of tasks": (tasks, "lines.json", lines(*TASKS.values())),
    "trajectories": (
        imported_by(import_jsonl),
        "walks.jsonl",
        lines({"steps": [STEP]}, {"steps": [STEP] * 2}),
    ),
    "go-browse": (imported_by(import_go_browse), "steps.jsonl", lines(GO_BROWSE)),
    "webprm": (lambda file: list(read_preferences(file)), "prm.jsonl", lines(WEBPRM, WEBPRM)),
    "queries": (predicted, "queries.jsonl", lines(STEP, STEP | {"action": "click('2')"})),
    "model settings": (model_settings, "models.toml", SETTINGS),
    "webarena settings": (webarena_settings, "foreclick.toml", SETTINGS),
    "recipe": (load_recipe, "recipe.toml", 'base = "paper"\nseed = 3\n[grpo]\nsteps = 7\n'),
    "recipe's prompt": (recipe_prompt, "recipe.txt", "Café:\n{{ goal }}\n"),
    "prompt": (lambda file: Prompt("", file).render(goal="Tea"), "prompt.txt", "Café: {{ goal }}\n"),
    "login": (read_login, "login.json", document({"cookies": [{"name": "a", "value": "b", "domain": "c"}]})),
    "mirror": (lambda file: read_manifest(file.parent), "mirror.json", document(MANIFEST)),
    "mirror's rules": (
        lambda file: read_json(file, MirrorRules),
        "rules.json",
        document({"forwards": [FORWARD]}),
    ),
}
