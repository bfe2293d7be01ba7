"""On the arena, the same command and seed give the same data and the same tables."""

from support.site import sample_trajectories, write_lines

import foreclick
from foreclick.arena.host.seeds import seed_rows
from foreclick.store import StoreFolder


def recorded(folder):
    with StoreFolder(folder) as store:
        return [
            (each.name, step.observation.parsed.key, str(step.action), step.observation.settled)
            for each in store.trajectories()
            for step in each.steps
        ]


def test_two_explorations_on_other_ports_record_the_same(tmp_path):
    for name in "ab":
        assert not foreclick.explore("forum", tmp_path / name, budget=8).failures
    assert recorded(tmp_path / "a") == recorded(tmp_path / "b")
    assert {settled for *_, settled in recorded(tmp_path / "a")} == {"quiet"}


def test_the_demo_explores_the_arena_and_resumes_on_other_ports(tmp_path):
    first = foreclick.run_demo(out=tmp_path, budget=15)
    assert first.sites.keys() == {"shop", "forum"} and first.examples
    assert foreclick.explore("shop", tmp_path / "store", budget=18).new_actions in (1, 2, 3)


def test_the_tables_do_not_depend_on_how_the_records_of_two_sites_interleave(tmp_path):
    """The demo explores its sites at once, so either may record first."""
    walks = [walk | {"site": "ab"[at % 2]} for at, walk in enumerate(sample_trajectories(40))]

    def measured(folder, ordered):
        folder.mkdir()
        foreclick.import_jsonl(write_lines(folder / "walks.jsonl", ordered), folder / "store")
        foreclick.train_world(folder / "store", folder / "memory")
        return foreclick.bench_match(folder / "store", folder / "memory", judges=["lexical"])

    by_site = sorted(walks, key=lambda walk: walk["site"], reverse=True)
    assert measured(tmp_path / "mixed", walks) == measured(tmp_path / "apart", by_site)


def test_the_keys_in_the_shops_addresses_are_the_same_wherever_it_is_built():
    assert [key for (key,) in seed_rows("shop", "SELECT key FROM wishlists_wishlist ORDER BY id")] == [
        "83583e",
        "5a13ec",
    ]
