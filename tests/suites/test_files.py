import json
from pathlib import Path

import pytest
from support import webarena as local

from foreclick.core.checks import Exact, StringMatch, UrlMatch, WholeTrajectory
from foreclick.core.errors import ForeclickError
from foreclick.core.tasks import Task
from foreclick.graders.webarena.settings import PASSWORD_VARIABLE, SITES
from foreclick.suites.files import read_tasks, runnable

SHARED = Path(__file__).resolve().parents[3] / "shared" / "data"
OWN = {"id": "a", "goal": "Price?", "start": "shop", "checks": [{"kind": "exact", "value": "€9.99"}]}
FORUM = local.row(reference_url="__REDDIT__/f/a |OR| __REDDIT__/f/b")
VERIFIED = {
    "task_id": 3,
    "sites": ["gitlab"],
    "intent": "Go.",
    "start_urls": ["__GITLAB__"],
    "revision": 2,
    "eval": [],
}


@pytest.fixture(autouse=True)
def no_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in (PASSWORD_VARIABLE, *(prefix + site.upper() for site in SITES for prefix in ("", "WA_"))):
        monkeypatch.delenv(name, raising=False)


def file_of(*rows, name="tasks.jsonl"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join(map(json.dumps, rows)))
    return name


def test_our_own_file_as_lines_or_as_a_list():
    lines = "\ufeff" + json.dumps(OWN, ensure_ascii=False) + "\r\n\r\n" + json.dumps(OWN | {"id": 2}) + "\r\n"
    Path("tasks.jsonl").write_bytes(lines.encode())
    first, second = tasks = read_tasks("tasks.jsonl")
    assert (first.start, first.checks, second.id) == (("shop",), (Exact(value="€9.99"),), "2")
    assert read_tasks(file_of([task.model_dump() for task in tasks], name="list.json")) == tasks


def test_a_task_takes_in_python_what_it_takes_in_a_file():
    checks = [{"kind": "exact", "value": "9.99"}]
    task = Task(id=7, goal="Price?", start="http://localhost:8000/", allow="*", max_steps=None, checks=checks)
    assert (task.id, task.start, task.allow, task.max_steps) == ("7", ("http://localhost:8000/",), ("*",), 30)


def test_a_login_is_found_beside_its_file():
    [task] = read_tasks(file_of(OWN | {"login": "me.json"}, name="suite/tasks.jsonl"))
    assert task.login == "suite/me.json"


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (OWN, "the id 'a' is taken"),
        (OWN | {"id": "b", "gaol": "x"}, "`gaol`"),
        (OWN | {"checks": [{"kind": "exakt"}]}, "'exact', 'must_include'"),
        (OWN | {"checks": [{"kind": "exact"}]}, r"`checks.0.exact.value`: Field required\. See"),
        (OWN | {"start": "example.org"}, "must begin with http://"),
        (OWN | {"start": "http://a.test", "checks": [{"kind": "no_side_effects"}]}, "on the arena"),
        (OWN | {"checks": [{"kind": "page"}]}, "needs `shows` or `hides`"),
        (OWN | {"checks": [{"kind": "url", "any_of": ["/basket/"]}]}, "a whole address"),
        (OWN | {"checks": [{"kind": "url", "any_of": "shop/basket/"}]}, "Write a list"),
        ([OWN], "not a JSON object"),
        (local.row(reference_answers={}), "needs exact_match"),
        (local.row(program_html=[]) | {"eval": {"eval_types": ["page_image_query"]}}, "eval_types"),
        (
            local.row(program_html=[local.target("post", exact_match="") | {"url": "func:print(1)"}]),
            "plain call",
        ),
        (
            local.row(
                program_html=[local.target("post", exact_match="") | {"url": "func:reddit_get_post_url(1+1)"}]
            ),
            "plain call",
        ),
    ],
)
def test_an_error_names_the_file_the_row_and_the_fix(row, problem):
    with pytest.raises(ForeclickError, match=f"tasks.jsonl, line 2: .*{problem}"):
        read_tasks(file_of(OWN, row))


def test_a_file_that_is_missing_empty_or_broken():
    Path("list.json").write_text('[\n  {"id": "a"}\n  {"id": "b"}\n]')
    for name, problem in (
        ("none.json", "not a file"),
        (file_of(), "no task"),
        ("list.json", "line 3, column 3"),
    ):
        with pytest.raises(ForeclickError, match=problem):
            read_tasks(name)


def test_addresses_come_from_the_settings_before_the_environment(monkeypatch):
    Path("foreclick.toml").write_text('[webarena]\nreddit = "http://forum.test:9999/"\nlogins = "keys"')
    monkeypatch.setenv("REDDIT", "http://other.test")
    monkeypatch.setenv("WA_GITLAB", "http://git.test")
    changes = {"start_url": "__REDDIT__ |AND| __GITLAB__/a", "storage_state": "./.auth/reddit_state.json"}
    [task] = read_tasks(file_of(FORUM | changes))
    assert task.id == "webarena.reddit.1"
    assert task.start == ("http://forum.test:9999", "http://git.test/a")
    assert task.checks == (UrlMatch(any_of=("http://forum.test:9999/f/a", "http://forum.test:9999/f/b")),)
    with pytest.raises(ForeclickError, match=r"foreclick login URL --out keys/reddit_state\.json"):
        runnable([task])


@pytest.mark.parametrize(
    ("setting", "problem"),
    [
        ('redit = "http://a.test"', "no such setting"),
        ('reddit = "http://me:hush@a.test"', "with no password"),
        ("reddit = 9999", "in quotes"),
        ('admin_password = "hush"', PASSWORD_VARIABLE),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not(setting, problem):
    Path("foreclick.toml").write_text(f"[webarena]\n{setting}")
    with pytest.raises(ForeclickError, match=problem) as raised:
        read_tasks(file_of(FORUM))
    assert "hush" not in str(raised.value)


def test_a_user_with_one_site_can_run_its_tasks(monkeypatch, caplog):
    shop = local.row(program_html=[local.target("rating", must_include="100")]) | {"task_id": 2}
    name = file_of(FORUM, shop, VERIFIED)
    with pytest.raises(
        ForeclickError, match=r"reddit = .* under \[webarena\] in foreclick.toml, or set REDDIT"
    ):
        runnable(read_tasks(name))
    monkeypatch.setenv("REDDIT", "http://forum.test")
    assert [task.id for task in runnable(read_tasks(name))] == ["webarena.reddit.1"]
    assert "gitlab has no address" in caplog.text
    assert "shopping has no address" in caplog.text
    monkeypatch.setenv("SHOPPING", "http://shop.test")
    with pytest.raises(ForeclickError, match=PASSWORD_VARIABLE):
        runnable(read_tasks(name)[1:2])


def test_lite_has_ids_of_its_own_and_a_bare_must_include():
    [task] = read_tasks(file_of(local.row(reference_answers={"must_include": "bo"}) | {"old_task_id": 9}))
    assert (task.id, task.checks) == ("lite.reddit.1", (StringMatch(must_include=("bo",)),))


def test_a_subset_of_verified_is_resolved_beside_the_full_file():
    subset = file_of({"task_ids": [3]}, name="hard.json")
    with pytest.raises(ForeclickError, match=r"webarena-verified\.json beside it"):
        read_tasks(subset)
    file_of([VERIFIED | {"task_id": 2}, VERIFIED], name="webarena-verified.json")
    [task] = read_tasks(subset)
    assert (task.id, task.login) == ("verified.gitlab.3", ".auth/gitlab_state.json")
    assert '"retrieved_data"' in task.goal
    with pytest.raises(ForeclickError, match="lists task 4"):
        read_tasks(file_of({"task_ids": [4]}, name="hard.json"))


def test_a_webvoyager_task_is_graded_on_its_trajectory():
    [task] = read_tasks(
        file_of({"web_name": "A", "id": "A--0", "ques": "Find it.", "web": "https://a.test/"})
    )
    assert (task.goal, task.start, task.checks) == ("Find it.", ("https://a.test/",), (WholeTrajectory(),))


@pytest.mark.skipif(not SHARED.is_dir(), reason="the benchmarks' own files are not here")
@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("webarena/test.raw.json", 812),
        ("webarena/test_webarena_lite.raw.json", 165),
        ("webarena/webarena-verified.json", 812),
        ("webarena/subset-hard.json", 258),
        ("webvoyager/WebVoyager_data.jsonl", 643),
        ("webvoyager/mind2web_test_cross_task.jsonl", 112),
        ("webvoyager/mind2web_test_cross_web.jsonl", 106),
    ],
)
def test_the_real_files(name, count):
    assert len(read_tasks(SHARED / name)) == count


@pytest.mark.parametrize(
    ("rows", "advice"),
    [
        ({"table": "save"}, "These are: .*saved"),
        ({"table": "saved", "where": {"notes": "x"}}, "It has: .*note"),
    ],
)
def test_a_misspelt_table_or_column_lists_the_real_ones(tmp_path, rows, advice):
    task = {"id": "a", "goal": "Save it.", "start": "map", "checks": [{"kind": "database", "rows": rows}]}
    (tmp_path / "tasks.jsonl").write_text(json.dumps(task))
    with pytest.raises(ForeclickError, match=advice):
        read_tasks(tmp_path / "tasks.jsonl")
