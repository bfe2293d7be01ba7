"""A control for `improve`: the strongest hunch at each step, with no training, on the explored sites."""

import argparse
from pathlib import Path

import foreclick
from foreclick.agents.linear.goals import find_wordings
from foreclick.agents.linear.hunches import Hunches
from foreclick.suites import load_suite

EXPLORED = ("forum.*", "map.*")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    suite = load_suite("arena")
    wordings = find_wordings(task.goal for task in suite.choose("train", EXPLORED, None, 0))
    agent, store = foreclick.Agent(Hunches(wordings)), parser.parse_args().store
    report = foreclick.run(
        "arena", store, policy=agent, name="hunches", split="unseen-instances", only=EXPLORED
    )
    print(f"Success: {report.success:.1%}. Unscored: {report.unscored}.")
