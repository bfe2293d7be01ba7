"""Checks on the files that an episode changed, and on cells that are masked."""

import pytest

from foreclick import Change, Evidence, Task
from foreclick.graders.state import state_failure
from foreclick.safety.masker import Masker
from foreclick.safety.task_secrets import needs_secrets_to_grade

PAGE = Change(table="", file="pages/team/a[1].txt", before={"text": "Old"}, after={"text": "Hello, all"})
USER = Change(table="users", before={"name": "a", "api_key": "one"}, after={"name": "b", "api_key": "two"})


def task_with(*checks):
    return Task(id="t", goal="Go", start="site.toml", checks=checks)


def failure(check, *changes):
    task = task_with(check)
    return state_failure(task.checks[0], task, Evidence(changes=changes))


@pytest.mark.parametrize(
    ("rows", "holds"),
    [
        ({"file": "pages/team/a[1].txt"}, True),
        ({"file": "pages/*.txt", "change": "update", "where": {"text": {"contains": "hello"}}}, True),
        ({"file": "*"}, True),
        ({"file": "pages/*.txt", "change": "delete"}, False),
        ({"file": "pages/*.txt", "where": {"text": {"contains": "Old"}}}, False),
        ({"file": "media/*"}, False),
    ],
)
def test_a_file_is_checked_by_its_path_and_text(rows, holds):
    assert (failure({"kind": "database", "rows": rows}, PAGE, USER) == "") == holds


@pytest.mark.parametrize(
    "rows", [{}, {"table": "t", "file": "f"}, {"file": "/etc/f"}, {"file": "f", "where": {"body": "x"}}]
)
def test_a_check_that_could_never_fit_is_refused(rows):
    with pytest.raises(ValueError, match="file"):
        task_with({"kind": "database", "rows": rows})


def test_a_side_effect_is_found_in_a_masked_cell_and_named_without_its_secret():
    check = {
        "kind": "no_side_effects",
        "allow": [{"file": "media/*"}, {"table": "users", "columns": ["name"]}],
    }
    assert failure(check, PAGE).startswith("An unintended update in pages/team/a[1].txt")
    assert failure(check, USER) == failure(check, Masker().value(USER))
    assert "api_key" in failure(check, USER)


def test_a_check_on_a_secret_cell_is_graded_before_masking():
    evidence = Masker().value(Evidence(changes=[USER]))
    for column, needs in (("api_key", True), ("name", False)):
        task = task_with({"kind": "database", "rows": {"table": "users", "where": {column: "two"}}})
        assert needs_secrets_to_grade(task, evidence) == needs
