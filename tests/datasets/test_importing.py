import gzip
import json
import re
import tarfile
from pathlib import Path

import huggingface_hub
import pytest
from support.site import sample_trajectories, write_lines

from foreclick.core.errors import ForeclickError
from foreclick.core.tree import MAX_TREE_CHARS
from foreclick.datasets import rows
from foreclick.datasets.importers import import_jsonl
from foreclick.store import StoreCounts, StoreFolder

WALKS = [walk | {"goal": "Find the café"} for walk in sample_trajectories(3)]
LINES = [json.dumps(walk, ensure_ascii=False).encode() for walk in WALKS]
ALL = StoreCounts(3, 18)


@pytest.fixture
def importing(tmp_path):
    def run(content, name="walks.jsonl"):
        (tmp_path / name).write_bytes(content)
        return import_jsonl(tmp_path / name, tmp_path / "store")

    return run


def stored(tmp_path):
    with StoreFolder(tmp_path / "store") as store:
        return list(store.trajectories())


def changed(**fields):
    return json.dumps(WALKS[1] | fields).encode()


def test_the_documented_example_imports_as_documented(importing, tmp_path, caplog):
    page = (Path(__file__).parents[2] / "docs/data.md").read_text(encoding="utf-8")
    importing(re.search(r"```jsonl\n(.*?)```", page, re.S)[1].encode())
    first, _ = stored(tmp_path)
    assert (first.name, first.site, first.goal, first.reward) == ("run-1", "shop.test", "Open the cart", 1)
    assert [step.action and str(step.action) for step in first.steps] == ["click('5')", None]
    assert not caplog.messages


def test_importing_twice_adds_nothing_even_without_ids(importing):
    content = b"\n".join(json.dumps({"steps": walk["steps"]}).encode() for walk in WALKS)
    first, second = importing(content), importing(content, "copy.jsonl")
    assert (first.trajectories, first.steps, second.trajectories, second.steps) == (3, 18, 0, 0)


SAVED_AS = {
    "windows.jsonl": b"\xef\xbb\xbf" + b"\r\n".join(LINES) + b"\r\n",
    "blank lines.JSONL": b"\n \n".join(LINES) + b"\n\n",
    "lines.json": b"\n".join(LINES),
    "array.json": json.dumps(WALKS, indent=2).encode(),
    "packed.jsonl.gz": gzip.compress(b"\n".join(LINES)),
    "packed.json.gz": gzip.compress(json.dumps(WALKS).encode()),
    "typed.jsonl": b"\n".join([LINES[0], changed(goal=" Find the café ", reward="1", site=None), LINES[2]]),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_file_as_people_save_it_holds_the_same_as_a_clean_one(importing, name):
    saved = importing(SAVED_AS[name], name)
    assert (saved.total, saved.damaged) == (ALL, [])
    assert importing(b"\n".join(LINES)).steps == 0


def test_a_folder_is_searched_deeply_without_hidden_files_and_descriptions(tmp_path, caplog):
    write_lines(tmp_path / "data/a.jsonl", WALKS[:1])
    write_lines(tmp_path / "data/deep/b.ndjson", WALKS[1:])
    for other in (".cache/c.jsonl", "._a.jsonl", "info.json", "README.md"):
        write_lines(tmp_path / "data" / other, ["not a trajectory"])
    report = import_jsonl(tmp_path / "data", tmp_path / "store")
    assert (report.total, report.damaged) == (ALL, [])
    assert "info.json" in caplog.text


def test_a_packed_folder_is_read_in_place(tmp_path):
    write_lines(tmp_path / "data/a.jsonl", WALKS[:2])
    (tmp_path / "data/b.json").write_text(json.dumps(WALKS[2], indent=2))
    (tmp_path / "data/._b.json").write_bytes(b"\0\5\26\7")
    with tarfile.open(tmp_path / "data.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "data", "data")
    report = import_jsonl(tmp_path / "data.tar.gz", tmp_path / "store")
    assert (report.total, report.damaged) == (ALL, [])


DAMAGE = {
    "not valid JSON": LINES[1][:100],
    "not UTF-8": LINES[1].decode().encode("latin-1"),
    "a JSON array, not an object": b"[1]",
    "a comment or a code fence": b"```jsonl",
    "nests too deeply": b'{"a":' * 100_000,
    "`steps`: List should have at least 1": changed(steps=[]),
    "`steps.0.axtree`: Field required": changed(steps=[{"tree": "x"}]),
    "`steps.0.action` is missing": changed(steps=[{"axtree": "x"}] * 2),
    "limited to 5,000,000 characters": changed(steps=[{"axtree": "x" * (MAX_TREE_CHARS + 1)}]),
    "`reward`: Input should be a valid number": changed(reward="n/a"),
    "finite number or null": changed(reward=float("inf")),
    "Upgrade Foreclick": changed(version=3),
    "foreclick import go-browse": b'{"step_data": {}}',
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_row_is_named_by_file_and_line_and_the_rest_is_kept(importing, cause, caplog):
    report = importing(b"\n".join([LINES[0], DAMAGE[cause], LINES[2]]))
    [damage] = report.damaged
    assert (Path(damage.file).name, damage.place, report.trajectories) == ("walks.jsonl", "line 2", 2)
    assert cause in damage.problem
    assert str(damage) in caplog.messages
    assert importing(b"\n".join(LINES)).total == ALL


def test_a_row_over_the_limit_is_skipped_to_its_end(importing, monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROW_BYTES", 1 << 20)
    report = importing(b"\n".join([changed(goal="x" * (3 << 20)), *LINES, b"}"]))
    assert report.total == ALL
    assert [damage.place for damage in report.damaged] == ["line 1", "line 5"]
    assert "limit of 1 MB" in report.damaged[0].problem


def test_a_download_that_was_cut_short_keeps_its_start(importing):
    packed = gzip.compress("\n".join(map(json.dumps, sample_trajectories(60))).encode())
    report = importing(packed[: len(packed) // 2], "walks.jsonl.gz")
    assert 0 < report.trajectories < 60
    assert "cannot be read to its end" in report.damaged[-1].problem


UNREADABLE = {
    "It is empty": b"\n",
    "not UTF-8": b"\n".join(LINES).decode().encode("utf-16"),
    "starts an array": json.dumps(WALKS, indent=2).encode(),
    "object of many lines": json.dumps(WALKS[0], indent=2).encode(),
    "carriage return": b"\r".join(LINES),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_a_file_with_nothing_to_import_names_the_cause_and_makes_no_store(importing, tmp_path, cause):
    with pytest.raises(ForeclickError, match=cause):
        importing(UNREADABLE[cause])
    assert not (tmp_path / "store").exists()


def test_a_reward_that_a_data_frame_left_out_is_no_reward(importing, tmp_path):
    importing(changed(reward=float("nan")))
    assert stored(tmp_path)[0].reward is None


def test_a_field_that_is_not_imported_is_named(importing, caplog):
    assert importing(changed(task="Buy", steps=[{"axtree": "x", "URL": "/"}])).trajectories == 1
    assert "not imported: `steps.URL`, `task`" in caplog.text


def test_actions_in_an_unknown_spelling_are_kept_and_counted(importing, caplog):
    assert importing(changed(steps=[{"axtree": "x", "action": "INPUT 3 hunter2"}] * 2)).steps == 2
    assert "could not be read: 2; the first starts with 'INPUT'" in caplog.text
    assert "hunter2" not in caplog.text


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A Hugging Face hub with one data set. The list holds what it was asked for."""
    asked = []

    def snapshot_download(name, repo_type, allow_patterns):
        asked.append(name)
        if (name, repo_type) != ("someone/walks", "dataset") or "*.jsonl" not in allow_patterns:
            raise ConnectionError
        return str(write_lines(tmp_path / ".cache/snapshot/data/train.jsonl", WALKS).parents[1])

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    monkeypatch.chdir(tmp_path)
    return asked


def test_a_hugging_face_id_is_downloaded(hub):
    assert import_jsonl("someone/walks", "store").total == ALL


def test_a_failed_download_says_what_to_check(hub):
    with pytest.raises(ForeclickError, match=r"could not be fetched.*HF_TOKEN"):
        import_jsonl("someone/private", "store")


@pytest.mark.parametrize("source", ["walks", "nowhere/walks.jsonl", "data/typo", "a/b/c"])
def test_a_mistyped_path_is_never_sent_to_the_hub(hub, source):
    Path("data").mkdir()
    with pytest.raises(ForeclickError, match="does not exist"):
        import_jsonl(source, "store")
    assert not hub
