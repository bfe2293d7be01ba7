"""`mirror`: from a URL to a verified site with tasks."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

from foreclick.core.checks import Url
from foreclick.core.concurrency import run_sync
from foreclick.core.errors import ForeclickError
from foreclick.core.files import LOCK_FILE, locked, write_text
from foreclick.core.protocols import Model
from foreclick.core.selection import several
from foreclick.core.text import words
from foreclick.core.urls import origin_of
from foreclick.datasets.export import check_export
from foreclick.llm.roles import Roles
from foreclick.llm.settings import is_role_configured
from foreclick.llm.usage import Usage, usage_of
from foreclick.mirror import contract, repair
from foreclick.mirror.build import prepare_for_edits
from foreclick.mirror.capture import capture, check_start
from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.evidence import FILE, Capture, Done, Spent
from foreclick.mirror.repair import mended, verified
from foreclick.mirror.report import Findings, MirrorReport, check_report, findings_of, report_of, write_report
from foreclick.mirror.source import CrawlPolicy, Source, check_terms
from foreclick.mirror.tasks import EXPORT, CaptureDrafts, TaskCounts, accept_tasks
from foreclick.sites.mirror.addresses import ORIGIN, address_of
from foreclick.sites.mirror.folder import MANIFEST, RULES, Manifest, is_mirror, read_json, read_manifest
from foreclick.sites.mirror.rules import MirrorRules
from foreclick.suites.files import read_tasks


def mirror_site(
    url: str,
    out: str | Path,
    *,
    authorized: bool = False,
    allow_writes: bool = False,
    login: str | Path | None = None,
    scope: str = "/",
    allow: Sequence[str] = (),
    rate: float = 10,
    max_pages: int = 300,
    tasks: str | Path | None = None,
    new_tasks: int = 30,
    rounds: int = 3,
    model: str | None = None,
    base_url: str | None = None,
) -> MirrorReport:
    """Calling it again resumes. With `tasks`, a task file, only what those need is captured."""
    origins, signed_in = tuple(several(allow)), Path(login).expanduser() if login else None
    terms = CrawlPolicy(
        url=url, scope=scope, allow=origins, login=signed_in, rate=rate, allow_writes=allow_writes
    )
    check_terms(terms, authorized)
    if min(max_pages, rounds) < 1 or new_tasks < 0:
        raise ForeclickError("The pages and the rounds must be at least 1, and the new tasks at least 0.")
    folder, roles = Path(out).expanduser(), Roles(model, base_url)
    writer = roles.open("writer").model if model or base_url or is_role_configured("writer") else None
    with (
        closing(Source(terms)) as source,
        _claimed(folder, source),
        Capture(folder, writable=True) as evidence,
    ):
        _check_outputs(folder, evidence, has_tasks=bool(new_tasks))
        wanted, starts = _needs(tasks, source) if tasks else (None, [])
        with _counting(evidence, source, writer):
            check_start(reader := SourceReader(source, evidence))
            manifest = _manifest(folder, source)
            capture(reader, manifest, max_pages, wanted, starts)
            _build_if_outdated(folder, evidence)
            history = mended(folder, reader, rounds, writer)
            rules, counts = read_json(folder / RULES, MirrorRules), TaskCounts()
            if new_tasks:
                drafts = CaptureDrafts(folder, manifest.home, evidence, rules)
                counts = run_sync(accept_tasks(folder, evidence, drafts, new_tasks, history[-1].candidate))
        report = report_of(folder, evidence, rules, history, counts)
    write_report(folder, report, history[-1], rules)
    return report


def verify_mirror(folder: str | Path, *, rebuild: bool = False) -> Findings:
    """Against its evidence alone. With `rebuild`, the site is first made from that again, without edits."""
    read_manifest(folder := Path(folder).expanduser())
    if rebuild:
        with Capture(folder) as evidence:
            repair.rebuild(folder, evidence, keeps_edits=False)
    return findings_of(verified(folder))


@contextmanager
def _claimed(folder: Path, source: Source) -> Iterator[None]:
    if is_mirror(folder):
        if (old := read_manifest(folder)).home != source.home or urlsplit(old.source).hostname != urlsplit(
            source.origin
        ).hostname:
            raise ForeclickError(f"{folder} is a mirror of {old.source}{old.home}. Choose another folder.")
    elif folder.is_file() or (
        folder.exists() and any(each.name not in (FILE, LOCK_FILE) for each in folder.iterdir())
    ):
        raise ForeclickError(f"{folder} is not empty, and is not a mirror. Choose a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        yield


def _check_outputs(folder: Path, evidence: Capture, *, has_tasks: bool) -> None:
    """Refuse before any request, if a file that is to be replaced is the user's."""
    check_report(folder)
    repair.contract_output(folder)
    if has_tasks:
        check_export(folder / EXPORT)
    prepare_for_edits(folder, evidence)


def _manifest(folder: Path, source: Source) -> Manifest:
    moment = read_manifest(folder).captured_at if is_mirror(folder) else datetime.now(UTC)
    manifest = Manifest(source=source.origin, home=source.home, captured_at=moment)
    if not is_mirror(folder) or manifest != read_manifest(folder):
        write_text(folder / MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


def _needs(file: str | Path, source: Source) -> tuple[set[str], list[str]]:
    """The words of the goals, and the addresses that the tasks name."""
    tasks = read_tasks(file)
    urls = [
        e
        for task in tasks
        for e in (*task.start, *(u for c in task.all_checks if isinstance(c, Url) for u in c.any_of))
    ]
    own = (
        address_of(each.replace(source.origin, ORIGIN, 1))
        for each in urls
        if origin_of(each) == source.origin
    )
    return {word for task in tasks for word in words(task.request(len(task.revisions)))}, list(
        filter(None, own)
    )


def _build_if_outdated(folder: Path, evidence: Capture) -> None:
    if not (evidence.has(Done, edition := f"built {evidence.size()}") and (folder / contract.FILE).exists()):
        repair.rebuild(folder, evidence)
        evidence.note(Done(key=edition))


@contextmanager
def _counting(evidence: Capture, source: Source, writer: Model | None) -> Iterator[None]:
    began = time.monotonic()
    try:
        yield
    finally:
        usage = (usage_of(writer) if writer else None) or Usage()
        costs = {"tokens": usage.tokens, "dollars": usage.dollars}
        key, seconds = str(len(evidence.notes(Spent))), time.monotonic() - began
        evidence.note(
            Spent(key=key, requests=source.requests, writes=source.writes, seconds=seconds, **costs)
        )
