"""What the account's pages and the dashboard's both do."""

import random
from datetime import date
from decimal import Decimal
from typing import Any

from django.utils import timezone

from foreclick.arena.shop.app.store.models import OutgoingMail


def euros(amount: Decimal | int) -> str:
    return f"€{amount:,.2f}"


def mail(user: Any, subject: str) -> None:
    OutgoingMail.objects.create(recipient=user.email, subject=subject)


def new_code(chance: Any = random) -> str:
    """`random` is seeded for each request."""
    return "".join(chance.choices("ABCDEFGHJKLMNPQRSTUVWXYZ23456789", k=10))


def in_a_year() -> date:
    today: date = timezone.localdate()
    return today.replace(year=today.year + 1)
