"""What real agents need of the guard's address, tried with the commands that they send."""

import asyncio
import json
from itertools import count

import pytest
from support.ways_to_write import until
from websockets.asyncio.client import connect

import foreclick
from foreclick.guarding import relay
from foreclick.guarding.targets import Targets
from foreclick.guarding.wording import REFUSED, WAITING

pytestmark = pytest.mark.anyio


class Agent:
    """It gets no events, so any other message is a second reply."""

    def __init__(self, socket):
        self.socket, self.session, self.numbers = socket, {}, count(1)

    async def send(self, method, **params):
        number = next(self.numbers)
        await self.socket.send(json.dumps({"id": number, "method": method, "params": params, **self.session}))
        while "id" not in (reply := json.loads(await self.socket.recv())):
            pass
        assert reply["id"] == number
        return reply

    async def attach(self, url):
        targets = (await self.send("Target.getTargets"))["result"]["targetInfos"]
        [target] = [each["targetId"] for each in targets if each["url"] == url]
        self.session = (await self.send("Target.attachToTarget", targetId=target, flatten=True))["result"]


async def test_an_agent_that_reads_a_page_whose_form_is_held_is_told_to_wait(guarded, site, monkeypatch):
    monkeypatch.setattr(relay, "_TREE_SECONDS", 0.05)
    answer = asyncio.Future()
    guarded.approver.answer = lambda write: answer
    page = await guarded.context.new_page()
    site.serve("<h1>It is pinned</h1>", "/pin")
    await page.goto(site.serve("<form method=post action=/pin><button>Pin it</button></form>"))
    async with connect(guarded.cdp, proxy=None) as socket:
        await (agent := Agent(socket)).attach(page.url)
        await page.get_by_role("button").click(no_wait_after=True)
        await until(lambda: guarded.approver.writes)
        for method in ("DOM.enable", "Accessibility.getFullAXTree"):
            assert (await agent.send(method))["error"]["message"] == WAITING
        answer.set_result(True)
        await page.get_by_role("heading").wait_for()
        assert "It is pinned" in json.dumps((await agent.send("Accessibility.getFullAXTree"))["result"])
    assert len(site.asked("/pin")) == 1


@pytest.mark.parametrize("is_approved", [True, False])
async def test_a_page_says_that_its_script_waits_until_the_last_answer(guarded, site, is_approved):
    answers = {"a": asyncio.Future(), "b": asyncio.Future()}
    guarded.approver.answer = lambda write: answers[write.url[-1]]
    page = await guarded.context.new_page()
    deletes = "for (const each of 'ab') fetch('/notes/' + each, {method: 'DELETE'}).then(() => done++)"
    await page.goto(site.serve(f'<script>done = 0</script><button onclick="{deletes}">Delete</button>'))
    await page.get_by_role("button").click()
    await until(lambda: len(guarded.approver.writes) == 2)
    await page.get_by_text(WAITING).wait_for()
    for done, answer in enumerate(answers.values(), 1):
        answer.set_result(is_approved)
        await page.wait_for_function(f"done === {done}")
        await page.get_by_text(WAITING).wait_for(state="visible" if done == 1 else "detached")
    await page.get_by_text(REFUSED).wait_for(state="detached" if is_approved else "visible")


async def test_an_agent_inside_the_browser_is_not_asked_about_its_commands(guarded, site):
    guarded.approver.answer = lambda write: False
    page = await guarded.context.new_page()
    await page.goto(site.serve(""))
    reply = await page.evaluate(
        """(address) => new Promise((give) => {
            const socket = new WebSocket(address);
            socket.onopen = () => socket.send('{"id": 1, "method": "Browser.getVersion"}');
            socket.onmessage = ({ data }) => give(JSON.parse(data));
        })""",
        guarded.cdp,
    )
    assert "product" in reply["result"] and guarded.approver.writes == []


async def test_a_click_is_stored_after_an_agent_has_sent_its_own_change_event(playwright, site, tmp_path):
    form = site.serve(
        "<form method=post action=/add><input name=t aria-label=Title><button>Add</button></form>"
    )
    async with foreclick.guard(form, approve=lambda write: True, headless=True, store=tmp_path) as guarded:
        page = (await playwright.chromium.connect_over_cdp(guarded.cdp)).contexts[0].pages[0]
        await page.get_by_label("Title").press_sequentially("Hi")
        await page.get_by_label("Title").dispatch_event("change")
        await page.get_by_role("button").click()
    with foreclick.Store(tmp_path) as store:
        [trajectory] = store.trajectories()
    assert [each.action.name for each in trajectory.steps if each.action] == ["fill", "click"]


async def test_a_new_tab_that_is_sent_on_at_once_has_its_sockets_held_from_the_first_line(guarded, site):
    page = site.serve("<script>fetch('/send?is=' + encodeURIComponent(WebSocket.prototype.send))</script>")
    async with connect(guarded.cdp, proxy=None) as socket:
        for _ in range(4):
            agent = Agent(socket)
            tab = (await agent.send("Target.createTarget", url="about:blank"))["result"]
            agent.session = (await agent.send("Target.attachToTarget", **tab, flatten=True))["result"]
            await agent.send("Page.navigate", url=page)
        await until(lambda: len(site.asked("/send")) == 4)
    assert not any("native code" in each.query["is"] for each in site.asked("/send"))


async def test_a_write_names_its_control_when_the_press_is_reported_after_it(guarded, site, monkeypatch):
    hear, later = Targets._hear_script, asyncio.get_running_loop().call_later
    monkeypatch.setattr(Targets, "_hear_script", lambda *values: later(0.1, hear, *values))
    page = await guarded.context.new_page()
    await page.goto(site.serve("<button onclick=\"fetch('/note', {method: 'DELETE'})\">Delete</button>"))
    await page.get_by_role("button").click()
    await until(lambda: guarded.approver.writes)
    assert guarded.approver.writes[0].control == "Delete"
