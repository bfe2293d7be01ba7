"""Hearing from Linux of each file that an app's processes write, and of each server that they connect to.

A process waits in its call until it is answered, so no file is too brief, and none is another program's.
"""

import errno
import fcntl
import os
import re
import secrets
import select
import socket
import struct
import sys
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, fields
from ipaddress import IPv6Address
from pathlib import Path
from typing import NamedTuple

import psutil

from foreclick.app_check import launcher
from foreclick.app_check.outside import OutsideUse
from foreclick.sites.command.settings import SiteFile
from foreclick.sites.command.workspace import copy_folder_of

_RECEIVE, _SEND, _GO_ON = 0xC0502100, 0xC0182101, 1
_NOTICE = struct.Struct("QIIiIQ6Q")
_CURRENT_FOLDER = -100
_LONGEST_PATH, _SAMPLE_SECONDS = 4096, 0.2


@dataclass(frozen=True, kw_only=True)
class WatchedFile(SiteFile):
    """A `site.toml` whose command is run by way of the launcher."""

    watcher: str

    def words(self, values: Mapping[str, str]) -> list[str]:
        own = [launcher.__file__, self.watcher, values.get("state", "")]
        return [sys.executable, "-I", "-S", *own, *super().words(values)]


class _WatchedServer(NamedTuple):
    keeper: int  # The parent of all its processes.
    copy: Path | None


class AppWatcher:
    """Tells `use` what the servers of `file` do. Where Linux cannot report that, it is sampled."""

    def __init__(self, file: SiteFile, use: OutsideUse) -> None:
        self.file, self._use = file, use
        self._undo, self._is_closed = ExitStack(), threading.Event()
        self._servers: dict[int, _WatchedServer] = {}  # By where each reports.
        work = self._sample
        if _can_report(file):
            self._door = self._undo.enter_context(socket.socket(socket.AF_UNIX))
            self._door.bind(f"\0{(name := secrets.token_hex(16))}")
            self._door.listen()
            self.file = WatchedFile(**{e.name: getattr(file, e.name) for e in fields(file)}, watcher=name)
            work = self._listen
        else:
            use.is_complete = False
        (thread := threading.Thread(target=work, daemon=True)).start()
        self._undo.callback(thread.join)

    def close(self) -> None:
        self._is_closed.set()
        self._undo.close()

    def _listen(self) -> None:
        waiting = select.poll()
        waiting.register(self._door, select.POLLIN)
        try:
            while not self._is_closed.is_set():
                if not self._use.is_complete:
                    self._use.sample()
                for source, event in waiting.poll(_SAMPLE_SECONDS * 1000):
                    if source == self._door.fileno():
                        for listener in self._admit():
                            waiting.register(listener, select.POLLIN)
                    elif event & select.POLLIN:
                        with suppress(OSError):  # The caller may be killed at any moment.
                            self._answer(source)
                    else:
                        waiting.unregister(source)
                        del self._servers[source]
                        os.close(source)
        finally:
            for listener in self._servers:
                os.close(listener)

    def _sample(self) -> None:
        while not self._is_closed.wait(_SAMPLE_SECONDS):
            self._use.sample()

    def _admit(self) -> list[int]:
        with suppress(OSError, psutil.Error), self._door.accept()[0] as peer:
            process, user, _ = struct.unpack("3i", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            if user == os.geteuid():
                keeper = psutil.Process(process).ppid()
                state, listeners, _, _ = socket.recv_fds(peer, _LONGEST_PATH, 1)
                server = _WatchedServer(keeper, copy_folder_of(Path(os.fsdecode(state))))
                self._servers |= dict.fromkeys(listeners, server)
                self._use.is_complete &= bool(listeners)
                return listeners
        return []

    def _answer(self, listener: int) -> None:
        notice, may_go_on = bytearray(_NOTICE.size), True
        fcntl.ioctl(listener, _RECEIVE, notice)
        key, thread, _, number, _, _, *arguments = _NOTICE.unpack(notice)
        try:
            may_go_on = self._note(_Caller(thread, arguments), number, self._servers[listener])
        except PermissionError:  # It has become a user whose memory we may not read.
            self._use.is_complete = False
        finally:
            verdict = (0, _GO_ON) if may_go_on else (-errno.EROFS, 0)
            fcntl.ioctl(listener, _SEND, bytearray(struct.pack("QqiI", key, 0, *verdict)))

    def _note(self, caller: "_Caller", number: int, server: _WatchedServer) -> bool:
        assert launcher.PROCESSOR
        if not (call := launcher.PROCESSOR.calls.get(number)):
            if address := caller.address():
                self._use.note_connection(address, server.keeper)
            return True
        flags = 0 if call.flags is None else caller.arguments[call.flags]
        if number == launcher.OPEN_AT_2:
            flags = int.from_bytes(caller.read(2, 8), sys.byteorder)
            if not flags & launcher.WRITING:
                return True
        self._use.note_output(caller.thread)
        paths = (caller.path(*each, follows_link=bool(flags)) for each in call.paths)
        return all(self._use.note_write(path, flags, server.copy) for path in paths)


@dataclass(frozen=True)
class _Caller:
    """A thread that waits in a system call."""

    thread: int
    arguments: list[int]

    def read(self, argument: int, size: int) -> bytes:
        memory = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, self.arguments[argument] % 2**56)
        finally:
            os.close(memory)

    def path(self, folder: int | None, name: int, *, follows_link: bool) -> Path:
        handle = _CURRENT_FOLDER if folder is None else self._integer(folder)
        path = self._within(handle, self.read(name, _LONGEST_PATH))
        if path.is_relative_to("/dev") or path.is_relative_to("/proc/self"):  # These would lead to our own.
            return path
        return (
            Path(os.path.realpath(path)) if follows_link else Path(os.path.realpath(path.parent), path.name)
        )

    def address(self) -> tuple[str, int] | None:
        """Where it connects to, if by a stream. A Unix socket has the port 0."""
        kind = os.getxattr(f"/proc/{self.thread}/fd/{self._integer(0)}", "system.sockprotoname")
        data = self.read(1, min(self.arguments[2] % 2**32, 128)).ljust(28, b"\0")
        family, port = int.from_bytes(data[:2], sys.byteorder), int.from_bytes(data[2:4])
        if family == socket.AF_UNIX:
            return (os.path.realpath(self._within(_CURRENT_FOLDER, data[2:])), 0) if data[2] else None
        if b"TCP" not in kind or not port:
            return None
        if family == socket.AF_INET6:
            return str((host := IPv6Address(data[8:24])).ipv4_mapped or host), port
        return socket.inet_ntoa(data[4:8]), port

    def _integer(self, argument: int) -> int:
        return (self.arguments[argument] + 2**31) % 2**32 - 2**31

    def _within(self, handle: int, name: bytes) -> Path:
        folder = "cwd" if handle == _CURRENT_FOLDER else f"fd/{handle}"
        return Path(f"/proc/{self.thread}/{folder}", os.fsdecode(name.partition(b"\0")[0]))


def _can_report(file: SiteFile) -> bool:
    version = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    return bool(launcher.PROCESSOR) and version >= (5, 8) and not file.needs_privileges
