import sqlite3
import zlib
from dataclasses import replace

import pytest
from support.site import sample_store
from support.web import Web
from typer.testing import CliRunner

import foreclick
from foreclick.cli import app
from foreclick.cluster.bundle import FileBundle
from foreclick.core.checks import Exact
from foreclick.core.errors import Unscored
from foreclick.store import StoreFolder

pytestmark = pytest.mark.usefixtures("with_kept_chromium")


@pytest.fixture
def tasks():
    with Web() as web:
        web.serve("<h1>Tea</h1>", "/")
        checks = (Exact(value="Tea"),)
        yield [
            foreclick.Task(id=f"t{n}", goal=f"Say {n}.", start=(web.url,), checks=checks) for n in range(5)
        ]


class Says:
    def __init__(self, answer, faults=()):
        self.answer, self.faults = answer, list(faults)

    async def act(self, context):
        if self.faults:
            raise Unscored(self.faults.pop(), "it failed.")
        return f"stop({self.answer!r})"


def test_shards_merge_into_the_whole_run_and_no_episode_counts_twice(tasks, tmp_path):
    for shard in ("0/2", "1/2", "0/1"):
        foreclick.run(tasks, tmp_path / shard, policy=Says("Tea"), shard=shard, screenshots=True)
    report = foreclick.merge([tmp_path / each for each in ("0/2", "1/2", "0/1")], tmp_path / "all")
    assert (report.added, report.repeated) == (5, 5)
    assert foreclick.score(tmp_path / "all").success == 1
    assert foreclick.verify_store(tmp_path / "all").problems == []
    with StoreFolder(tmp_path / "all") as store:
        assert store.with_screenshots(5).steps[0].observation.screenshot.startswith(b"\x89PNG")
    with sqlite3.connect(tmp_path / "all/store.sqlite") as db:
        db.execute("UPDATE steps SET move = 'click' WHERE trajectory = 2")
    assert foreclick.verify_store(tmp_path / "all").problems == ["episode 2 has lost its last steps"]


@pytest.mark.parametrize(("boundary", "unscored"), [("site", 0), ("policy", 2)])
def test_only_what_a_passing_fault_cost_is_played_again(tasks, tmp_path, boundary, unscored):
    assert foreclick.run(tasks, tmp_path, policy=Says("Tea", [boundary] * 2)).unscored == unscored


def test_merging_gives_what_adding_everything_would(tmp_path):
    with sample_store(tmp_path / "sample", count=30) as sample:
        walks = list(sample.trajectories())
    parts = {"a": walks[:20], "b": [*walks[10:], replace(walks[1], name=walks[0].name)], "whole": []}
    parts["whole"] = [*parts["a"], *parts["b"]]
    for name, part in parts.items():
        with StoreFolder(tmp_path / name, create=True) as store:
            store.add(part)
    foreclick.merge([tmp_path / "a", tmp_path / "b", tmp_path / "a"], tmp_path / "merged")
    with StoreFolder(tmp_path / "merged") as merged, StoreFolder(tmp_path / "whole") as whole:
        assert list(merged.trajectories()) == list(whole.trajectories())
        assert merged.edges() == whole.edges()


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        ("SELECT ?", "Every record is whole"),
        ("UPDATE observations SET tree = ? WHERE id = 3", "observations: row 3 is damaged"),
        ("DELETE FROM observations WHERE id = 1 AND tree != ?", "has lost a tree"),
        ("DELETE FROM trajectories WHERE id = 2 AND name != ?", "steps: trajectory 2 is missing"),
    ],
)
def test_verify_finds_damage(tmp_path, damage, said):
    sample_store(tmp_path, count=5).close()
    with sqlite3.connect(tmp_path / "store.sqlite") as db:
        db.execute(damage, [zlib.compress(b"another tree")])
    result = CliRunner().invoke(app, ["verify", str(tmp_path)])
    assert said in result.stdout
    assert result.exit_code == ("whole" not in said)


def test_a_bundle_keeps_files_where_their_names_say(tmp_path, monkeypatch):
    (home := tmp_path / "my work").mkdir()
    (model := tmp_path / "modèle" / "deep").mkdir(parents=True)
    (model / "card.json").write_text("{}")
    monkeypatch.chdir(home)
    name = (files := FileBundle()).carry(model.parent)
    (model / "card.json").unlink()
    assert (files.unpack(tmp_path / "node") / name / "deep" / "card.json").read_text() == "{}"


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"shard": "2/2"}, "counts from 0"),
        ({"shard": "7/8"}, "Use fewer shards"),
        ({"cluster": "head"}, "a head's address"),
    ],
)
def test_bad_flags_are_explained(tasks, tmp_path, flags, said):
    with pytest.raises(foreclick.ForeclickError, match=said):
        foreclick.run(tasks, tmp_path, policy="idle", **flags)
