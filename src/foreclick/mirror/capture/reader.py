"""Reading the source once: what the evidence has is not asked for again."""

import logging
import re
from collections.abc import Iterator, Mapping

from foreclick.core.errors import ForeclickError
from foreclick.core.text import digest
from foreclick.core.urls import origin_of
from foreclick.mirror.evidence import Capture, Gap, Probe, Sent, Use
from foreclick.mirror.links import learn_links
from foreclick.mirror.markers import unmarked
from foreclick.mirror.source import Blocked, Held, Source
from foreclick.sites.mirrors.addresses import ORIGIN, address_of
from foreclick.sites.mirrors.documents import Element, HttpReply, tree_of

log = logging.getLogger(__name__)

_IN_STYLE = re.compile(r"""(?:url\(\s*["']?|@import\s+["'])([^"')\s]+)""")
_FILES = (
    "//img/@src | //script/@src | //source/@src | //video/@poster | //iframe/@src | //input/@src"
    " | //link[contains(@rel, 'stylesheet') or contains(@rel, 'icon') or contains(@rel, 'preload')]/@href"
)
_MOST_FAILURES, _REDIRECTS = 5, 5


class SourceReader:
    def __init__(self, source: Source, evidence: Capture) -> None:
        self.source, self.evidence = source, evidence
        self.has_written = bool(evidence.notes(Probe))
        self._failures = 0
        learn_links(source.links, evidence)

    def reply(self, address: str, use: Use, headers: Mapping[str, str] | None = None) -> HttpReply | None:
        if known := self.evidence.reply(address):
            return known
        if not (reply := self.fresh(address, headers)):
            return None
        reply = unmarked(reply) if self.has_written else reply
        self.evidence.record(address, reply, use)
        self.evidence.forget(Gap, address)
        return reply

    def hold_out(self, address: str) -> bool:
        """Keeps the page that it leads to for the verifier alone."""
        try:
            if is_new := not self.evidence.reply(address):
                self.evidence.record(address, unmarked(self.source.follow(address)), "held-out")
        except Blocked:
            return False
        return is_new

    def fresh(self, address: str, headers: Mapping[str, str] | None = None) -> HttpReply | None:
        try:
            reply = self.source.get(address, headers)
        except Blocked as refusal:
            self._failures += refusal.is_passing
            if self._failures >= _MOST_FAILURES or (refusal.is_passing and address == self.source.home):
                raise ForeclickError(
                    f"{self.source.origin} cannot be read: {refusal}. "
                    "Check the address, and that the site is up. The same command goes on from here."
                ) from None
            is_harmless = isinstance(refusal, Held) and refusal.effect.kind == "signs out"
            self.evidence.note(Gap(key=address, reason=str(refusal), is_blocking=not is_harmless))
            return None
        self._failures = 0
        return reply

    def note_held(self, address: str) -> bool:
        """Whether opening it would act. If so, it is reported as not tried."""
        effect = self.source.links.effect(address)
        if effect and effect.kind != "signs out" and not self.evidence.has(Gap, address):
            self.evidence.note(Gap(key=address, reason=str(Held(effect))))
        return bool(effect)

    def note_sent(self, *write: object) -> None:
        """Note a write before it leaves. Raise `Blocked` if this run or an earlier one has sent it."""
        if self.evidence.has(Sent, key := digest(*write)):
            raise Blocked("it was sent once, and is not sent again")
        self.evidence.note(Sent(key=key))

    def scrub_again(self) -> None:
        """A page may have shown a token before another one gave it away."""
        if late := self.source.scrubber.take_scanned():
            self.evidence.scrub(late.clean)

    def page(self, address: str, use: Use) -> tuple[str, Element] | None:
        """Where it leads after redirects, and the page there."""
        for _ in range(_REDIRECTS):
            if not (self.source.is_in_scope(address) and (reply := self.reply(address, use))):
                return None
            if not reply.location:
                return (address, tree_of(reply)) if reply.is_page else None
            address = address_of(reply.location)
        return None

    def gather(self, address: str, reply: HttpReply) -> None:
        """The files that it needs, and those that they need."""
        waiting, seen = list(self._files(address, reply)), {address}
        while waiting:
            if (file := waiting.pop()) not in seen:
                seen.add(file)
                if (
                    not self.evidence.has(Gap, file)
                    and not self.evidence.reply(file)
                    and (got := self.reply(file, "resource"))
                ):
                    waiting += self._files(file, got) if not got.is_page else ()

    def _files(self, address: str, reply: HttpReply) -> Iterator[str]:
        links = [reply.location] if reply.location and "html" not in reply.type else []
        if "css" in reply.type:
            links += _IN_STYLE.findall(reply.body.decode(errors="replace"))
        elif "html" in reply.type:
            root = tree_of(reply)
            links += root.xpath(_FILES) + _IN_STYLE.findall(" ".join(root.xpath("//style/text() | //@style")))
            links += [
                each.split()[0]
                for sizes in root.xpath("//@srcset")
                for each in sizes.split(",")
                if each.split()
            ]
            address = next((address_of(each, address) for each in root.xpath("//base/@href")), "") or address
        for link in links:
            if file := address_of(link, address):
                yield file
            elif (
                origin := origin_of(
                    link.strip() if "://" in link else f"https:{link}" * link.startswith("//")
                )
            ) not in ("", ORIGIN):
                self.evidence.note(
                    Gap(key=origin, reason="its files are left out. To keep them, name it in --allow")
                )
