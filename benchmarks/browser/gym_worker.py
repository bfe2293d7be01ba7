"""BrowserGym's side of the benchmark. It runs in its own environment, and answers line by line."""

import json
import logging
import sys

from browsergym.core.env import BrowserEnv
from browsergym.core.task import AbstractBrowserTask
from browsergym.utils.obs import flatten_axtree_to_str


class Visit(AbstractBrowserTask):
    """A page and nothing to check. Untuned, it has the `slow_mo` of BrowserGym's MiniWoB tasks."""

    def __init__(self, seed, url):
        super().__init__(seed)
        self.url, self.slow_mo = url, 100

    def setup(self, page):
        page.goto(self.url)
        return "", {}

    def validate(self, page, chat_messages):
        return 0, False, "", {}


def main(url, tuned):
    logging.disable(logging.WARNING)
    settings = {"slow_mo": 0, "pre_observation_delay": 0} if tuned else {}
    environment = BrowserEnv(Visit, {"url": url}, timeout=60_000, **settings)
    try:
        for line in sys.stdin:
            action = json.loads(line)
            seen = (environment.step(action) if action else environment.reset(seed=0))[0]
            print(
                json.dumps([flatten_axtree_to_str(seen["axtree_object"]), seen["last_action_error"]]),
                flush=True,
            )
    finally:
        environment.close()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2] == "tuned")
