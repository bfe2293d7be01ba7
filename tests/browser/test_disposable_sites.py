"""Forks may write where the server can be reset, or can copy its state."""

import asyncio
import shlex
from itertools import count

import pytest
from browser.driving import act, click, until
from support.web import redirect

from foreclick.browser.policy import VisitPolicy
from foreclick.core.errors import ForkError, Unscored

pytestmark = pytest.mark.anyio
SHOP = """<h1>Cart: %s.</h1><form method=post action=/add><input name=item aria-label=Item></form>
  <button onclick="fetch('/add', {method: 'POST', body: 'item=fetched'})">Fetch</button>
  <button onclick="navigator.sendBeacon('/add', 'item=beacon')">Beacon</button><a href=/shop>Look</a>"""


class Shop:
    def __init__(self, web):
        self.url = web.serve(lambda request: SHOP % " ".join(self.read(request)), "/shop")
        web.serve(self._add, "/add")

    def _add(self, request):
        self.write(request, request.body.removeprefix("item="))
        return redirect("/shop")


class FileShop(Shop):
    def __init__(self, web, file):
        super().__init__(web)
        self.file = file
        self.options = {"reset": f": > {shlex.quote(str(file))}"}

    def read(self, _):
        return self.file.read_text().split()

    def write(self, request, item):
        self.file.write_text(" ".join([*self.read(request), item]))


class CopyingShop(Shop):
    def __init__(self, web):
        super().__init__(web)
        self.copies, self._names = {}, count()
        self.options = {"site": self}

    def read(self, request):
        return self.copies.get(request.cookies["foreclick-copy"], [])

    def write(self, request, item):
        self.read(request).append(item)

    async def fork(self, copy):
        name = f"copy{next(self._names)}"
        self.copies[name] = [] if copy is None else list(self.copies[copy])
        await asyncio.sleep(0.01)
        return name

    async def fingerprint(self, copy):
        return " ".join(self.copies[copy])

    async def discard(self, copy):
        await asyncio.sleep(0.01)
        del self.copies[copy]


@pytest.fixture(params=["reset", "site"])
def shop(request, web, tmp_path):
    shop = FileShop(web, tmp_path / "cart") if request.param == "reset" else CopyingShop(web)
    yield shop
    assert getattr(shop, "copies", {}) == {}


async def add(page, item):
    await act(page, "fill", "Item", item, press_enter=True)


async def cart(page):
    return (await click(page, "Look")).tree.partition("Cart: ")[2].partition(".")[0]


async def branch(page, item):
    async with page.fork() as fork:
        await add(fork, item)
        return await cart(fork)


async def test_sequential_and_nested_forks_see_only_their_own_writes(browser, shop):
    async with browser.browse(shop.url, **shop.options) as page:
        await add(page, "a")
        await click(page, "Fetch")
        before = await page.observe()
        assert await branch(page, "b") == "a fetched b"
        async with page.fork() as fork:
            await add(fork, "c")
            assert await branch(fork, "d") == "a fetched c d"
            assert await cart(fork) == "a fetched c"
        assert await page.observe() == before
        assert await cart(page) == "a fetched"
        await page.reset()
        assert await cart(page) == ""


async def test_concurrent_forks_and_episodes_see_only_their_own_writes(browser, shop):
    async def stranger():
        async with browser.browse(shop.url, **shop.options) as other:
            await add(other, "z")
            return await cart(other)

    async with browser.browse(shop.url, **shop.options) as page:
        await add(page, "a")
        assert await asyncio.gather(branch(page, "b"), branch(page, "c"), stranger()) == ["a b", "a c", "z"]
        assert await cart(page) == "a"


async def test_a_beacon_is_a_write_too(browser, web, shop):
    async with browser.browse(shop.url, **shop.options) as page:
        async with page.fork() as fork:
            await click(fork, "Beacon")
            await until(lambda: len(web.asked("/shop")) == 3)  # Its redirect comes after the write.
        assert await cart(page) == ""


async def test_the_server_is_in_the_parents_state_once_a_fork_has_ended(browser, web, tmp_path):
    shop = FileShop(web, tmp_path / "cart")
    async with browser.browse(shop.url, **shop.options) as page:
        await add(page, "a")
        await branch(page, "b")
        assert shop.file.read_text() == "a"
        with pytest.raises(KeyError):
            async with page.fork() as fork:
                await add(fork, "c")
                raise KeyError
        assert shop.file.read_text() == "a"


async def test_a_reset_command_that_fails_is_a_site_failure(episode):
    with pytest.raises(Unscored, match="status 3: no database") as raised:
        async with episode("Hi", reset="echo no database; exit 3"):
            pass
    assert raised.value.boundary == "site"


async def test_a_difference_on_the_server_alone_raises(browser, web):
    shop = CopyingShop(web)
    async with browser.browse(shop.url, site=shop) as page:
        shop.copies["copy0"].append("smuggled")
        with pytest.raises(ForkError, match="site's state"):
            await branch(page, "a")
    assert shop.copies == {}


async def test_a_site_that_cannot_copy_is_a_site_failure(browser, web):
    async def broken(_):
        raise OSError("disk full")

    shop = CopyingShop(web)
    async with browser.browse(shop.url, site=shop) as page:
        shop.fork = broken
        for work in (branch(page, "a"), cart(page)):
            with pytest.raises(Unscored, match="disk full") as raised:
                await work
            assert raised.value.boundary == "site"


async def test_a_fork_that_is_cancelled_at_any_point_leaks_nothing(browser, shop):
    async def contexts():
        engine = await browser._live_engine()
        return set((await engine.session.send("Target.getBrowserContexts"))["browserContextIds"])

    others = await contexts()
    async with browser.browse(shop.url, **shop.options) as page:
        await add(page, "a")
        for delay in (0, 0.005, 0.02, 0.04, 0.08, 0.15, 0.3, 0.6):
            work = asyncio.create_task(branch(page, "b"))
            await asyncio.sleep(delay)
            work.cancel()
            await asyncio.wait([work])
            assert work.cancelled() or work.result() == "a b"
        assert await cart(page) == "a"
        assert [type(each.policy) for each in browser._engine.profiles.values()].count(VisitPolicy) == 1
    assert await contexts() == others == set(browser._engine.profiles)
