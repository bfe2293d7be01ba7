"""Exploring small sites with the real browser."""

import json
import secrets
import shlex
from functools import partial
from itertools import count
from urllib.parse import parse_qsl

import pytest
from support.web import redirect

import foreclick
from foreclick.core.errors import ForeclickError
from foreclick.exploration.values import PASSWORD
from foreclick.store import StoreFolder

pytestmark = pytest.mark.usefixtures("with_kept_chromium")
explore = partial(foreclick.explore, rate=1000, timeout=120)
SESSION = "s3ss10n-of-ann-0123456789"


def steps_in(folder):
    with StoreFolder(folder) as store:
        return [step for trajectory in store.trajectories() for step in trajectory.steps]


def titles_in(folder):
    return {step.observation.parsed.title for step in steps_in(folder)}


def all_text_in(folder):
    notes = [file.read_text() for file in folder.rglob("*.json")]
    return repr(steps_in(folder)) + "".join(notes)


def links(*paths):
    return "".join(f"<a href={path}>{path.strip('/').title()}</a> " for path in paths)


@pytest.mark.anyio
async def test_the_async_twin_explores_on_the_callers_loop(web, tmp_path):
    url = web.serve("<details><summary>More</summary>Hidden</details>")
    report = await foreclick.explore_async(url, tmp_path / "store", budget=1, rate=1000, timeout=120)
    assert (report.actions, report.failures) == (1, {})


def test_a_site_is_only_read_and_gives_a_store_to_train_and_test_on(web, tmp_path):
    rooms = ["/hall", "/kitchen", "/cellar"]
    away = f"<a href={web.outside_url}/away>Away</a> <a href=mailto:a@example.com>Write</a>"
    url = web.serve(f"<title>Home</title>{links(*rooms)}{away}<a href=/bye>Abmelden</a>", "/")
    for room in rooms:
        form = "<form method=post action=/ring><button>Ring</button></form>"
        web.serve(f"<title>{room}</title>{links('/')}{form}", room)
    store = tmp_path / "store"
    report = explore(url, store)

    assert (report.stopped, report.actions, report.blocked, report.failures) == ("exhausted", 9, 3, {})
    assert (report.decision_points, report.masks) == (4, 0)
    assert web.writes == web.asked("/bye") == web.asked("/away") == []
    assert "status 'would submit POST /ring'" in all_text_in(store)
    assert all(step.observation.settled for step in steps_in(store))
    foreclick.train_world(store, tmp_path / "model")
    assert foreclick.bench_match(store, tmp_path / "model", judges=["lexical"]).questions > 0


def test_an_allowed_origin_is_opened(web, tmp_path):
    web.serve("<title>Away</title>", "/away")
    url = web.serve(f"<title>Home</title><a href={web.outside_url}/away>Away</a>", "/")
    explore(url, tmp_path, allow=[web.outside_url], budget=1)
    assert titles_in(tmp_path) == {"Home", "Away"}


def test_with_a_reset_command_a_form_is_filled_in_and_sent(web, tmp_path):
    data = tmp_path / "members"
    form = """<title>Join</title><p>{} joined</p><form method=post action=/join>
        <label>Contact <input type=email name=contact required></label>
        <label>PIN <input type=password name=pin></label>
        <label>Plan <select name=plan required><option value="">--<option>Gold</select></label>
        <button>Join</button></form>"""
    url = web.serve(lambda _: form.format("Somebody" if data.exists() else "Nobody"), "/")
    web.serve(lambda request: data.write_text(request.body) and "<title>Welcome</title>", "/join")
    report = explore(url, tmp_path / "store", budget=4, reset=f"rm -f {shlex.quote(str(data))}")

    assert (report.actions, report.failures) == (4, {})
    sent = {"contact": "alex@example.com", "pin": PASSWORD, "plan": "Gold"}
    assert [dict(parse_qsl(request.body)) for request in web.asked("/join")] == [sent, sent]
    assert titles_in(tmp_path / "store") == {"Join", "Welcome"}
    assert PASSWORD not in all_text_in(tmp_path / "store")
    assert "Somebody" not in all_text_in(tmp_path / "store")


def test_text_that_varies_is_masked_so_that_forks_verify_and_states_merge(web, tmp_path):
    visits, tokens = count(70_001), []

    def token():
        tokens.append(f"7{secrets.token_hex(8)}f")
        return tokens[-1]

    def home(_):
        return f"""<title>Home</title><p class=c{token()}>Visit {next(visits)}</p><p>In stock: 12</p>
            <a href=/receipt?key={token()}>Receipt</a> <a href=/>Again</a>"""

    web.serve(lambda _: f"<title>Receipt</title><input aria-label=Code readonly value={token()}>", "/receipt")
    report = explore(web.serve(home, "/"), tmp_path)

    assert (report.actions, report.states, report.decision_points, report.failures) == (2, 2, 1, {})
    with StoreFolder(tmp_path) as store:
        assert len({edge.outcome for edge in store.edges()} | {edge.state for edge in store.edges()}) == 2
    stored = all_text_in(tmp_path)
    assert not any(each in stored for each in [*tokens, "Visit 7"])
    assert "In stock: 12" in stored
    assert explore(web.url + "/", tmp_path).new_actions == 0


def test_a_hung_page_and_an_unsteady_one_are_counted_and_the_rest_is_kept(web, tmp_path):
    lengths = count(1)
    # A synchronous request blocks the page as an endless loop does, and leaves the core free.
    hang = "x = new XMLHttpRequest(); x.open('GET', '/?delay=600000', false); x.send()"
    url = web.serve(
        f'<title>Home</title><button onclick="{hang}">Hang</button>{links("/calm", "/wild")}', "/"
    )
    web.serve("<title>Calm</title>", "/calm")
    web.serve(lambda _: "<title>Wild</title>" + "<h2>More</h2>" * next(lengths), "/wild")
    report = explore(url, tmp_path, timeout=20)

    assert titles_in(tmp_path) == {"Home", "Calm"}
    assert sorted(report.failures.values()) == [1, 1]
    assert "did not answer" in str(report.failures)
    assert "neither was kept" in str(report.failures)


@pytest.fixture
def club(web, tmp_path):
    """A site whose "Leave" link ends the session, which lasts while the file `session` does."""
    session, login = tmp_path / "session", tmp_path / "login.json"
    session.touch()
    login.write_text(json.dumps({"cookies": [{"name": "id", "value": SESSION, "domain": "127.0.0.1"}]}))

    def members_only(body):
        def answer(request):
            return body if session.exists() and request.cookies.get("id") == SESSION else redirect("/door")

        return answer

    web.serve("<title>Door</title><input type=password aria-label=Password><button>Log in</button>", "/door")
    web.serve(members_only(f"<title>Club</title>{links('/card', '/leave')}"), "/")
    web.serve(members_only(f"<title>Card</title>Your key is {SESSION}"), "/card")
    web.serve(lambda _: session.unlink() or redirect("/door"), "/leave")
    return partial(explore, web.url + "/", tmp_path / "store", login=login)


def test_being_signed_out_stops_the_run_and_does_not_happen_twice(club, web, tmp_path):
    with pytest.raises(ForeclickError, match=r"session ended after link 'Leave'.*foreclick login"):
        club()
    with pytest.raises(ForeclickError, match="does not show a signed-in user"):
        club()
    (tmp_path / "session").touch()
    assert club().signs_out == ["link 'Leave' at /leave"]
    assert len(web.asked("/leave")) == 1
    assert titles_in(tmp_path / "store") == {"Club", "Card"}
    assert SESSION not in all_text_in(tmp_path / "store")


@pytest.mark.parametrize("is_reset", [True, False], ids=["in the database", "in the session"])
def test_pages_that_list_what_was_opened_last_are_explored(club, web, tmp_path, is_reset):
    recent = tmp_path / "recent"

    def room(request):
        opened = recent.read_text().split() if recent.exists() else []
        if request.path != "/":
            recent.write_text(" ".join(dict.fromkeys([request.path, *opened])))
        items = "".join(f"<li><a href={path}>Room {path[1:]}</a>" for path in opened)
        aside = f"<h2>Opened last</h2><ul>{items}</ul>" if opened else ""
        doors = links("/hall", "/attic") if request.path == "/" else "<details><summary>More</summary>Dust"
        return f"<title>{request.path}</title><aside>{aside}</aside><main>{doors}</main>"

    for path in ("/", "/hall", "/attic"):
        web.serve(room, path)
    report = club(reset=f"rm -f {shlex.quote(str(recent))}" if is_reset else "true", budget=4)
    assert (report.actions, report.failures) == (4, {})
    assert titles_in(tmp_path / "store") == {"/", "/hall", "/attic"}
    assert "Dust" in all_text_in(tmp_path / "store")
    assert "Room " not in repr(steps_in(tmp_path / "store"))
    assert "opened last" in report.ignored[0]


def test_a_reset_command_brings_the_session_back(club, tmp_path):
    report = club(reset=f"touch {shlex.quote(str(tmp_path / 'session'))}")
    assert (report.actions, report.signs_out) == (1, ["link 'Leave' at /leave"])
    assert titles_in(tmp_path / "store") == {"Club", "Card"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 0}, "`budget` of explore must be at least 1"),
        ({"rate": float("nan")}, "rate must be a number above 0"),
        ({"reset": " "}, "reset command is empty"),
        ({"allow": ["nonsense"]}, "Bad allow"),
        ({"login": "missing.json"}, "Bad login missing.json"),
    ],
)
def test_bad_options_are_explained_before_a_store_is_made(web, tmp_path, options, message):
    with pytest.raises(ForeclickError, match=message):
        explore(web.url, tmp_path / "store", **options)
    assert not (tmp_path / "store").exists()
