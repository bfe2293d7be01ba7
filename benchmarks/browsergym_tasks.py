"""An unmodified BrowserGym on arena tasks: the reference acts on its trees, and then an agent only answers.

It needs browsergym-core, and the Chromium that its Playwright looks for.
"""

import argparse

import gymnasium
from browsergym.utils.obs import flatten_axtree_to_str

import foreclick
import foreclick.browsergym
from foreclick.arena.reference import Reference
from foreclick.arena.suite import TEMPLATES, arena_task
from foreclick.core.concurrency import run_sync


def in_its_words(text: str) -> str:
    action = foreclick.parse_action(text)
    if action.name == "stop":
        return f"send_msg_to_user({action.text or 'Done.'!r})"
    if dict(action.arguments).get("press_enter"):
        return f"fill({action.target!r}, {action.text!r})\npress({action.target!r}, 'Enter')"
    return text


def main(identifier: str) -> None:
    task = arena_task(identifier)
    with gymnasium.make(f"browsergym/foreclick.{identifier}", timeout=30_000) as environment:
        policy = Reference(TEMPLATES[task.template], task, foreclick.browsergym._arena)
        seen, steps, is_over = environment.reset()[0], 0, False
        while not is_over and (steps := steps + 1) <= task.max_steps:
            page = foreclick.Observation(flatten_axtree_to_str(seen["axtree_object"]), seen["url"])
            action = run_sync(policy.act(foreclick.Context(seen["goal"], (), page)))
            seen, reward, is_over, *_ = environment.step(in_its_words(action))
        environment.reset()
        idle = environment.step("send_msg_to_user('Done.')")[1]
    print(f"{identifier}: reward {reward} after {steps} actions, and {idle} for doing nothing")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["map.move-saved-place.0"])
    for each in parser.parse_args().tasks:
        main(each)
