"""How a mirror's source differs now from what was captured."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from foreclick.core.access import GivenCredentials, GivenProxy, read_access
from foreclick.core.errors import ForeclickError
from foreclick.core.progress import progress
from foreclick.core.selection import several
from foreclick.mirror.evidence import Capture, UsualChoice
from foreclick.mirror.links import learn_links
from foreclick.mirror.markers import strip_markers
from foreclick.mirror.opening import open_source, site_file_of
from foreclick.mirror.source import Blocked, CrawlPolicy, Held, LockedOut
from foreclick.mirror.verify.fidelity import text_f1
from foreclick.sites.mirror.addresses import address_of
from foreclick.sites.mirror.documents import HttpReply, links_in, texts_of, tree_of
from foreclick.sites.mirror.folder import read_manifest


@dataclass(frozen=True)
class Drift:
    """What has changed at a mirror's source.

    Attributes:
        pages, unchanged: How many captured pages were read again, and how many of them are the same.
        changed: The text F1 of each page that differs, lowest first.
        gone: The reason for each page that answers with another status now, or not at all.
        new_links: The addresses that no page linked to before.
        not_tried: The reason for each recorded address that was not opened, because it may act.
    """

    pages: int
    unchanged: int
    changed: dict[str, float]
    gone: dict[str, str]
    new_links: list[str]
    not_tried: dict[str, str]


def mirror_drift(
    folder: str | Path,
    *,
    authorized: bool = False,
    url: str | None = None,
    login: str | Path | None = None,
    http_credentials: GivenCredentials = None,
    proxy: GivenProxy = None,
    ignore_https_errors: bool = False,
    allow: Sequence[str] = (),
    rate: float | None = None,
) -> Drift:
    """Read a mirror's pages at the source again, and report what has changed. It only reads.

    Args:
        folder: The mirror's folder.
        authorized: Confirms that the site is yours, or that its owner has agreed.
        url: The source's address, if that has changed or holds a token, or its `site.toml`.
        login: A file from `foreclick login`.
        http_credentials, proxy, ignore_https_errors: For a staging site, as for `browse`.
        allow: The other origins that the mirror was allowed.
        rate: The most requests a second. By default 10, or 200 for a source on this machine.

    Returns:
        The pages that changed or are gone, and the links that are new.
    """
    manifest = read_manifest(folder := Path(folder).expanduser())
    if not url and site_file_of(manifest.source):  # A command runs only from a file that the user names.
        raise ForeclickError(f"{folder} is a mirror of an app. To start that, give --url {manifest.source}.")
    policy = CrawlPolicy(
        url=url or manifest.source + manifest.home,
        login=login and Path(login).expanduser(),
        allow=tuple(several(allow)),
        rate=rate,
        access=read_access(http_credentials, proxy, ignore_https_errors),
    )
    changed, gone, held, links = {}, {}, {}, (set[str](), set[str]())
    with Capture(folder) as capture, open_source(policy, authorized) as source:
        learn_links(source.links, capture)
        source.usual_choices = capture.notes(UsualChoice)
        pages = capture.addresses("page")
        for address, then in progress(capture.replies("page"), "Reading pages", len(pages)):
            try:
                now = strip_markers(source.get(address))
            except Held as refusal:
                held[address] = refusal.effect.reason
                continue
            except Blocked as refusal:
                if isinstance(refusal, LockedOut) and address == pages[0]:
                    raise ForeclickError(f"{source.origin} cannot be read. {refusal}.") from None
                if refusal.is_passing and address == pages[0]:
                    raise ForeclickError(
                        f"{source.origin} cannot be read: {refusal}. If it has moved, give --url."
                    ) from None
                gone[address] = str(refusal)
                continue
            if (now.status, address_of(now.location)) != (then.status, address_of(then.location)):
                gone[address] = f"it answers {now.status}, and did {then.status}"
            elif (f1 := text_f1(_text(then), _text(now)) if now.is_document else float(now == then)) < 1:
                changed[address] = f1
            for known, reply in zip(links, (then, now), strict=True):
                known.update(to for to, _ in (links_in(tree_of(reply), address) if reply.is_page else ()))
    by_size = dict(sorted(changed.items(), key=lambda each: each[1]))
    read = len(pages) - len(held)
    return Drift(read, read - len(changed) - len(gone), by_size, gone, sorted(links[1] - links[0]), held)


def _text(reply: HttpReply) -> str:
    return " ".join(texts_of(tree_of(reply)))
