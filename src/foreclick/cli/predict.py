"""`predict`."""

import json
import sys
from typing import Annotated

from typer import Argument, Exit

from foreclick.cli.options import BaseUrl, ModelName
from foreclick.cli.output import say


def predict(
    world_model: Annotated[
        str, Argument(metavar="MODEL", help="A trained model's folder, or prompted, webworld or webdreamer.")
    ],
    model: ModelName = None,
    base_url: BaseUrl = None,
) -> None:
    """Say what actions will do.

    Reads {"goal", "history", "axtree", "action"} on each line of standard input, and writes {"prediction",
    "confidence"} for each, in order.
    """
    from foreclick.serve.predict import predict_lines
    from foreclick.worlds.opening import load_world_model

    failed = False
    for answer in predict_lines(
        load_world_model(world_model, model=model, base_url=base_url), sys.stdin.buffer
    ):
        if isinstance(answer, str):
            failed = True
            say(f"error: {answer}")
            print(json.dumps({"prediction": None, "confidence": None, "error": answer}), flush=True)
        else:
            print(json.dumps({"prediction": answer.text, "confidence": answer.confidence}), flush=True)
    if failed:
        raise Exit(1)
