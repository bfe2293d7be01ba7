"""Invented sites of one shape, without a browser: search for a record, open it, then press or write."""

from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from itertools import product

from foreclick import Change, Changes, Context, Observation, Step, Trajectory, parse_action

NAMES = [f"{a} {b}" for a, b in product(("Red", "Old", "Thin", "Salt"), ("Rain", "Maps", "Ice", "Roads"))]
VERBS = {
    "library": ("Reserve", "Renew", "Return"),
    "garage": ("Wash", "Repair", "Sell"),
    "garden": ("Water", "Prune", "Plant"),
    "kitchen": ("Bake", "Freeze", "Serve"),
}


@dataclass
class Catalogue:
    """An environment. `pressed` has the verb and the record of each write."""

    site: str
    query: str = ""
    record: str = ""
    pressed: tuple = ()

    def page(self, changes=None):
        path = f"/item/{NAMES.index(self.record)}" if self.record else f"/?q={self.query}"
        lines = ["[1] searchbox 'Search'", "[2] link 'Help', url='/help'"]
        if self.record:
            lines += [f"[{20 + at}] button {verb!r}" for at, verb in enumerate(VERBS[self.site])]
            lines += [f"StaticText '{verb} is done'" for verb, name in self.pressed if name == self.record]
        elif self.query in NAMES:
            lines.append(f"[10] link {self.query!r}, url='/item/{NAMES.index(self.query)}'")
        root = f"RootWebArea {self.record or self.site!r}, url='http://{self.site}.test{path}'"
        return Observation("\n\t".join([root, *lines]), changes=changes or Changes())

    async def observe(self):
        return self.page()

    async def step(self, action):
        return self.take(action)

    def take(self, action):
        if action.target == "1":
            self.query, self.record = action.text, ""
        elif action.target == "10":
            self.record = self.query
        elif action.target in ("20", "21", "22") and self.record:
            verb = VERBS[self.site][int(action.target) - 20]
            self.pressed += ((verb, self.record),)
            return self.page(Changes((Change(table=verb.lower(), before=None, after={"name": self.record}),)))
        return self.page()

    @asynccontextmanager
    async def fork(self):
        yield replace(self)


def episode_of(site, goal, actions):
    world, steps = Catalogue(site), []
    seen = world.page()
    for number, text in enumerate(actions):
        steps.append(Step(number, seen, action := parse_action(text)))
        seen = world.take(action)
    return Trajectory("", site, goal, tuple(steps))


def way_to(name, button):
    return [f"fill('1', {name!r}, press_enter=True)", "click('10')", f"click('{20 + button}')"]


def demonstrations(*sites):
    return [
        episode_of(site, f'{verb} "{name}".', [*way_to(name, at), "stop('')"])
        for site in sites
        for at, verb in enumerate(VERBS[site])
        for name in NAMES[at:12:3]
    ]


async def play(act, world, goal, most=8):
    """Return the episode of a function from a context to an action."""
    steps, seen = [], world.page()
    while len(steps) < most and (not steps or steps[-1].action.reaches_page):
        action = await act(Context(goal, tuple(each.action for each in steps), seen, tuple(steps)))
        steps.append(Step(len(steps), seen, action))
        seen = world.take(action)
    if steps[-1].action.reaches_page:
        steps.append(Step(len(steps), seen, None))
    return Trajectory("", world.site, goal, tuple(steps))
