from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from random import Random
from typing import Any

from foreclick.sites.catalogue import EPOCH


def insert(rows: Iterable[Any]) -> None:
    """In bulk, a model at a time. A row must come after those that it points to."""
    by_model = defaultdict(list)
    for row in rows:
        by_model[type(row)].append(row)
    for model, batch in by_model.items():
        model._default_manager.bulk_create(batch)


def days_ago(chance: Random, least: int, most: int) -> datetime:
    return EPOCH - timedelta(days=chance.randint(least, most), minutes=chance.randint(-720, 120))
