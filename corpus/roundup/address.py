"""A tracker extension that takes the tracker's address from the environment."""

import os


def init(tracker) -> None:
    tracker.config.TRACKER_WEB = os.environ["TRACKER_WEB"]
