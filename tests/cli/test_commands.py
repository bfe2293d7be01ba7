"""The command line, as a user runs it."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from support.site import Screen, sample_trajectories, write_lines

FORECLICK = Path(sys.executable).with_name("foreclick")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
HELP = json.dumps({"goal": "Get help", "history": [], "axtree": Screen().tree(), "action": "click('11')"})
PRINT = json.dumps({"axtree": Screen().tree(), "action": "click('15')"})


def run(folder, command, stdin="", status=0):
    done = subprocess.run(
        [FORECLICK, *command.split()],
        cwd=folder,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    assert "Traceback" not in done.stderr
    assert done.returncode == status, done.stderr
    return done


def go_browse_rows():
    steps = ((number, step) for walk in sample_trajectories(60) for number, step in enumerate(walk["steps"]))
    for index, (number, step) in enumerate(steps):
        data = {"goal": "Look around", "axtree_txt": step["axtree"], "action": step.get("action", "stop()")}
        yield {"step_idx": index, "step_number": number, "step_data": data, "traj_reward": 1.0}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It has data, a store S and a model M."""
    folder = tmp_path_factory.mktemp("work")
    write_lines(folder / "data" / "steps.jsonl", go_browse_rows())
    assert "60 trajectories, 360 steps" in run(folder, "import go-browse data --store S").stdout
    assert "Trained M (memory)" in run(folder, "train world S --out M").stdout
    return folder


@pytest.fixture
def foreclick(folder):
    return partial(run, folder)


def test_bench_prints_the_model_beside_its_controls_and_writes_a_report(foreclick, folder):
    done = foreclick("bench match S --world-model M")
    wanted = ["lexical judge", "encoder judge", "\nchance ", "\necho ", "\nM ", "\ntrue change", "depot.test"]
    assert [each for each in wanted if each not in done.stdout] == []
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert "match-report.html" in done.stderr
    assert "<svg" in (folder / "match-report.html").read_text(encoding="utf-8")


def test_predict_writes_a_line_for_each_query_and_fails_at_the_end_if_one_was_bad(foreclick):
    done = foreclick("predict M", f"{HELP}\nnonsense\n{PRINT}\n", status=1)
    first, bad, last = map(json.loads, done.stdout.splitlines())
    flags = {"writes_probability", "irreversible_probability"}
    assert first.keys() == {"prediction", "confidence", "claims", "evidence", *flags}
    assert "Common questions" in first["prediction"]
    assert (bad["prediction"], "line 2" in bad["error"]) == (None, True)
    assert "nothing changes" in last["prediction"].lower()


def test_predict_answers_on_a_pipe_that_is_still_open(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": ENVIRONMENT}
    with (
        ThreadPoolExecutor(1) as thread,
        subprocess.Popen([FORECLICK, "predict", folder / "M"], **pipes) as server,
    ):
        try:
            for query, answer in [(HELP, "Common questions"), (PRINT, "Nothing changes")]:
                print(query, file=server.stdin, flush=True)
                assert answer in thread.submit(server.stdout.readline).result(timeout=60)
        finally:
            server.stdin.close()
    assert server.returncode == 0


def test_with_json_stdout_is_json_and_nothing_else(foreclick):
    assert json.loads(foreclick("import go-browse data --store S --json").stdout)["trajectories"] == 0
    trained = json.loads(foreclick("train world S --out by-page --split page --seed 2 --json").stdout)
    flags = "--judge lexical --all-outcomes --hide-urls links --part validation --limit 3 --report r.html"
    result = json.loads(foreclick(f"bench match S --world-model by-page {flags} --json").stdout)
    assert trained["split"] == result["split"] == {"by": "page", "seed": 2, "site": None}
    asked = [result[key] for key in ("all_outcomes", "hidden_urls", "part", "questions")]
    assert asked == [True, "links", "validation", 3]
    assert result["scores"]["lexical"]["by-page"]["overall"].keys() == {"value", "low", "high", "count"}


def test_the_demo_does_the_whole_job(foreclick, folder):
    done = foreclick("demo data --out demo --json")
    assert done.stderr.endswith("foreclick view demo/store --world-model demo/memory\n")
    scores = json.loads(done.stdout)["scores"]["lexical"]
    assert scores["memory"]["overall"]["value"] > scores["echo"]["overall"]["value"]
    assert {file.name for file in (folder / "demo").glob("[!.]*")} == {"store", "memory", "report.html"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("import go-browse missing.jsonl --store S", "missing.jsonl does not exist"),
        ("train world nowhere --out N", "nowhere"),
        ("train world S --out data/steps.jsonl/model", "data/steps.jsonl/model"),
        ("train world S --out N --method grpo --set steps=1", "grpo.steps"),
        ("bench match S --world-model M --split all", "M was trained on"),
        ("bench match S --judge llm", "Give --model"),
        ("predict S", "no finished world model"),
    ],
)
def test_an_error_is_one_line_on_stderr(foreclick, command, message):
    done = foreclick(command, status=1)
    [line] = done.stderr.splitlines()
    assert line.startswith("error: ")
    assert message in line
    assert done.stdout == ""
