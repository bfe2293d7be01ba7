"""The staff at work: each page is drafted, edited and published, which leaves its revisions and history."""

from collections.abc import Sequence
from datetime import timedelta
from random import Random
from typing import Any

import time_machine

from foreclick.sites.catalogue import EPOCH

PARAGRAPH_BREAK = "\r\n\r\n"  # As a browser sends it, so that saving a form changes nothing by itself.


class Newsroom:
    def __init__(self, moderators: Sequence[Any], chance: Random) -> None:
        self._moderators, self._chance = moderators, chance
        self._now = EPOCH

    def open_section(self, parent: Any, page: Any) -> Any:
        self._now = EPOCH - timedelta(days=600)
        page.owner = self._moderators[0]
        self._create(parent, page)
        self._save(page, page.owner, publish=True)
        return page

    def run_story(self, section: Any, page: Any, *, publish: bool, at_most_days_ago: int = 500) -> None:
        self._now = EPOCH - timedelta(days=self._chance.randrange(16, at_most_days_ago if publish else 40))
        first, second = self._chance.sample(self._moderators, 2)
        body, page.body = page.body, page.body.partition(PARAGRAPH_BREAK)[0]
        self._create(section, page)
        self._save(page, page.owner)
        self._save(page, first, publish=publish, body=body)
        if publish and self._chance.random() < 0.35:
            self._save(page, second, publish=True, search_description=page.summary)
        if publish and self._chance.random() < 0.1:
            self._save(page, page.owner, seo_title=f"{page.title} | Northlight Journal")

    def _create(self, parent: Any, page: Any) -> None:
        page.live = False
        with time_machine.travel(self._now, tick=False):
            parent.add_child(instance=page)

    def _save(self, page: Any, user: Any, *, publish: bool = False, **edits: str) -> None:
        self._now += timedelta(days=self._chance.randint(1, 3), minutes=self._chance.randint(0, 120))
        for field, value in edits.items():
            setattr(page, field, value)
        with time_machine.travel(self._now, tick=False):
            revision = page.save_revision(user, log_action=True, clean=False)
            if publish:
                revision.publish(user, skip_permission_checks=True)
                page.refresh_from_db()
