"""What a mirror's server makes of requests and replies, whatever answers them."""

import http.client
from contextlib import closing

import httpx
import pytest

from foreclick.core.errors import ForeclickError
from foreclick.sites.mirror.addresses import ORIGIN
from foreclick.sites.mirror.documents import HttpReply
from foreclick.sites.mirror.http import MOST_BYTES, serve_replies

ASKED = []


def respond(request):
    ASKED.append(request)
    if request.address == "/broken":
        raise ForeclickError("It is damaged.")
    status = int(request.headers.get("x-status", 200))
    return HttpReply(status, body=f"{ORIGIN}/next".encode(), location=f"{ORIGIN}/ä"), {"X-More": "a\r\nb"}


@pytest.fixture
def client():
    ASKED.clear()
    with closing(serve_replies(respond)) as server, httpx.Client(base_url=server.origin) as client:
        yield client


def test_addresses_go_in_without_the_origin_and_come_out_with_it(client):
    origin = str(client.base_url)
    reply = client.get(f"{origin}//a%2Fb%0A?z=1&a=%C3%A4", headers={"Referer": f"{origin}/from"})
    assert (ASKED[0].address, ASKED[0].referrer) == ("/a%2Fb%0A?a=%C3%A4&z=1", "/from")
    assert (reply.text, reply.headers["location"]) == (f"{origin}/next", f"{origin}/%C3%A4")
    assert reply.headers["x-more"] == "a b"
    assert "form-action 'self'" in reply.headers["content-security-policy"]


def test_multipart_gives_texts_and_the_names_of_files(client):
    note = "ä\r\n" * 500_000
    client.post("/", data={"note": note}, files={"photo": ("tent.png", b"\xff")})
    for kind in ("multipart/form-data", "multipart/form-data; boundary=x"):
        client.post("/", content=b"nonsense", headers={"Content-Type": kind})
    assert [each.fields for each in ASKED] == [{"note": note, "photo": "tent.png"}, {}, {}]


def test_odd_replies_leave_the_connection_usable(client):
    assert client.head("/").content == client.get("/", headers={"X-Status": "204"}).content == b""
    assert client.get("/", headers={"X-Status": "999"}).status_code == 502
    assert ((broken := client.get("/broken")).status_code, broken.text) == (502, "It is damaged.")


def test_what_is_refused_reaches_no_site(client):
    for host in ("example.com", "localhost:<b>", "example.com@localhost"):
        assert client.get("/", headers={"Host": host}).status_code == 421
    assert client.options("/").status_code == 501
    assert client.post("/", content=iter([b"no length"])).status_code == 413
    with closing(http.client.HTTPConnection("127.0.0.1", client.base_url.port)) as line:
        line.request("POST", "/", headers={"Content-Length": str(MOST_BYTES + 1)})
        assert line.getresponse().status == 413
    assert not ASKED


def test_a_port_is_free_as_soon_as_its_server_is_closed():
    first = serve_replies(respond)
    port = httpx.URL(first.origin).port
    with pytest.raises(ForeclickError, match=f"Port {port} cannot be used"):
        serve_replies(respond, port)
    first.close()
    first.close()
    serve_replies(respond, port).close()
