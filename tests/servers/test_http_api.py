import asyncio
import json
import socket
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import httpx
import pytest

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.tree import MAX_TREE_CHARS
from foreclick.core.types import Prediction, Ranking
from foreclick.llm.roles import Roles
from foreclick.servers.http import api_server, serve_api
from foreclick.servers.http.access import TOKEN_VARIABLE
from foreclick.servers.schemas import MAX_BODY_BYTES, MAX_QUERIES

EXAMPLE = Path(__file__).parents[2] / "examples" / "ask_over_http.py"
TREE = "RootWebArea 'Basket'\n\t[1] link 'Help', url='/help'\n\t[2] button 'Place order'"
TOKEN = "a-token-made-for-this-test"
PATIENCE = 60


class Model:
    """The goal says how it behaves."""

    def __init__(self):
        self.entered, self.released, self.crowd = threading.Event(), threading.Event(), asyncio.Barrier(32)

    async def predict(self, context, action):
        if context.goal == "block":
            self.entered.set()
            assert self.released.wait(PATIENCE)
        elif context.goal.startswith("crowd"):
            await asyncio.wait_for(self.crowd.wait(), PATIENCE)
        elif context.goal in ("fail", "crash"):
            raise Unscored("model", "no reply") if context.goal == "fail" else KeyError("private")
        return Prediction(f"{context.goal} {action}", 0.5)


class Ranker:
    async def rank(self, context, candidates):
        return Ranking(tuple(float("'2'" in each.prediction.text) for each in candidates))


@contextmanager
def running(model=None, ranker=None, token=""):
    with socket.create_server(("127.0.0.1", 0)) as listener, api_server(model, ranker, token) as server:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            with httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False, verify=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def model():
    return Model()


@pytest.fixture(scope="module")
def api(model):
    with running(model, Ranker()) as client:
        yield client


def test_a_peers_page_and_commands_are_read_and_its_password_goes_nowhere():
    class Listener:
        async def rank(self, context, candidates):
            self.heard = f"{context.observation.tree} {context.history} {candidates}"
            return Ranking((0, 1))

    tree = (
        '- row "Delete Swordfish-9" [ref=e1] [cursor=pointer]:\n  - textbox "Password" [ref=e2]: Swordfish-9'
    )
    query = {"axtree": tree, "history": ["fill e2 Swordfish-9"], "action": "click @e1"}
    queries = {"queries": [query | {"actions": ["click @e1", "fill e2 Marlin-77"]}]}
    with running(Model(), ranker := Listener()) as client:
        predicted, ranked = (client.post(f"/v1/{route}", json=queries) for route in ("predict", "rank"))
    assert predicted.json()["results"][0]["irreversible"]
    assert ranked.json()["results"][0]["best"] == 1
    assert not any(each in predicted.text + ranked.text + ranker.heard for each in ("Swordfish", "Marlin"))


def batch(*changes):
    return {"queries": [{"axtree": TREE, "action": "click('2')"} | each for each in changes]}


@pytest.mark.parametrize("tree", ["[2] <button>Pay</button>", '- button "Pay" [ref=2]'])
def test_a_button_in_another_tools_form_is_judged_as_a_button(api, tree):
    [result] = api.post("/v1/predict", json=batch({"axtree": tree})).json()["results"]
    assert (result["writes"], result["irreversible"], result["error"]) == (True, True, None)


def test_a_bad_query_gets_an_error_and_the_rest_of_its_batch_an_answer(api):
    bad = {
        "`axtree`": {"axtree": None},
        "limited to 5,000,000 characters": {"axtree": "x" * (MAX_TREE_CHARS + 1)},
        "not understood": {"action": "fill('2', 'hunter22"},
        "no line with the id [9]": {"action": "click('9')"},
        "no line with the id []": {"action": "click('')"},
        "more than one action": {"action": "hover('2'); click('2')"},
        "is empty": {"axtree": "", "action": "go_back()"},
        "is HTML": {"axtree": "<button>Pay</button>", "action": "keyboard_press('Tab')"},
        "has no role and name": {"axtree": "[1] link 'Help'\n[2] button Pay"},
        "model: no reply": {"goal": "fail"},
        "failed with KeyError": {"goal": "crash"},
    }
    body = batch({"goal": "half \ud83d", "history": "noop()\nnoop()"}, *bad.values())
    body["queries"].append(7)
    reply = api.post("/v1/predict", content=json.dumps(body), headers={"Content-Type": "application/json"})
    good, *others = reply.json()["results"]
    assert good["prediction"] == "half \ud83d click('2')"
    assert (good["confidence"], good["writes"], good["irreversible"], good["error"]) == (
        0.5,
        True,
        True,
        None,
    )
    for result, message in zip(others, [*bad, "a JSON object"], strict=True):
        assert message in result["error"]
        assert result["writes"] is None
    assert "hunter22" not in reply.text and "private" not in reply.text


def test_the_ranker_is_shown_each_prediction(api):
    body = batch({"actions": ["click('1')", "click('2')"]}, {"actions": []})
    ranked, empty = api.post("/v1/rank", json=body).json()["results"]
    assert ranked["best"] == 1
    assert [(each["score"], each["writes"]) for each in ranked["candidates"]] == [(0, False), (1, True)]
    assert "`actions`" in empty["error"]


@pytest.mark.anyio
async def test_32_clients_are_in_the_model_at_once_and_each_gets_its_own_answer(api):
    async def ask(number):
        async with httpx.AsyncClient(timeout=PATIENCE, trust_env=False, verify=False) as client:
            reply = await client.post(
                api.base_url.join("/v1/predict"), json=batch({"goal": f"crowd {number}"})
            )
        return reply.json()["results"][0]["prediction"]

    assert await asyncio.gather(*map(ask, range(32))) == [f"crowd {each} click('2')" for each in range(32)]


def test_the_server_answers_while_a_model_holds_its_thread(api, model):
    results = []
    asking = threading.Thread(
        target=lambda: results.extend(
            api.post("/v1/predict", json=batch({"goal": "block"})).json()["results"]
        )
    )
    asking.start()
    assert model.entered.wait(PATIENCE)
    assert api.get("/v1/health").json()["ranks"] is True
    assert not results
    model.released.set()
    asking.join()
    assert results[0]["error"] is None


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_body_is_refused_though_it_never_ends(api, chunked):
    size = MAX_BODY_BYTES + 1
    head = "POST /v1/predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    rest = (
        f"Transfer-Encoding: chunked\r\n\r\n{size:x}\r\n{' ' * size}"
        if chunked
        else f"Content-Length: {size}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", api.base_url.port), PATIENCE) as line:
        line.sendall((head + rest).encode())
        assert line.recv(100).startswith(b"HTTP/1.1 413")


def test_a_client_that_reads_only_after_sending_still_gets_its_refusal(api):
    with closing(HTTPConnection("127.0.0.1", api.base_url.port, timeout=PATIENCE)) as line:
        line.request("POST", "/v1/predict", b" " * (MAX_BODY_BYTES + 1), {"Connection": "close"})
        assert line.getresponse().status == 413


@pytest.mark.parametrize(
    ("request_", "status", "message"),
    [
        ({"json": batch({}), "headers": {"Host": "rebound.example"}}, 421, "Host"),
        ({"json": batch({}), "headers": {"Origin": "http://localhost:1"}}, 403, "another origin"),
        ({"json": batch({}), "headers": {"Origin": "null"}}, 403, "another origin"),
        ({"content": json.dumps(batch({}))}, 415, "Content-Type"),
        ({"content": "{", "headers": {"Content-Type": "application/json"}}, 422, "not JSON"),
        ({"content": "[" * 99_999, "headers": {"Content-Type": "application/json"}}, 400, "nests too deeply"),
        ({"content": b'"\xe9"', "headers": {"Content-Type": "application/json"}}, 400, "not UTF-8"),
        ({"json": [1]}, 422, "a JSON object"),
        ({"json": batch(*[{}] * (MAX_QUERIES + 1))}, 422, f"at most {MAX_QUERIES}"),
    ],
)
def test_a_refusal_says_why(api, request_, status, message):
    reply = api.post("/v1/predict", **request_)
    assert reply.status_code == status
    assert message in reply.json()["error"]


def test_a_token_guards_the_posts_and_is_in_no_reply():
    with running(token=TOKEN) as api:
        for wrong in ({}, {"Authorization": f"Bearer {TOKEN}x"}, {"Authorization": b"Bearer \xe9"}):
            assert api.post("/v1/predict", json=batch({}), headers=wrong).status_code == 401
        headers = {"Authorization": f"Bearer {TOKEN}", "Host": "behind-a-proxy.example"}
        assert api.post("/v1/predict", json=batch({}), headers=headers).json()["results"][0]["writes"]
        assert "--ranker" in api.post("/v1/rank", json=batch({}), headers=headers).json()["error"]
        page = api.get("/docs").text
        assert "Authorization: Bearer" in page and TOKEN not in page


@pytest.mark.parametrize(("host", "token"), [("0.0.0.0", ""), ("", ""), ("::", " "), ("0.0.0.0", "short")])
def test_off_loopback_nothing_is_bound_without_a_token(monkeypatch, host, token):
    monkeypatch.setenv(TOKEN_VARIABLE, token)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It tried to bind."))
    with pytest.raises(ForeclickError, match=TOKEN_VARIABLE):
        serve_api(None, None, Roles(), host, 0, print)


def test_a_port_in_use_is_named(api):
    with pytest.raises(ForeclickError, match=f"Port {api.base_url.port}.*Change --port"):
        serve_api(None, None, Roles(), "127.0.0.1", api.base_url.port, print)


def test_the_page_has_every_field_of_the_document_and_loads_nothing(api):
    document, page = api.get("/openapi.json").json(), api.get("/docs").text
    assert set(document["paths"]) == {"/v1/predict", "/v1/rank", "/v1/health"}
    schemas = document["components"]["schemas"]
    assert set(schemas["PredictQuery"]["required"]) == {"axtree", "action"}
    for name in schemas.keys() - {"Failure"}:
        assert all(f"<code>{field}</code>" in page for field in schemas[name]["properties"])
    assert "<script" not in page and "//" not in page
    [example] = schemas["RankBatch"]["examples"]
    assert api.post("/v1/rank", json=example).json()["results"][0]["error"] is None


def test_the_example_runs_against_the_command_which_logs_no_token(monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    command = [sys.executable, "-m", "foreclick", "api", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            said = subprocess.check_output([sys.executable, EXAMPLE, url], text=True)
        finally:
            server.terminate()
        log = "".join(server.communicate())
    assert '"Returns" at /returns' in said and "writes: True, irreversible: True" in said
    assert server.returncode == 0 and TOKEN not in log and "Traceback" not in log


@pytest.mark.parametrize(
    ("command", "package", "extra"), [("api", "uvicorn", "serve"), ("mcp", "mcp", "mcp")]
)
def test_a_missing_extra_gives_the_pip_line(monkeypatch, command, package, extra):
    from foreclick.cli import serve

    for name in ("foreclick.servers.http", "foreclick.servers.mcp", "mcp.server.mcpserver"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.setitem(sys.modules, "mcp.server.mcpserver", None)
    with pytest.raises(ForeclickError, match=rf"needs {package}\. Install the {extra} extra: .*pip install"):
        getattr(serve, command)()
