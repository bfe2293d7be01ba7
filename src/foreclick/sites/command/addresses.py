"""Each server believes in its own port, and the browser knows one origin. This turns each into the other."""

import re
from collections.abc import Container

_NAMES = (b"localhost", b"127.0.0.1", b"0.0.0.0", b"[::1]", b"[::]")
_COLON = rb":|%3[Aa]|%253[Aa]|&#x3[Aa];|&#58;|\\u003[Aa]|\\x3[Aa]"
_ADDRESS = re.compile(rb"(%b)(%b)(\d{1,5})(?!\d)" % (b"|".join(map(re.escape, _NAMES)), _COLON))
_SETTING = re.compile(rb"""((?:ort|ORT)(?:\\?["']|&quot;)? ?[:=] ?(?:\\?["']|&quot;)?)(\d{5})(?!\d)""")
_LONGEST = 32
_UNFINISHED = re.compile(rb"""[^\s<>,{}()]*\Z""")


class AddressRewriter:
    """Replaces each loopback address that has one of the `ports` with `authority`, however it is escaped.

    The port `own` is also replaced where it is the value of a setting, from which a script may make one.
    """

    def __init__(self, ports: Container[int], authority: str, own: int = 0) -> None:
        name, _, port = authority.encode().rpartition(b":")
        self._ports, self._name, self._port = ports, name, port
        self._own, self._held = str(own).encode(), b""

    def whole(self, data: bytes) -> bytes:
        if any(name in data for name in _NAMES):  # A large script is searched far faster so.
            data = _ADDRESS.sub(self._address, data)
        return _SETTING.sub(self._setting, data) if self._own != b"0" and self._own in data else data

    def text(self, text: str) -> str:
        return self.whole(text.encode("latin-1")).decode("latin-1")

    def part(self, data: bytes) -> bytes:
        """Rewrite the next part of a stream, but for an end that may be half of an address."""
        data = self._held + data
        unfinished = _UNFINISHED.search(data, max(len(data) - _LONGEST, 0))
        cut = unfinished.start() if unfinished else len(data)
        for found in _ADDRESS.finditer(data, max(cut - _LONGEST, 0)):
            cut = found.start() if found.start() < cut < found.end() else cut
        self._held = data[cut:]
        return self.whole(data[:cut])

    def rest(self) -> bytes:
        return self.whole(self._held)

    def _address(self, found: re.Match[bytes]) -> bytes:
        return self._name + found[2] + self._port if int(found[3]) in self._ports else found[0]

    def _setting(self, found: re.Match[bytes]) -> bytes:
        return found[1] + self._port if found[2] == self._own else found[0]
