"""Capturing a source. All reading comes before any writing, so that no recorded page has a marker."""

from collections.abc import Callable, Collection
from math import inf

from foreclick.core.access import CREDENTIALS_OPTION
from foreclick.core.concurrency import run_sync
from foreclick.core.errors import ForeclickError
from foreclick.mirror.capture.browser import BrowserCapturer
from foreclick.mirror.capture.crawler import Crawler, SourceReader
from foreclick.mirror.capture.deadline import Deadline
from foreclick.mirror.capture.list_queries import query_lists
from foreclick.mirror.capture.loading import PageLoader
from foreclick.mirror.capture.searches import leave_searches, query_searches
from foreclick.mirror.capture.trials import Trials
from foreclick.mirror.evidence import Done, Gap
from foreclick.mirror.faults import left_out_on_fault
from foreclick.mirror.source import ONLY_COOKIES
from foreclick.safety.sessions import signs_out
from foreclick.sites.mirror.addresses import address_of
from foreclick.sites.mirror.documents import links_in, text_of, tree_of
from foreclick.sites.mirror.folder import Manifest

_LEFT_OUT = "links"
_READING, _CRAWLING, _TRYING_KEYS, _FETCHING_DATA = 190, 70, 4, 10  # Seconds.


def check_start(reader: SourceReader) -> None:
    """Raise unless the start is a page in scope, and signed in. It is read afresh, for its cookies."""
    source, address = reader.source, reader.source.home
    for _ in range(5):
        if not (reply := reader.fresh(address)):
            reason = next(each.reason for each in reader.capture.notes(Gap) if each.key == address)
            raise ForeclickError(f"{source.origin}{address} was not opened: {reason}.")
        if not reply.location:
            break
        if not source.is_in_scope(address := address_of(reply.location)):
            where = reply.location.partition("?")[0] if not address else source.origin + address
            raise ForeclickError(f"The start leads out of scope, to {where}. Start there, or give a --login.")
    if not (reply and reply.is_page):
        raise ForeclickError(
            f"{source.origin}{address} is no page ({reply and reply.status}). "
            f"Check the URL, {CREDENTIALS_OPTION} and --login."
        )
    root = tree_of(reply)
    is_signed_in = any(signs_out(to, text_of(link)) for to, link in links_in(root, address))
    if source.policy.login and root.xpath("//input[@type='password']") and not is_signed_in:
        raise ForeclickError(
            f"The start page asks for a password. "
            f"Sign in again with `foreclick login URL --out {source.policy.login}`. {ONLY_COOKIES}"
        )


def capture_site(
    reader: SourceReader,
    manifest: Manifest,
    max_pages: int | None,
    wanted: Collection[str] | None,
    starts: Collection[str],
    before_writes: Callable[[], object] = lambda: None,
    seconds: float = inf,
) -> None:
    """Crawl, look in a browser, query the lists, and try the forms. What the capture has is skipped.

    No form is begun after `seconds`, unless `max_pages` has said how long reading takes.
    """
    deadline = Deadline(inf if max_pages else seconds)
    _read_site(reader, manifest, Crawler(reader, max_pages, wanted), starts)
    with left_out_on_fault("everyday jobs", reader.capture):
        before_writes()
    leave_searches(reader)
    Trials(reader, manifest.captured_at).run(deadline.left)
    reader.scrub_again()


def _read_site(reader: SourceReader, manifest: Manifest, crawler: Crawler, starts: Collection[str]) -> None:
    """Each stage has a share of the time that is left. What they leave over goes to more pages."""
    capture, deadline, moment = reader.capture, Deadline(_READING), manifest.captured_at
    for address in (manifest.home, *starts):
        crawler.offer(address)
    crawler.run(_CRAWLING, 2 / 3)  # Scripts and searches lead to more.
    deadline = Deadline(max(deadline.left, _READING - _CRAWLING))  # With a limit, that took any time.
    reader.scrub_again()
    loader = PageLoader(reader, crawler, moment)
    if not capture.has(Done, "looking"):
        with left_out_on_fault("what scripts load", capture):
            run_sync(loader.run(deadline.share(0.22)))
        with left_out_on_fault("states in the browser", capture):
            run_sync(BrowserCapturer(reader, crawler, moment).run(deadline.share(0.1)))
        capture.note(Done(key="looking"))
    query_searches(reader, crawler, deadline.share(0.35))
    query_lists(reader, crawler.survey, deadline.share(0.3))
    crawler.run(deadline.left - _TRYING_KEYS - _FETCHING_DATA * loader.has_data)
    if crawler.has_likely_pages:  # They matter more than the last forms do.
        crawler.run(_CRAWLING / 2)
    loader.fetch_data(Deadline(_FETCHING_DATA))
    crawler.idle_keys.try_others(crawler.survey.names, Deadline(_TRYING_KEYS))
    reader.scrub_again()
    capture.forget(Gap, _LEFT_OUT)
    if crawler.left:
        reason = f"{crawler.left:,} were not followed. Run the command again, or with a larger --max-pages"
        capture.note(Gap(key=_LEFT_OUT, reason=reason))
