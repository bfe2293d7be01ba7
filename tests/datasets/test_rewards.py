"""Only a reward above zero is a success. MiniWoB++ gives -1 for a failure."""

import json

import pytest

import foreclick

TREE = "RootWebArea 'Shop', url='http://shop.test/'"


@pytest.fixture
def store(tmp_path):
    rows = (
        {
            "id": name,
            "goal": "Buy tea.",
            "reward": reward,
            "steps": [{"axtree": TREE, "action": f"stop('{name}')"}],
        }
        for name, reward in {"won": 1, "zero": 0, "negative": -1, "unscored": None}.items()
    )
    (file := tmp_path / "runs.jsonl").write_text("\n".join(map(json.dumps, rows)))
    foreclick.import_jsonl(file, tmp_path / "store")
    return tmp_path / "store"


def test_a_negative_reward_is_not_exported_as_a_success(store, tmp_path):
    assert foreclick.export_conversations(store, tmp_path / "out", successes=True).trajectories == 1


def test_a_negative_reward_is_blamed_and_a_missing_one_is_not(store):
    assert [each.task for each in foreclick.blame(store, finisher=None).episodes] == ["zero", "negative"]
