"""New tasks by self-instruct, from a model that is shown a site's own. Only a judge can grade them."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from random import Random

from foreclick.core.checks import WholeTrajectory
from foreclick.core.protocols import Model
from foreclick.core.tasks import Task
from foreclick.core.text import clip, digest, words
from foreclick.core.types import Message
from foreclick.llm.context_window import complete_fitted
from foreclick.llm.prompts import escape_tags
from foreclick.taskgen.acceptance import TRAIN, HeldOut, start_fields, task_site

_SEEDS, _MOST_REQUESTS = 6, 4
_MAX_CHARS, _WORDS = 6000, range(4, 80)
_NEAR_DUPLICATE = 0.85
_PROMPT = """\
People asked for these things on one web site:

{seeds}

Write {count} more for that site. Each must be something that it can do, differ from all of these, and say \
every detail that is needed. None may pay for anything, or ask for private data. \
Put each inside <task></task>."""


async def write_tasks(
    writer: Model, seeds: Sequence[Task], count: int, held_out: HeldOut, chance: Random
) -> list[Task]:
    """Have a model write up to `count` tasks for the site of `seeds`. One that repeats itself gives fewer."""
    goals: list[str] = []
    for _ in range(_MOST_REQUESTS):
        shown = [each.goal for each in chance.sample(list(seeds), min(_SEEDS, len(seeds)))] + goals[-2:]
        for goal in await _ask(writer, shown, count - len(goals)) if len(goals) < count else ():
            is_new = not is_near(goal, (*goals, *(each.goal for each in seeds)))
            goals += [goal] * (is_new and len(words(goal)) in _WORDS and not held_out.is_held_out_goal(goal))
    site = task_site(seeds[0])
    shared = start_fields(seeds[0]) | {"checks": (WholeTrajectory(),), "split": TRAIN}
    return [Task(id=f"{site}.written.{digest(goal)[:8]}", goal=goal, **shared) for goal in goals[:count]]


def is_near(goal: str, others: Iterable[str]) -> bool:
    """Return whether a goal nearly repeats one of `others`, by the longest runs of words that they share."""
    matcher = SequenceMatcher(b=words(goal), autojunk=False)
    for other in others:
        matcher.set_seq1(words(other))
        if matcher.quick_ratio() >= _NEAR_DUPLICATE and matcher.ratio() >= _NEAR_DUPLICATE:
            return True
    return False


async def _ask(writer: Model, shown: Sequence[str], count: int) -> list[str]:
    def question(chars: int) -> list[Message]:
        seeds = "\n".join(f"<task>{escape_tags(clip(each, chars // len(shown)))}</task>" for each in shown)
        return [Message("user", _PROMPT.format(seeds=seeds, count=count))]

    reply = await complete_fitted(writer, question, _MAX_CHARS)
    return [" ".join(each.split()) for each in re.findall(r"<task>([^<]+)</task>", reply.text)]
