"""An outage, an ended login or another episode's write is not charged to the agent, nor credited to it."""

import json
import re

import pytest
from support.web import Reply, Web

import foreclick
from foreclick import Task
from foreclick.store import StoreFolder

pytestmark = pytest.mark.usefixtures("with_kept_chromium")
SIGN_IN = "<form><label>Password <input type=password></label><button>Sign in</button></form>"
ANSWER, NO_PRICE = {"kind": "exact", "value": "42"}, {"kind": "page", "hides": ["Price"]}


class Presser:
    """Presses the first control, and answers with the last heading that it has seen."""

    async def act(self, context):
        first = re.search(r"\[(\d+)\] (?:button|link)", context.observation.tree)
        if first and not context.history:
            return f"click('{first[1]}')"
        trees = "".join(each.observation.tree for each in context.past) + context.observation.tree
        answer = ["0", *re.findall(r"heading .(\d+)", trees)][-1]
        return f"stop({answer!r})"


@pytest.fixture
def web():
    with Web() as server:
        yield server


def tasks_on(web, rows, **more):
    return [
        Task(id=name, goal=name, start=(web.url + path,), checks=[check], **more)
        for name, (path, check) in rows.items()
    ]


def verdicts(store, policy=None):
    with StoreFolder(store) as opened:
        return {e.task: e.grade if e.is_void else e.grade.passed for e in opened.counted(policy)}


def test_an_outage_is_unscored_stored_and_played_again(web, tmp_path):
    web.serve(Reply("Bad gateway", 502), "/down")
    web.serve("<a href=/down>Price</a>", "/link")
    web.serve("<h1>42</h1><a href=/down>More</a>", "/known")
    web.serve("<img src=/down><a href=/lost>Price</a>", "/picture")
    web.serve(Reply("Not found", 404), "/lost")
    rows = {
        "start": ("/down", NO_PRICE),
        "later": ("/link", ANSWER),
        "last": ("/link", NO_PRICE),
        "known": ("/known", ANSWER),
        "picture": ("/picture", ANSWER),
    }
    report = foreclick.run(tasks := tasks_on(web, rows), tmp_path, policy=Presser)
    [reason] = report.unscored_reasons
    assert f"{web.url}/down answered 502" in reason and foreclick.score(tmp_path) == report
    assert verdicts(tmp_path) == dict.fromkeys(("start", "later", "last"), reason) | {
        "known": True,
        "picture": False,
    }
    with StoreFolder(tmp_path) as store:
        void = store.void_episodes()
        assert sorted((store.heading(e).reward, len(store.steps(e))) for e in void) == [
            (None, n) for n in (1, 2, 2)
        ]
        assert not void & {edge.trajectory for edge in store.edges()}
    web.serve("<h1>42</h1>", "/down")
    assert figure(foreclick.run(tasks, tmp_path, policy=Presser)) == (0.8, 0)
    assert len(web.asked("/known")) == 1 and foreclick.verify_store(tmp_path).problems == []


def test_a_broken_widget_excuses_no_crash_and_a_broken_start_is_an_outage(web, tmp_path):
    class Crashing:
        async def act(self, context):
            raise KeyError("price")

    web.serve(Reply("Busy", 503), "/suggestions")
    web.serve("<h1>42</h1><script>fetch('/suggestions')</script>", "/widget")
    web.serve(Reply("Oops", 500), "/broken")
    rows = {"widget": ("/widget", ANSWER), "start": ("/broken", NO_PRICE)}
    foreclick.run(tasks_on(web, rows), tmp_path, policy=Crashing)
    found = verdicts(tmp_path)
    assert found["widget"] is False and "answered 500" in found["start"]


def figure(report):
    return report.success, report.unscored


def test_a_login_that_has_ended_is_unscored_until_there_is_a_new_one(web, tmp_path):
    web.serve(lambda request: "<h1>42</h1>" if request.cookies.get("id") == "new-session" else SIGN_IN, "/")
    web.serve("<h1>42</h1>", "/public")
    tasks = tasks_on(
        web, {"form": ("/", ANSWER), "public": ("/public", ANSWER)}, login=str(tmp_path / "login")
    )

    def run(store, *cookies):
        jar = [
            {"name": name, "value": value, "domain": "127.0.0.1", "expires": end}
            for name, value, end in cookies
        ]
        (tmp_path / "login").write_text(json.dumps({"cookies": jar}))
        return foreclick.run(tasks, tmp_path / store, policy=Presser)

    assert figure(run("S", ("id", "new-session", 1000))) == (None, 2)
    refused = run("S", ("id", "old-session", -1))
    assert figure(refused) == (1, 1) and "foreclick login" in next(iter(refused.unscored_reasons))
    assert figure(run("S", ("id", "new-session", -1), ("statistics", "short-lived", 1000))) == (1, 0)


@pytest.fixture
def basket(web):
    web.serve(lambda _: f"Holds {len(web.writes)} items<form method=post><button>Add</button></form>", "/")
    web.serve("<h1>42</h1>", "/price")
    full = {"kind": "page", "shows": ["Holds 1 items"]}
    return tasks_on(web, {"one": ("/", full), "two": ("/", full), "price": ("/price", ANSWER)})


def test_no_episode_is_scored_on_an_earlier_ones_write(web, basket, tmp_path):
    for _ in range(2):
        result = foreclick.compare(basket, tmp_path, {"buyer": Presser, "lazy": "idle"}, allow_writes=True)
        buyer, lazy = result.agents.values()
        assert (buyer.success.value, buyer.unscored, lazy.success.value, lazy.unscored) == (1, 1, 0, 2)
        assert all("--reset" in reason for reason in (*buyer.unscored_reasons, *lazy.unscored_reasons))
    assert len(web.writes) == 2


def test_an_episode_that_saw_what_an_earlier_one_did_is_scored(web, tmp_path):
    web.serve("<form method=post action=/order><button>Order</button></form>", "/")
    web.serve("Order placed", "/order")
    tasks = tasks_on(web, {"order": ("/", {"kind": "page", "shows": ["Order placed"]})})
    result = foreclick.compare(tasks, tmp_path, {"a": Presser, "b": Presser, "c": "idle"}, allow_writes=True)
    assert [each.success.value for each in result.agents.values()] == [1, 1, 0]


def test_an_agent_that_crashed_after_a_write_does_not_repeat_it_once_it_is_mended(web, basket, tmp_path):
    class Mended(Presser):
        def __init__(self, crashes):
            self.crashes = crashes

        async def act(self, context):
            assert not (self.crashes and context.history)
            return await super().act(context)

    reports = [
        foreclick.run(basket[:1], tmp_path, policy=Mended(e), allow_writes=True) for e in (True, False)
    ]
    assert (list(map(figure, reports)), len(web.writes)) == ([(0, 0), (None, 1)], 1)


def test_only_the_first_of_two_commands_may_send_a_tasks_writes(tmp_path):
    with StoreFolder(tmp_path, create=True) as store:
        first, second, other = (store.writes.of(*each, "p", ["shop"]) for each in ("ej", "ej", "fk"))
        for writes in (first, first, other):
            writes.add("POST /order")
        with pytest.raises(foreclick.ForeclickError, match="Another command"):
            second.add("POST /order")
        assert [len(each.sent) for each in (first, second, other)] == [2, 0, 1]
