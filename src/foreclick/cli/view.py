"""`view`: show a store in a browser."""

import signal
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from foreclick.cli.options import DEFAULT_STORE, AsJson, BaseUrl, ModelName
from foreclick.cli.output import print_json, say
from foreclick.cli.store import print_withheld
from foreclick.core.errors import ForeclickError


def view(
    store: Annotated[
        Path, Argument(metavar="[STORE]", help="A store's folder, or a site.toml for the playground alone.")
    ] = DEFAULT_STORE,
    world_models: Annotated[
        list[str] | None,
        Option("--world-model", metavar="MODEL", help="A folder or a name. Repeatable. Default: general."),
    ] = None,
    site: Annotated[
        str | None, Option(metavar="SITE_TOML", help="Your app, for the playground to offer.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8378,
    open_browser: Annotated[bool, Option("--open/--no-open", help="Open it in your browser.")] = True,
    export: Annotated[
        Path | None, Option(metavar="DIR", help="Write a copy that opens from disk, and serve nothing.")
    ] = None,
    limit: Annotated[
        int | None, Option(min=0, help="Episodes and decision points to export. Default: 200. 0 is all.")
    ] = None,
    mask: Annotated[
        bool | None,
        Option(
            "--mask/--raw",
            help="Mask private data in an export, or keep it. Default: mask.",
            show_default=False,
        ),
    ] = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """See what the agent saw, expected and got, in your browser."""
    if export is None:
        if limit is not None or as_json or mask is not None:
            raise ForeclickError("--limit, --mask, --raw and --json are for an export. Add --export DIR.")
        from foreclick.viewer.server import view as serve

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        serve(
            store,
            world_models or (),
            site=site,
            port=port,
            open_browser=open_browser,
            model=model,
            base_url=base_url,
        )
        return
    if site:
        raise ForeclickError("An export has no playground. Leave out --site.")
    from foreclick.viewer.export import LIMIT, export_view

    most = LIMIT if limit is None else limit or None
    result = export_view(
        store, export, world_models or (), limit=most, mask=mask is not False, model=model, base_url=base_url
    )
    if as_json:
        print_json(result)
    else:
        print(f"Open {result.index}. It leads to {result.pages:,} pages.")
        if masked := [f"{kind} {count:,}" for kind, count in result.masked_values.items() if count]:
            print(f"Distinct values that are masked: {', '.join(masked)}.")
        print_withheld(result.withheld_screenshots)
    if result.left_out:
        say(f"{result.left_out:,} episodes and decision points are left out. `--limit 0` exports them all.")
