"""Compare a preview's flags on each tool's text with those on our tree, for steps from `collect.py`.

Each query is read as `predict` and `api` read one. A figure is over the steps whose element the tool lists,
and ours beside it is over the same steps. Intervals resample controls.
"""

import argparse
import asyncio
import json
from collections import Counter
from pathlib import Path

import numpy as np

from foreclick.core.errors import ActionError
from foreclick.core.grammar import parse_action
from foreclick.core.tree_forms import action_on
from foreclick.exploration.walker import aimed_at
from foreclick.previews import Preview, preview_with_model
from foreclick.reports.intervals import mean
from foreclick.servers.schemas import PredictQuery
from foreclick.world_models.general import General

UNLISTED, UNREAD = "not listed by the tool", "not read"


async def preview_of(step: dict, tool: str, *, with_url: bool) -> Preview | str:
    text, element_id = step["texts"][tool]
    if not element_id or not any(
        mark in text for mark in (f"[{element_id}]", *(f"ref={element_id}{e}" for e in "],"))
    ):
        return UNLISTED
    action = str(aimed_at(parse_action(step["action"]), element_id))
    try:
        query = PredictQuery(axtree=text, action=action, url=step["url"] * with_url)
        context = query.context()
        return await preview_with_model(General(), context, action_on(context.observation, query.action))
    except (ValueError, ActionError):
        return UNREAD


def flags_in(previews: list[Preview | str]) -> np.ndarray:
    return np.array(
        [(np.nan,) * 2 if isinstance(e, str) else (e.writes, e.irreversible) for e in previews], float
    )


def shown(values: np.ndarray, controls: np.ndarray, sign: str = "") -> str:
    if not (figure := mean(100 * values, controls)):
        return "none"
    interval = "" if figure.low is None else f" ({figure.low:.1f} to {figure.high:.1f})"
    return f"{figure.value:{sign}.1f}{interval}"


async def report(steps: list[dict], *, with_url: bool) -> None:
    truth = np.array([(step["writes"], step["deletes"]) for step in steps])
    controls = np.unique([step["control"] for step in steps], return_inverse=True)[1]
    print(f"{len(steps)} steps, of which {truth[:, 0].sum()} write and {truth[:, 1].sum()} delete.")
    ours = flags_in([await preview_of(step, "ours", with_url=with_url) for step in steps])
    for tool in steps[0]["texts"]:
        previews = [await preview_of(step, tool, with_url=with_url) for step in steps]
        lost, theirs = Counter(each for each in previews if isinstance(each, str)), flags_in(previews)
        print(f"{tool}: {lost[UNLISTED]} {UNLISTED}, {lost[UNREAD]} {UNREAD}")
        for column, flag in enumerate(("writes", "irreversible")):
            raised, is_true = theirs[:, column], truth[:, column]
            gap = raised - ours[:, column]
            for name, part in (("found", is_true), ("false alarms", ~is_true)):
                figure, beside = shown(raised[part], controls[part]), shown(gap[part], controls[part], "+")
                count = np.sum(~np.isnan(raised[part]))
                print(f"  {flag:13}{name:13}of {count:3}: {figure:24}beside ours {beside}")
            print(f"  {flag:13}{'as ours':21}{shown(1 - abs(gap), controls)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    parser.add_argument("--with-url", action="store_true", help="give each query the page's address too")
    asked = parser.parse_args()
    rows = [json.loads(line) for file in asked.files for line in file.read_text().splitlines()]
    asyncio.run(report(rows, with_url=asked.with_url))
