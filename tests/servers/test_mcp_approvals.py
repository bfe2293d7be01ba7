"""On a live site, a write is sent once if the person approves it, and otherwise never."""

import asyncio
import threading
from contextlib import suppress

import pytest
from mcp.types import ElicitResult, ErrorData
from support.mcp_client import connected
from support.ways_to_write import until
from support.web import Reply, redirect

from foreclick.browser.approval import Pause

pytestmark = pytest.mark.anyio

PAGE = """<title>Mail</title>
<form method=post action=/send><input aria-label=Subject name=subject value=Hello>
<input type=password name=password value=hunter22><button>Send</button></form>
<button onclick="save()">Save</button>
<button onclick="post('/notes').then(() => fetch('/notes/1', {method: 'DELETE'}))">Update</button>
<button onclick="socket.send('{&quot;type&quot;: &quot;publish&quot;}')">Publish</button>
<a href=/notes/1/delete>Delete</a>
<script>
const post = (url, body) => fetch(url, {method: 'POST', body}), socket = new WebSocket('/socket');
const save = () => Promise.all([post('/a'), post('/b')]).then(() => post('/c'))
  .then(() => document.body.append('Saved'));
post('/graphql', '{"query": "{ notes { id } }"}');
</script>"""
MODES = pytest.mark.parametrize("mode", ["auto", "legacy"])


class Person:
    """Gives its answers in turn, and notes what the site had been sent by each question."""

    def __init__(self, web, *answers):
        self.web, self.answers, self.questions, self.sent = web, list(answers), [], []
        self.is_asked = asyncio.Event()

    async def __call__(self, context, params):
        self.questions.append(params.message)
        self.sent.append(changes(self.web))
        self.is_asked.set()
        if (answer := self.answers.pop(0)) == "never":
            await asyncio.Event().wait()
        if answer == "late":
            await asyncio.sleep(0.7)
        failure = ErrorData(code=-32603, message="no window")
        return failure if answer == "fail" else ElicitResult(action=answer.replace("late", "accept"))


def changes(web):
    return [each for each in web.writes if each != "POST /graphql"]


@MODES
async def test_a_form_is_sent_once_and_only_when_it_is_approved(browser, web, mode):
    web.serve(redirect(web.serve("Thank you")), "/send")
    person = Person(web, "decline", "cancel", "fail", "never", "accept")
    async with connected(browser, web.serve(PAGE), person, mode) as agent:
        send = f"click('{await agent.id_of('Send')}')"
        assert web.writes == ["POST /graphql"]  # A query needs no question.
        preview = await agent.client.call_tool("preview", {"actions": [send], "fork": True})
        assert "held back" in preview.structured_content["previews"][0]["reason"] and not person.questions

        reply = await agent("act", actions=[send, "fill('2', 'Bye')"])
        assert agent.failed and "Not sent: POST /send, since the person refused it." in reply
        assert "Bye" not in reply and "--allow-writes" not in reply
        assert "Not sent: POST /send, since the question was closed" in await agent("act", action=send)
        with suppress(Exception):  # On the later protocol, the client itself raises the error.
            assert "Not sent: POST /send" in await agent("act", action=send)

        person.is_asked.clear()
        call = asyncio.create_task(agent("act", action=send))
        await person.is_asked.wait()
        call.cancel()
        reply = await agent("act", action="noop(0)")
        assert "Not sent: POST /send" in reply and "button 'Send'" in reply

        reply = await agent("act", action=send)
        assert not agent.failed and "Approved: POST /send\n" in reply and "Thank you" in reply
        await agent.client.call_tool("preview", {"actions": ["go_back()"], "fork": True})
    assert changes(web) == ["POST /send"] and person.sent == [[]] * 5
    assert web.asked("/send")[0].body == "subject=Hello&password=hunter22"
    question = person.questions[0]
    assert '"Send"' in question and "subject = Hello" in question and "hunter22" not in question


@MODES
async def test_an_answer_that_comes_too_late_sends_nothing(browser, web, mode):
    async with connected(browser, web.serve(PAGE), Person(web, "late"), mode, ask_seconds=0.3) as agent:
        assert "since the person did not answer in time" in await agent.click("Send")
        assert agent.failed
    assert changes(web) == []


async def test_an_action_is_one_question_until_it_sends_something_graver(browser, web):
    web.serve(Reply(), "/socket")
    person = Person(web, "accept", "accept", "decline", "decline", "accept", "decline", "accept")
    async with connected(browser, web.serve(PAGE), person) as agent:
        assert "Saved" in await agent.click("Save")
        assert sorted(changes(web)) == ["POST /a", "POST /b", "POST /c"] and len(person.questions) == 1
        assert "Not sent: DELETE /notes/1" in await agent.click("Update")
        assert "Not sent: WEBSOCKET" in await agent.click("Publish")
        assert "Approved: WEBSOCKET" in await agent.click("Publish")
        await agent.click("Delete")
        assert not web.asked("/notes/1/delete")
        await agent.click("Delete")
    assert changes(web)[3:] == ["POST /notes", "MESSAGE /socket"]
    assert len(web.asked("/notes/1/delete")) == 1 and not person.answers


async def test_read_only_asks_nothing(browser, web):
    person = Person(web)
    async with connected(browser, web.serve(PAGE), person, read_only=True) as agent:
        assert "--read-only" in await agent.click("Send")
    assert web.writes == person.questions == []


async def test_a_step_s_time_does_not_run_while_a_person_is_asked():
    pause, reached = Pause(), []
    with pytest.raises(TimeoutError):
        async with pause.timeout(0.01):
            with pause.waiting():
                await asyncio.sleep(0.05)
            reached.append("the answer")
            await asyncio.Event().wait()
    assert reached == ["the answer"]


DELAYS = """<button onclick="post('/away'); setTimeout(() => location = '/next', 400)">Save and go</button>
<button onclick="post('/slow', AbortSignal.timeout(300)).catch(() => 0)">Save fast</button>
<button onclick="post('/no').catch(() => history.pushState(0, '', '/done'))">Save here</button>
<button>Promote</button><button onclick="post('/note').then(() => post('/role'))">Add note</button>
<p>Total: $<b>5</b>.00</p>
<script>const post = (url, signal) => fetch(url, {method: 'POST', signal})</script>"""


async def test_the_agent_is_told_what_really_became_of_a_write(browser, web):
    person = Person(web, "late", "decline", "accept", "decline", "late")
    async with connected(browser, web.serve(DELAYS), person) as agent:

        async def press(name):
            return await agent("act", action=f"click('{await agent.id_of(name)}')")

        assert "is there" in await agent("wait_for", text="$5.00")
        assert "Not sent: POST /slow, since the page had given it up" in await press("Save fast")
        assert "Not sent: POST /no" in await press("Save here") and agent.failed
        await press("Promote")
        assert "Not sent: POST /role" in await press("Add note") and '"Promote"' in person.questions[-2]
        assert "Approved: POST /away" in await press("Save and go")
    assert web.writes == ["POST /note", "POST /away"]


async def test_an_id_is_not_used_on_a_page_that_the_client_has_not_seen(browser, web):
    second = web.serve("<form method=post action=/two><button>Remove</button></form>")
    waits = f"<script>new EventSource('/go').onmessage = () => location = '{second}'</script>"
    is_seen = threading.Event()
    web.serve(lambda _: is_seen.wait(30) and Reply(parts=("data: go\n\n",)), "/go")
    first = web.serve(f"<form method=post action=/one><button>Remove</button></form>{waits}")
    async with connected(browser, first, Person(web, "accept")) as agent:
        remove = await agent.id_of("Remove")
        is_seen.set()
        await until(lambda: web.asked(second.removeprefix(web.url)))
        await agent("console")
        assert "earlier page" in await agent("act", action=f"click('{remove}')") and not web.writes
