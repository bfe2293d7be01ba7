"""Episodes, and one step of one: what the agent saw, expected and got, and which requirements it met."""

from contextlib import suppress
from itertools import zip_longest
from typing import Any, NamedTuple

from foreclick.core.errors import ForeclickError
from foreclick.core.phrases import action_on_page
from foreclick.core.revisions import Constraint
from foreclick.core.tasks import Grade, Task
from foreclick.core.types import Candidate, Context, Step, Turn
from foreclick.rollout.outcomes import effort_from
from foreclick.viewer.catalogue import Catalogue
from foreclick.viewer.diffs import Diff
from foreclick.viewer.forecasts import Forecast
from foreclick.viewer.panes import TARGET, stored_pane
from foreclick.viewer.request import ROWS, Shown, ViewRequest
from foreclick.viewer.search_tree import lay_out

_RAIL = 40  # Steps on either side of the one that is open.


class Option(NamedTuple):
    rank: int
    words: str
    candidate: Candidate
    is_taken: bool
    score: float | None
    returned: float | None
    outcome: str


class Label(NamedTuple):
    """What a list calls an episode, and the step that this describes, if it describes one."""

    text: str
    step: int | None = None


class Update(NamedTuple):
    """`step` is None if it never fired."""

    round: int
    text: str
    step: int | None
    facts: list[str]


class Requirement(NamedTuple):
    """`state` is met, unmet, or why it does not count."""

    text: str
    round: int
    state: str
    failure: str = ""


def name_episode(catalogue: Catalogue, episode: Any) -> Label:
    """Its goal or, for one without a goal such as an explored branch, its last action and that page."""
    if episode["goal"].strip():
        return Label(episode["goal"])
    last = catalogue.row(
        "SELECT words, title, address, steps.number FROM steps JOIN states ON key = state "
        "WHERE steps.episode = ? ORDER BY words = '', steps.number DESC",
        episode["id"],
    )
    parts = (last["words"], last["title"] or last["address"]) if last else ()
    return Label(" on ".join(filter(None, parts)) or "No goal", last and last["number"])


def list_visitors(request: ViewRequest, state: str, size: int = ROWS) -> Shown:
    """The episodes that reached a state, each with the step at which it first did."""
    source = """episodes JOIN (SELECT episode, min(number) number FROM steps WHERE state = ? GROUP BY episode)
        ON id = episode WHERE shown"""
    return request.listing("episodes.*, number", source, "id DESC", state, size=size)


async def episodes(request: ViewRequest) -> Shown:
    if key := request.text("state"):
        state = request.one("state", "SELECT * FROM states WHERE key = ?", key)
        return {"state": state, **list_visitors(request, key)}
    source = "episodes WHERE shown AND ?1 IN ('', site) AND ?2 IN ('', verdict)"
    filters = {name: request.text(name) for name in ("site", "verdict")}
    rare = request.catalogue.rows(
        "SELECT DISTINCT verdict FROM episodes WHERE verdict IN ('partial', 'replaced') ORDER BY 1"
    )
    return {
        "state": None,
        "sites": request.sites(),
        "filters": filters,
        "verdicts": ["passed", "failed", "unscored", *(verdict for (verdict,) in rare)],
        **request.listing("*", source, "id DESC", *filters.values()),
    }


async def episode(request: ViewRequest) -> Shown:
    store, catalogue, key = request.store, request.catalogue, request.number("id")
    about = request.one("episode", "SELECT * FROM episodes WHERE id = ?", key)
    first, last = catalogue.row("SELECT min(number), max(number) FROM steps WHERE episode = ?", key)
    if first is None:  # It ended before its first page.
        return {"episode": about, "here": None}
    number = request.number("step", first)
    steps = "SELECT steps.*, title FROM steps JOIN states ON key = state WHERE steps.episode = ?1"
    here = request.one("step", f"{steps} AND steps.number = ?2", key, number)
    before, after = (
        catalogue.rows(f"{steps} AND steps.number {side} ?2 ORDER BY 2 {order} LIMIT {_RAIL}", key, number)
        for side, order in (("<", "DESC"), (">", "ASC"))
    )
    step, *following = store.steps(key, number, number + 1)
    options, played = _options(step), store.episode_heading(key)
    evidence = None
    with suppress(ForeclickError):  # The steps can be read without it.
        evidence = played and store.evidence(played)
    grade, turns, decisions = store.grade(key), store.turns(key), store.decisions(key)
    scored = grade if isinstance(grade, Grade) else None
    goal = next((turn.goal for turn in reversed(turns) if turn.step <= number), about["goal"])
    return {
        "episode": about,
        "played": played,
        "evidence": evidence,
        "grade": grade,
        "goal": goal,
        "updates": _updates(played.task, turns, scored) if played else [],
        "requirements": _requirements(played.task, scored) if played else [],
        "analysis": next(reversed(store.analyses.of(key)), None),
        "effort": effort_from(about["steps"], decisions.values()),
        "searches": {at: each.fork_steps for at, each in decisions.items() if each.tree},
        "levels": lay_out(step.decision.tree if step.decision else ()),
        "rail": [*reversed(before), here, *after],
        "keys": {"first": first, "last": last},
        "earlier": before[0] if before else None,
        "later": after[0] if after else None,
        "here": here,
        "step": step,
        "pane": stored_pane(request, key, number, step.observation, _marks(step, options)),
        "options": options,
        "forecasts": await _forecasts(request, key, goal, step, here["state"]),
        "after": following[0].observation if following else None,
        "diff": Diff(step.observation, following[0].observation, step.action) if following else None,
    }


def _options(step: Step) -> list[Option]:
    """The best first. Without a ranker the proposer's order stands."""
    if not (decision := step.decision):
        return []
    count = len(decision.candidates)
    scores = decision.ranking.scores if decision.ranking else (None,) * count
    returns, outcomes = decision.returns or (None,) * count, decision.outcomes or ("",) * count
    options = []
    for rank, at in enumerate(sorted(range(count), key=lambda each: -(scores[each] or 0)), 1):
        candidate = decision.candidates[at]
        words = action_on_page(candidate.action, step.observation.tree)
        is_taken = at == decision.chosen
        options.append(Option(rank, words, candidate, is_taken, scores[at], returns[at], outcomes[at]))
    return options


def _marks(step: Step, options: list[Option]) -> dict[int, str]:
    ranked = sorted(options, key=lambda each: not each.is_taken) if len(options) > 1 else []
    labels = [(each.candidate.action, str(each.rank)) for each in ranked]
    marks: dict[int, str] = {}
    for action, label in labels or [(action, TARGET) for action in step.actions]:
        if (line := step.observation.parsed.find(action.target)) is not None:
            marks.setdefault(line, label)
    return marks


async def _forecasts(request: ViewRequest, key: int, goal: str, step: Step, state: str) -> list[Forecast]:
    """The agent's own or, where it made none, those of the viewer's models."""
    if step.decision and (own := step.decision.taken.prediction):
        return [Forecast("the agent", own.text, own.confidence)]
    if not (step.action and step.action.reaches_page):
        return []
    history = tuple(e.action for e in request.store.outline(key) if e.action and e.number < step.number)
    made = await request.forecasts(Context(goal, history, step.observation), step.action, state=state)
    return [e._replace(note=", ".join(filter(None, ("not shown to the agent", e.note)))) for e in made]


def _updates(task: Task, turns: tuple[Turn, ...], grade: Grade | None) -> list[Update]:
    updates = []
    rounds = zip_longest(task.revisions, turns, grade.responses if grade else ())
    for round, (revision, turn, is_timely) in enumerate(rounds, 1):
        facts = {
            revision.type.replace("_", " "): True,
            "never fired": not turn,
            "forced by an answer": turn and turn.is_forced,
            "no timely response": is_timely is False,
            "history cleared": turn and turn.forgets_from == 0,
            "page put back": turn and turn.back_to is not None,
        }
        true_facts = [each for each in facts if facts[each]]
        updates.append(Update(round, revision.text, turn.step if turn else None, true_facts))
    return updates


def _requirements(task: Task, grade: Grade | None) -> list[Requirement]:
    findings = grade.findings if grade else ()
    judged = [Requirement(e.text, e.round, "unmet" if e.failure else "met", e.failure) for e in findings]
    counted = {(each.text, each.round) for each in findings}
    left_out = [
        Requirement(each.text, each.round, _why_left_out(each, grade))
        for each in task.constraints
        if (each.text, each.round) not in counted
    ]
    return sorted(judged + left_out, key=lambda each: each.round)


def _why_left_out(constraint: Constraint, grade: Grade | None) -> str:
    if constraint.until:
        return "overridden"
    return "unscored" if not grade else "not addressed" if grade.is_unaddressed else "other branch"
