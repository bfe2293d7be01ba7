"""Each step says what it did to the data, and nothing of the way there."""

import pytest
from browser.driving import act, click, id_of
from browser.test_disposable_sites import CopyingShop, add

from foreclick import Change, Context, Oracle, Unscored, parse_action
from foreclick.browser.page import restore, snapshot_of
from foreclick.previews import preview_on_page

pytestmark = pytest.mark.anyio


def rows(items):
    return [Change(table="cart", before=None, after={"item": each, "token": "t0ken"}) for each in items]


class ReportingShop(CopyingShop):
    def __init__(self, web):
        super().__init__(web)
        self.taken = {}

    async def fork(self, copy):
        self.taken[name := await super().fork(copy)] = len(self.copies.get(copy, ()))
        return name

    async def take_changes(self, copy):
        start, self.taken[copy] = self.taken[copy], len(self.copies[copy])
        return rows(self.copies[copy][start:])


class LocalShop(CopyingShop):
    asked = 0

    async def changes(self, copy):
        self.asked += 1
        return rows(self.copies[copy])

    async def events(self, copy):
        return []


def items(seen):
    return [each.after["item"] for each in seen.changes]


@pytest.mark.parametrize("kind", [ReportingShop, LocalShop])
async def test_a_step_has_only_its_own_changes(browser, web, kind):
    shop = kind(web)
    async with browser.browse(shop.url, **shop.options) as page:
        assert str((await page.observe()).changes) == "no changes"
        await add(page, "a")
        seen = await click(page, "Fetch")
        assert [each.after for each in seen.changes] == [{"item": "fetched", "token": "••••••••"}]
        assert (await page.observe()).changes == seen.changes
        snapshot = await snapshot_of(page)
        async with page.fork() as fork:
            assert items(await act(fork, "fill", "Item", "b", press_enter=True)) == ["b"]
        async with page.fork() as fork:
            assert items(await fork.step("go_back()")) == []
        assert items(await page.step("nonsense")) == items(await page.step("click('999')")) == []
        await restore(page, snapshot)
        assert items(await page.observe()) == []
        assert items(await click(page, "Fetch")) == ["fetched"]
        assert items(await page.reset()) == []
        assert items(await click(page, "Fetch")) == ["fetched"]
        asked = getattr(shop, "asked", 0)
        assert items(await act(page, "fill", "Item", "c")) == []
        assert getattr(shop, "asked", 0) == asked


async def test_a_preview_from_a_fork_says_what_happens_to_the_data(browser, web):
    shop = ReportingShop(web)
    async with browser.browse(shop.url, **shop.options) as page:
        context, oracle = Context("", (), await page.observe()), Oracle(page)
        action = parse_action(f"click('{id_of(context.observation, 'Fetch')}')")
        text = (await oracle.predict(context, action)).text
        assert text.endswith(" In the site's data it adds 1 row of cart.")
        assert (await preview_on_page(page, oracle, context, action, fork=True)).prediction == text


async def test_changes_are_unknown_where_a_site_does_not_report_them(browser, web):
    shop = CopyingShop(web)
    async with browser.browse(shop.url, **shop.options) as page:
        assert (await click(page, "Fetch")).changes is None


async def test_a_site_that_reports_something_else_is_named(browser, web):
    class Wrong(CopyingShop):
        async def take_changes(self, copy):
            return ["a row"]

    shop = Wrong(web)
    async with browser.browse(shop.url, **shop.options) as page:
        with pytest.raises(Unscored, match="`take_changes` failed"):
            await page.step(f"click('{id_of(await page.observe(), 'Fetch')}')")
