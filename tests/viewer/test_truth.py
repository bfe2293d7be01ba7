"""What a page says is so. These render the views without a browser."""

import asyncio
import json
import re
import shutil
from html import unescape

import pytest
from support.viewing import HOME, page_of, path, stored

import foreclick
from foreclick import ForeclickError
from foreclick.core.errors import Unscored
from foreclick.core.tasks import Evidence, Grade, Task
from foreclick.core.types import Prediction, Split, Verdict
from foreclick.evaluation.matching.metrics import StoredPrediction
from foreclick.llm.roles import Roles
from foreclick.reports import stored as keeping
from foreclick.store import StoreFolder
from foreclick.viewer import forecasts, pages
from foreclick.viewer.diffs import Diff
from foreclick.viewer.pages import VIEWS, open_viewer
from foreclick.viewer.request import LiveLinks


def forked(folder):
    ends = enumerate(("Cart", "Help"), 1)
    return stored(folder, *(path("Look", HOME, f"click('{at}')", page_of(title)) for at, title in ends))


async def render(viewer, view, **asked):
    viewer.catch_up()
    asked = {name: str(value) for name, value in asked.items()}
    with viewer.open_request(asked) as request:
        html = viewer.page(view, asked, await VIEWS[view](request), LiveLinks()).decode()
    return html.partition("<main>")[2]


def html_of(store, view, models=(), **asked):
    with open_viewer(store, models, Roles()) as viewer:
        return asyncio.run(render(viewer, view, **asked))


def words_of(html):
    return " ".join(unescape(re.sub("<[^>]*>", " ", html)).split())


def text_of(*arguments, **asked):
    return words_of(html_of(*arguments, **asked))


def files_of(folder):
    found = (file for file in folder.rglob("*") if file.is_file() and ".partial" not in str(file))
    return {file.relative_to(folder): file.read_bytes() for file in found}


def test_an_unscored_episode_has_a_page_and_is_exported(tmp_path):
    task = Task(id="ask", goal="Ask", start=["http://shop.test/"], checks=[{"kind": "exact", "value": "a"}])
    with StoreFolder(tmp_path / "S", create=True) as store:
        played = path("Ask", HOME, "click('1')", page_of("Cart"), name="run/1")
        store.add_episode(played, "mine", 0, task, Evidence(), "The grader failed: HTTP 500")
    said = text_of(tmp_path / "S", "episode", id=1)
    assert all(each in said for each in ("unscored", "HTTP 500", "click link “Cart”"))
    foreclick.export_view(tmp_path / "S", tmp_path / "site")
    assert any("HTTP 500" in each.read_text() for each in (tmp_path / "site/pages").glob("episode-*"))


def test_an_earlier_export_stays_until_the_new_one_is_whole(tmp_path, monkeypatch):
    store, site = forked(tmp_path / "S"), tmp_path / "site"
    foreclick.export_view(store, site)
    before = files_of(site)
    other = stored(tmp_path / "other", path("Another goal", HOME))

    async def fail(visit):
        raise ForeclickError("Stopped.")

    with monkeypatch.context() as patch, pytest.raises(ForeclickError, match="Stopped"):
        patch.setitem(pages.VIEWS, "state", fail)
        foreclick.export_view(other, site)
    assert files_of(site) == before
    foreclick.export_view(other, site)
    foreclick.export_view(other, tmp_path / "fresh")
    assert files_of(site) == files_of(tmp_path / "fresh")


class Scripted:
    def __init__(self, answer):
        self.answer, self.calls = answer, 0

    async def predict(self, context, action):
        self.calls += 1
        return await self.answer(action)


def saying(*texts):
    """A model that gives the first text for element 1, and so on."""
    return Scripted(lambda action: asyncio.sleep(0, Prediction(texts[int(action.target) - 1])))


async def crash(action):
    raise KeyError("oops")


def test_a_silent_or_broken_model_takes_nothing_else_with_it(tmp_path, monkeypatch):
    silent = Scripted(lambda action: asyncio.Event().wait())
    models = {"silent": silent, "broken": Scripted(crash), "rules": "rules"}

    async def open_twice(viewer):
        shown = [words_of(await render(viewer, "episode", id=1, poll=1)) for _ in range(2)]
        await viewer.forecaster.close()
        return shown[-1]

    with open_viewer(forked(tmp_path / "S"), models, Roles()) as viewer:
        said = asyncio.run(open_twice(viewer))
    assert all(each in said for each in ("Waiting for the model", "KeyError('oops')", 'Opens "Cart"'))
    assert silent.calls == 1

    monkeypatch.setattr(forecasts, "_DEADLINE_SECONDS", 0.05)
    foreclick.export_view(tmp_path / "S", tmp_path / "site", {"silent": silent})
    assert "The model gave no answer" in "".join(map(bytes.decode, files_of(tmp_path / "site").values()))


def test_partial_credit_is_shown_and_is_no_pass(tmp_path):
    stored(tmp_path, *(path(f"Goal {reward}", HOME, reward=reward) for reward in (0.25, 1.0, 0.0)))
    rows = re.findall(r'<a href="/episode\?.*?</a>', html_of(tmp_path, "episodes"), re.DOTALL)
    assert [words_of(row).split()[-1] for row in rows] == ["failed", "passed", "partial"]
    assert "reward 0.25" in rows[2]
    assert "1 of 3" in text_of(tmp_path, "overview")


def test_a_reward_that_arrives_later_is_shown(tmp_path):
    stored(tmp_path, path("Late", HOME, name="a"), path("Other", HOME, name="b"))
    with open_viewer(tmp_path, (), Roles()) as viewer:
        stored(tmp_path, path("Late", HOME, name="a", reward=0.5))
        assert "reward 0.5" in asyncio.run(render(viewer, "episodes"))


@pytest.mark.parametrize("how", ["deleted", "overwritten"])
def test_a_store_that_takes_anothers_place_is_shown_alone(tmp_path, how):
    store, new = forked(tmp_path / "S"), [path(f"New {at}", HOME, "click('3')", HOME) for at in range(3)]
    with open_viewer(store, (), Roles()) as viewer:
        stored(store, path("Grown", HOME))
        assert "Look" in asyncio.run(render(viewer, "episodes"))
        assert viewer.catalogue.generation == 0
        if how == "deleted":
            shutil.rmtree(store)
            stored(store, *new)
        else:
            shutil.copyfile(stored(tmp_path / "new", *new) / "store.sqlite", store / "store.sqlite")
        listed = asyncio.run(render(viewer, "episodes"))
    assert re.findall(r"Look|Grown|New \d", listed) == ["New 2", "New 1", "New 0"]


def test_a_stored_prediction_belongs_to_the_model_that_made_it(measured, tmp_path):
    store = shutil.copytree(measured / "S", tmp_path / "S")
    [result] = (each for each in keeping.listed(store) if each.name.startswith("match"))
    state = next(keeping.read_guesses(store, result, StoredPrediction)).state
    moved = shutil.copytree(measured / "M", tmp_path / "moved")
    assert re.search(
        "moved · confidence [\\d.]+ · from bench match", text_of(store, "point", moved, id=state)
    )

    foreclick.train_world(store, other := tmp_path / "new" / "M", split=Split(seed=1))
    said = text_of(store, "point", other, id=state)
    assert ("M · confidence" in said, "from bench match" in said) == (True, False)
    assert "This measured another model" in text_of(store, "overview", other)

    guesses = store / "results" / f"{result.name}.guesses.jsonl"  # As an earlier release wrote it.
    guesses.write_text(re.sub(r',"fingerprint":"\w+"', "", guesses.read_text()))
    said = text_of(store, "point", other, id=state)
    assert "an earlier model named M" in said
    assert re.search("(?<!named )M · confidence", said)


def lines_of(before, after):
    diff = Diff(page_of("Poll", *before), page_of("Poll", *after), None)
    return [" ".join(filter(None, (*e[:4], e.note))) for e in (*diff.removed, *diff.added)]


def test_happened_lists_only_what_a_reader_can_see():
    def poll(chosen, extra=""):
        return [f"radio {each!r}, checked='{str(each == chosen).lower()}'{extra}" for each in "ABC"]

    assert lines_of(poll("", ", invalid='true'"), poll("B")) == ["radio B checked"]
    assert lines_of(["link 'A', url='/1'"], ["link 'A', url='/2'"]) == []
    assert lines_of(["textbox 'Q' value='1'"], ["textbox 'Q' value='2'", "StaticText '2'"]) == [
        "textbox Q 2 was “1”"
    ]
    assert lines_of(["button 'Go', disabled=True"], ["button 'Go'"]) == ["button Go no longer disabled"]
    on, off = "checkbox 'Pick', checked='true'", "checkbox 'Pick', checked='false'"
    assert lines_of([on, off], [off, on]) == ["checkbox Pick unchecked", "checkbox Pick checked"]
    old, new = lines_of(*([f"StaticText '{'word ' * 99}{end}'"] for end in ("old", "new")))
    assert (old[-3:], new[-3:]) == ("old", "new")


def test_an_explored_branch_is_counted_once_and_named_by_its_last_action(tmp_path):
    cart, start = page_of("Cart", "link 'A'", "link 'B'"), (HOME, "click('1')")
    branches = [
        (*start, cart),
        (HOME, "click('2')", page_of("Help")),
        *((*start, cart, f"click('{at}')", page_of(f"Item{at}")) for at in (1, 2)),
    ]
    stored(tmp_path, *(path("", *each, name=f"explore/walk/{at}") for at, each in enumerate(branches)))
    assert re.findall(r"Tried (\d+)", text_of(tmp_path, "point", id=HOME.parsed.key)) == ["1", "1"]
    assert "1 visit" in text_of(tmp_path, "state", id=HOME.parsed.key)
    assert "click link “B” on Cart" in text_of(tmp_path, "episodes")
    stored(tmp_path, path("A goal", *start, cart))
    assert re.findall(r"Tried (\d+)", text_of(tmp_path, "point", id=HOME.parsed.key)) == ["2", "1"]


class Contrary:
    async def choose(self, prediction, states):
        return Verdict((next(at for at, each in enumerate(states) if each.parsed.title not in prediction),))


@pytest.mark.parametrize(("second", "missed"), [('Opens "Help".', False), ('Opens "Cart".', True)])
def test_a_miss_is_a_wrong_prediction_and_a_judges_error_is_apart(tmp_path, second, missed):
    judges = {"lexical": "lexical", "contrary": Contrary()}
    models = {"mine": saying('Opens "Cart".', second)}
    foreclick.bench_match(forked(tmp_path), models, judges=judges, split=Split("all"))
    assert ("1 missed" in text_of(tmp_path, "points", missed=1)) == missed
    assert ("No decision point fits" in text_of(tmp_path, "points", missed=1)) != missed
    assert f"{2 - missed} judge's error" in text_of(tmp_path, "points", missed="judge")
    assert "2 disputed" in text_of(tmp_path, "points", missed="disputed")
    assert "It chose the outcome of click link “Help”" in text_of(tmp_path, "point", id=HOME.parsed.key)


def test_a_hedged_claim_that_failed_is_marked_apart_and_is_no_miss(tmp_path):
    models = {"mine": saying('Opens "Cart". It may show "Tax".', 'Opens "Help". It shows "Fax".')}
    foreclick.bench_match(forked(tmp_path), models, judges=["lexical"], split=Split("all"))
    marked = re.findall(
        r'class="([\w-]+)" title="[^"]+">&#34;(\w+)', html_of(tmp_path, "point", id=HOME.parsed.key)
    )
    assert {("held", "Cart"), ("unheld-hedged", "Tax"), ("unheld", "Fax")} <= set(marked)
    assert "1 missed" in text_of(tmp_path, "points", missed=1)


def test_a_result_shows_its_truth_and_one_of_the_first_format_opens_without(tmp_path):
    foreclick.bench_match(forked(tmp_path), "rules", judges=["lexical"], split=Split("all"))
    [file] = tmp_path.glob("results/*.json")

    def shown():
        return [text_of(tmp_path, "overview"), text_of(tmp_path, "result", id=file.stem)]

    assert all("Truth of the predictions" in each for each in shown())
    kept = json.loads(file.read_bytes()) | {"version": 1}
    del kept["match"]["truth"]
    file.write_text(json.dumps(kept))
    assert all("lexical judge" in each and "true and new" not in each for each in shown())


def test_every_episode_that_reached_a_state_can_be_listed(tmp_path):
    stored(tmp_path, *(path(f"Goal {at}.", HOME) for at in range(12)), path("Elsewhere", page_of("Cart")))
    assert f'href="/episodes?state={HOME.parsed.key}"' in html_of(tmp_path, "state", id=HOME.parsed.key)
    said = text_of(tmp_path, "episodes", state=HOME.parsed.key)
    assert (said.count("Goal"), "Elsewhere" in said) == (12, False)


def test_the_overviews_chart_explains_its_terms_and_counts_what_a_model_left_unanswered(tmp_path):
    async def answer_one(action):
        if action.target == "2":
            raise Unscored("model", "HTTP 500")
        return Prediction('Opens "Cart".')

    models = {"mine": Scripted(answer_one)}
    foreclick.bench_match(forked(tmp_path), models, judges=["lexical"], split=Split("all"))
    said = text_of(tmp_path, "overview")
    assert "mine 1 unanswered" in said
    assert all(each in said for each in ("cannot tell", "echo a control", "A decision point is"))


def test_a_replaced_episode_says_so_and_is_exported(tmp_path):
    task = Task(id="ask", goal="Ask", start=["http://shop.test/"], checks=[{"kind": "exact", "value": "a"}])
    with StoreFolder(tmp_path / "S", create=True) as store:
        for at, grade in enumerate(("The site failed: HTTP 503", Grade())):
            store.add_episode(path("Ask", HOME, name=f"run/{at}"), "mine", 0, task, Evidence(), grade)
    assert "has replaced it. The site failed" in text_of(tmp_path / "S", "episode", id=1)
    assert foreclick.export_view(tmp_path / "S", tmp_path / "site").episodes == 2
