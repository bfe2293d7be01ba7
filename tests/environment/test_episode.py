"""The public episode."""

import subprocess
import sys

import pytest

import foreclick
from foreclick.core.checks import Exact

pytestmark = pytest.mark.anyio


async def test_a_fork_is_played_and_graded_apart_from_its_parent(with_kept_apps):
    [task] = foreclick.load_tasks(
        "arena", split="unseen-instances", only=["map.save-nearest-meal.*"], limit=1
    )
    async with foreclick.episode(task) as episode:
        assert (episode.goal, episode.done) == (task.goal, False)
        first = (await episode.observe()).tree
        async with episode.fork() as other:
            assert isinstance(other, foreclick.Episode)
            await other.play("reference")
            assert (other.done, (await other.grade()).passed) == (True, True)
            assert (await other.evidence()).changes
        assert ((await episode.observe()).tree, episode.done) == (first, False)
        await episode.step("stop('')")
        assert not (await episode.grade()).passed
        assert (await episode.evidence()).changes == ()
        assert len(episode.trajectory().steps) == 1 < len(other.trajectory().steps)


def order(seen):
    return f"click({seen.parsed.ids[[node.name for node in seen.parsed.nodes].index('Order')]!r})"


@pytest.fixture
def task(web):
    web.serve("<form method=post action=/order><button>Order</button></form><h1>12</h1>", "/")
    return foreclick.Task(id="t", goal="How many?", start=f"{web.url}/", checks=(Exact(value="12"),))


async def test_a_request_to_restate_is_observed_and_nothing_follows_the_final_answer(browser, task):
    async with browser.episode(task) as episode:
        asked = await episode.step("stop('There are 12 of them, as the page says.')")
        assert (await episode.observe()).error == asked.error != ""
        await episode.step("stop('12')")
        assert (episode.answer, (await episode.grade()).passed) == ("12", True)
        with pytest.raises(foreclick.ForeclickError, match="is over"):
            await episode.step("stop('13')")


async def test_a_crash_fails_the_episode_as_it_does_in_a_run(browser, task, tmp_path):
    class Crashes:
        async def act(self, context):
            raise KeyError("price")

    async with browser.episode(task) as episode:
        await episode.play(Crashes)
        [failure] = (await episode.grade()).failures
        assert (episode.done, "KeyError('price')" in failure) == (True, True)
    report = await foreclick.run_async([task], tmp_path, policy=Crashes)
    assert [each.reason for each in report.failures] == [failure]
    assert await foreclick.score_async(tmp_path) == report


async def test_a_live_site_gets_no_write_without_consent(browser, web, task):
    for options, posts in (({}, 0), ({"allow_writes": True}, 1)):
        async with browser.episode(task, **options) as episode:
            click = order(await episode.observe())
            if posts:
                await episode.step(click)
            else:
                with pytest.raises(foreclick.Unscored, match="POST /order"):
                    await episode.step(click)
        assert sum(each.method == "POST" for each in web.requests) == posts


async def test_a_miniwob_page_states_the_goal_and_ends_the_episode(browser):
    [task] = foreclick.load_tasks("miniwob", only=["click-test"])
    async with browser.episode(task) as episode:
        assert episode.goal == "Click the button."
        tree = (await episode.observe()).parsed
        async with episode.fork() as other:
            await other.step(f"click({tree.ids[[node.role for node in tree.nodes].index('button')]!r})")
            assert (other.done, (await other.grade()).passed) == (True, True)
        assert (episode.done, (await episode.grade()).passed) == (False, False)


async def test_what_is_no_task_or_no_policy_is_named(browser, task):
    with pytest.raises(foreclick.ForeclickError, match="must be a Task"):
        browser.episode("shop.add-to-basket.0")
    async with browser.episode(task) as episode:
        for name, words in (("refrence", "no policy 'refrence'"), ("reference", "Only the arena's tasks")):
            with pytest.raises(foreclick.ForeclickError, match=words):
                await episode.play(name)
        for policy in (42, lambda context: "stop()", dict):
            with pytest.raises(foreclick.ForeclickError, match="Give it a method"):
                await episode.play(policy)
        with pytest.raises(foreclick.ForeclickError, match="not a list"):
            await episode.step(["stop('12')"])
    with pytest.raises(foreclick.ForeclickError, match="no suite 'arna'"):
        foreclick.load_tasks("arna")


async def test_a_closed_episode_says_so_and_keeps_its_trajectory(browser, task):
    async with browser.episode(task) as episode:
        async with episode.fork() as other:
            pass
        with pytest.raises(foreclick.ForeclickError, match="is closed"):
            await other.step("stop('12')")
        await episode.step("stop('12')")
    with pytest.raises(foreclick.ForeclickError, match="is closed"):
        await episode.grade()
    assert episode.trajectory().steps[-1].action.text == "12"


async def test_a_policy_that_uses_its_episode_is_told_at_once_why_it_cannot(browser, task):
    class Peeks:
        async def act(self, context):
            await episode.observe()

    async with browser.episode(task) as episode:
        await episode.play(Peeks)
        assert "thread of its own" in (await episode.grade()).failures[0]


async def test_consent_is_checked_as_in_a_run(browser, web, task):
    with pytest.raises(foreclick.ForeclickError, match="`allow_writes` of episode must be True or False"):
        browser.episode(task, allow_writes="no")
    revised = task.model_copy(
        update={"revisions": foreclick.load_tasks("arena-revisions", only="map.*")[0].revisions}
    )
    with pytest.raises(foreclick.ForeclickError, match="would keep the writes"):
        browser.episode(revised, allow_writes=True, strategy="reset")
    async with browser.episode(task, allow_writes=True) as episode, episode.fork() as other:
        await other.step(order(await other.observe()))
        with pytest.raises(foreclick.Unscored, match="POST /order, and a fork of a live site never writes"):
            await other.grade()
    assert {each.method for each in web.requests} == {"GET"}


def test_a_program_ends_though_it_leaves_its_gymnasium_environment_open():
    program = (
        "import gymnasium; e = gymnasium.make('foreclick.gym:foreclick/Arena-v0', only='map.*'); e.reset()"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=120, check=False
    )
    assert (done.returncode, done.stderr.count("Traceback")) == (0, 0)


async def test_episodes_that_write_to_a_live_site_draw_keys_of_their_own(browser, task):
    async def key(**consent):
        async with browser.episode(task, **consent) as episode:
            return await episode.page.evaluate("crypto.randomUUID()")

    assert await key(allow_writes=True) != await key(allow_writes=True)
    assert await key() == await key()
