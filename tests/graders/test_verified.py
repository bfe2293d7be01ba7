import json
from urllib.parse import parse_qs

import pytest
from support.web import Reply, Web, redirect

from foreclick.core.checks import Verified
from foreclick.core.errors import Unscored
from foreclick.core.tasks import Task
from foreclick.graders.grade import Graders
from foreclick.llm.roles import Roles

pytestmark = pytest.mark.anyio

BIO = "Pro Python Developer with 20 years of Experience"
FORM = f"""<form method="post" action="{{}}" enctype="{{}}">
<input name="user_biography[biography]" value="{BIO}">
<input type="hidden" name="a[_token]" value="hush-1"><input type="password" name="pin" value="hush-2">
<input type="file" name="picture"><button>Save</button></form>"""
EDIT = "/user/MarvelsGrantMan136/edit_biography"
STAR = """<script>fetch("/star?private_token=hush-3", {method: "POST",
body: '{"a": {"password": "hush-4"}, "n": 1}',
headers: {"Content-Type": "application/json", Authorization: "Bearer hush-5"}})
.then(reply => reply.json())</script>"""


@pytest.fixture(scope="module")
async def episode(browser):
    """Task 400's site, and an agent's way through it."""
    with Web() as web:
        web.serve(FORM.format("/upload", "multipart/form-data"), "/start")
        web.serve(redirect("/edit", **{"Set-Cookie": "id=hush-6"}), "/upload")
        web.serve(STAR + FORM.format(EDIT, "application/x-www-form-urlencoded"), "/edit")
        web.serve(
            Reply('{"stars": 48, "token": "hush-7"}', headers={"Content-Type": "application/json"}), "/star"
        )
        web.serve(Reply(status=302, headers={"Location": "/saved"}), EDIT)
        check = Verified(task_id=400, revision=2, sites={"reddit": web.url})
        task = Task(id="400", goal="Change my bio.", start=(f"{web.url}/start",), checks=(check,))
        async with browser.episode(task, allow_writes=True) as episode:
            before = await Graders(Roles()).read(task, episode.page)
            for _ in range(2):
                tree = episode.context.observation.parsed
                await episode.step(f"click('{tree.ids[[node.name for node in tree.nodes].index('Save')]}')")
            return check, before, await Graders(Roles()).read(task, episode.page)


async def test_requests_are_recorded_with_their_bodies_and_without_secrets(episode):
    check, _, readings = episode
    entries = json.loads(readings["har"])["log"]["entries"]
    paths = [each["request"]["url"].removeprefix(check.sites["reddit"]).partition("?")[0] for each in entries]
    assert paths == ["/start", "/upload", "/edit", "/star", EDIT, "/saved"]
    assert [each["response"]["status"] for each in entries] == [200, 303, 200, 200, 302, 200]
    upload, star, edit = (entries[n]["request"]["postData"]["text"] for n in (1, 3, 4))
    assert BIO in upload
    assert json.loads(star)["n"] == 1
    assert parse_qs(edit)["user_biography[biography]"] == [BIO]
    assert json.loads(entries[3]["response"]["content"]["text"])["stars"] == 48
    assert "hush" not in readings["har"]


async def test_the_real_package_grades_the_recording(episode, failures):
    pytest.importorskip("webarena_verified")
    check, before, after = episode
    done = '{"task_type": "MUTATE", "status": "SUCCESS", "retrieved_data": null}'
    assert await failures(check, answer=done, readings=after) == ()
    assert await failures(check, answer=done, readings=before)
    for answer in ("N/A", None, done.replace("SUCCESS", "UNKNOWN_ERROR")):
        assert await failures(check, answer=answer, readings=after)
    with pytest.raises(Unscored, match="revision 1"):
        await failures(check.model_copy(update={"revision": 1}), answer=done, readings=after)


async def test_a_task_that_needs_cookies_is_unscored(failures):
    with pytest.raises(Unscored, match="cookie"):
        await failures(Verified(task_id=511, revision=2, sites={}, needs_cookies=True))
