"""A login brings back all that Playwright's storage state can hold."""

import asyncio
import json
import threading

import pytest
from browser.driving import do, shows

from foreclick.browser.cdp.chromium import find_chromium
from foreclick.browser.login import read_login, signed_in_state
from foreclick.core.errors import ForeclickError
from foreclick.mirror.source import CrawlPolicy, check_policy
from foreclick.safety.secret_labels import login_secrets

pytestmark = pytest.mark.anyio
TOKEN = "AMf-vBz7Qk2Lr9Xw4Tn8Yp3Hs6Jd"
FILL = f"""<script>
  const opening = indexedDB.open("auth", 4);
  opening.onupgradeneeded = () => {{
    const users = opening.result.createObjectStore("users", {{keyPath: ["realm", "id"]}});
    users.createIndex("roles", "roles", {{multiEntry: true}});
    users.createIndex("pair", ["name", "id"], {{unique: true}});
    const user = {{realm: location.hostname, id: 1, name: "mira.okafor", roles: ["a", "b"],
      refreshToken: "{TOKEN}",
      since: new Date(86400000), salt: new Uint16Array([1, 515]), raw: new Uint8Array([7]).buffer, big: 5n,
      none: null, missing: undefined, seen: new Map([["k", new Set([-0, NaN])]]), like: /a+/i}};
    users.put(Object.assign(user, {{self: user}}));
    const other = opening.result.createObjectStore("other", {{autoIncrement: true}});
    other.put(null);
    other.put({{v: "plain"}}, [new Date(0), "x"]);
  }};
  opening.onsuccess = () => fetch("/filled").then(() => document.write("Filled"));
</script>"""
TELL = """<body><script>
  const opening = indexedDB.open("auth");
  const got = (asked) => new Promise((resolve) => (asked.onsuccess = () => resolve(asked.result)));
  told = got(opening).then(async (database) => {
    const work = database.transaction(["users", "other"]);
    const users = work.objectStore("users"), other = work.objectStore("other");
    const [user, keys, values] = await Promise.all(
      [users.index("roles").get("b"), other.getAllKeys(), other.getAll()].map(got));
    document.body.append(`${user.name} of ${user.realm} has ${user.refreshToken}`);
    return JSON.stringify([database.version, users.keyPath, users.index("pair").unique, other.autoIncrement,
      keys, values,
      user.since.getTime(), [...user.salt], user.raw.byteLength, typeof user.big, user.none,
      "missing" in user, [...user.seen.get("k")].map(String), user.like.flags, user.self === user]);
  });
</script>"""
TOLD = [
    *(4, ["realm", "id"], True, True, [1, ["1970-01-01T00:00:00.000Z", "x"]], [None, {"v": "plain"}]),
    *(86400000, [1, 515], 1, "bigint", None, True, ["0", "NaN"], "i", True),
]


def saved(folder, origin, **store):
    database = {"name": "auth", "version": 1, "stores": [{"name": "users", **store}]}
    state = {"cookies": [], "origins": [{"origin": origin, "localStorage": [], "indexedDB": [database]}]}
    (file := folder / "login.json").write_text(json.dumps(state))
    return file


async def test_a_login_passes_between_playwright_and_us_with_all_its_databases(episode, web, tmp_path):
    playwright = pytest.importorskip("playwright.async_api")
    filled, theirs, ours = threading.Event(), tmp_path / "theirs.json", tmp_path / "ours.json"
    web.serve(FILL, "/fill")
    web.serve(TELL, "/tell")
    web.serve(lambda _: filled.set() or "", "/filled")
    done = lambda: asyncio.to_thread(filled.wait, 60)  # noqa: E731
    ours.write_text((await signed_in_state(f"{web.url}/fill", done, headless=True)).model_dump_json())
    async with playwright.async_playwright() as driver:
        browser = await driver.chromium.launch(executable_path=find_chromium())
        tab = await (await browser.new_context(storage_state=ours)).new_page()
        await tab.goto(f"{web.url}/tell")
        assert json.loads(await tab.evaluate("told")) == TOLD
        await tab.goto(f"{web.other_url}/fill")
        await tab.get_by_text("Filled").wait_for()
        await tab.context.storage_state(path=theirs, indexed_db=True)
        await browser.close()

    async with episode(TELL, login=theirs, allow=[web.other_url]) as page:
        assert TOKEN not in (await shows(page, "mira.okafor of 127.0.0.1 has")).tree
        async with page.fork() as fork:
            await do(fork, f"goto('{web.other_url}/tell')")
            await shows(fork, "mira.okafor of localhost has")
            assert json.loads(await fork.evaluate("told")) == TOLD
        assert await page.evaluate("history.length") == 1


async def test_the_encoding_of_earlier_playwrights_is_read_and_a_broken_one_is_named(episode, web, tmp_path):
    fields = [
        {"k": "at", "v": {"a": [{"d": "1970-01-02T00:00:00.000Z"}], "id": 2}},
        {"k": "too", "v": {"ref": 2}},
    ]
    file = saved(tmp_path, web.url, records=[{"key": "me", "valueEncoded": {"o": fields, "id": 1}}])
    read = """new Promise((resolve) => (indexedDB.open("auth").onsuccess = ({target}) => {
      target.result.transaction("users").objectStore("users").get("me").onsuccess =
        ({target: {result}}) => resolve([result.at[0].getTime(), result.at === result.too]);
    }))"""
    async with episode("", login=file) as page:
        assert await page.evaluate(read) == [86400000, True]
    file = saved(tmp_path, web.url, keyPath="id", records=[{"value": {"token": TOKEN}}])
    with pytest.raises(ForeclickError, match=r"login\.json is no saved login .* DataError"):
        async with episode("", login=file):
            pass


def test_only_the_tokens_of_a_database_are_secret(tmp_path):
    shown = {
        "name": "mira_okafor",
        "author": "mira_okafor",
        "note": "order-2031-spring-sale",
        "auth": "basic",
    }
    records = [
        {"key": "me", "value": shown | {"session": {"accessToken": "s3ss10n"}, "blob": TOKEN}},
        {"key": "token", "value": "abcdef-ghijkl"},
        {"key": 1, "valueEncoded": ["o", "userName", "mira_okafor", "password", "swordfish"]},
    ]
    login = read_login(saved(tmp_path, "https://example.com", records=records))
    assert login_secrets(login.model_dump()) == {"s3ss10n", TOKEN, "abcdef-ghijkl", "swordfish"}


def test_a_mirror_says_that_it_cannot_use_a_database(tmp_path):
    policy = CrawlPolicy(url="https://example.com/", login=saved(tmp_path, "https://example.com"))
    with pytest.raises(ForeclickError, match="IndexedDB cannot be used"):
        check_policy(policy, True)
