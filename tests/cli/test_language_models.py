"""`predict` on an endpoint, as a user runs it."""

import json
import subprocess
import sys

from support.chat_server import ChatServer, completion


def test_a_stopped_command_resumes_and_a_finished_one_asks_the_model_again(tmp_path):
    queries = ({"goal": goal, "axtree": "[1] link 'Help'", "action": "click('1')"} for goal in "abc")
    (file := tmp_path / "queries.jsonl").write_text("\n".join(map(json.dumps, queries)))

    def predict(cap):
        """The exit status, the lines written, and the requests so far."""
        (tmp_path / "foreclick.toml").write_text(f"[models.world]\nconcurrency = 1\ncap_tokens = {cap}")
        command = ["-m", "foreclick", "predict", "prompted", "--model", "m", "--base-url", server.url]
        with file.open() as lines:
            done = subprocess.run([sys.executable, *command], cwd=tmp_path, stdin=lines, capture_output=True)
        assert b"Traceback" not in done.stderr
        return done.returncode, done.stdout.count(b"It opens."), len(server.requests)

    with ChatServer([completion("It opens.", tokens=(200, 10))]) as server:
        assert [predict(100), predict(10**6), predict(10**6)] == [(1, 1, 1), (0, 3, 3), (0, 3, 6)]
