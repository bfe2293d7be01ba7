"""New tasks by self-instruct, from a model that is shown a site's own. Only a judge can grade them."""

import re
from collections.abc import Sequence
from random import Random

from foreclick.core.checks import WholeTrajectory
from foreclick.core.protocols import Model
from foreclick.core.tasks import Task
from foreclick.core.text import clip, digest, words
from foreclick.core.types import Message
from foreclick.improvement.curriculum import TRAIN, Curriculum, is_near, placed_like, site
from foreclick.llm.context_window import complete_fitted
from foreclick.llm.prompts import escape_tags

_SEEDS, _ASKINGS = 6, 4
_MAX_CHARS, _WORDS = 6000, range(4, 80)
_PROMPT = """\
People asked for these things on one web site:

{seeds}

Write {count} more for that site. Each must be something that it can do, differ from all of these, and say \
every detail that is needed. None may pay for anything, or ask for private data. \
Put each inside <task></task>."""


async def written_tasks(
    writer: Model, seeds: Sequence[Task], count: int, curriculum: Curriculum, chance: Random
) -> list[Task]:
    """At most `count` for the site of `seeds`. A model that repeats itself gives fewer."""
    goals: list[str] = []
    for _ in range(_ASKINGS):
        shown = [each.goal for each in chance.sample(list(seeds), min(_SEEDS, len(seeds)))] + goals[-2:]
        for goal in await _ask(writer, shown, count - len(goals)) if len(goals) < count else ():
            is_new = not is_near(goal, (*goals, *(each.goal for each in seeds)))
            goals += [goal] * (is_new and len(words(goal)) in _WORDS and not curriculum.gives_away(goal))
    place = placed_like(seeds[0])
    return [
        Task(
            id=f"{site(seeds[0])}.written.{digest(goal)[:8]}",
            goal=goal,
            checks=(WholeTrajectory(),),
            split=TRAIN,
            **place,
        )
        for goal in goals[:count]
    ]


async def _ask(writer: Model, shown: Sequence[str], count: int) -> list[str]:
    def question(chars: int) -> list[Message]:
        seeds = "\n".join(f"<task>{escape_tags(clip(each, chars // len(shown)))}</task>" for each in shown)
        return [Message("user", _PROMPT.format(seeds=seeds, count=count))]

    reply = await complete_fitted(writer, question, _MAX_CHARS)
    return [" ".join(each.split()) for each in re.findall(r"<task>([^<]+)</task>", reply.text)]
