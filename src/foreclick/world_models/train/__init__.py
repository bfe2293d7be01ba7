"""`train world`: from a store to a folder that holds a world model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from foreclick.core.arguments import MAX_SEED
from foreclick.core.errors import ForeclickError, require_extra
from foreclick.core.types import Split, SplitBy
from foreclick.datasets.graph import require_decision_points
from foreclick.datasets.privacy import Privacy
from foreclick.datasets.splits import split_edges
from foreclick.judges.load import open_judge
from foreclick.llm.roles import Roles
from foreclick.store import StoreFolder
from foreclick.world_models.card import Method, WorldCard
from foreclick.world_models.train.memory import train_memory
from foreclick.world_models.train.recipes import load_recipe


@dataclass(frozen=True)
class WorldModelReport:
    """What `train_world` trained, and on how much.

    Attributes:
        out: The model's folder.
        method: "memory", "grpo" or "sft".
        split: How the store was divided.
        states, transitions: The size of the training part.
        held_out_transitions: The rest of the store, which is kept for `bench_match`.
    """

    out: str
    method: Method
    split: Split
    states: int
    transitions: int
    held_out_transitions: int


def train_world(
    store: str | Path,
    out: str | Path,
    *,
    method: Method = "memory",
    split: Split | SplitBy | None = None,
    recipe: str | Path | None = None,
    overrides: Sequence[str] = (),
    model: str | None = None,
    base_url: str | None = None,
) -> WorldModelReport:
    """Train a world model on the training part of a store. The same call resumes a run that stopped.

    Args:
        store: The store's folder.
        out: The model's folder, which does not need the store afterwards.
        method: "memory" needs no torch. "grpo" and "sft" tune a language model, and need the `train` extra.
        split: What to hold out: a `Split`, or its `by` alone. The default holds out states.
        recipe: For "grpo" and "sft": "two-cores" (the default), "paper" or a TOML file.
        overrides: Changes to the recipe, each as `key=value`.
        model: The language model that judges, where the recipe has `judge=llm`.
        base_url: That model's OpenAI-compatible endpoint.

    Raises:
        ForeclickError: If the store has no decision point, or `out` holds another model or run.
    """
    split, folder = Split(split) if isinstance(split, str) else split or Split(), Path(out)
    if split.seed > MAX_SEED:
        raise ForeclickError(f"The split's seed must be from 0 to {MAX_SEED:,}, not {split.seed}.")
    check_world_folder(folder, method)
    if method == "memory" and (recipe or overrides or model or base_url):
        raise ForeclickError(
            "The memory model takes no recipe or language model. Add `--method grpo` or `sft`."
        )
    with StoreFolder(store) as source:
        edges = source.edges()
        if not (edges and method == "memory" and split.by == "all"):  # Only then is nothing compared.
            require_decision_points(source, edges)
        training = split_edges(edges, split)["train"]
        if method == "memory":
            train_memory(source, training, folder, split, Privacy.of(source))
        else:
            chosen, roles = load_recipe(recipe or "two-cores", overrides), Roles(model, base_url)
            judge = open_judge(chosen.judge if method == "grpo" else "lexical", roles)
            roles.check_flags_are_used(
                "They name GRPO's judge, with `--set judge=llm`; `--set model=…` names what is tuned"
            )
            with require_extra("train", f"`--method {method}`"):
                from foreclick.world_models.train.language import train_language_model
            train_language_model(source, training, folder, method, chosen, split, judge)
    states = len({edge.state for edge in training})
    return WorldModelReport(str(out), method, split, states, len(training), len(edges) - len(training))


def check_world_folder(out: Path, method: Method) -> None:
    """Raise unless a world model of this method may be trained into the folder."""
    if out.is_file():
        raise ForeclickError(f"{out} is a file, and a model is a folder. Choose another `--out`.")
    try:
        held = WorldCard.read(out).method if (out / WorldCard.FILE_NAME).exists() else method
    except ForeclickError:
        raise ForeclickError(
            f"{out} holds a model that is damaged or of a newer format. Choose another `--out`, or delete it."
        ) from None
    if held != method:
        raise ForeclickError(f"{out} already holds a {held} model. Choose another `--out`, or delete it.")
    if method == "memory":  # A finished language model is never trained again.
        WorldCard.check_replaceable(out)
