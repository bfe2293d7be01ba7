"""The harness through which a model plays over MCP, with a scripted player."""

import json
import re
import subprocess
import sys
from pathlib import Path

from foreclick.arena.suite import arena_task

HARNESS = Path(__file__).parents[2] / "benchmarks" / "model_run"
ONE_SITE, TWO_SITES = "wiki.author-of-edit.10", "across.cost-of-prize.11"
REPORT = "import sys, pathlib, report; report.report(pathlib.Path(sys.argv[1]), len)"


def test_a_player_gets_its_condition_and_one_try_and_no_verdict(tmp_path):
    chosen = ["--splits", "validation=none,model,forks", "--only", ONE_SITE, TWO_SITES]
    subprocess.run([sys.executable, HARNESS, "plan", tmp_path, *chosen], check=True)
    tickets = {
        (e["task"], e["condition"]): e["name"] for e in json.loads((tmp_path / "tickets.json").read_text())
    }
    said = []

    def play(task, condition, *words, stdin=None):
        command = [tmp_path / "play", tickets[task, condition], *words]
        said.append(subprocess.run(command, input=stdin, capture_output=True, text=True).stdout)
        return said[-1]

    def answer(task, condition, text):
        return play(task, condition, "act", "-", stdin=json.dumps({"action": f"stop({text!r})"}))

    command = [sys.executable, HARNESS, "serve", tmp_path, "--world-model", "general"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert "serves" in server.stdout.readline()
            opened = play(ONE_SITE, "none", "start")
            assert arena_task(ONE_SITE).goal in opened and not re.search("preview|fork|screenshot", opened)
            for tool in ("start", "open", "preview", "screenshot"):
                assert "its tools are: observe, act" in play(ONE_SITE, "none", tool)
            assert (
                answer(ONE_SITE, "none", "Bo Berg")
                == play(ONE_SITE, "none", "start")
                == "The episode is over.\n"
            )

            link = re.search(r"\[(\d+)\] link 'TIMELINE'", play(ONE_SITE, "forks", "start"))[1]
            asked = {"actions": [f"click('{link}')"]}
            assert 'Tried in a fork: Opens "Timeline' in play(ONE_SITE, "forks", "preview", json.dumps(asked))
            assert "keys" in play(ONE_SITE, "forks", "preview", json.dumps(asked | {"fork": False}))
            answer(ONE_SITE, "forks", arena_task(ONE_SITE).checks[0].value)

            assert "Tabs: " in play(TWO_SITES, "forks", "start")
            assert "/catalogue/" in play(TWO_SITES, "forks", "act", '{"action": "tab_focus(1)"}')
            answer(TWO_SITES, "forks", arena_task(TWO_SITES).checks[0].value)
        finally:
            server.terminate()
    assert not re.search("author-of-edit|cost-of-prize|The task (passed|failed)", "".join(said))
    report = subprocess.check_output([sys.executable, "-c", REPORT, tmp_path], cwd=HARNESS, text=True)
    assert "success: 100.0 on 2 tasks\n  points over none: +100.0 on 1 tasks" in report
    assert "0 passed, 1 failed, 0 unfinished, 0 unscored, 1 unplayed" in report
    assert re.search(r"wiki.author-of-edit +0/1 +0/0 +1/1", report) and "steps: 1.50" in report
