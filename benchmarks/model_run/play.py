"""Play one episode from a shell.

play TICKET start          shows the tools, and opens the task
play TICKET TOOL 'JSON'    calls a tool; with - in place of the JSON, that is read from standard input
"""

import json
import os
import socket
import sys


def main():
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    ticket, tool, *given = sys.argv[1:]
    arguments = sys.stdin.read() if given == ["-"] else "".join(given)
    os.chdir(os.path.dirname(os.path.abspath(__file__)))  # noqa: PTH100, PTH120  A socket's path must be short.
    with socket.socket(socket.AF_UNIX) as link:
        try:
            link.connect("socket")
            link.sendall(json.dumps([ticket, tool, arguments]).encode() + b"\n")
            text, failed = json.load(link.makefile("rb"))
        except (OSError, ValueError):
            sys.exit("The run's server did not answer. Tell whoever gave you the ticket.")
    sys.stdout.buffer.write(text.encode(errors="replace") + b"\n")
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
