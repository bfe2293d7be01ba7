"""What a matching result found, and what its terms mean, for the terminal, the report and the viewer."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from foreclick.core.text import legible
from foreclick.evaluation.matching.metrics import CONTROLS, ECHO, NOT_LINKS, Lead, MatchResult
from foreclick.reports.tables import percent

_FEWEST_POINTS = 10  # Intervals from fewer decision points are too narrow to trust.

_Finding = Literal["ahead", "behind", "unclear"]
_FINDINGS: dict[_Finding, str] = {
    "ahead": "{model} beat echo{under}.",
    "behind": "{model} did worse than echo{under}.",
    "unclear": "This run cannot tell whether {model} beats echo{under}.",
}
_JUDGES = {
    "lexical": "The lexical judge picks the outcome that shares the most words with the prediction.",
    "encoder": "The encoder judge picks the outcome that is closest in meaning, by a small text model.",
    "llm": "The llm judge is a language model, which reads the outcomes and picks one.",
}
_SPLITS = {
    "state": "Held-out means kept out of training.",
    "page": "Unseen means that no state of these pages was used in training.",
    "site": "Unseen means that no state of this site was used in training.",
}
_KINDS = {
    "link": "a link or a move in the history opened a page.",
    "submit": "a button or a key opened a page, as when a form is sent.",
    "in-page": "the page stayed open, and something on it changed.",
    "no change": "the page stayed as it was.",
    NOT_LINKS: "all kinds but link, together. A link's own words often give its outcome away.",
}


class Definition(NamedTuple):
    name: str
    meaning: str


TRUTH_COLUMNS = (
    Definition("false", "percent of predictions with a plain claim that was false. Lower is better."),
    Definition(
        "true and new",
        "percent of predictions with a plain claim that was true, and that neither the page nor the action "
        "gave away.",
    ),
    Definition("hedged", "the number of hedged claims that could be checked."),
    Definition("held", "percent of those hedged claims that came true."),
    Definition(
        "undecided",
        "percent of predictions in which nothing could be checked. A model that says nothing is never false.",
    ),
)


def findings(result: MatchResult) -> list[str]:
    """Say for each world model whether it beat echo, or that this run cannot tell."""
    if not (models := _models(result)):
        return ["No world model was given, so this run measured only the controls."]
    sentences = []
    for model in models:
        found = {lead.judge: _finding(result, lead) for lead in _leads_over_echo(result, model)}
        for finding, sentence in _FINDINGS.items():
            if judges := [legible(judge) for judge in found if found[judge] == finding]:
                under = f" under the {' or the '.join(judges)} judge" if len(judges) < len(found) else ""
                sentences.append(sentence.format(model=legible(model), under=under))
    return sentences


def evidence(result: MatchResult) -> Iterator[str]:
    """Give each model's lead over echo, and the reason where it decides nothing."""
    for model in _models(result):
        leads = _leads_over_echo(result, model)
        shown = [
            f"{cell.text}{f' ({cell.interval})' if cell.interval else ''} "
            f"under the {legible(lead.judge)} judge"
            for lead in leads
            if lead.overall and (cell := percent(lead.overall, sign="+"))
        ]
        said = list(dict.fromkeys(filter(None, (_doubt(result, lead) for lead in leads))))
        if shown:
            said.insert(0, f"In accuracy, the lead of {legible(model)} over echo is {', and '.join(shown)}.")
        yield " ".join(said)


def is_unclear(result: MatchResult) -> bool:
    """Whether some judge cannot tell some model from echo."""
    leads = (lead for model in _models(result) for lead in _leads_over_echo(result, model))
    return any(_doubt(result, lead) for lead in leads)


def rows(result: MatchResult, just_trained: bool = False) -> list[Definition]:
    """Explain each row of a chart or table."""
    return [
        *(Definition(legible(model), _describe(result, model, just_trained)) for model in _models(result)),
        Definition("echo", "a control that only repeats the action and its element. It is the row to beat."),
        Definition("chance", "a control that says nothing, so that the judge must guess."),
        Definition(
            "true change", "a control that describes what happened. It is an oracle: it knows the answer."
        ),
    ]


def method(result: MatchResult) -> str:
    """Explain a decision point, a question, a judge, accuracy and an interval."""
    rivals = "those of all the other actions" if result.all_outcomes else "that of another action"
    return (
        "A decision point is a state of a page from which different actions led to different pages, "
        "their outcomes. A question is about one of those actions. A judge reads only the prediction for it, "
        f"and must tell its real outcome from {rivals}. Accuracy is the percent of questions on which the "
        "judge is right. The range beside a figure, or the line across its bar, is its 95% interval: "
        "where it would probably lie with many more decision points."
    )


def summary(result: MatchResult) -> str:
    """Say how many questions were asked, and of which part of the store."""
    asked = "questions, each with all of its state's outcomes," if result.all_outcomes else "questions"
    held = {
        "state": "held-out states",
        "page": "unseen pages",
        "site": "an unseen site",
        "all": "the whole store",
    }
    hidden = {"links": ", without link URLs", "all": ", without any URL"}.get(result.hidden_urls or "", "")
    return (
        f"{result.questions:,} {asked} from {result.decision_points:,} decision points: "
        f"{held[result.split.by]} ({result.part} part, seed {result.split.seed}){hidden}."
    )


def sample(result: MatchResult) -> str:
    """Explain the words of `summary`."""
    if result.split.by == "all":
        return "The store is not divided into parts here, so the seed only draws the questions."
    use = "final figures" if result.part == "test" else "tuning"
    return (
        f"{_SPLITS[result.split.by]} The seed divides the data into parts, "
        f"and the {result.part} part is the one for {use}."
    )


def example(result: MatchResult) -> list[Definition]:
    """Go through one question of this run."""
    if not (worked := result.worked_question):
        return []
    picked = {1.0: "the real outcome, which is right", 0.0: "another outcome, which is wrong"}
    verdict = picked.get(worked.credit, "neither above the other, which earns a share of the question")
    return [
        Definition("Page", worked.page),
        Definition("Action", worked.action),
        Definition("Prediction", f"{legible(worked.model)} says: {worked.prediction}"),
        Definition("Real outcome", worked.outcome),
        Definition("Other outcome", worked.other_outcome),
        Definition("Judge", f"The {legible(worked.judge)} judge picks {verdict}."),
    ]


def judge(name: str) -> str:
    """Say how a judge chooses."""
    return _JUDGES.get(name, f"The {legible(name)} judge is one that was given in Python.")


def columns(result: MatchResult) -> list[Definition]:
    """Explain the columns of `tables.overall_table`."""
    scores = [score for by_model in result.scores.values() for score in by_model.values()]
    terms = {
        "gap closed": "how far a model gets from echo (0) to the true change (100). It can fall outside the "
        "two. A model has a dash if its figure is too uncertain to give.",
        "tokens": "the mean length of a prediction, in words and punctuation marks.",
        "cut": "questions on which the prediction was too long, so that the judge read only its start.",
        "unanswered": "questions on which the model gave no prediction. They count as wrong.",
        "left out": "questions that could not be scored, and are in no figure of the row.",
    }
    is_shown = {
        "gap closed": any(score.shown_gap for score in scores),
        "unanswered": any(score.unanswered for score in scores),
        "left out": any(score.left_out for score in scores),
    }
    return [Definition(name, meaning) for name, meaning in terms.items() if is_shown.get(name, True)]


def truth_method(result: MatchResult) -> str:
    """Explain a claim, plain or hedged, and say how many predictions were checked."""
    count = max((score.undecided.count for score in result.truth.values() if score.undecided), default=0)
    return (
        "A claim is one thing that a prediction says, such as a text that the next page shows. It is hedged "
        'if its sentence has a word such as "may" or "probably", and plain if not. Claims are checked '
        f"against what really happened, without a judge, once for each state and action ({count:,})."
    )


def missing_gap(result: MatchResult, name: str) -> str:
    """Say why a judge's table has no gap closed. It is empty if the table has one, or no model's score."""
    scores = [score for model in _models(result) if (score := result.scores[name][model]).overall]
    if not scores or any(score.shown_gap for score in scores):
        return ""
    return (
        "The gap closed, which places a model between echo and the true change, is left out: "
        "those two are too close on these questions."
    )


def kinds(result: MatchResult) -> list[Definition]:
    """Explain the kinds of outcome, and the column that joins some."""
    return [Definition(kind, _KINDS[kind]) for kind in (*result.kinds, NOT_LINKS)]


def _models(result: MatchResult) -> list[str]:
    return [model for model in next(iter(result.scores.values())) if model not in CONTROLS]


def _describe(result: MatchResult, model: str, just_trained: bool) -> str:
    if model in result.trained:
        what = "the world model that was just trained" if just_trained else "the world model that was trained"
    elif model == "general":
        what = "the world model that ships with Foreclick, which knows what controls do on most sites"
    elif model == "rules":
        what = "a world model of built-in rules, with nothing learned"
    else:
        what = "a world model"
    return f"{what}. It predicts what an action will do to a page."


def _leads_over_echo(result: MatchResult, model: str) -> list[Lead]:
    return [lead for lead in result.leads if (lead.model, lead.over) == (model, ECHO)]


def _finding(result: MatchResult, lead: Lead) -> _Finding:
    if not lead.overall or _doubt(result, lead):
        return "unclear"
    return "ahead" if lead.overall.value > 0 else "behind"


def _doubt(result: MatchResult, lead: Lead) -> str:
    """The reason why a lead shows no difference, or nothing if it shows one."""
    if not (estimate := lead.overall):
        return f"{legible(lead.model)} has no score under the {legible(lead.judge)} judge."
    if result.decision_points < _FEWEST_POINTS or estimate.low is None or estimate.high is None:
        return f"Fewer than {_FEWEST_POINTS} decision points are too few to tell."
    unanswered = result.scores[lead.judge][lead.model].unanswered
    if estimate.low > 0 or estimate.high + unanswered / estimate.count < 0:
        return ""
    if unanswered:
        return f"It gave no prediction on {unanswered:,} of the questions, and those count as wrong."
    return "A lead whose interval includes 0 may be luck."
