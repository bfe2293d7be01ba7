"""`doctor`: what is present, what is missing, and how to get it. It downloads nothing."""

import asyncio
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version

from foreclick.browser.cdp import Refused
from foreclick.browser.cdp.chromium import HOW_TO_GET_IT, find_chromium, run_chromium
from foreclick.browser.login import has_display
from foreclick.core.concurrency import run_sync
from foreclick.core.errors import ForeclickError, how_to_install
from foreclick.llm.encoder import DEFAULT_ENCODER, ENCODER_FILES
from foreclick.llm.settings import SETTINGS_FILE, settings_for

_EXTRAS = {
    "arena": (
        "demo, and the arena's sites",
        ("django", "django-oscar", "django-spirit", "wagtail", "trac", "waitress"),
    ),
    "train": (
        "--method grpo and sft, local models",
        ("torch", "transformers", "trl", "peft", "accelerate", "datasets"),
    ),
    "serve": ("api", ("fastapi", "uvicorn")),
    "mcp": ("mcp", ("mcp",)),
    "miniwob": ("the MiniWoB++ tasks", ("miniwob",)),
    "gym": ("the Gymnasium environment", ("gymnasium",)),
    "ray": ("work on a cluster", ("ray",)),
    "verified": ("WebArena-Verified's grader", ("webarena-verified",)),
}
_PAGE_SECONDS = 60


@dataclass(frozen=True)
class Diagnostic:
    """One thing that `doctor` looked for.

    Attributes:
        name, needed_for: What it is, and what uses it.
        present, detail: Whether it works, and what was found.
        fix: How to get it, if it is missing.
        essential: Whether Foreclick is not ready without it.
    """

    name: str
    needed_for: str
    present: bool
    detail: str
    fix: str = ""
    essential: bool = False


@dataclass(frozen=True)
class DoctorReport:
    """What `doctor` found.

    Attributes:
        ready: False only when something essential is missing.
        checks: One for each thing that was looked for.
    """

    ready: bool
    checks: list[Diagnostic]


def doctor() -> DoctorReport:
    """Check Chromium, the display, the extras and the models, and name each fix. Nothing is downloaded."""
    checks = [run_sync(_chromium()), _display(), _encoder(), *map(_extra, _EXTRAS), _language_model()]
    return DoctorReport(all(check.present for check in checks if check.essential), checks)


async def _chromium() -> Diagnostic:
    name, use = "Chromium", "explore, login and browsing"
    try:
        program = find_chromium()
        async with run_chromium(program, headless=True) as connection:
            product = (await connection.root.send("Browser.getVersion"))["product"]
            # A browser can answer and still be unable to start a renderer.
            tab = await connection.root.send("Target.createTarget", url="about:blank")
            attached = await connection.root.send("Target.attachToTarget", flatten=True, **tab)
            page = connection.sessions[attached["sessionId"]]
            await asyncio.wait_for(page.send("Runtime.evaluate", expression="1"), _PAGE_SECONDS)
    except ForeclickError as error:
        problem, found, _ = str(error).partition(HOW_TO_GET_IT)
        return Diagnostic(name, use, False, problem.strip(), found, essential=True)
    except (Refused, TimeoutError):
        problem = f"{program} starts, but opens no page."
        return Diagnostic(name, use, False, problem, HOW_TO_GET_IT, essential=True)
    return Diagnostic(name, use, True, f"{product} at {program} starts and opens a page.", essential=True)


def _display() -> Diagnostic:
    if has_display():
        return Diagnostic("Display", "login", True, "A window can be shown.")
    fix = "Run `foreclick login` on a computer with a screen, and copy its file here."
    return Diagnostic("Display", "login", False, "Neither DISPLAY nor WAYLAND_DISPLAY is set.", fix)


def _encoder() -> Diagnostic:
    from huggingface_hub import try_to_load_from_cache

    name, use = "Encoder model", "the encoder judge"
    if all(isinstance(try_to_load_from_cache(DEFAULT_ENCODER, file), str) for file in ENCODER_FILES):
        return Diagnostic(name, use, True, f"{DEFAULT_ENCODER} is in the cache.")
    fix = f"First use fetches its 23 MB, or run `hf download {DEFAULT_ENCODER} {' '.join(ENCODER_FILES)}`."
    return Diagnostic(name, use, False, f"{DEFAULT_ENCODER} is not in the cache.", fix)


def _extra(extra: str) -> Diagnostic:
    use, packages = _EXTRAS[extra]
    versions = {package: _installed(package) for package in packages}
    if missing := [package for package, found in versions.items() if not found]:
        fix = how_to_install(extra)
        return Diagnostic(f"Extra {extra}", use, False, f"Not installed: {', '.join(missing)}.", fix)
    return Diagnostic(f"Extra {extra}", use, True, ", ".join(map(" ".join, versions.items())) + ".")


def _installed(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return ""


def _language_model() -> Diagnostic:
    name, use = "Language model", "--judge llm"
    try:
        settings = settings_for("judge")
    except ForeclickError as error:
        return Diagnostic(name, use, False, "None is ready.", f"Cause: {error}.")
    return Diagnostic(name, use, True, f"{SETTINGS_FILE} names {settings.model}. It was not called.")
