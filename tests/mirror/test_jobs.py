"""The figure that a report leads with: which jobs are drawn, when one works, and what is said of the rest."""

import asyncio
import json
import shutil
import sqlite3
from contextlib import closing
from random import Random

import pytest

from foreclick.core.elements import ElementKey
from foreclick.core.tree import parse_tree
from foreclick.mirror.evidence import Capture, PageMove
from foreclick.mirror.jobs import share_of, summarise_jobs
from foreclick.mirror.likeness import Swap, is_alike
from foreclick.mirror.survey.choices import Choices
from foreclick.mirror.verdicts import JobVerdict
from foreclick.mirror.verify.__main__ import verify
from foreclick.mirror.verify.walks import differs
from foreclick.mirror.walks import SourceSurvey, Stop

ROWS = ["Amber bridge", "Golden cabin", "Frozen ferry", "Hidden tunnel"]


def test_every_kind_of_job_is_drawn_and_works(made):
    jobs, page = made.report.jobs, (made.folder / "report.html").read_text()
    verdicts = json.loads((made.folder / "verification/verdicts.json").read_text())["jobs"]
    kinds = {"menu", "record", "look-up", "page", "filter", "search", "create", "edit", "delete"}
    assert (jobs.failures, jobs.unscored, {each["kind"] for each in verdicts}) == ([], 0, kinds)
    assert jobs.reading.tried == jobs.new_values.tried == jobs.passed / 2
    assert jobs.not_captured == {"/my/private": "Mine"}
    assert page.index("Everyday jobs that work") < page.index("/my/private") < page.index("Fidelity")


def test_a_job_fails_where_a_visitor_would_be_stopped(made, tmp_path):
    folder = shutil.copytree(made.folder, tmp_path / "M")
    with Capture(folder, writable=True) as capture:
        [survey] = capture.notes(SourceSurvey)
        firsts = {each.kind: at for at, each in reversed(list(enumerate(survey.stops)))}
        kept = (firsts["menu"], firsts["search"])
        stops = [
            e if at in kept else e.model_copy(update={"kind": None}) for at, e in enumerate(survey.stops)
        ]
        capture.note(survey.model_copy(update={"stops": tuple(stops), "offers": survey.offers[:3]}))
    with closing(sqlite3.connect(folder / "site/recorded.sqlite")) as db, db:
        db.execute("DELETE FROM replies WHERE address LIKE '/shop%'")
        db.execute("UPDATE records SET markup = replace(markup, '</a>', ' again</a>')")
    rules = json.loads((file := folder / "site/rules.json").read_text())
    rules["writes"] = [each for each in rules["writes"] if "delete" not in each["name"]]
    [creating] = [each for each in rules["writes"] if each["name"].startswith("new")]
    creating.update(location="/nowhere", lands_on="/nowhere")
    file.write_text(json.dumps(rules))
    contract = json.loads((file := folder / "contract.json").read_text())
    file.write_text(json.dumps(contract | {"states": []}))
    jobs = summarise_jobs(verdicts := asyncio.run(verify(folder)))
    failed = {each.kind: (each.steps[-1], each.reason) for each in jobs.failures}
    assert (jobs.passed, jobs.tried, set(failed)) == (1, 5, {"menu", "search", "create", "delete"})
    assert (failed["menu"][0], '"Not captured", at GET /shop' in failed["menu"][1]) == ('Click "Shop"', True)
    assert (failed["create"][0], "GET /nowhere" in failed["create"][1]) == ('Click "Save"', True)
    assert "Shop" in jobs.not_captured.values()
    assert any(e.kind == "workflow" and "GET /nowhere" in e.reason for e in verdicts.failed)


def stop(lines, kind=None):
    typing = PageMove(action="fill('1', 'amber')", element=ElementKey("searchbox", "", "", (), 0))
    links = tuple((each, f"/notes/{len(each)}") for each in lines)
    return Stop(start="/", moves=(typing,), kind=kind, place="/", lines=("Home", *lines), links=links)


@pytest.mark.parametrize(
    ("kind", "source", "mirror", "problem"),
    [
        ("filter", ROWS[::-1], ROWS[::-1], ""),
        ("filter", ROWS[::-1], ROWS, "another order"),
        ("filter", ROWS[:3], ROWS, "more than"),
        ("search", ROWS[:2], ROWS[1::-1], ""),
        ("search", ROWS[:2], ROWS[1:2], "0 of the source's 1"),
        ("search", ROWS[:2], ROWS, "2 others"),
        ("record", ["It is 100 metres long."], ["Something went wrong."], "100 metres"),
    ],
)
def test_a_page_must_show_what_the_source_did(kind, source, mirror, problem):
    shown = stop(mirror)
    found = differs(stop(source, kind), stop(ROWS), {"Home"}, shown.lines, shown.links)
    assert (problem in found, bool(found)) == (True, bool(problem))


@pytest.mark.parametrize(
    ("record", "form", "other"),
    [
        ("/notes/{n}", "/notes/{n}/edit", "/users/{n}"),
        ("/issue{n}", "/issue{n}?do=remove", "/user{n}"),
        ("/topic/{word}-{n}/", "/topic/edit/{n}", "/forum/{word}-{n}/"),
        ("/{word}/tools/issues/{n}", "/{word}/tools/issues/{n}/title", "/{word}/tools/pulls/{n}"),
        ("/index.php?id={word}", "/index.php?do=edit&id={word}", "/index.php?do=diff&id={word}"),
        ("/#/tasks/{n}", "/#/tasks/{n}/edit", "/#/tags/{n}"),
    ],
)
def test_a_form_is_moved_to_any_record_of_its_kind(record, form, other):
    chance, own = Random(0), {"n": 1000, "word": "zqbadako"}
    for _ in range(20):
        theirs = {"n": chance.randrange(1000), "word": "".join(chance.choices("abcde", k=6))}
        old, new = record.format(**own), record.format(**theirs)
        assert (is_alike(old, new), is_alike(old, other.format(**theirs))) == (True, False)
        assert Swap.between(old, new)(form.format(**own)) == form.format(**theirs)


def test_a_form_is_moved_to_a_page_whose_name_has_slashes():
    assert [is_alike("/Zqbadako/edit", f"/Garden/Seeds/{each}") for each in ("edit", "log")] == [True, False]
    assert Swap.between("/Zqbadako", "/Garden/Seeds")("/Zqbadako/edit") == "/Garden/Seeds/edit"


def test_records_menus_and_queries_are_told_apart():
    links = {
        "Settings": "/settings",
        "Deutsch": "/lang/de",
        "New issue": "/ann/tools/issues/new",
        "Buy seed potatoes": "/ann/garden/issues/1",
        "2": "/ann/garden/issues/2",
        "Sharpen the chisels": "/bo/tools/issues/3",
        "Oldest": "/issues?sort=oldest",
        "Next": "/issues?page=2",
    }
    lines = (f"\t[{at}] link {name!r}, url={to!r}" for at, (name, to) in enumerate(links.items()))
    page = Choices(parse_tree("\n".join(["RootWebArea 'Issues', url='http://a/issues'", *lines])), {})
    assert [[e.name for e in own] for own in page.records.values()] == [
        ["Buy seed potatoes", "Sharpen the chisels"]
    ]
    assert [each.name for each in page.menu] == ["Settings"]
    assert [str(action) for [action] in (*page.filters(), *page.next_pages())] == ["click('6')", "click('7')"]


def test_the_same_form_again_does_not_narrow_the_interval():
    distinct = [
        JobVerdict(kind="edit", name=str(at), verdict="passed" if at else "failed") for at in range(10)
    ]
    assert share_of(distinct).__dict__ == {
        "passed": 9,
        "tried": 10,
        "share": 0.9,
        "low": 0.596,
        "high": 0.982,
    }
    assert (share_of(distinct * 3).tried, share_of(distinct * 3).low) == (30, 0.596)
