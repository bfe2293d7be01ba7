import asyncio
from contextlib import asynccontextmanager

import pytest
from support.site import Screen
from support.web import Web

from foreclick import Context, Observation, Oracle, Unscored, WorldModel, browse, parse_action


class Shop:
    """An environment that is no browser."""

    def __init__(self, screen):
        self.screen = screen

    async def observe(self):
        return Observation(self.screen.tree())

    async def step(self, action):
        self.screen = self.screen.after((await self.observe()).target_of(action).name, action.text)
        return await self.observe()

    @asynccontextmanager
    async def fork(self):
        yield Shop(self.screen)


def predict(shop, tree, action):
    return asyncio.run(Oracle(shop).predict(Context("", (), Observation(tree)), parse_action(action)))


@pytest.mark.parametrize("first_id", [10, 50])
def test_it_describes_the_real_change_with_the_ids_of_any_visit(first_id):
    shop, home = Shop(Screen()), Screen()
    said = predict(shop, home.tree(first_id=first_id), f"click('{home.id_of('Help', first_id)}')")
    assert said.text == 'Opens "Common questions" at /faq. It shows "Returns and delivery".'
    assert shop.screen == home
    assert isinstance(Oracle(shop), WorldModel)


def test_a_context_from_another_page_is_unscored():
    with pytest.raises(Unscored, match="on another page"):
        predict(Shop(Screen().after("Help")), Screen().tree(), "click('11')")


def test_in_a_browser_it_leaves_the_page_and_the_site_alone():
    async def predictions(url):
        async with browse(url, step_seconds=120) as page:
            seen = await page.observe()
            ids = [*(each for each in seen.parsed.ids if each), "999"]
            oracle, context = Oracle(page), Context("", (), seen)
            said = await asyncio.gather(
                *(oracle.predict(context, parse_action(f"click('{each}')")) for each in ids)
            )
            assert (await page.observe()).tree == seen.tree
            return " ".join(each.text for each in said)

    with Web() as web:
        body = "<button onclick=\"this.after('Opened wide')\">Open</button>"
        body += "<form method=post><button>Pay</button>"
        said = asyncio.run(predictions(web.serve(body, "/")))
        assert web.writes == []
    assert 'It now shows "Opened wide"' in said
    assert "would submit POST /" in said
    assert "The action fails: There is no element 999" in said
