"""Reading a few pages on a server that is thrown away, to learn an app's noise before any step."""

import asyncio
import re
from contextlib import suppress
from html import unescape
from time import monotonic
from urllib.parse import quote, urldefrag, urljoin

from foreclick.safety.sessions import signs_out
from foreclick.sites.command.copy import AppKnowledge
from foreclick.sites.command.exchange import Exchange
from foreclick.sites.command.noise import Requests
from foreclick.sites.command.servers import App, AppServer
from foreclick.sites.command.upstream import NETWORK_ERRORS, fetch

_LINKS, _LINK_SECONDS, _REDIRECTS, _REPLY_SECONDS = 8, 1, 3, 20
_HREF = re.compile(r"""<a\s[^>]*?href=(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", re.IGNORECASE)


async def learn_noise(app: App, known: AppKnowledge) -> None:
    server = await app.start(app.seed)
    try:
        reader = _NoiseReader(app, server, known)
        # What the first visit changes, and no other, may be data that the app makes when it is first needed.
        for occasion, cookie in (("first", app.cookie), ("anonymous", ""), ("again", app.cookie)):
            page, text = await reader.read(app.page(app.site.start, cookie), occasion)
        links = (_request_for(app, page, unescape("".join(found))) for found in _HREF.findall(text))
        safe = {
            e.route: e
            for e in links
            if e and not (e.may_write or signs_out(e.target) or e.route == page.route)
        }
        deadline = monotonic() + _LINK_SECONDS
        for link in list(safe.values())[:_LINKS]:
            if monotonic() < deadline:
                await reader.read(link)
    finally:
        await app.stop(server)


class _NoiseReader:
    def __init__(self, app: App, server: AppServer, known: AppKnowledge) -> None:
        self._app, self._server, self._known = app, server, known

    async def read(self, page: Exchange, occasion: str = "") -> tuple[Exchange, str]:
        asked, text, before = [page], "", self._server.state
        with suppress(*NETWORK_ERRORS):
            async with asyncio.timeout(_REPLY_SECONDS):
                text = await fetch(page, self._server.upstream)
                while occasion and page.is_redirected and len(asked) <= _REDIRECTS:
                    if not (further := _request_for(self._app, page, page.reply_header("location"))):
                        break
                    asked.append(page := further)
                    text = await fetch(page, self._server.upstream)
        changes = await asyncio.to_thread(self._server.changes_since, before)
        self._known.noise.learn(changes, Requests(asked), occasion)
        self._known.first_pages.update(each.target for each in asked if occasion)
        return page, text


def _request_for(app: App, page: Exchange, link: str) -> Exchange | None:
    with suppress(ValueError):
        url = urldefrag(urljoin(app.origin + page.target, link.strip())).url
        if url.startswith(f"{app.origin}/"):
            return app.page(quote(url.removeprefix(app.origin), "%/:?[]@!$&'()*+,;=~"), page.header("cookie"))
    return None
