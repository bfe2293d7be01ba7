import json
from pathlib import Path

import pytest
from support import webarena as local
from support.scripted import ScriptedModel
from support.web import Reply, Web

from foreclick.core.checks import ProgramHtml, StringMatch, UrlMatch, WholeTrajectory
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.grammar import parse_action
from foreclick.core.types import Observation, Step
from foreclick.graders.grade import Graders
from foreclick.graders.webarena.settings import PASSWORD_VARIABLE, SITES, WebArenaSettings
from foreclick.llm.roles import Roles
from foreclick.suites.webarena import webarena_task

pytestmark = pytest.mark.anyio
MODES = ("webarena", "strict")
NUMBERS = " ".join(map(str, range(501)))


def including(*phrases):
    return StringMatch(must_include=phrases)


@pytest.mark.parametrize(
    ("check", "answer", "upstream", "strict"),
    [
        (including("6"), "There are 6.", True, True),
        (including("6"), "16", False, False),
        (including("6"), "It is 6. That is all", False, True),
        (including("6"), f"Yes {NUMBERS}", True, False),
        (including("Yes"), f"Yes {NUMBERS}", True, False),
        (including("6"), "It is not 6, it is 9", True, False),
        (including("170"), "1700", True, False),
        (including("170"), "000000170", True, True),
        (including("9.99"), "$19.99", True, False),
        (including("0"), "$0.00", False, True),
        (including("65 |OR| 3"), "65", False, True),
        (including("1.46", "85"), "Between $1.46 and $85.00", True, True),
        (including("40.442", "-79.939"), "40.4424191, -79.9397388", True, True),
        (including("Fuku Tea", "653m"), "Fuku Tea, 3716 Forbes Avenue, 653 m away", False, True),
        (including("Ann Lee"), "Ann Lee, Bo Li, Cy Dee, Di Fox, Ed Gu, Flo Ho", True, False),
        (StringMatch(exact_match="1.7km"), "1.7 km", False, True),
        (StringMatch(exact_match="Sprite"), " 'sprite' ", True, True),
        (StringMatch(exact_match="Sprite"), None, False, False),
        (StringMatch(impossible_because="It has no phone"), "N/A", True, True),
    ],
)
async def test_an_answer_in_each_mode(failures, check, answer, upstream, strict):
    assert [not await failures(check, answer=answer, mode=mode) for mode in MODES] == [upstream, strict]


@pytest.mark.parametrize(
    ("reference", "url", "upstream", "strict"),
    [
        ("/edit/id/1", "/edit/id/12", True, False),
        ("/edit/id/1", "/edit/id/1/key/5fa3/", True, True),
        ("/explore", "/explore/snippets", True, False),
        ("/result/?q=usb+wifi", "/result/index/?q=USB%20wifi&p=1", False, True),
        ("/result/?q=usb", "/result/?q=usb&q=wifi", True, False),
        ("/result/?q=usb", "/result/", False, False),
    ],
)
async def test_an_address_in_each_mode(failures, reference, url, upstream, strict):
    check = UrlMatch(
        any_of=("http://a.test/other" + "".join(reference.partition("?")[1:]), f"http://a.test{reference}")
    )
    passed = [not await failures(check, url=f"http://a.test{url}", mode=mode) for mode in MODES]
    assert passed == [upstream, strict]


async def test_upstream_asks_once_an_item_and_is_fooled_where_strict_is_not(failures):
    check = StringMatch(fuzzy_match=("walking: 2h", "driving: 5min"))
    model = ScriptedModel(lambda _: "The answer is not correct.")
    assert await failures(check, answer="Soon", mode="webarena", model=model) == ()
    assert len(model.calls) == 2
    with pytest.raises(Unscored):
        await failures(check, answer="Soon", model=model)


async def test_the_reason_that_a_task_is_impossible_goes_to_the_model(failures):
    check = StringMatch(impossible_because="It has no phone")
    for mode, reply in zip(MODES, ("different", "<verdict>incorrect</verdict>"), strict=True):
        model = ScriptedModel(reply)
        assert await failures(check, answer="555 0100", mode=mode, model=model)
        assert "It has no phone" in model.calls[0][-1].text


async def test_a_check_that_cannot_be_made_is_never_a_zero(failures):
    with pytest.raises(Unscored, match="Run the task again"):
        await failures(ProgramHtml(must_include=("a",)))
    with pytest.raises(ForeclickError, match="gitlab = "):
        await failures(UrlMatch(any_of=("__GITLAB__/explore",)))


async def test_a_trajectory_is_judged_in_one_call_on_its_pictures_or_else_its_trees(failures):
    def steps(picture):
        tree = "RootWebArea 'Page {}'\n\t[1] link 'Lasagna'" + "\n\tStaticText 'filler'" * 5_000
        seen = [Observation(tree.format(n), screenshot=picture and picture + bytes([n])) for n in range(5)]
        return tuple(Step(n, each, parse_action("click('1')")) for n, each in enumerate(seen))

    model = ScriptedModel(["<verdict>correct</verdict>", "<verdict>incorrect</verdict>"])
    assert await failures(WholeTrajectory(), answer="Done", model=model, steps=steps(None)) == ()
    assert await failures(WholeTrajectory(), answer="Done", model=model, steps=steps(b"png"))
    assert await failures(WholeTrajectory(), model=model, steps=steps(None)) == ("No answer was given.",)
    [[written], [pictured]] = model.calls
    assert "1. click('1') on link 'Lasagna'" in written.text
    assert [f"Page {n}" in written.text for n in range(5)] == [False, False, True, True, True]
    assert len(written.text) < 40_000
    assert pictured.images == (b"png\2", b"png\3", b"png\4")
    assert "Page 4" not in pictured.text


@pytest.fixture(scope="module")
async def site(browser):
    with Web() as web:
        local.serve_sites(web)
        async with browser.browse(web.url + local.POST) as page:
            yield web, page


@pytest.fixture
def read(site, monkeypatch, tmp_path):
    web, page = site
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHOPPING", web.url)
    monkeypatch.setenv(PASSWORD_VARIABLE, local.PASSWORD)

    async def checks_and_readings(*targets, at=local.POST):
        settings = WebArenaSettings(dict.fromkeys(SITES, web.url), Path(), "admin")
        task = webarena_task(local.row(program_html=list(targets)), settings)
        await page.step(f"goto({at!r})")
        return task.checks, await Graders(Roles()).read(task, page)

    return checks_and_readings


async def test_each_kind_of_page_check_is_read_live_and_graded_offline(read, failures):
    # A preparation changes the page for good, and one that throws must not.
    kinds = sorted(local.KINDS, key=lambda kind: kind == "prepared")
    for number, kind in enumerate(kinds):
        _, locator, _, right, _ = local.KINDS[kind]
        is_exact = locator and "|OR|" not in right and kind != "missing page"
        kinds[number] = local.target(kind, **{"exact_match" if is_exact else "must_include": right}), kind
    checks, readings = await read(*(target for target, _ in kinds))
    for check, (_, kind) in zip(checks, kinds, strict=True):
        wrong = check.model_copy(update={"exact_match": local.KINDS[kind][-1]})
        for mode in MODES:
            assert await failures(check, mode=mode, readings=readings) == (), kind
            assert await failures(wrong, mode=mode, readings=readings), kind
    assert local.TOKEN not in json.dumps(readings)
    assert "<h1>" not in json.dumps(readings)


async def test_strict_is_not_passed_by_an_echo_hidden_text_or_part_of_a_number(site, read, failures):
    site[0].serve(
        lambda request: f"No results for {request.query['q']}. <p hidden>unseen</p><b>19.99</b>", "/s"
    )
    checks, readings = await read(
        local.target("whole last page", must_include=["jaw bruxism", "mouth guard"]),
        local.target("whole last page", must_include=["unseen"]),
        {"url": "last", "locator": "document.body.innerText", "required_contents": {"must_include": "9.99"}},
        at="/s?q=jaw+bruxism+mouth+guard",
    )
    for check in checks:
        assert [not await failures(check, mode=mode, readings=readings) for mode in MODES] == [True, False]


async def test_beside_a_page_check_an_address_may_lie_under_the_reference(read, failures):
    [check], readings = await read(local.target("number", exact_match="1"))
    forum = UrlMatch(any_of=("http://a.test/f/diy",))
    assert await failures(forum, check, url="http://a.test/f/DIY/7/title", readings=readings) == ()
    assert await failures(forum, check, url="http://a.test/f/diyers/7/title", readings=readings)


async def test_a_shop_that_refuses_the_grader_is_unscored(site, read, monkeypatch):
    target = local.target("rating", must_include=["100"])
    site[0].serve(Reply("<html>"), "/rest/V1/products/B3/reviews")
    with pytest.raises(Unscored, match="not Magento's"):
        await read(target | {"locator": target["locator"].replace("B1", "B3")})
    monkeypatch.setenv(PASSWORD_VARIABLE, "mistyped")
    with pytest.raises(Unscored, match=f"401.*{PASSWORD_VARIABLE}"):
        await read(target)
