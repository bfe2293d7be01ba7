"""Arguments and flags that several commands spell alike."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

DEFAULT_STORE = Path("foreclick-store")

StoreArgument = Annotated[
    Path, Argument(metavar="[STORE]", help="A folder made by `import`, `explore` or `run`.")
]
NewStore = Annotated[Path, Option(help="The store's folder. It is made if need be.")]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
ModelName = Annotated[str | None, Option("--model", help="The language model. Overrides foreclick.toml.")]
BaseUrl = Annotated[
    str | None, Option("--base-url", help="Its OpenAI-compatible endpoint. Without one it runs here.")
]
SplitBy = Literal["state", "page", "site", "all"]
HeldOutSite = Annotated[str | None, Option("--site", help="The site to hold out, with `--split site`.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the work with Ray: local, auto or a head's HOST:PORT.")
]
Shard = Annotated[str | None, Option(metavar="I/N", help="Do only this part, from 0/N on. See `merge`.")]
Url = Annotated[str, Argument(metavar="URL", help="The page to start on.")]
Login = Annotated[Path | None, Option(metavar="FILE", help="Saved by `foreclick login`.")]
OtherOrigins = Annotated[
    list[str] | None, Option(metavar="ORIGIN", help="Another origin that may be opened. Repeatable.")
]
AllowWrites = Annotated[
    bool, Option("--allow-writes", help="Send writes to a live site. Without it they are held back.")
]
Reset = Annotated[
    str | None,
    Option(metavar="COMMAND", help="Restores a disposable site's data. With it, writes are sent and undone."),
]
AcceptDialogs = Annotated[
    bool, Option("--accept-dialogs", help="Answer a live site's questions yes, before the agent sees them.")
]
Preferences = Annotated[
    str, Argument(metavar="[STORE]", help="A store, a file of preferences or a Hugging Face data set id.")
]
PreferenceSeed = Annotated[
    int, Option(min=0, max=2**32 - 1, help="Seeds the split and the rejected actions.")
]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change the recipe. Repeatable.")
]

# For running tasks, and for the episodes that come of it.
OnlyPolicy = Annotated[str | None, Option(help="Only this policy's episodes.")]
Mode = Annotated[
    Literal["strict", "webarena", "dynarev"], Option(help="Grade strictly, or by that benchmark's own rules.")
]
Tasks = Annotated[str, Argument(metavar="TASKS", help="arena, arena-revisions, miniwob or a task file.")]
TaskSplit = Annotated[
    str | None,
    Option(
        help="On the arena: train, validation, unseen-instances, unseen-templates, foresight or hard. "
        "On arena-revisions: train or test."
    ),
]
Only = Annotated[list[str] | None, Option(metavar="PATTERN", help="Task ids, such as 'shop.*'. Repeatable.")]
Limit = Annotated[int | None, Option(min=1, help="A seeded sample, spread over the templates.")]
Seed = Annotated[int, Option(min=0, help="For the sample, `random`, and MiniWoB++'s problems.")]
Concurrency = Annotated[int, Option(min=1, help="Episodes at once, or on a cluster for each worker.")]
PolicyTimeout = Annotated[
    float | None,
    Option(metavar="SECONDS", help="For one call to your own policy, ranker or world model. Default: 300."),
]
STRATEGY_HELP = (
    "What a revision does to the agent: baseline, rewrite, clear, clear-rewrite, "
    "reset, reset-rewrite or rewind."
)
Screenshots = Annotated[bool, Option("--screenshots", help="Store one for each step, for `foreclick view`.")]
