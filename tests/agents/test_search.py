"""Tree search: first on a scripted environment, and then in the real browser."""

import asyncio
import gc
import json
import re
import zlib
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from random import Random
from types import FunctionType, ModuleType

import pytest
from typer.testing import CliRunner

import foreclick
from foreclick import Agent, Candidate, Context, Observation, Prediction, Ranking, Task, parse_action
from foreclick.cli import app
from foreclick.core.errors import ForkError, Unscored
from foreclick.core.grammar import make_action
from foreclick.core.types import Decision, Step
from foreclick.store import StoreFolder
from foreclick.store.schema import pack_decision, unpack_decision

pytestmark = pytest.mark.anyio

DOORS = "abc"


@dataclass
class Tally:
    """What a maze and its forks share. The step of the number `fails_at` raises `fault`."""

    chance: Random = field(default_factory=lambda: Random(0))
    refusals: float = 0
    fails_at: int = 0
    fault: type = RuntimeError
    steps: int = 0
    open: int = 0
    misses: int = 0


@dataclass
class Maze:
    """Each room is named by the doors that led to it. Ids differ at each visit, and a fork inherits them."""

    tally: Tally
    room: str = ""
    first_id: int = 1
    is_fork: bool = False
    max_steps: int = 30

    @property
    def seen(self):
        doors = "".join(f"\n\t[{self.first_id + at}] button '{door}'" for at, door in enumerate(DOORS))
        return Observation(f"RootWebArea 'Room {self.room}'{doors}")

    async def step(self, action):
        assert self.is_fork, "The search stepped the episode's own page."
        self.tally.steps += 1
        if self.tally.steps == self.tally.fails_at:
            if self.tally.fault is not asyncio.CancelledError:
                raise self.tally.fault("it broke.")
            asyncio.current_task().cancel()
        await asyncio.sleep(0)
        return self.move(action)

    def move(self, action):
        door = self.seen.target_of(action)
        self.tally.misses += not door
        self.room += door.name if door else ""
        self.first_id += self.tally.chance.randrange(10, 99)
        return self.seen

    @asynccontextmanager
    async def fork(self):
        if self.tally.chance.random() < self.tally.refusals:
            raise ForkError("it differs.")
        self.tally.open += 1
        try:
            yield replace(self, is_fork=True)
        finally:
            await asyncio.sleep(0)
            self.tally.open -= 1


def clicks(context):
    found = re.findall(r"\[(\d+)\] (?:button|link) '(.*?)'", context.observation.tree)
    return {name: parse_action(f"click('{element}')") for element, name in found}


@dataclass
class Wanderer:
    """Its priors are drawn for each room, and it is never sure of an answer."""

    seed: int = 0

    async def propose(self, context, count):
        chance = Random(f"{self.seed} {context.observation.parsed.title}")
        doubt = 1 if len(context.history) < 5 else 0.02
        doors = [Candidate(each, prior=doubt * chance.random() ** 2) for each in clicks(context).values()]
        return [*doors, Candidate(parse_action("stop()"), prior=1e-4)]


async def walk(agent, maze, decisions, steps=8):
    context = Context("Leave.", (), maze.seen)
    for number in range(steps):
        decisions.append(decision := await agent.decide(context, maze))
        assert all(maze.seen.target_of(e.action) or not e.action.target for e in decision.candidates)
        if not (action := decision.taken.action).reaches_page:
            break
        if maze.tally.chance.random() < 0.2:  # The plan goes astray.
            maze.room += "x"
        past = (*context.past, Step(number, context.observation, action))
        context = Context("Leave.", (*context.history, action), maze.move(action), past)
    return decisions


@pytest.mark.parametrize("fault", [None, RuntimeError, ForkError, asyncio.CancelledError])
async def test_a_search_keeps_its_budget_closes_its_forks_and_leaves_the_page_alone(fault):
    repeated = faults = 0
    for seed in range(25):
        chance = Random(seed)
        budget, decisions = chance.choice([1, 3, 12, 60, 120]), []
        tally = Tally(chance, chance.choice([0, 0, 0.2]), chance.randrange(1, 15) if fault else 0, fault)
        agent, maze = Agent(Wanderer(seed), search=budget), Maze(tally)
        for _ in range(2 if fault else 1):  # Whoever goes on after a fault gets no new budget.
            with suppress(RuntimeError, asyncio.CancelledError):
                await asyncio.create_task(walk(agent, maze, decisions, steps=1 if fault else 8))
            assert (tally.open, tally.misses) == (0, 0), seed
        assert tally.steps <= budget, seed
        assert fault or sum(each.fork_steps for each in decisions) == tally.steps
        repeated += sum(bool(each.tree) for each in decisions) > 1
        faults += 0 < tally.fails_at <= tally.steps
        for tree in (each.tree for each in decisions if each.tree):
            assert all(node.parent is None or node.parent < at for at, node in enumerate(tree))
            chosen = [at for at, node in enumerate(tree) if node.is_chosen]
            assert [tree[at].parent for at in chosen] == [None, *chosen[:-1]]
    assert faults if fault else repeated


async def test_a_refused_fork_leaves_an_agent_that_acts_as_its_policy_would():
    maze = Maze(Tally(refusals=1))
    context = Context("Leave.", (), maze.seen)
    decision = await Agent(Wanderer(), search=20).decide(context, maze)
    assert decision.taken.action == max(await Wanderer().propose(context, 4), key=lambda e: e.prior).action
    assert (decision.tree, decision.fork_steps) == ((), 0)
    assert "could not search" in decision.note


async def test_no_plan_is_longer_than_the_episode_may_be():
    (decision,) = await walk(Agent(Wanderer(), search=50), Maze(Tally(), max_steps=2), [], steps=1)
    depths = {None: 0}
    for at, node in enumerate(decision.tree):
        depths[at] = depths[node.parent] + 1
    assert max(depths[at] for at, node in enumerate(decision.tree) if node.outcome) == 2


async def test_a_page_that_is_used_again_and_another_agent_get_a_new_budget():
    maze, agent = Maze(Tally()), Agent(Wanderer(), search=3)
    for each in (agent, agent, Agent(Wanderer(), search=3)):
        assert (await walk(each, maze, [], steps=3))[0].fork_steps == 3


async def test_the_store_keeps_a_tree_and_opens_a_decision_from_before_search():
    (decision,) = await walk(Agent(Wanderer(), search=9), Maze(Tally()), [], steps=1)
    assert decision.tree
    assert unpack_decision(pack_decision(decision)) == decision
    older = json.loads(zlib.decompress(pack_decision(decision)))
    del older["tree"], older["fork_steps"]
    opened = unpack_decision(zlib.compress(json.dumps(older).encode()))
    assert opened == Decision(decision.candidates, decision.chosen, costs=decision.costs)


class Visitor:
    """It likes the first control best, and is sure of its answer only where the page has a price."""

    async def propose(self, context, count):
        if "Price" in context.observation.tree:
            return [Candidate(parse_action("stop('12')"), prior=0.95)]
        offered = [Candidate(e, prior=0.4 - at / 20) for at, e in enumerate(clicks(context).values())]
        return offered or [Candidate(parse_action("stop('none')"), prior=0.01)]


def task_at(url, shows="Price", **more):
    checks = [{"kind": "page", "shows": [shows]}]
    return Task(id="tent", goal="Find what a tent costs.", start=[url], checks=checks, **more)


@pytest.fixture
def shop(web):
    """The likelier link is a dead end."""
    web.serve("<h1>Sold out</h1>", "/offers")
    web.serve("<h1>Price 12</h1>", "/tents")
    return web.serve("<a href=/offers>Offers</a> <a href=/tents>Tents</a>")


async def played(browser, task, agent, **options):
    async with browser.episode(task, **options) as episode:
        await episode.play(agent)
        return (await episode.grade()).passed, episode.trajectory().steps


def reachable(*objects):
    """All that their attributes, items and closures lead to."""
    found, waiting = {}, list(objects)
    while waiting:
        if id(each := waiting.pop()) not in found and not isinstance(each, type | ModuleType):
            found[id(each)] = each
            waiting += (each.__closure__ or ()) if isinstance(each, FunctionType) else gc.get_referents(each)
    return found.values()


async def test_it_beats_its_own_policy_at_a_dead_end_and_never_sees_the_checks(browser, shop):
    given = []

    class Spy(Visitor):
        async def propose(self, context, count):
            given.append(context)
            return await super().propose(context, count)

        async def predict(self, *arguments):
            given.append(arguments)
            return Prediction("A page opens.")

        async def rank(self, context, candidates):
            given.append((context, candidates))
            return Ranking((0,) * len(candidates))

    assert not (await played(browser, task_at(shop), Agent(Visitor())))[0]
    agent = Agent(Spy(), ranker=Spy(), world_model=Spy(), search=10)
    passed, steps = await played(browser, task_at(shop), agent)
    other_passed, other_steps = await played(browser, task_at(shop, shows="Sold out"), agent)
    assert (passed, other_passed) == (True, False)
    assert [e.action for e in steps] == [e.action for e in other_steps]
    assert steps[0].decision.tree == other_steps[0].decision.tree
    assert [each.decision.fork_steps for each in steps] == [2, 0]
    assert [e.action for e in steps[0].decision.tree if e.is_chosen] == ["click link “Tents”", "answer “12”"]
    assert not [e for e in reachable(given) if isinstance(e, Task | foreclick.Episode | foreclick.Page)]


async def first_decision(browser, task, agent):
    async with browser.episode(task) as episode:
        return await agent.decide(episode.context, episode)


async def test_a_world_model_prunes_and_so_saves_steps(browser, web, shop):
    class Knowing:
        async def predict(self, context, action):
            is_idle = context.observation.target_of(action).name == "Idle"
            return Prediction("Nothing changes." if is_idle else "A page opens.", 0.9)

    task = task_at(web.serve("<a href=/offers>Offers</a> <button>Idle</button> <a href=/tents>Tents</a>"))
    blind = await first_decision(browser, task, Agent(Visitor(), search=10))
    pruned = await first_decision(browser, task, Agent(Visitor(), world_model=Knowing(), search=10))
    assert (blind.fork_steps, pruned.fork_steps) == (3, 2)
    assert blind.taken.action == pruned.taken.action
    idle = [node.status for each in (blind, pruned) for node in each.tree if "Idle" in node.action]
    assert idle == ["no effect", "pruned"]


async def test_a_ranker_chooses_between_ends_by_their_real_outcomes(browser, shop):
    class WithoutPriors:
        async def propose(self, context, count):
            return [Candidate(each) for each in clicks(context).values() or [parse_action("stop()")]]

    class Reading:
        async def rank(self, context, candidates):
            return Ranking(
                tuple(float(bool(e.prediction) and "Price" in e.prediction.text) for e in candidates)
            )

    alone = await first_decision(browser, task_at(shop), Agent(WithoutPriors(), search=10))
    ranked = await first_decision(browser, task_at(shop), Agent(WithoutPriors(), ranker=Reading(), search=10))
    chosen = [next(node.action for node in each.tree if node.is_chosen) for each in (alone, ranked)]
    assert chosen == ["click link “Offers”", "click link “Tents”"]


async def test_on_a_live_site_only_the_agent_writes_and_only_once(browser, web):
    web.serve("<h1>Ordered</h1><a href=/receipt>Receipt</a>", "/order")
    web.serve("<h1>Price 12</h1>", "/receipt")
    task = task_at(web.serve("<form method=post action=/order><button>Order</button></form>"))
    agent = Agent(Visitor(), search=10)
    with pytest.raises(Unscored, match="POST /order"):
        await played(browser, task, agent)
    assert web.writes == []
    async with browser.episode(task, allow_writes=True) as episode:
        decision = await agent.decide(episode.context, episode)
        assert ([node.status for node in decision.tree], web.writes) == (["write"], [])
        await episode.step(decision.taken.action, decision=decision)
        await episode.play(agent)
        assert (await episode.grade()).passed
    assert web.writes == ["POST /order"]


async def test_a_placeholder_works_in_forks_and_no_secret_reaches_the_tree(browser, web):
    secret, tried, untried, pin = "plover-quartz-77", "heron-basalt-31", "ibis-granite-58", "7391"

    class Typist:
        async def propose(self, context, count):
            if "Price" in (tree := context.observation.tree):
                return [Candidate(parse_action("stop('12')"), prior=0.95)]
            if context.history:
                return [Candidate(parse_action("stop('none')"), prior=1e-4)]
            field = re.search(r"\[(\d+)\] textbox", tree)[1]
            priors = {tried: 0.4, pin: 0.3, "{{word}}": 0.2, untried: 1e-5}
            return [Candidate(make_action("fill", bid=field, value=e), prior=priors[e]) for e in priors]

        async def predict(self, context, action):
            return Prediction(f"It holds {action.text} {'. ' * 182}and {action.text} and so on.")

    script = f"if (value == '{secret}') reply.textContent = 'Price 12 for ' + value"
    url = web.serve(f'<input type=password aria-label=Magic oninput="{script}"><p id=reply>')
    agent = Agent(Typist(), world_model=Typist(), search=10)
    passed, steps = await played(browser, task_at(url, secrets={"word": secret}), agent)
    tree = steps[0].decision.tree
    assert passed
    assert next(("{{word}}" in e.action, "Price" in e.outcome) for e in tree if e.is_chosen) == (True, True)
    assert sum(node.status == "untried" for node in tree) == 1
    assert [each for each in (secret, tried, untried, pin) if each[:4] in repr(tree)] == []


async def test_a_fork_does_not_reveal_a_revision(browser, shop):
    """With this strategy, a revision that came in a fork would put its page back."""
    when = {"checks": [{"kind": "page", "shows": ["Price"]}]}
    revisions = [{"type": "additive", "text": "And a mug.", "when": when}]
    constraints = [{"text": "A mug.", "round": 1, **when}]
    task, agent = task_at(shop, revisions=revisions, constraints=constraints), Agent(Visitor(), search=10)
    plain = await first_decision(browser, task_at(shop), agent)
    async with browser.episode(task, strategy="reset") as episode:
        assert (await agent.decide(episode.context, episode)).tree == plain.tree
        assert "mug" not in episode.goal
        await episode.play(agent)
        assert "mug" in episode.goal
        assert (await episode.grade()).passed


def test_run_and_compare_search_and_store_the_tree(shop, tmp_path, with_kept_chromium):
    (tasks := tmp_path / "tasks.jsonl").write_text(task_at(shop).model_dump_json())
    policy, common = f"{__name__}:Visitor", [str(tasks), "--store", str(tmp_path / "S"), "--json"]
    ran = CliRunner().invoke(app, ["run", *common, "--policy", policy, "--search", "10"])
    assert ran.exit_code == 0, ran.output
    assert json.loads(ran.stdout)["success"] == 1
    agents = ["--agent", f"alone={policy} --search 1", "--agent", f"search={policy} --search 10"]
    compared = CliRunner().invoke(app, ["compare", *common, *agents])
    assert compared.exit_code == 0, compared.output
    with StoreFolder(tmp_path / "S") as store:
        assert len(store.episode_headings()) == 2
        first, second = (store.decisions(key)[0] for key in (1, 2))
    assert (first.fork_steps, second.fork_steps) == (2, 1)
    assert "Sold out" in first.tree[0].outcome


@dataclass
class LiveMaze(Maze):
    """Door "b" is a write, which a fork holds back. Door "c" changes only what the page does not show."""

    is_armed: bool = False

    def move(self, action):
        door = self.seen.target_of(action).name
        if door == "b":
            return replace(self.seen, blocked=("would submit POST /delete",))
        self.room += {"a": "armed" if self.is_armed else "a", "c": ""}[door]
        self.is_armed |= door == "c"
        return self.seen


@dataclass
class Reader:
    priors: dict

    async def propose(self, context, count):
        if context.observation.parsed.title.strip() != "Room":
            return [Candidate(make_action("stop", context.observation.parsed.title), prior=0.15)]
        return [Candidate(clicks(context)[door], prior=prior) for door, prior in self.priors.items()]


async def test_an_unlikely_write_to_a_live_site_does_not_beat_an_uncertain_answer():
    (decision,) = await walk(Agent(Reader({"a": 0.95, "b": 0.05}), search=20), LiveMaze(Tally()), [], steps=1)
    assert "write" in [node.status for node in decision.tree]
    assert [node.status for node in decision.tree if node.is_chosen] == ["tried", "end"]


async def test_a_spent_budget_sends_no_unlikely_action_that_was_never_tried():
    class Lost(Reader):
        async def propose(self, context, count):
            priors = dict.fromkeys(DOORS, 0.1) if context.history else self.priors
            return [Candidate(clicks(context)[door], prior=prior) for door, prior in priors.items()]

    (decision,) = await walk(Agent(Lost({"a": 0.6, "b": 0.3}), search=1), LiveMaze(Tally()), [], steps=1)
    assert decision.taken.action == parse_action("click('1')")


async def test_a_planned_write_is_planned_again_if_its_page_has_changed(browser, web):
    class Remover:
        async def propose(self, context, count):
            if found := re.search(r"Old draft.*?\[(\d+)\] button", context.observation.tree, re.DOTALL):
                return [Candidate(make_action("click", found[1]), prior=0.9)]
            return [Candidate(clicks(context).get("Inbox", make_action("stop", "")), prior=0.9)]

    rows = ["Old draft"]
    row = "<li>{}<form method=post action=/remove/{}><button>Remove</button></form>"
    web.serve(lambda _: "<ul>" + "".join(row.format(e, e.split()[0]) for e in rows), "/inbox")
    agent = Agent(Remover(), search=10)
    async with browser.episode(task_at(web.serve("<a href=/inbox>Inbox</a>")), allow_writes=True) as episode:
        decision = await agent.decide(episode.context, episode)
        rows.insert(0, "New invoice")
        await episode.step(decision.taken.action)
        await episode.step((await agent.decide(episode.context, episode)).taken.action)
    assert web.writes == ["POST /remove/Old"]


async def test_an_action_without_a_visible_effect_does_not_reach_its_siblings_fork():
    (decision,) = await walk(Agent(Reader({"c": 0.6, "a": 0.4}), search=20), LiveMaze(Tally()), [], steps=1)
    assert "Room a" in decision.tree[-1].action and "armed" not in decision.tree[-1].action
