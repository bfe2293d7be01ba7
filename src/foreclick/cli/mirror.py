"""`mirror`, `drift` and `blind`: make a local copy of a site, and check it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from foreclick.cli.access import AccessFlags, with_access_flags
from foreclick.cli.options import AsJson, BaseUrl, Login, ModelName
from foreclick.cli.output import print_json
from foreclick.core.text import clip, legible

if TYPE_CHECKING:
    from foreclick.mirror.jobs import MirrorJobs
    from foreclick.mirror.report import Findings

Folder = Annotated[Path, Argument(metavar="MIRROR", help="A mirror's folder.")]
Authorized = Annotated[bool, Option("--authorized", help="The site is yours, or its owner has agreed.")]
Allow = Annotated[
    list[str] | None, Option(metavar="ORIGIN", help="Keep its scripts, styles and images too. Repeatable.")
]
Rate = Annotated[float | None, Option(help="Requests a second: 10, or 200 on this machine.")]

_SHOWN = 8


@with_access_flags
def mirror(
    url: Annotated[str, Argument(metavar="URL", help="The page to start on, or a site.toml.")],
    out: Annotated[Path, Option(metavar="DIR", help="The mirror's folder.")],
    authorized: Authorized = False,
    allow_writes: Annotated[
        bool, Option("--allow-writes", help="Submit forms that create records, and edit those.")
    ] = False,
    login: Login = None,
    scope: Annotated[str, Option(metavar="PATH", help="Only pages whose paths begin so.")] = "/",
    allow: Allow = None,
    rate: Rate = None,
    max_pages: Annotated[int | None, Option(min=1, help="Pages to read: up to 1,500, in 3 minutes.")] = None,
    tasks: Annotated[Path | None, Option(metavar="FILE", help="Capture only what these tasks need.")] = None,
    new_tasks: Annotated[int, Option(min=0, help="Tasks to generate and accept.")] = 30,
    rounds: Annotated[int, Option(min=1, help="Verifications, with mending between them.")] = 3,
    *,
    access: AccessFlags,
    model: ModelName = None,
    base_url: BaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Make a local copy of a site that resets, forks and has tasks. The same command resumes."""
    from foreclick.mirror.memory import share_one_heap
    from foreclick.mirror.pipeline import mirror_site

    share_one_heap()
    report = mirror_site(
        url,
        out,
        authorized=authorized,
        allow_writes=allow_writes,
        login=login,
        scope=scope,
        allow=allow or (),
        rate=rate,
        max_pages=max_pages,
        tasks=tasks,
        new_tasks=new_tasks,
        rounds=rounds,
        model=model,
        base_url=base_url,
        **access,
    )
    if as_json:
        print_json(report)
        return
    rules = ", ".join(f"{count} {basis}" for basis, count in report.rules.items()) or "none"
    print_findings(report.findings)
    print(f"Pages: {report.pages:,}. States in a browser: {report.states}. Rules: {rules}.")
    _print_some("Gaps", [f"{name}: {reason}." for name, reason in report.gaps.items()])
    print(f"Tasks: {report.tasks.accepted} accepted of {report.tasks.generated} generated.")
    print(f"The report is {out / 'report.html'}. Open the mirror with `foreclick serve {out}`.")


@with_access_flags
def drift(
    folder: Folder,
    authorized: Authorized = False,
    url: Annotated[str | None, Option(help="The source's new address, or its site.toml.")] = None,
    login: Login = None,
    allow: Allow = None,
    rate: Rate = None,
    *,
    access: AccessFlags,
    as_json: AsJson = False,
) -> None:
    """Report how a mirror's source has changed. It only reads."""
    from foreclick.mirror.drift import mirror_drift

    found = mirror_drift(
        folder, authorized=authorized, url=url, login=login, allow=allow or (), rate=rate, **access
    )
    if as_json:
        print_json(found)
        return
    print(f"Unchanged: {found.unchanged:,} of {found.pages:,} pages.")
    _print_some("Changed", [f"text F1 {f1:.3f}  {address}" for address, f1 in found.changed.items()])
    _print_some("Gone", [f"{address}: {reason}." for address, reason in found.gone.items()])
    _print_some("New links", found.new_links)
    _print_some("Not tried", [f"{address}: {reason}" for address, reason in found.not_tried.items()])


def blind(
    one: Folder,
    other: Folder,
    out: Annotated[Path, Option(metavar="FILE", help="The page to write.")] = Path("blind.html"),
) -> None:
    """Write a page on which a person picks the closer of two mirrors, without their names."""
    from foreclick.mirror.report import blind_comparison

    print(f"States to compare in {out}: {blind_comparison(one, other, out)}.")


def print_findings(found: "Findings") -> None:
    _print_jobs(found.jobs)
    print(
        f"Checks: {found.passed:,} passed, {found.failed:,} failed, "
        f"{found.source_blocked:,} blocked by the source."
    )
    if found.pixel is not None:
        print(f"Pixel similarity {found.pixel:.3f}, SSIM {found.ssim:.3f}, text F1 {found.text_f1:.3f}.")
    if found.left_out:
        print(f"There was no time for {found.left_out:,} more checks. `foreclick verify` makes them all.")
    _print_some("Failed checks", found.failures)


def _print_jobs(jobs: "MirrorJobs") -> None:
    from foreclick.mirror.jobs import in_words
    from foreclick.mirror.report import missing_by_kind

    if not jobs.tried + jobs.unscored:
        print("Everyday jobs: not measured, since none has been drawn from the source.")
        return
    print(f"Everyday jobs that work: {in_words(jobs)}.")
    print(f"  Reading: {in_words(jobs.reading)}.\n  With new values: {in_words(jobs.new_values)}.")
    if jobs.unscored:
        print(f"  Unscored, for lack of time or because the browser failed: {jobs.unscored}.")
    failures = (f"{each.kind}: {' > '.join(each.steps[-3:])}. {each.reason}" for each in jobs.failures)
    _print_some("Failed jobs", list(dict.fromkeys(failures)))
    title = f'Links that lead to "Not captured", {len(jobs.not_captured):,} of {jobs.links:,}'
    kinds = missing_by_kind(jobs)
    _print_some(title, [f'"{name}" {at}' + f", and {n - 1} like it" * (n > 1) for name, at, n in kinds])


def _print_some(title: str, lines: list[str]) -> None:
    if lines:
        more = [f"And {len(lines) - _SHOWN:,} more. --json has them all."] * (len(lines) > _SHOWN)
        print(f"{title}:", *(clip(legible(each), 300) for each in lines[:_SHOWN]), *more, sep="\n  ")
