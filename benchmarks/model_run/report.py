"""A run's figures. Intervals resample the templates, and differences pair the episodes of one task."""

import re
from collections import Counter

import numpy as np
from tickets import CONDITIONS, read_log, read_tickets

from foreclick.reports.intervals import mean
from foreclick.reports.tables import percent

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"  # As in benchmarks/mcp_tokens.py.
# A player that leaves without an answer has failed. A fault of ours is no zero.
_SCORES = {"passed": 1.0, "failed": 0.0, "unfinished": 0.0, "unscored": np.nan, "unplayed": np.nan}
_STOPPED = re.compile(r"Action (\d+) of \d+ failed")


def token_counter():
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER, model_max_length=10**9)
    return lambda text: len(tokenizer.encode(text, add_special_tokens=False))


def result_of(log):
    return next((each["result"] for each in log if "result" in each), "unfinished" if log else "unplayed")


def _steps(call):
    if call["tool"] != "act" or "arguments" not in call or call["reply"].startswith("Error executing tool"):
        return 0
    stopped = _STOPPED.match(call["reply"])
    return int(stopped[1]) if stopped else len(call["arguments"].get("actions") or [None])


def _costs(log, count):
    calls = [each for each in log if "tool" in each]
    previews = [each for each in calls if each["tool"] == "preview" and not each["failed"]]
    return {
        "steps": sum(map(_steps, calls)),
        "calls": len(calls),
        "actions previewed": sum(len(each["arguments"]["actions"]) for each in previews),
        "previews that gave an error": sum(each["reply"].count("\nError: ") for each in previews),
        "share with a preview": bool(previews),
        "tokens of calls": sum(count(f"{each['tool']} {each['call']}") for each in calls),
        "tokens of replies": sum(count(each["reply"]) for each in calls),
        "tokens of tools": sum(count(each.get("tools", "")) for each in calls),
    }


def _figure(scores, templates, sign=""):
    """`scores` is by task."""
    clusters = np.unique([templates[task] for task in scores], return_inverse=True)[1]
    cell = percent(estimate := mean(np.array(list(scores.values())), clusters), sign=sign)
    interval = f" ({cell.interval})" * bool(cell.interval)
    return f"{cell.text}{interval} on {estimate.count if estimate else 0} tasks"


def report(folder, count):
    tickets = read_tickets(folder)
    logs = {each.name: read_log(folder, each) for each in tickets}
    print("Percentages have 95% intervals. Costs are the means of the scored episodes.")
    for split in dict.fromkeys(each.split for each in tickets):
        _report_split([each for each in tickets if each.split == split], logs, count)
    for ticket in tickets:
        if result_of(log := logs[ticket.name]) == "unscored":
            print(f"Unscored: {ticket.task}, {ticket.condition}: {log[-1]['reason'][:200]}")


def _report_split(tickets, logs, count):
    templates, scores = {each.task: each.template for each in tickets}, {}
    for condition in CONDITIONS:
        if not (own := {e.task: logs[e.name] for e in tickets if e.condition == condition}):
            continue
        scores[condition] = ours = {task: _SCORES[result_of(log)] for task, log in own.items()}
        print(f"\n{tickets[0].split}, {condition}\n  success: {_figure(ours, templates)}")
        if condition != "none" and "none" in scores:
            gains = {task: score - scores["none"][task] for task, score in ours.items()}
            print(f"  points over none: {_figure(gains, templates, '+')}")
        results = Counter(map(result_of, own.values()))
        print("  tickets:", ", ".join(f"{results[each]} {each}" for each in _SCORES))
        costs = [_costs(log, count) for task, log in own.items() if not np.isnan(ours[task])]
        for name in costs[0] if costs else ():
            print(f"  {name}: {np.mean([each[name] for each in costs]):,.2f}")
    print(f"\n{'Passed, of those scored':44}" + "".join(f"{each:>8}" for each in scores))
    for template in sorted(set(templates.values())):
        rows = ([e for task, e in ours.items() if templates[task] == template] for ours in scores.values())
        cells = (f"{np.nansum(each):.0f}/{np.isfinite(each).sum()}" for each in rows)
        print(f"{template:44}" + "".join(f"{each:>8}" for each in cells))
