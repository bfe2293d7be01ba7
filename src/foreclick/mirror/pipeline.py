"""Making a mirror from a URL or a `site.toml`: capture, build, verify and repair, and then make tasks."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from foreclick.core.access import GivenCredentials, GivenProxy, read_access
from foreclick.core.checks import Url
from foreclick.core.concurrency import run_sync
from foreclick.core.errors import ForeclickError
from foreclick.core.files import LOCK_FILE, locked, site_file_in, write_text
from foreclick.core.protocols import Model
from foreclick.core.selection import several
from foreclick.core.text import words
from foreclick.core.urls import origin_of
from foreclick.datasets.export import check_export
from foreclick.environment.apps import PLACE as APP
from foreclick.llm.roles import Roles
from foreclick.llm.settings import is_role_configured
from foreclick.llm.usage import Usage, usage_of
from foreclick.mirror import repair
from foreclick.mirror.build import prepare_for_edits
from foreclick.mirror.capture import capture_site, check_start
from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.evidence import FILE, Capture, Done, RunCost, Sent, Unsettled
from foreclick.mirror.faults import left_out_on_fault
from foreclick.mirror.opening import open_source, site_file_of
from foreclick.mirror.repair import run_verifier, verify_and_repair
from foreclick.mirror.report import (
    Findings,
    MirrorReport,
    check_report,
    make_report,
    summarise_verdicts,
    write_report,
)
from foreclick.mirror.source import CrawlPolicy, Source
from foreclick.mirror.survey import survey_source
from foreclick.mirror.tasks import EXPORT, CaptureDrafts, TaskCounts, accept_tasks
from foreclick.sites.mirror.addresses import ORIGIN, address_of
from foreclick.sites.mirror.folder import MANIFEST, RULES, Manifest, is_mirror, read_json, read_manifest
from foreclick.sites.mirror.rules import MirrorRules
from foreclick.suites.files import read_tasks

_SECONDS, _SECONDS_FOR_TASKS = 545, 12  # Of a whole run, and the least that is kept for making tasks.
_SECONDS_TO_CAPTURE = 410


def mirror_site(
    url: str | Path,
    out: str | Path,
    *,
    authorized: bool = False,
    allow_writes: bool = False,
    login: str | Path | None = None,
    http_credentials: GivenCredentials = None,
    proxy: GivenProxy = None,
    ignore_https_errors: bool = False,
    scope: str = "/",
    allow: Sequence[str] = (),
    rate: float | None = None,
    max_pages: int | None = None,
    tasks: str | Path | None = None,
    new_tasks: int = 30,
    rounds: int = 3,
    model: str | None = None,
    base_url: str | None = None,
) -> MirrorReport:
    """Make a local copy of a site that resets, forks and has tasks. Calling it again resumes.

    Args:
        url: The page to start at, or a `site.toml`. That needs no `authorized`, `allow_writes` or `login`.
        out: The mirror's folder.
        authorized: Confirms that the site is yours, or that its owner has agreed.
        allow_writes: Whether to submit forms that create records, and to edit and delete those records.
        login: A file from `foreclick login`.
        http_credentials, proxy, ignore_https_errors: For a staging site, as for `browse`.
        scope: Only pages whose paths begin with this are captured.
        allow: Other origins whose scripts, styles and images are kept.
        rate: The most requests a second. By default 10, or 200 for a source on this machine.
        max_pages: The most pages to reach by links. By default, up to 1,500 are read in three minutes.
        tasks: A task file. If it is given, only what its tasks need is captured.
        new_tasks: How many tasks to generate and accept.
        rounds: The most verifications, with repairs between them.
        model: A language model, which proposes rules for the forms that fail their checks.
        base_url: That model's endpoint.

    Returns:
        The share of everyday jobs that work, what was captured and left out, and what it cost.

    Raises:
        ForeclickError: It is not authorized, the site cannot be read, or `out` holds something else.
    """
    deadline = time.monotonic() + _SECONDS
    origins, signed_in = tuple(several(allow)), Path(login).expanduser() if login else None
    policy = CrawlPolicy(
        url=str(url),
        scope=scope,
        allow=origins,
        login=signed_in,
        rate=rate,
        allow_writes=allow_writes,
        access=read_access(http_credentials, proxy, ignore_https_errors),
    )
    if min(1 if max_pages is None else max_pages, rounds) < 1 or new_tasks < 0:
        raise ForeclickError("The pages and the rounds must be at least 1, and the new tasks at least 0.")
    folder, roles = Path(out).expanduser(), Roles(model, base_url)
    writer = roles.open("writer").model if model or base_url or is_role_configured("writer") else None
    with (
        open_source(policy, authorized) as source,
        _claim_folder(folder, source, name := str(site_file_of(policy.url) or source.origin)),
        Capture(folder, writable=True) as capture,
    ):
        _check_outputs(folder, capture, has_tasks=bool(new_tasks))
        wanted, starts = _needs(tasks, source) if tasks else (None, [])
        with _count_cost(capture, source, writer):
            check_start(reader := SourceReader(source, capture))
            manifest = _write_manifest(folder, source, name)
            if source.policy.is_disposable:
                _forget_sent_writes(capture)
            draw_jobs = (lambda: None) if tasks else partial(_draw_jobs, reader, manifest)
            capture_site(reader, manifest, max_pages, wanted, starts, draw_jobs, _SECONDS_TO_CAPTURE)
            history = verify_and_repair(folder, reader, rounds, writer, deadline - _SECONDS_FOR_TASKS)
            rules, counts = read_json(folder / RULES, MirrorRules), TaskCounts()
            if new_tasks:
                until, site = max(deadline, time.monotonic() + _SECONDS_FOR_TASKS), history[-1].candidate
                with left_out_on_fault("tasks", capture):
                    drafts = CaptureDrafts(folder, manifest.home, capture, rules)
                    counts = run_sync(accept_tasks(folder, capture, drafts, new_tasks, site, until))
        report = make_report(folder, capture, rules, history, counts)
    write_report(folder, report, history[-1], rules)
    return report


def verify_mirror(folder: str | Path, *, rebuild: bool = False) -> Findings:
    """Check a mirror against its capture. The source is not asked.

    Args:
        folder: The mirror's folder.
        rebuild: Whether to build the site from the capture again first, which drops your edits.

    Returns:
        How many everyday jobs and checks passed, and why the others failed.
    """
    read_manifest(folder := Path(folder).expanduser())
    if rebuild:
        with Capture(folder) as capture:
            repair.rebuild(folder, capture, keeps_edits=False)
    return summarise_verdicts(run_verifier(folder))


@contextmanager
def _claim_folder(folder: Path, source: Source, name: str) -> Iterator[None]:
    if is_mirror(folder):
        old = read_manifest(folder)
        if old.home != source.home or not _is_same_source(old.source, name):
            raise ForeclickError(f"{folder} is a mirror of {old.source}{old.home}. Choose another folder.")
    elif folder.is_file() or (
        folder.exists() and any(each.name not in (FILE, LOCK_FILE) for each in folder.iterdir())
    ):
        raise ForeclickError(f"{folder} is not empty, and is not a mirror. Choose a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        yield


def _is_same_source(old: str, new: str) -> bool:
    """A site may have another port now, and a `site.toml` may have moved."""
    if (file := site_file_of(old)) and site_file_of(new):
        return old == new or not file.exists()
    return urlsplit(old).hostname == urlsplit(new).hostname


def _forget_sent_writes(capture: Capture) -> None:
    """Each run meets a fresh copy of the app, which has had none of them."""
    for kind in (Sent, Unsettled):
        for each in capture.notes(kind):
            capture.forget(kind, each.key)


def _check_outputs(folder: Path, capture: Capture, *, has_tasks: bool) -> None:
    """Refuse before any request, if a file that is to be replaced is the user's."""
    check_report(folder)
    repair.contract_output(folder)
    if has_tasks:
        check_export(folder / EXPORT)
    prepare_for_edits(folder, capture)


def _write_manifest(folder: Path, source: Source, name: str) -> Manifest:
    moment = read_manifest(folder).captured_at if is_mirror(folder) else datetime.now(UTC)
    manifest = Manifest(source=name, home=source.home, captured_at=moment)
    if not is_mirror(folder) or manifest != read_manifest(folder):
        write_text(folder / MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


def _needs(file: str | Path, source: Source) -> tuple[set[str], list[str]]:
    """Return the words of the tasks' goals, and the addresses that the tasks name."""
    tasks = read_tasks(file)
    urls: list[str] = []
    for task in tasks:
        urls += [*task.start, *(url for e in task.all_checks if isinstance(e, Url) for url in e.any_of)]
    pages = (found[1] or "/" for each in urls if (found := site_file_in(each)))
    named = (each.removeprefix(APP) for each in urls if each.startswith(f"{APP}/"))
    urls += [source.origin + each for each in (*pages, *named)] * source.policy.is_disposable
    own = (address_of(e.replace(source.origin, ORIGIN, 1)) for e in urls if origin_of(e) == source.origin)
    goals = (task.request(len(task.revisions)) for task in tasks)
    return {word for goal in goals for word in words(goal)}, list(filter(None, own))


def _draw_jobs(reader: SourceReader, manifest: Manifest) -> None:
    """Later runs keep the first one's jobs, so that their figures can be compared."""
    if not reader.capture.has(Done, "surveying"):
        run_sync(survey_source(reader, manifest.captured_at))


@contextmanager
def _count_cost(capture: Capture, source: Source, writer: Model | None) -> Iterator[None]:
    began = time.monotonic()
    try:
        yield
    finally:
        usage = (usage_of(writer) if writer else None) or Usage()
        costs = {"tokens": usage.tokens, "dollars": usage.dollars}
        key, seconds = str(len(capture.notes(RunCost))), time.monotonic() - began
        capture.note(
            RunCost(key=key, requests=source.requests, writes=source.writes, seconds=seconds, **costs)
        )
