"""A server on loopback that answers from threads of its own, and costs nothing while it is idle."""

import socket
import threading
from contextlib import suppress
from http.server import ThreadingHTTPServer


class ThreadedServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)

    def start(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def stop(self):
        with suppress(OSError):  # On Linux this wakes the loop. Elsewhere it wakes within half a second.
            self.socket.shutdown(socket.SHUT_RDWR)
        self.shutdown()
        self.server_close()
