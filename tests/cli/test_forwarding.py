"""Commands pass their flags on by name, which the type checker cannot follow."""

import inspect
import pkgutil

import pytest
from typer.testing import CliRunner

from foreclick.cli import app

COMMANDS = {
    "bench match": "evaluation.matching.bench.bench_match",
    "bench rank": "evaluation.ranking.bench.bench_rank",
    "blame": "evaluation.blame.blame",
    "compare arena --agent idle": "evaluation.compare.compare",
    "explore shop": "exploration.explore",
    "improve arena --out I": "improvement.improve.improve",
    "mirror shop --out M": "mirror.pipeline.mirror_site",
    "replay": "rollout.replay.replay",
    "run arena": "rollout.run.run",
    "train ranker --out R": "rankers.train.train_ranker",
    "train world --out W": "world_models.train.train_world",
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_commands_function_takes_every_flag_that_is_passed_on(command, monkeypatch):
    name = f"foreclick.{COMMANDS[command]}"
    signature, calls = inspect.signature(pkgutil.resolve_name(name)), []

    def record(**keywords):
        calls.append(keywords)
        raise SystemExit

    def keep_unset_flags_too(parameters, *own):
        return {flag: value for flag, value in parameters.items() if flag not in ("as_json", *own)}

    monkeypatch.setattr(name, record)
    monkeypatch.setattr("foreclick.cli.options.keywords", keep_unset_flags_too)
    CliRunner().invoke(app, command.split(), catch_exceptions=False)
    [keywords] = calls
    signature.bind(**keywords)
    # An unset flag is really left out, so the function's default must mean the same.
    unset = [flag for flag, value in keywords.items() if value is None]
    assert [flag for flag in unset if signature.parameters[flag].default not in (None, ())] == []
