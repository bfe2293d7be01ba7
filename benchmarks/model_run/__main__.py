"""Let a language model that has only a shell play arena tasks over MCP, with and without previews.

    python benchmarks/model_run plan DIR                     prints each player's tickets
    python benchmarks/model_run serve DIR --world-model M    runs until it is stopped
    DIR/play TICKET start                                    is all that a player is told
    python benchmarks/model_run report DIR

The conditions are those of `foreclick mcp --previews`. A player cannot open a task again, has no screenshot,
and is never shown a task's id or verdict. DIR holds those, so tell a player to use nothing but `play`, and
give each hand to a new player.
"""

import argparse
import asyncio
import sys
from pathlib import Path

from report import report, token_counter
from serving import serve
from tickets import CONDITIONS, plan

from foreclick import ForeclickError


def split_with_conditions(text):
    split, _, names = text.partition("=")
    if not set(names := names.split(",")) <= set(CONDITIONS):
        raise argparse.ArgumentTypeError(f"Write SPLIT=CONDITION,… with some of {', '.join(CONDITIONS)}.")
    return split, list(dict.fromkeys(names))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    planning, serving, reporting = (commands.add_parser(each) for each in ("plan", "serve", "report"))
    for each in (planning, serving, reporting):
        each.add_argument("folder", type=Path)
    both = [("foresight", CONDITIONS), ("hard", ["forks"])]
    planning.add_argument("--splits", nargs="+", type=split_with_conditions, default=both)
    planning.add_argument("--only", nargs="+", default=(), help="Patterns for the tasks' ids.")
    planning.add_argument("--limit", type=int, default=40, help="The tasks of each split.")
    planning.add_argument("--seed", type=int, default=0)
    planning.add_argument("--hands", type=int, default=8, help="The players of each split and condition.")
    serving.add_argument("--world-model", required=True, help="For the condition `model`.")
    serving.add_argument("--servers", type=int, default=12, help="How many MCP servers are kept running.")
    given = parser.parse_args()
    if given.command == "plan":
        plan(given.folder, dict(given.splits), given.limit, given.seed, given.hands, given.only)
    elif given.command == "serve":
        asyncio.run(serve(given.folder, given.world_model, given.servers))
    else:
        report(given.folder, token_counter())


if __name__ == "__main__":
    try:
        main()
    except ForeclickError as error:
        sys.exit(str(error))
