"""`predict`."""

import json
import os
import sys
from contextlib import AbstractContextManager, nullcontext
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
    with _resumable(world_model):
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


def _resumable(world_model: str) -> AbstractContextManager[None]:
    """A stopped command resumes on the same file. A pipe has no end that would tell when it is done."""
    from foreclick.models.resuming import cached_until_done

    try:
        file = os.fstat(sys.stdin.fileno())
    except OSError:
        return nullcontext()
    if not sys.stdin.buffer.seekable():
        return nullcontext()
    return cached_until_done("predict", world_model, file.st_ino, file.st_size, file.st_mtime_ns)
