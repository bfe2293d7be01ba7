"""A made-up shop as a state machine, and random walks on it with every kind of outcome."""

import json
import random
from dataclasses import dataclass, replace

from foreclick.datasets.importers import import_jsonl
from foreclick.store import StoreFolder

GOODS = ["anvil", "bellows", "chisel", "drill", "easel", "funnel", "gimlet", "hammer", "ladder", "mallet"]


@dataclass(frozen=True)
class Screen:
    title: str = "Home"
    path: str = "/"
    heading: str = "Welcome in"
    typed: str = ""
    menu_open: bool = False

    def tree(self, host="http://shop.test:8000", first_id=10):
        lines = [
            f"link 'Home', url='{host}/'",
            f"link 'Help', url='{host}/faq'",
            f"button 'Account', expanded={self.menu_open}",
            *(["menuitem 'Gift vouchers'", "menuitem 'Saved addresses'"] if self.menu_open else []),
            "searchbox 'Find'" + (f" value={self.typed!r}" if self.typed else ""),
            "button 'Go'",
            "button 'Print'",
            f"heading {self.heading!r}",
            *(f"link {name.title()!r}, url='{host}/item/{number}'" for number, name in enumerate(GOODS)),
        ]
        body = "".join(f"\n\t[{first_id + offset}] {line}" for offset, line in enumerate(lines))
        return f"RootWebArea {self.title!r}, focused, url='{host}{self.path}'{body}"

    def id_of(self, name, first_id=10):
        line = next(
            line
            for line in self.tree(first_id=first_id).split("\n")[1:]
            if f" '{name}'" in line and "heading" not in line
        )
        return line[2 : line.index("]")]

    def after(self, name, text=""):
        if name == "Home":
            return Screen()
        if name == "Help":
            return Screen("Common questions", "/faq", "Returns and delivery")
        if name == "Account":
            return replace(self, menu_open=not self.menu_open)
        if name == "Find":
            return replace(self, typed=text)
        if name == "Go":
            return Screen(f"Results for {self.typed}", f"/search?q={self.typed}", "Matching goods")
        if name.lower() in GOODS:
            return Screen(f"{name} | Shop", f"/item/{GOODS.index(name.lower())}", f"Buy this {name}")
        return self


def walk(chance, host, length=5):
    """One trajectory in the plain form. Ids differ from visit to visit, as they do on real sites."""
    screen, steps = Screen(), []
    for _ in range(length):
        first_id = chance.choice([10, 50])
        name = chance.choice(["Home", "Help", "Account", "Find", "Go", "Print", chance.choice(GOODS).title()])
        text, element = chance.choice(GOODS), screen.id_of(name, first_id)
        action = f"fill('{element}', '{text}')" if name == "Find" else f"click('{element}')"
        steps.append({"axtree": screen.tree(host, first_id), "action": action})
        screen = screen.after(name, text)
    return {"goal": "Look around", "reward": 1.0, "steps": [*steps, {"axtree": screen.tree(host)}]}


def sample_trajectories(count=200, seed=0):
    chance = random.Random(seed)
    walks = [walk(chance, "http://shop.test:8000") for _ in range(count)]
    for number, trajectory in enumerate(walks):
        trajectory["id"] = f"walk-{number}"
        if number % 2:  # A second site, with other words on it.
            for step in trajectory["steps"]:
                step["axtree"] = (
                    step["axtree"].replace("shop.test", "depot.test").replace("'Print'", "'Share'")
                )
    return walks


def write_lines(file, rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def sample_store(folder, count=200):
    import_jsonl(write_lines(folder / "walks.jsonl", sample_trajectories(count)), folder)
    return StoreFolder(folder)
