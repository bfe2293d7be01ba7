"""A program that becomes an app, after asking Linux to report the app's writes and connections.

Its arguments are the name of the socket that takes those reports, the app's {state}, and the app's words.
"""

import ctypes
import os
import signal
import socket
import struct
import sys
from typing import NamedTuple

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


class SystemCall(NamedTuple):
    """Which of a call's arguments are `paths`, each after that of its folder, and which holds its `flags`."""

    paths: tuple[tuple[int | None, int], ...]
    flags: int | None = None


class Processor(NamedTuple):
    audit_name: int
    seccomp: int
    connect: int
    calls: dict[int, SystemCall]


_AT, _PLAIN = SystemCall(((0, 1),)), SystemCall(((None, 0),))
_OPEN_AT, _RENAME_AT, _LINK_AT = _AT._replace(flags=2), SystemCall(((0, 1), (2, 3))), SystemCall(((2, 3),))
OPEN_AT_2 = 437  # Its flags are in memory, where the filter cannot read them.
_PROCESSORS = {
    "x86_64": Processor(0xC000003E, 317, 42, {
        2: _PLAIN._replace(flags=1), 257: _OPEN_AT, OPEN_AT_2: _AT,
        76: _PLAIN, 85: _PLAIN, 87: _PLAIN, 263: _AT,  # truncate, creat, unlink and unlinkat
        82: SystemCall(((None, 0), (None, 1))), 264: _RENAME_AT, 316: _RENAME_AT,
        86: SystemCall(((None, 1),)), 265: _LINK_AT,
    }),
    "aarch64": Processor(0xC00000B7, 277, 203, {
        56: _OPEN_AT, OPEN_AT_2: _AT, 45: _PLAIN, 35: _AT, 38: _RENAME_AT, 276: _RENAME_AT, 37: _LINK_AT,
    }),
}  # fmt: skip
PROCESSOR = _PROCESSORS.get(os.uname().machine) if sys.platform == "linux" else None

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _REPORT = (_RETURN, 0, 0, 0x7FFF0000), (_RETURN, 0, 0, 0x7FC00000)
_SET_FILTER, _NEW_LISTENER, _WAIT_THROUGH_SIGNALS, _NO_NEW_PRIVILEGES = 1, 8, 32, 38


def main(name: str, state: str, *words: str) -> None:
    with socket.socket(socket.AF_UNIX) as watcher:
        watcher.connect(f"\0{name}")
        listener = _start_reporting(PROCESSOR) if PROCESSOR else -1
        socket.send_fds(watcher, [os.fsencode(state or ".")], [listener] * (listener >= 0))
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the app would too.
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(words[0], words, os.environ | {"UV_USE_IO_URING": "0"})  # Node would bypass the calls.
    except OSError as error:
        print(f"{words[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127)


def _start_reporting(processor: Processor) -> int:
    """Install a seccomp filter, which children inherit. Return where it reports, or -1."""
    steps = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, processor.audit_name), _ALLOW, (_LOAD, 0, 0, 0)]
    for number, call in {**processor.calls, processor.connect: SystemCall(())}.items():
        verdict = [_REPORT]
        if call.flags is not None:
            verdict = [(_LOAD, 0, 0, 16 + 8 * call.flags), (_IF_ANY_BIT, 0, 1, WRITING), _REPORT, _ALLOW]
        steps += [(_IF_EQUAL, 0, len(verdict), number), *verdict]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in (*steps, _ALLOW)))
    program, library = struct.pack("HP", len(steps) + 1, ctypes.addressof(code)), ctypes.CDLL(None)
    # Root needs no such promise, but for in a container. An older Linux does not know the second flag.
    for promises in (0, 1):
        library.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (promises, 0, 0, 0)))
        for flags in (_NEW_LISTENER | _WAIT_THROUGH_SIGNALS, _NEW_LISTENER):
            if (listener := int(library.syscall(processor.seccomp, _SET_FILTER, flags, program))) >= 0:
                return listener
    return -1


if __name__ == "__main__":
    main(*sys.argv[1:])
