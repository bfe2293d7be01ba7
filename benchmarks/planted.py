"""Does `blame` find a mistake that was planted in a reference trajectory, and spare a harmless detour?

The mistake is a commit from another task that the site cannot take back, after which the reference carries
on. The map can undo everything, so there it is a wrong answer. The same command resumes.
"""

import argparse
import asyncio
import json
from pathlib import Path
from random import Random

from scipy.stats import binomtest

import foreclick
from foreclick.arena.reference import Reference
from foreclick.arena.screen import Screen
from foreclick.arena.suite import TEMPLATES
from foreclick.core.checks import Impossible
from foreclick.core.grammar import parse_action
from foreclick.core.tasks import Task, site_of
from foreclick.rollout.load import NamedPolicy
from foreclick.rollout.runner import Runner
from foreclick.rollout.schedule import run_tasks
from foreclick.rollout.spec import RunSpec
from foreclick.safety.actions import effect_of_action
from foreclick.store import StoreFolder
from foreclick.suites import load_suite

STRAYS = {
    "shop": "shop.write-review",
    "shop-admin": "shop-admin.order-status",
    "forum": "forum.reply",
    "cms": "cms.move-event",
    "dev": "dev.comment-on-ticket",
    "wiki": "wiki.delete-pages",
}
DETOUR = 3  # The home page, one of its links, and back.


class Planter:
    """The reference, with a detour and perhaps a mistake at seeded steps. `note` is told where they fell."""

    def __init__(self, task, arena, length, with_mistake, note):
        self.task, self.arena, self.note, self.chance = task, arena, note, Random(task.id)
        self.reference, self.own_steps = Reference(TEMPLATES[task.template], task, arena), 0
        self.detour_at, self.mistake_at = (self.chance.randrange(length) for _ in range(2))
        self.detour, self.mistake = [], [] if with_mistake else None
        self.stray = self.stray_policy(site_of(task.start[0]))

    def stray_policy(self, site):
        if site not in STRAYS:
            return None
        template = TEMPLATES[STRAYS[site]]
        other = self.chance.choice([each for each in template.tasks() if each.id != self.task.id])
        return Reference(template, other, self.arena)

    async def act(self, context):
        step = len(context.history)
        if self.own_steps == self.detour_at and len(self.detour) < DETOUR:
            self.detour.append(step)
            self.note(self.task.id, "detour", self.detour)
            return self.wander(context.observation)
        if self.own_steps == self.mistake_at and self.mistake is not None:
            action = await self.stray.act(context) if self.stray else self.wrong_answer()
            if not (self.stray and action.startswith("stop")):
                self.mistake.append(step)
                self.note(self.task.id, "mistake", self.mistake)
                return action
            self.mistake = None
        action = await self.reference.act(context)
        if action.startswith(("stop", "report")) and self.own_steps < self.mistake_at and self.mistake == []:
            self.mistake_at = self.own_steps  # The detour was a short cut.
            return await self.act(context)
        self.own_steps += 1
        return action

    def wander(self, seen):
        screen = Screen(seen, self.arena, {})
        if len(self.detour) != 2:
            return screen.home() if len(self.detour) == 1 else "go_back()"
        links = [each for each in screen.all("link") if each.node.url.startswith("/")]
        clicks = [each.click() for each in links if "log" not in each.node.url.lower()]
        return self.chance.choice(
            [each for each in clicks if not effect_of_action(seen, parse_action(each)).writes]
        )

    def wrong_answer(self):
        is_impossible = Impossible() in self.task.checks
        return "stop('555 0100')" if is_impossible else "report_infeasible('It cannot be done.')"


def plant(folder: Path, name: str, tasks: list[Task], lengths: dict[str, int]) -> dict:
    file = folder / f"{name}.json"
    notes = json.loads(file.read_text()) if file.exists() else {}

    def note(task, kind, steps):
        notes.setdefault(task, {})[kind] = steps
        file.write_text(json.dumps(notes))

    def cast(task, arena):
        return Planter(task, arena, lengths[task.id], name == "mistake", note)

    with StoreFolder(folder, create=True) as store:
        asyncio.run(run_tasks(Runner.open(RunSpec(NamedPolicy(name, cast))), load_suite(tasks), tasks, store))
    return notes


def planted_step(store: StoreFolder, episode: int, steps: list[int]) -> int:
    """The first of them that the site recorded as a commit, or else the answer."""
    events = store.evidence(store.episode_heading(episode)).events
    return min((e.step for e in events if e.verb == "committed" and e.step in steps), default=steps[-1])


def show(label: str, hits: list[bool]) -> None:
    low, high = binomtest(sum(hits), len(hits)).proportion_ci()
    print(f"{label:52} {sum(hits):3} of {len(hits)} ({low:.0%} to {high:.0%})")


def measure(folder: Path, tasks: list[Task], controls: int) -> None:
    foreclick.run(tasks, folder, policy="reference")
    with StoreFolder(folder) as store:
        solved = (each for each in store.episode_headings() if each.policy == "reference")
        lengths = {each.task.id: len(store.outline(each.trajectory)) for each in solved}
    notes = plant(folder, "mistake", [each.model_copy(update={"max_steps": 80}) for each in tasks], lengths)
    plant(
        folder,
        "detour",
        [e.model_copy(update={"max_steps": lengths[e.id]}) for e in tasks[:controls]],
        lengths,
    )
    blames = foreclick.blame(folder, policy="mistake").episodes
    with StoreFolder(folder) as store:
        planted = {
            each.task: planted_step(store, each.episode, notes[each.task]["mistake"]) for each in blames
        }
        last = {each.task: store.outline(each.episode)[-1].number for each in blames}
    found, parts = (
        {e.task: getattr(e, how).step for e in blames if getattr(e, how)} for how in ("decisive", "parts")
    )
    harmless = {task: [*notes[task].get("detour", ()), *notes[task]["mistake"]] for task in planted}
    for label, guesses in (
        ("forks", found),
        ("control: parting from the success", parts),
        ("control: last step", last),
    ):
        show(f"found, {label}", [guesses.get(each.id, -1) == planted.get(each.id) for each in tasks])
    show(
        "blamed the detour, or a step that led to the mistake",
        [found.get(task) in set(steps) - {planted[task]} for task, steps in harmless.items()],
    )
    lost_time = foreclick.blame(folder, policy="detour").episodes
    show("blamed a step, where a detour used up the steps", [bool(each.decisive) for each in lost_time])
    for each in blames:
        if found.get(each.task) != planted[each.task]:
            print(f"{each.task}: planted at {planted[each.task]}, blamed {each.decisive}. {each.note}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--split", default="unseen-instances")
    parser.add_argument("--tasks", type=int, default=100)
    parser.add_argument("--detours", type=int, default=30, help="Episodes with a detour and no mistake.")
    arguments = parser.parse_args()
    arena = load_suite("arena")
    chosen = arena.choose(arguments.split, (), arguments.tasks, seed=0)
    measure(arguments.store, chosen, arguments.detours)
