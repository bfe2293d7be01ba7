"""An agent as plain data, which is what the flags of `run` say."""

from dataclasses import dataclass
from pathlib import Path

from foreclick.agents.agent import Agent, check_settings
from foreclick.agents.linear import load_policy
from foreclick.agents.llm import DEFAULT_CHARS, LEAST_CHARS, LanguageModelProposer
from foreclick.agents.llm.conversation import ConversationView, Conversing, is_tuned_policy, load_tuned_policy
from foreclick.core.arguments import check_fields
from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import Proposer
from foreclick.core.text import digest
from foreclick.llm.roles import Roles
from foreclick.llm.weights import base_digest
from foreclick.rankers.load import check_reads_predictions, open_ranker
from foreclick.world_models.load import open_world_model

LLM, MULTIMODAL = "llm", "multimodal"


@dataclass(frozen=True)
class Setup:
    """An agent as plain data, with the options of `foreclick run`. Give it to `run` or `load_agent`.

    Args:
        policy: "llm", "multimodal", a trained policy's folder or "module:object". It proposes the actions.
        best_of: How many actions it proposes at each step.
        ranker: A trained ranker's folder, or a name. By default the policy "llm" ranks its own proposals.
        world_model: A trained one's folder or a built-in one's name. The ranker sees its predictions.
        lookahead: How many steps of each candidate are taken in a fork, in place of predictions.
        vision: Whether the policy is shown a screenshot.
        max_chars: The most characters of a page in one prompt.
        model, base_url: The language model, and its endpoint.
        search: The most steps in forks that a tree search may take in an episode. With 0 it does not search.
    """

    policy: str | Path = LLM
    best_of: int = 1
    ranker: str | Path | None = None
    world_model: str | Path | None = None
    lookahead: int = 0
    vision: bool = False
    max_chars: int = DEFAULT_CHARS
    model: str | None = None
    base_url: str | None = None
    search: int = 0

    def __post_init__(self) -> None:
        check_fields(self)

    def agent(self, roles: Roles, proposer: Proposer | None = None) -> Agent:
        """Make the agent. Programs call `load_agent`, which opens the language models for it.

        Args:
            roles: The language models of the command.
            proposer: One that takes the place of `policy`.
        """
        ranker = self.ranker or (LLM if self.policy == LLM and (self.best_of > 1 or self.search) else None)
        check_settings(self.best_of, bool(ranker), bool(self.world_model), self.lookahead, self.search)
        if self.max_chars < LEAST_CHARS:
            raise ForeclickError(
                f"--max-chars must be at least {LEAST_CHARS:,}, to hold a few lines of a page."
            )
        proposer = proposer or self._proposer(roles)
        if self.policy == LLM:
            roles.lend("policy", to="ranker")
        opened = open_ranker(ranker, roles) if ranker else None
        if self.world_model or self.lookahead:
            check_reads_predictions(opened)
        world_model = open_world_model(self.world_model, roles) if self.world_model else None
        return Agent(proposer, self.best_of, opened, world_model, self.lookahead, self.vision, self.search)

    def name(self, roles: Roles, code: str = "") -> str:
        """Return its flags and a digest of what they point to, so that a retrained agent does not resume.

        Args:
            roles: The language models of the command.
            code: A digest of the user's own proposer.
        """
        flags = {
            "best-of": self.best_of > 1 and self.best_of,
            "ranker": self.ranker,
            "world-model": self.world_model,
            "lookahead": self.lookahead,
            "search": self.search,
            "max-chars": self.max_chars != DEFAULT_CHARS and self.max_chars,
        }
        given = [f"--{flag} {value}" for flag, value in flags.items() if value] + ["--vision"] * self.vision
        folders = [Path(each) for each in (self.policy, self.ranker, self.world_model) if each]
        others = filter(None, (*map(base_digest, folders), code))
        cards = (file.read_bytes() for folder in folders for file in sorted(folder.glob("*.json")))
        is_prompted = self.policy in (LLM, MULTIMODAL)
        head = f"{self.policy}:{roles.settings('policy').model}" if is_prompted else str(self.policy)
        return " ".join((head, *given, f"#{digest(*cards, roles.edition(), *others)[:6]}"))

    def _proposer(self, roles: Roles) -> Proposer:
        if self.policy == LLM:
            return LanguageModelProposer(*roles.open("policy"), self.max_chars)
        if self.policy == MULTIMODAL:
            return Conversing(roles.open("policy").model, ConversationView(max_tree_chars=self.max_chars))
        folder = Path(self.policy)
        return load_tuned_policy(folder) if is_tuned_policy(folder) else load_policy(folder)


def load_agent(setup: Setup) -> Agent:
    """Load the models that a setup names, and return the agent.

    Args:
        setup: The policy, and any ranker and world model.
    """
    roles = Roles(setup.model, setup.base_url)
    agent = setup.agent(roles)
    roles.check_flags_are_used("Use the policy llm, or leave them out")
    object.__setattr__(agent, "name", setup.name(roles))
    return agent
