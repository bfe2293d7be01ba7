"""A role's prompt: a Jinja template that the user's file can replace. Values are never read as templates."""

import re
from pathlib import Path

from jinja2 import StrictUndefined, Template, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from foreclick.core.errors import ForeclickError
from foreclick.core.files import read_saved

PROMPT_FILE = "prompt.jinja"  # The user's template, in the folder of a model that was tuned with it.
_SANDBOX = ImmutableSandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
_TAG_START = re.compile(r"<(?=\s*/|[A-Za-z|])")


def escape_tags(text: str) -> str:
    """Disarm every tag in a text: ours, those of a replaced prompt, and a chat template's control tokens."""
    return _TAG_START.sub("&lt;", text)


class Prompt:
    """A sandboxed template. A line with only a `{% … %}` block leaves nothing, and the result is stripped."""

    def __init__(self, default: str, file: Path | None = None) -> None:
        self._name = "the built-in prompt" if file is None else f"the prompt {file}"
        self._template = self._compile(default if file is None else read_saved(file, self._name))

    def render(self, **values: object) -> str:
        try:
            return self._template.render(values).strip()
        except Exception as error:  # An expression in the user's file can raise anything.
            names = ", ".join(sorted(values))
            raise ForeclickError(f"cannot fill {self._name}: {error}. It can use: {names}") from None

    def _compile(self, text: str) -> Template:
        if not text.strip():
            raise ForeclickError(f"{self._name} is empty. Write a Jinja template in it")
        try:
            return _SANDBOX.from_string(text)
        except TemplateSyntaxError as error:
            place = f"{self._name}, line {error.lineno}"
            raise ForeclickError(f"{place}, is not valid Jinja: {error.message}") from None
        except (RecursionError, SyntaxError):  # Jinja compiles to Python, which has limits of its own.
            raise ForeclickError(f"{self._name} nests too deeply. Use fewer blocks in blocks") from None
