"""`--policy-timeout`, from the command line to the report."""

import json
import subprocess
import sys

from support.web import Web

POLICY = """
import time

class Agent:
    async def act(self, context):
        while context.goal == "block":
            time.sleep(3600)
        return "stop('3')"
"""


def test_a_policy_that_blocks_fails_its_episode_and_the_command_ends(tmp_path):
    (tmp_path / "mine.py").write_text(POLICY)
    with Web() as web:
        web.serve("<h1>3</h1>", "/")
        task = {"start": [f"{web.url}/"], "checks": [{"kind": "exact", "value": "3"}]}
        rows = (json.dumps(task | {"id": goal, "goal": goal}) for goal in ("block", "read", "look", "see"))
        (tmp_path / "tasks.jsonl").write_text("\n".join(rows))
        command = ["run", "tasks.jsonl", "--policy", "mine:Agent", "--policy-timeout", "1", "--json"]
        done = subprocess.run(
            [sys.executable, "-Pm", "foreclick", *command], cwd=tmp_path, capture_output=True, timeout=300
        )
    report = json.loads(done.stdout)
    assert (done.returncode, report["success"], report["unscored"]) == (0, 0.75, 0)
    [failure] = report["failures"]
    assert failure["policy"].endswith(" --policy-timeout 1")
    assert failure["task"] == "block"
