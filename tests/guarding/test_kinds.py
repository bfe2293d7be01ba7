"""Reading a request: its fields, its secrets, and whether it is a change."""

import json
from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreclick.browser.network import PausedRequest
from foreclick.guarding.fields import MAX_FIELDS, UNREAD, masked_address, masked_fields, pairs_of
from foreclick.guarding.graphql import operations_in
from foreclick.guarding.kinds import Contents, Pressed
from foreclick.safety.controls import Effect, FormField
from foreclick.safety.masker import Masker

SITE = "https://app.example"
FORM = "application/x-www-form-urlencoded"
SAVE, SEARCH = Pressed("Save", Effect("writes", "")), Pressed("Search", Effect("reads", ""))
TYPING, ICON = Pressed("Body", Effect("reads", ""), "typing"), Pressed("", Effect("doubt", ""))
CHOICE, ENTER = Pressed("Status", Effect("reads", ""), "choice"), Pressed("Task", Effect("writes", ""))
QUICK = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def request(line, body="", kind="Fetch", content_type=""):
    method, address = line.split()
    body = body if isinstance(body, str) else json.dumps(body)
    url = address if "://" in address else SITE + address
    return PausedRequest(method, url, "", kind, False, "", body=body, content_type=content_type)


@pytest.mark.parametrize(
    ("sent", "pressed", "kind"),
    [
        (request("POST /api/search", {"q": "delete all"}), None, "search"),
        (request("POST /notes/_search"), ICON, "search"),
        (request("POST /rpc", {"method": "getOrders"}), None, "search"),
        (request("POST /backend.php", "op=feeds&method=view"), ICON, "search"),
        (request("POST /issues", "q=fern", "Document"), SEARCH, "search"),
        (request("POST /api/items", {"query": "fern"}), SEARCH, "search"),
        (request("POST /markdown/preview", "text=a"), TYPING, "search"),
        (request("POST /graphql", {"operationName": "CartQuery", "id": "a"}), None, "search"),
        (request("POST /api/search", {"q": "a", "name": "Mine"}), SAVE, "change"),
        (request("POST /search/save"), None, "change"),
        (request("POST /saved-search", "name=a"), ICON, "change"),
        (request("POST /api/lists"), None, "change"),
        (request("POST /api/list"), None, "change"),
        (request("POST /shopping/list-items"), ICON, "change"),
        (request("POST /load-balancers"), None, "change"),
        (request("POST /messages/3/read"), None, "change"),
        (request("POST /rpc", {"method": "getOrCreateCart"}), None, "change"),
        (request("POST /rpc", [{"method": "archive"}, {"method": "getOrders"}]), None, "change"),
        (request("POST /rpc", [{"method": "frobnicate"}, {"method": "getOrders"}]), None, "change"),
        (request("POST /db/query", {"sql": "DELETE FROM notes"}), None, "change"),
        (request("POST /search", "_method=delete"), None, "change"),
        (request("PUT /search"), None, "change"),
        (request("POST /history/add", {"q": "fern"}), SEARCH, "change"),
        (request("POST /analytics", kind="Ping"), SAVE, "statistics"),
        (request("POST /api/telemetry"), None, "statistics"),
        (request("POST https://api.segment.io/v1/t"), SAVE, "statistics"),
        (request("POST https://stats.example/api/event"), None, "statistics"),
        (request("POST /api/events", {"title": "Lunch"}), None, "change"),
        (request("POST https://api.app.example/events"), ICON, "change"),
        (request("POST /parcels/tracking", "code=1"), SAVE, "change"),
        (request("POST /settings/analytics", "on=1", "Document"), ICON, "change"),
        (request("PUT /settings/analytics"), None, "change"),
        (request("POST /notes/3/close", kind="Ping"), None, "change"),
        (request("POST /notes/3/autosave"), None, "draft"),
        (request("PUT /drafts/9"), TYPING, "draft"),
        (request("POST /graphql", {"query": "mutation { saveDraft(id: 1) }"}), TYPING, "draft"),
        (request("POST /graphql", {"query": "mutation { saveDraft(id: 1) frobnicate }"}), TYPING, "change"),
        (request("PUT /drafts/9"), SAVE, "change"),
        (request("DELETE /drafts/9"), None, "change"),
        (request("POST /drafts/9/send"), None, "change"),
        (request("POST /publish-draft"), None, "change"),
        (request("POST /users/3/lock"), None, "change"),
        (request("PATCH /notes/3"), TYPING, "change"),
        (request("POST /admin-ajax.php", "action=heartbeat"), SAVE, "upkeep"),
        (request("WEBSOCKET /socket.io/?EIO=4", "2"), SAVE, "upkeep"),
        (request("WEBSOCKET /socket", "40"), ICON, "change"),
        (request("POST /ping"), None, "statistics"),
        (request("POST /users/7/ping"), None, "change"),
        (request("POST /todos", "task=Get+milk"), ICON, "change"),
        (request("POST /todos", "action=Get+milk"), ICON, "change"),
        (request("POST /api/search", "name=a"), ENTER, "change"),
        (request("POST /api/query", {"sql": "TRUNCATE users"}), ICON, "change"),
        (request("POST /roles/7", {"permission": {"action": "view"}}), ICON, "change"),
        (request("POST /invoices/7/validate"), ICON, "change"),
        (request("POST /issues/7/tags", {"q": "bug"}), SEARCH, "change"),
        (request("POST /wiki/get-started"), TYPING, "change"),
        (request("POST /ajax.php", "action=query-files"), None, "search"),
        (request("POST /ajax.php", "action=query"), None, "change"),
        (request("POST /api/get-orders"), None, "search"),
        (request("POST /settings/analytics"), CHOICE, "change"),
        (request("POST /time/tracking"), ICON, "change"),
        (request("PUT /posts/7/draft"), CHOICE, "change"),
        (request("WEBSOCKET /socket", {"type": "subscribe", "channel": "a"}), None, "upkeep"),
        (request("WEBSOCKET /socket", {"subscribe": "status/#"}), None, "upkeep"),
        (request("WEBSOCKET /socket", {"type": "subscribe", "query": "mutation { a }"}), None, "change"),
        (request("WEBSOCKET /socket", {"type": "complete", "task": 3}), ICON, "change"),
        (request("WEBSOCKET /search", '42["move", {"card": 1}]'), None, "change"),
    ],
)  # fmt: skip
def test_a_change_is_told_from_what_is_none(sent, pressed, kind):
    assert Contents(sent).kind(pressed, SITE) == kind


@pytest.mark.parametrize(
    ("body", "only_reads"),
    [
        ({"query": "{ notes { id } }"}, True),
        ({"query": 'query Q($a: I = {b: 1}) { mutation(t: "} mutation {") }', "variables": {}}, True),
        ([{"query": "# mutation\n{ a }"}, {"query": "query { b } fragment F on T { c }"}], True),
        ({"query": "query A { a } mutation B { b }", "operationName": "B"}, False),
        ([{"query": "{ a }"}, {"id": "stored"}], False),
        ({"query": "{ a }", "name": "A saved search"}, False),
        ({"query": "DROP TABLE notes"}, False),
        ({"query": "{ a "}, False),
        ('{"query": "{ a }", "query": "mutation { b }"}', False),
        ('{"title": "no JSON", }', False),
    ],
)  # fmt: skip
def test_only_its_text_proves_that_graphql_reads(body, only_reads):
    assert Contents(request("POST /graphql", body)).is_graphql_query is only_reads


@pytest.mark.parametrize(
    ("sent", "is_for_good"),
    [
        (request("POST /notes/3", "_method=DELETE"), True),
        (request("POST /graphql", {"query": "mutation { gone: issueDelete(id: 1) { ok } }"}), True),
        (request("POST /orders/3/pay"), True),
        (request("POST /mail", "intent=delete"), True),
        (request("WEBSOCKET /socket", '42["delete_card", 1]'), True),
        (request("POST /notes", {"text": "delete"}), False),
    ],
)
def test_a_request_says_that_it_is_for_good(sent, is_for_good):
    assert Contents(sent).effect.irreversible is is_for_good


def test_fields_are_named_and_masked_in_every_kind_of_body():
    parts = (
        'name="user[password]"\r\n\r\nsw0rd',
        'name="f"; filename="é.txt"\r\n\r\ntext',
        'name="n"\r\n\r\nZoë',
    )
    body = "".join(f"--b\r\nContent-Disposition: form-data; {each}\r\n" for each in parts) + "--b--\r\n"
    sent = request("POST /a?id=1&id=2", body, content_type="multipart/form-data; boundary=b")
    wanted = {"user[password]": "•" * 8, "f": "the file é.txt", "n": "Zoë", "id": "1, 2"}
    assert masked_fields(pairs_of(sent), Masker()) == wanted
    nested = {
        "card": {"cvc": 123, "sum": 1.10},
        "tags": [],
        "blob": json.dumps({"password": "sw0rd"}),
        "p": "4711",
    }
    fields = masked_fields(pairs_of(request("POST /a", nested)), Masker(["4711"]))
    assert fields == {
        "card.cvc": "•" * 8,
        "card.sum": "1.1",
        "tags": "[]",
        "blob": '{"password": "••••••••"}',
        "p": "•" * 8,
    }
    assert (
        masked_address("https://a:b@app.example/x?password=sw0rd&n=1", Masker())
        == f"{SITE}/x?password=••••••••&n=1"
    )


def test_a_mutation_with_a_file_is_one():
    body = (
        '--b\r\nContent-Disposition: form-data; name="operations"\r\n\r\n{"query": "mutation {a}"}\r\n--b--'
    )
    assert Contents(request("POST /a", body, content_type="multipart/form-data; boundary=b")).mutations == [
        "a"
    ]


def test_a_token_in_a_path_and_a_password_in_any_encoding_are_masked():
    assert "Zk3" not in masked_address(f"{SITE}/reset/Zk3x9Qp2Lm7Rt4Vw/", Masker())
    assert masked_address(record := f"{SITE}/notes/507f1f77bcf86cd799439011", Masker()) == record
    assert masked_fields([("p", "caf\ufffd")], Masker(), [FormField("p", "password")]) == {"p": "•" * 8}


def test_a_short_token_against_forgery_is_masked():
    assert masked_address(f"{SITE}/?_wpnonce=ef314751b0", Masker()) == f"{SITE}/?_wpnonce=••••••••"


def test_what_is_too_long_to_read_is_a_change_and_says_so():
    sent = request("POST /search", {"ids": list(range(MAX_FIELDS + 1))})
    assert pairs_of(sent)[-1][0] == UNREAD and Contents(sent).kind(None, SITE) == "change"


@QUICK
@given(st.lists(st.tuples(st.text(min_size=1), st.text()), min_size=1, max_size=5))
def test_a_form_is_read_as_it_was_written(pairs):
    assert pairs_of(request("POST /a", urlencode(pairs), content_type=FORM)) == pairs


@QUICK
@given(
    st.text('{}[]()":,#\n\\ =&-bmutaionqery12\ud83d'),
    st.sampled_from(["", FORM, "multipart/form-data; boundary=b"]),
)
def test_no_body_breaks_the_reading_and_no_text_hides_a_mutation(text, content_type):
    contents = Contents(request("POST /a", text, content_type=content_type))
    assert contents.kind(None, SITE) == "change"
    json.dumps(masked_fields(contents.pairs, Masker()), ensure_ascii=False).encode()
    document = f"query {{ a(b: {json.dumps(text)}) }} mutation {{ c }}"
    assert [each.kind for each in operations_in(document)] == ["query", "mutation"]
