import io
import json
import random
import tarfile
from pathlib import Path

import huggingface_hub
import pyarrow
import pytest
from pyarrow import parquet
from support.site import sample_trajectories, walk, write_lines

from foreclick.core.errors import ForeclickError
from foreclick.datasets.importers import import_go_browse
from foreclick.store import StoreCounts, StoreFolder


def flat_rows(host="http://10.0.0.1:7770", count=4):
    chance, rows = random.Random(0), []
    for _ in range(count):
        for number, step in enumerate(walk(chance, host, length=2)["steps"]):
            action = step.get("action", 'stop("It\'s {done}")')
            data = {"goal": "Look around", "axtree_txt": step["axtree"], "thought": "Hm", "action": action}
            rows.append({"step_idx": len(rows), "step_number": number, "traj_reward": 1.0, "step_data": data})
    return rows


def as_chat(row):
    data = row["step_data"]
    sections = {
        "Goal": data["goal"],
        "Current page Accessibility Tree": data["axtree_txt"],
        "Action Space": "click(bid: str)",
        "History of past actions": "click('1')",
        "Next action": "Answer in JSON.",
    }
    text = "\n\n".join(f"# {title}\n\n{body}" for title, body in sections.items())
    prompt = [{"role": "system", "content": "# Instructions"}, {"role": "user", "content": text}]
    reply = json.dumps({"thought": data["thought"], "action": data["action"]})
    return row | {"step_data": {"prompt": prompt, "completion": [{"role": "assistant", "content": reply}]}}


def as_raw(row):
    data = row["step_data"]
    step = {"obs": {"axtree_txt": data["axtree_txt"]}, "step_number": row["step_number"], "thought": "Hm"}
    record = {
        "step_data": step | {"action": "The whole reply", "parsed_action": data["action"]},
        "traj_data": {
            "goal": data["goal"],
            "reward": 1.0,
            "traj_num": row["step_idx"] // 3,
            "traj_length": 3,
        },
        "node_data": {"node_url": "http://10.0.0.1:7770/"},
        "graph_data": {"domain": "shopping"},
    }
    return {"__key__": f"{row['step_idx']:06}", "png": "", "json": record}


def write_parquet(file, rows):
    parquet.write_table(pyarrow.Table.from_pylist(rows), file, row_group_size=3)
    return file


def write_tar(file, rows):
    with tarfile.open(file, "w") as archive:
        for number, row in enumerate(rows):
            for suffix, content in (("png", b"\x89PNG"), ("json", json.dumps(row.get("json", row)).encode())):
                member = tarfile.TarInfo(f"{number}.{suffix}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return file


WRITERS = {"jsonl": write_lines, "parquet": write_parquet, "tar": write_tar}
shapes = pytest.mark.parametrize("shape", [dict, as_chat, as_raw], ids=["flat", "chat", "raw"])


def stored(folder):
    with StoreFolder(folder) as store:
        return list(store.trajectories())


@shapes
@pytest.mark.parametrize("suffix", WRITERS)
def test_every_shape_in_every_container_gives_the_same_trajectories_once(tmp_path, shape, suffix):
    rows = flat_rows()
    file = WRITERS[suffix](tmp_path / f"rows.{suffix}", list(map(shape, rows)))
    report = import_go_browse(file, tmp_path)
    assert (report.total, report.damaged) == (StoreCounts(4, 12), [])

    trajectories = stored(tmp_path)
    assert {(each.site, each.reward) for each in trajectories} == {("shopping", 1)}
    assert [
        {
            "goal": each.goal,
            "axtree_txt": step.observation.tree,
            "thought": step.thought,
            "action": str(step.action),
        }
        for each in trajectories
        for step in each.steps
    ] == [row["step_data"] for row in rows]
    assert import_go_browse(file, tmp_path).steps == 0


@shapes
def test_rows_shuffled_over_shards_make_the_same_trajectories(tmp_path, shape):
    rows = flat_rows(count=10)
    rows[1]["step_data"]["axtree_txt"] = "RootWebArea 'Blocked', url='chrome-error://chromewebdata/'"
    rows[5]["step_data"]["axtree_txt"] = "RootWebArea 'Elsewhere', url='http://other.test/'"
    rows = list(map(shape, rows))
    import_go_browse(write_lines(tmp_path / "ordered.jsonl", rows), tmp_path / "ordered")
    random.Random(0).shuffle(rows)
    for shard in range(3):
        write_lines(tmp_path / f"shards/{shard}.jsonl", rows[shard::3])
    import_go_browse(tmp_path / "shards", tmp_path / "shuffled")
    assert set(stored(tmp_path / "shuffled")) == set(stored(tmp_path / "ordered"))


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("spell", [dict, json.dumps])
def test_prefix_steps_are_no_part_of_a_success_and_make_no_transition(tmp_path, suffix, spell):
    rows = list(map(as_raw, flat_rows(count=3)))
    for at, row in enumerate(rows[:6]):
        row["json"]["step_data"]["misc"] = spell({"is_prefix_step": at in (0, 1, 3), "other": 1})
    import_go_browse(WRITERS[suffix](tmp_path / f"rows.{suffix}", rows), tmp_path)
    assert [[step.number for step in each.steps] for each in stored(tmp_path)] == [[2], [1, 2], [0, 1, 2]]
    with StoreFolder(tmp_path) as store:
        assert sorted((edge.trajectory, edge.number) for edge in store.edges()) == [(2, 1), (3, 0), (3, 1)]


def test_files_of_a_data_set_that_each_count_from_zero_stay_apart(tmp_path, monkeypatch):
    write_lines(tmp_path / "hub/a.jsonl", flat_rows("http://10.0.0.1:8023", count=1))
    write_parquet(tmp_path / "hub/b.parquet", flat_rows("https://Wiki.test", count=1))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: tmp_path / "hub")
    import_go_browse("someone/go-browse-wa", tmp_path)
    assert [(each.site, len(each.steps)) for each in stored(tmp_path)] == [("gitlab", 3), ("wiki.test", 3)]


@pytest.mark.parametrize("lost", [3, 4])
@pytest.mark.parametrize(
    ("suffix", "place"), [("jsonl", "line {1}"), ("parquet", "row {1}"), ("tar", "{0}.json")]
)
def test_a_damaged_row_is_named_and_mending_it_fills_the_gap(tmp_path, suffix, place, lost):
    rows, file = flat_rows(), tmp_path / f"rows.{suffix}"
    rows[lost]["step_data"]["axtree_txt"] = None
    report = import_go_browse(WRITERS[suffix](file, rows), tmp_path)
    [damage] = report.damaged
    assert (damage.file, damage.place) == (str(file), place.format(lost, lost + 1))
    assert "step_data.axtree_txt" in damage.problem
    assert report.total == StoreCounts(4, 11)
    assert import_go_browse(WRITERS[suffix](file, flat_rows()), tmp_path).total == StoreCounts(4, 12)


def test_broken_bytes_in_parquet_cost_only_their_row_group(tmp_path):
    file = write_parquet(tmp_path / "rows.parquet", flat_rows())
    start = parquet.read_metadata(file).row_group(1).column(0).dictionary_page_offset
    content = file.read_bytes()
    file.write_bytes(content[:start] + b"\xff" * 20 + content[start + 20 :])
    report = import_go_browse(file, tmp_path)
    assert ([damage.place for damage in report.damaged], report.total) == (["rows 4 to 6"], StoreCounts(3, 9))


@pytest.mark.parametrize("name", ["a.parquet", "a.tar", "a.jsonl.gz"])
def test_an_unreadable_file_is_named_and_the_others_are_kept(tmp_path, name):
    write_lines(tmp_path / "data/b.jsonl", flat_rows())
    (tmp_path / "data" / name).write_text("version https://git-lfs.github.com/spec/v1\n")
    report = import_go_browse(tmp_path / "data", tmp_path)
    assert ([Path(damage.file).name for damage in report.damaged], report.steps) == ([name], 12)


def test_a_nested_record_may_be_json_text_unless_it_nests_without_end(tmp_path):
    rows = [row | {"step_data": json.dumps(row["step_data"])} for row in flat_rows()]
    rows[2]["step_data"] = "[" * 100_000
    report = import_go_browse(write_lines(tmp_path / "rows.jsonl", rows), tmp_path)
    assert ([damage.place for damage in report.damaged], report.steps) == (["line 3"], 11)


def test_a_chat_row_gives_its_error_and_an_action_in_broken_json(tmp_path):
    row = as_chat(flat_rows()[0])
    row["step_data"]["prompt"][1]["content"] += "\n\n# Error message from last action\n\nTimeout"
    row["step_data"]["completion"][0]["content"] = """{"thought": "a "b" click(1)", "action": "click('7')"}"""
    import_go_browse(write_lines(tmp_path / "rows.jsonl", [row]), tmp_path)
    [step] = stored(tmp_path)[0].steps
    assert (step.observation.error, str(step.action)) == ("Timeout", "click('7')")


def test_the_plain_form_is_pointed_to_its_own_command(tmp_path):
    with pytest.raises(ForeclickError, match="foreclick import jsonl"):
        import_go_browse(write_lines(tmp_path / "walks.jsonl", sample_trajectories(1)), tmp_path)
