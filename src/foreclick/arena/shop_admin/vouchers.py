"""Issuing a voucher."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import cycle

from foreclick.arena.screen import Screen, stop
from foreclick.arena.shop_admin.steps import SITE, choose, open_section
from foreclick.arena.templates import Case, Content, Template
from foreclick.core.checks import Contains, Database, Rows

_OCCASIONS = (
    "Scout camp", "Paddling club", "Student week", "Book fair", "Newsletter", "Trail volunteers", "Open day",
    "Photo contest", "Orienteering relay", "Repair evening", "Ski club", "Berry festival", "Night hike",
    "Climbing gym", "Birders",
)  # fmt: skip
# In a goal's words: as it is stored, and as the form puts it.
_USAGES = {
    "once by one customer": ("Single use", "Can be used once by one customer"),
    "once per customer": ("Once per customer", "Can only be used once per customer"),
}
_RUNNING_OFFERS = """
SELECT id, name FROM offer_conditionaloffer WHERE offer_type = 'Voucher' AND end_datetime > '2025-06-25'"""


def _voucher_cases(content: Content) -> Iterator[Case]:
    offers = content.shuffled("shop", _RUNNING_OFFERS)
    for name, usage, offer in zip(_OCCASIONS, cycle(_USAGES), cycle(offers)):
        code = f"{name.split()[0].upper()}{content.chance.randint(10, 99)}"
        end = f"{date(2025, 6, 10) + timedelta(days=content.chance.randrange(15))} 18:00"
        where = {
            "name": name,
            "code": code,
            "usage": _USAGES[usage][0],
            "end_datetime": Contains(contains=end),
        }
        issued = Rows(table="voucher_voucher", change="insert", where=where)
        linked = Rows(
            table="voucher_voucher_offers", change="insert", where={"conditionaloffer_id": offer["id"]}
        )
        values = {"name": name, "code": code, "usage": usage, "end": end, "offer": offer["name"]}
        yield Case(values, [Database(rows=issued), Database(rows=linked)])


def _issue(screen: Screen, name: str, code: str, usage: str, end: str, offer: str) -> str:
    if not (screen.notes.get("is_missing") and screen.find("heading", "Create voucher")):
        if action := open_section(screen, "Vouchers"):
            return action
        screen.notes["is_missing"] = True
        return stop() if screen.find("cell", code) else screen.get("link", "Create new voucher").click()
    usages, offers = screen.all("combobox")
    return (
        screen.fill_in({"Name *": name, "Code *": code, "End datetime *": f"{end}:00"})
        or choose(usages, _USAGES[usage][1])
        or choose(offers, offer)
        or screen.get("button", "Save").click()
    )


TEMPLATES = (
    Template(
        name="shop-admin.new-voucher",
        start=SITE,
        kind="change",
        skill="create",
        difficulty="hard",
        goals=(
            'Create a voucher named "{name}" with the code {code} for the offer "{offer}". '
            "It ends at {end} and can be used {usage}.",
            'Issue the voucher code {code}, called "{name}", valid until {end} and usable {usage}. '
            'It should give the offer "{offer}".',
        ),
        needs=("the form for a new voucher",),
        sources=("voucher-form",),
        cases=_voucher_cases,
        solve=_issue,
        held_out=True,
    ),
)
