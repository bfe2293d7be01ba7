"""One whole cycle with SmolVLM-256M on real screenshots: its weights, its loss, and its actions.

The same command resumes.
"""

import argparse
import json
from pathlib import Path
from statistics import fmean

from safetensors.numpy import load_file

import foreclick
from foreclick.arena.suite import TEMPLATES
from foreclick.store import StoreFolder

SETTINGS = ["sft.steps=24", "sft.batch_size=1", "tries=1", "max_steps=4", "max_new_tokens=32"]


def measure(out: Path) -> None:
    tasks = [each.model_copy(update={"max_steps": 4}) for each in TEMPLATES["map.phone-of"].tasks()]
    options = {"recipe": "two-cores-vision", "overrides": SETTINGS, "limit": 3, "concurrency": 1}
    report = foreclick.improve(tasks, out, cycles=1, **options)
    for cycle in report.cycles:
        lines = (out / f"cycle-{cycle.number}/agent/curve.jsonl").read_text().splitlines()
        losses = [json.loads(each)["loss"] for each in lines]
        print(f"Cycle {cycle.number}: loss from {fmean(losses[:6]):.3f} to {fmean(losses[-6:]):.3f}.")
        print(f"  Trained on {cycle.trained_on} episodes. Success {cycle.success}.")
    before, after = (load_file(out / f"cycle-{each}/agent/model.safetensors") for each in (0, 1))
    print(f"Tensors changed: {sum((before[e] != after[e]).any() for e in before)} of {len(before)}.")
    with StoreFolder(out / "evaluation") as store:
        episodes = [
            store.trajectory(each.trajectory) for each in store.episode_headings() if each.policy == "cycle-1"
        ]
    steps = [step for each in episodes for step in each.steps]
    actions = [step.action for step in steps if step.action]
    print(f"It took {len(actions)} actions, {sum(e.name != 'invalid' for e in actions)} of them readable.")
    print(
        f"The browser refused {sum(bool(step.observation.error) for step in steps)}. The first: {actions[0]}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    measure(parser.parse_args().out)
