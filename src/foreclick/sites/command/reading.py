"""Reading the start page on a server that is thrown away, to learn an app's noise before any step."""

import asyncio
from contextlib import suppress
from urllib.parse import quote, urldefrag, urljoin

from foreclick.sites.command.copy import AppKnowledge
from foreclick.sites.command.exchange import Exchange
from foreclick.sites.command.noise import Requests
from foreclick.sites.command.servers import App, AppServer
from foreclick.sites.command.upstream import NETWORK_ERRORS, ServerAddress, fetch

_REDIRECTS, _REPLY_SECONDS = 3, 20


async def learn_noise(app: App, known: AppKnowledge) -> None:
    server = await app.start(app.seed)
    try:
        known.noise.learn_from_rest(await asyncio.to_thread(server.state.changes_since, app.seed))
        for cookie in (app.cookie, "", app.cookie):
            asked = await _visit(app, server, cookie, known)
            if not app.cookie and (given := "; ".join(e for each in asked for e in each.set_cookies)):
                await _visit(app, server, given, known)  # A visitor who returns may change less.
    finally:
        await app.stop(server)


async def _visit(app: App, server: AppServer, cookie: str, known: AppKnowledge) -> list[Exchange]:
    before, asked = server.state, await _read_start_page(app, server.upstream, cookie)
    changes = await asyncio.to_thread(server.changes_since, before)
    known.noise.learn_from_start_page(changes, Requests(asked, is_start_page=True))
    known.first_pages.update(each.target for each in asked)
    return asked


async def _read_start_page(app: App, server: ServerAddress, cookie: str) -> list[Exchange]:
    asked = [page := app.page(app.site.start, cookie)]
    with suppress(*NETWORK_ERRORS, ValueError):
        async with asyncio.timeout(_REPLY_SECONDS):
            await fetch(page, server)
            while page.is_redirected and len(asked) <= _REDIRECTS:
                url = urldefrag(urljoin(app.origin + page.target, page.reply_header("location"))).url
                if not url.startswith(f"{app.origin}/"):
                    break
                asked.append(
                    page := app.page(quote(url.removeprefix(app.origin), "%/:?[]@!$&'()*+,;=~"), cookie)
                )
                await fetch(page, server)
    return asked
