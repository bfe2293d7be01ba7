"""Arguments and flags that several commands spell alike."""

from pathlib import Path
from typing import Annotated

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
HeldOutSite = Annotated[str | None, Option("--site", help="The site to hold out, with `--split site`.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the work with Ray: local, auto or a head's HOST:PORT.")
]
Shard = Annotated[str | None, Option(metavar="I/N", help="Do only this part, from 0/N on. See `merge`.")]
