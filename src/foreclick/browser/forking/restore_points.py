"""The moments from which a fork can start, so that it need not replay a whole episode."""

from dataclasses import dataclass, field

from foreclick.browser.actions.pointer import Point
from foreclick.browser.cdp import Json
from foreclick.browser.forking.servers import Server
from foreclick.browser.tab import Tab


@dataclass
class RestorePoint:
    """How things stood when a document was fetched by GET. Fetching it again from there gives it again."""

    tab_id: str
    url: str
    referrer: str
    cookies: list[Json]
    mark: object  # The server's state.
    action_count: int  # How many actions had begun.
    wrote: bool  # Some earlier request did.
    written_since: bool = False
    storage: Json = field(default_factory=dict)
    pointer: Point = field(default=Point(0, 0))


class RestorePoints:
    """The restore point of a visit's document, and of the one on its way. It owns the marks in `marks`."""

    def __init__(self, server: Server, first_mark: object) -> None:
        self.current: RestorePoint | None = None
        self.pending: RestorePoint | None = None
        self.marks = [first_mark]
        self._server = server

    def note_arrival(self, tab: Tab) -> None:
        point, self.pending = self.pending, None
        self.current = point if point and point.url == tab.url and not tab.unreachable else None

    def note_write(self) -> None:
        for point in filter(None, (self.current, self.pending)):
            point.written_since = True

    async def discard_unused(self) -> None:
        """Let the server drop the copies that no fork can start from any more."""
        needed = [self.marks[0], *(each.mark for each in (self.current, self.pending) if each)]
        for mark in [each for each in self.marks if each not in needed]:
            self.marks.remove(mark)
            await self._server.discard(mark)

    async def close(self) -> None:
        while self.marks:
            await self._server.discard(self.marks.pop())
