"""Finding out whether a write went to the app's memory, where no snapshot has it, as a session may."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from foreclick.sites.command.exchange import Exchange
from foreclick.sites.command.pool import DataVersion
from foreclick.sites.command.servers import StateSnapshot

_WORD = re.compile(r"\w+")
_LONGEST_WORD = 20


@dataclass(eq=False)
class DoubtfulWrite:
    """A write that a new server may not know of, since it set a cookie or left no trace.

    `page` is the first that its own server showed afterwards, and `state` is what that was made from.
    """

    write: Exchange
    changed_data: bool
    version: DataVersion
    state: StateSnapshot
    page: Exchange | None = None
    only_gave_id: bool = (
        False  # It is a page that began a session, in which any link may then keep something.
    )

    @property
    def kind(self) -> str:
        """Equal for writes that survive alike. Some apps renew their cookie with every one."""
        is_ordinary = self.changed_data and not self.write.has_password
        return "ordinary" if is_ordinary else f"{self.write.route} {self.write.status}"

    async def survives(self, fetch: Callable[[Exchange], Awaitable[str]]) -> bool:
        """Ask another server, which has the same state, for the same page."""
        if not (page := self.page) or page.text is None:
            return False
        first, second = [_words(await fetch(replace(page))) for _ in range(2)]
        if _differs(_words(page.text.decode(errors="replace")), first, second):
            return False
        if self.kind == "ordinary":
            return True
        # A page that is the same for a stranger shows nothing of the session.
        anonymous = [(name, value) for name, value in page.headers if name.lower() != "cookie"]
        return _differs(_words(await fetch(replace(page, headers=anonymous))), first, second)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text))


def _differs(page: set[str], first: set[str], second: set[str]) -> bool:
    """Compare a page with two loads of another, between which its tokens and times have changed."""
    missing = (word for word in page - first - second if word.isalpha() and len(word) <= _LONGEST_WORD)
    return bool((first & second) - page) or any(missing)
