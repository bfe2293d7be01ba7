"""The forum, and the search back end through it."""

import re
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest
from support.conforming import Visitor

from foreclick.arena.forum.tasks import TEMPLATES
from foreclick.arena.forum.tasks.steps import comments, open_topic, opening, search
from foreclick.arena.screen import Screen
from foreclick.arena.templates import Content
from foreclick.graders.grade import Graders
from foreclick.llm.roles import Roles

pytestmark = pytest.mark.anyio


def count(rows):
    return Content("counting").rows("forum", f"SELECT count(*) FROM {rows}")[0][0]


def titles_found(browser, words, **filters):
    with urlopen(browser.arena.url(f"forum/search/?{urlencode({'q': words, **filters})}")) as reply:
        return re.findall(r'class="topic__link[^>]*>([^<]*)', reply.read().decode())


def test_the_content_is_of_the_promised_size():
    assert count("spirit_topic_topic WHERE category_id > 1") >= 200
    assert count("spirit_topic_topic") == count("(SELECT DISTINCT title FROM spirit_topic_topic)")
    assert count("spirit_comment_poll_commentpoll") >= 20
    assert count("spirit_topic_notification_topicnotification WHERE NOT is_read") > 0
    assert count("spirit_comment_comment WHERE date >= '2025-06-02 09'") == 0


async def test_forks_are_apart_and_repeatable(browser):
    visitor = Visitor(browser)

    async def write(page, text):
        await visitor.do(
            page,
            lambda screen: screen.get("link", "Create Topic").click(),
            lambda screen: screen.get("textbox", "Title:").fill(text),
            lambda screen: screen.get("combobox").set("Campfire"),
            lambda screen: screen.get("textbox", "Comment:").fill("Hello."),
            lambda screen: screen.get("button", "Publish").click(),
        )

    async def read(page, word):
        return (await visitor.do(page, *[lambda screen: search(screen, word)] * 2)).tree

    assert await visitor.problems("forum", write, read) == []


async def test_reading_changes_nothing(browser):
    async with browser.episode(TEMPLATES[0].tasks()[0]) as episode:
        for path in ("topic/216/", "topic/notification/", "topic/unread/", "user/", "user/1/rmarsh/"):
            seen = await episode.step(f"goto({browser.arena.url(f'forum/{path}')!r})")
            assert "Northlight Community" in seen.parsed.title
            assert "404" not in seen.parsed.title
        assert not (await episode.evidence()).changes


async def test_search_stems_ranks_excludes_and_filters(browser):
    assert titles_found(browser, "blister")[0] == "Heel blisters in new boots"
    assert titles_found(browser, '"tennis balls"') == ["Washing a down sleeping bag"]
    assert titles_found(browser, '"balls tennis"') == []
    assert "Cold back in a hammock" in titles_found(browser, "hammock -underwear")
    assert "Cold back in a hammock" not in titles_found(browser, "hammock -underquilt")
    assert titles_found(browser, "hammock", category=7) == ["Hammock night at Meiko"]


@pytest.mark.parametrize("words", ['" -*(', "-tent", "NEAR(a OR", "enamel mug"])
async def test_search_finds_nothing_for_noise_or_in_private_topics(browser, words):
    assert titles_found(browser, words) == []


async def test_liking_one_post_too_many_fails(browser):
    task = next(each for each in TEMPLATES if each.name == "forum.like-two").tasks()[0]
    async with browser.episode(task) as episode:

        def screen():
            return Screen(episode.context.observation, browser.arena, {})

        async def failures():
            return (
                await Graders(Roles()).grade(task, await episode.evidence(), episode.trajectory())
            ).failures

        for title in task.values.values():
            while action := open_topic(screen(), title):
                await episode.step(action)
            await episode.step(opening(screen()).heart.click())
        assert await failures() == ()
        while action := open_topic(screen(), "Photo walk at Uutela"):
            await episode.step(action)
        await episode.step(next(each for each in comments(screen()) if not each.is_liked).heart.click())
        assert "unintended" in str(await failures())
