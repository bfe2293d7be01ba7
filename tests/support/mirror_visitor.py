"""Mirroring a small site without trying its forms, and asking the mirror."""

from contextlib import closing
from html import escape
from urllib.parse import urlencode

import pytest
from support.web import Reply, Web

from foreclick.mirror import source as sources
from foreclick.mirror.build import build
from foreclick.mirror.capture import capture_site, check_start
from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.evidence import Capture, Done
from foreclick.sites.mirror.addresses import address_of
from foreclick.sites.mirror.documents import texts_of, tree_of
from foreclick.sites.mirror.folder import Manifest
from foreclick.sites.mirror.http import HttpRequest
from foreclick.sites.mirror.site import MirrorSite, MirrorState

FAULTS = {
    1: ("Editor crash on saving", "It stops whenever a document holds a picture of the harbour at night."),
    2: ("Editor loses focus", "After pasting from another window the cursor vanishes until one clicks."),
    3: ("Printer crash at noon", "The spooler gives up when the harbour office sends its long invoices."),
    4: ("Printer prints twice", "Every second sheet comes out again, and wastes a great deal of paper."),
    5: ("Login slow on Mondays", "The directory takes a minute to answer while the backup is still running."),
    6: ("Login page crash", "Old browsers show nothing but a white sheet, and nobody can get further."),
}


@pytest.fixture
def site():
    with Web() as running:
        running.serve(Reply("", 404), "/robots.txt")
        yield running


@pytest.fixture(autouse=True)
def only_reading(monkeypatch):
    """Reads by POST need leave to write, and the forms that this would also allow are tested elsewhere."""
    monkeypatch.setattr("foreclick.mirror.capture.Trials.run", lambda *_: None)


def opened(site, folder, allow_writes=True):
    manifest = Manifest(source=site.url, home="/", captured_at=0)
    (folder / "mirror.json").write_text(manifest.model_dump_json())
    source = sources.Source(sources.CrawlPolicy(url=f"{site.url}/", rate=9999, allow_writes=allow_writes))
    return manifest, closing(source), Capture(folder, writable=True)


class Visitor:
    """Mirrors a site without a browser, and asks the mirror."""

    def __init__(self, site, folder, max_pages=None, allow_writes=True, looks=False):
        manifest, source, capture = opened(site, folder, allow_writes)
        with source as own, capture:
            capture.note(Done(key="" if looks else "looking"))
            check_start(reader := SourceReader(own, capture))
            capture_site(reader, manifest, max_pages, None, ())
            build(folder, capture)
        self.mirror, self.state = MirrorSite(folder), MirrorState()

    def ask(self, address, **fields):
        request = HttpRequest(
            "POST" if fields else "GET", address_of(address), body=urlencode(fields).encode()
        )
        answer = self.mirror.answer(self.state, request)
        self.state = answer.state
        return answer

    def text(self, address, **fields):
        return " ".join(texts_of(tree_of(self.ask(address, **fields).reply)))

    def titles(self, address, **fields):
        text = self.text(address, **fields)
        return [number for number, (title, _) in FAULTS.items() if title in text]


def links(addresses):
    return "".join(f'<li><a href="{escape(each)}">{escape(each)}</a></li>' for each in addresses)
