"""An episode as a conversation: every thought and action, the newest tree, and the last few screenshots.

Acting, training and export all come through `build_turns`, so a model meets what it was trained on.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from foreclick.agents.llm import ROLE, make_invalid_candidate, one_line, parse_candidates, parse_prose
from foreclick.core.actions import Action
from foreclick.core.cards import Card
from foreclick.core.checks import Record
from foreclick.core.excerpts import for_goal, shorten
from foreclick.core.protocols import Model
from foreclick.core.tasks import RESTATE
from foreclick.core.text import encodable, legible
from foreclick.core.types import Candidate, Context, Message, Observation, Step
from foreclick.llm.context_window import complete_fitted
from foreclick.llm.load import open_model
from foreclick.llm.prompts import escape_tags
from foreclick.llm.settings import ModelSettings

_INSTRUCTIONS = f"""{ROLE}
restart() to begin again from the search page, when you are lost.

Reply with a line that starts with Thought: and then one that starts with Action:"""
_FAILED = "That failed: {error} Work out why, and choose differently."
_THOUGHT_CHARS = 1600  # On average, over a full history.

Spelling = Callable[[Action], str]


class ConversationView(Record):
    """How much of an episode a model is shown. Beyond `max_history` steps, the oldest are left out."""

    screenshots: int = 3
    max_tree_chars: int = 24_000
    max_history: int = 30


def build_turns(context: Context, view: ConversationView, spell: Spelling = str) -> list[Message]:
    """Return the turns up to the page from which the next action is taken. Only the first has the task."""
    past = context.past[max(len(context.past) - view.max_history, 0) :]
    past = _with_thoughts_fitted(past, view.max_history * _THOUGHT_CHARS)
    pages, turns = [*(step.observation for step in past), context.observation], []
    for at, seen in enumerate(pages):
        is_newest, is_pictured = at == len(past), len(pages) - at <= view.screenshots
        tree = escape_tags(for_goal(seen, context.goal, view.max_tree_chars)) if is_newest else ""
        lines = (
            f"Task: {escape_tags(context.goal)}" * (at == 0),
            context.answer_form * (at == 0),
            *_notices(seen),
            f"Page: {one_line(seen.parsed.title)}",
            tree,
        )
        text = encodable("\n".join(filter(None, lines)))
        turns.append(Message("user", text, (seen.screenshot,) if seen.screenshot and is_pictured else ()))
        if not is_newest:
            turns.append(Message("assistant", write_reply(past[at], spell)))
    return turns


def write_reply(step: Step, spell: Spelling = str) -> str:
    """Write a step as a reply. Without a thought it gets one that names the element, as ids do not last."""
    action = step.action or Action("noop")
    target = step.observation.target_of(action)
    plain = f"I use the {target.role} {target.name!r}." if target else f"I {action.name.replace('_', ' ')}."
    thought = escape_tags(legible(step.thought)) or one_line(plain)
    return f"Thought: {thought}\nAction: {escape_tags(spell(action))}"


@dataclass(frozen=True)
class Conversing:
    """A proposer that shows a model the episode as a conversation. A trained one needs no instructions."""

    model: Model
    view: ConversationView
    is_trained: bool = False

    @property
    def screenshots(self) -> int:
        return self.view.screenshots

    async def propose(self, context: Context, count: int) -> list[Candidate]:
        """One candidate. A reply with no action spends the step, and the next turn says why."""

        def messages(chars: int) -> list[Message]:
            turns = build_turns(context, self.view.model_copy(update={"max_tree_chars": chars}))
            return turns if self.is_trained else [Message("system", _INSTRUCTIONS), *turns]

        reply = await complete_fitted(self.model, messages, self.view.max_tree_chars)
        first = next(parse_candidates(reply), make_invalid_candidate(reply))
        return [replace(first, thought="\n".join(dict.fromkeys(parse_prose(reply))))]


class TunedPolicyCard(Card):
    FILE_NAME, ROLE, NOUN = "tuned-policy.json", "policy", "policy"

    base: str
    view: ConversationView
    max_new_tokens: int
    examples: int


def is_tuned_policy(folder: Path) -> bool:
    return (folder / TunedPolicyCard.FILE_NAME).is_file()


def load_tuned_policy(folder: Path, temperature: float = 0) -> Conversing:
    """Load a language model that was trained as a policy."""
    card = TunedPolicyCard.read(folder)
    settings = ModelSettings(model=str(folder), max_tokens=card.max_new_tokens, temperature=temperature)
    return Conversing(open_model(settings), card.view, is_trained=True)


def _with_thoughts_fitted(past: tuple[Step, ...], room: int) -> tuple[Step, ...]:
    """The oldest are cut first."""
    fitted = []
    for step in reversed(past):
        fitted.append(replace(step, thought=shorten(step.thought, room)))
        room -= len(step.thought)
    return tuple(reversed(fitted))


def _notices(seen: Observation) -> list[str]:
    dialogs = [f"The page showed a {each.type}: {one_line(each.text)}" for each in seen.dialogs]
    error = RESTATE if seen.error == RESTATE else _FAILED.format(error=one_line(seen.error))
    return [error * bool(seen.error), *dialogs]
