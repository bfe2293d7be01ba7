"""The shop's customers and staff, with their addresses and wish lists."""

from collections.abc import Sequence
from random import Random

from django.contrib.auth.models import User
from oscar.apps.address.models import Country, UserAddress
from oscar.apps.customer.models import ProductAlert

from foreclick.arena import company
from foreclick.arena.shop.app.settings import MANAGER
from foreclick.arena.shop.seed.gear import TRADE, days_ago, insert
from foreclick.arena.shop.seed.products import Ware

_NO_PASSWORD = "!"  # So nobody can confirm the deletion of the account that is signed in.


def add_people(chance: Random) -> list[UserAddress]:
    """Returns every customer's addresses."""
    insert(
        Country(iso_3166_1_a2=code, name=name, printable_name=name, is_shipping_country=True)
        for code, name in TRADE["countries"].items()
    )
    shopper = _user(chance, company.USER)
    _user(chance, MANAGER, is_staff=True, is_superuser=True)
    own = [_address(shopper, place, place is TRADE["address_book"][0]) for place in TRADE["address_book"]]
    return own + [_address(_user(chance, person), _place(chance), True) for person in company.CUSTOMERS]


def add_wishes(chance: Random, wares: Sequence[Ware], addresses: Sequence[UserAddress]) -> None:
    shopper = User.objects.get(username=company.USER.username)
    for name, kinds in TRADE["wish_lists"].items():
        key = chance.randbytes(3).hex()
        wishes = shopper.wishlists.create(name=name, date_created=days_ago(chance, 20, 200))
        wishes.key = key  # Oscar gives each new list a random key, and pages show it.
        wishes.save()
        for kind in kinds:
            wishes.add(chance.choice([ware.product for ware in wares if ware.kind.name == kind]))
    sold_out = [ware.product for ware in wares if not ware.stock.num_in_stock]
    others = [address.user for address in addresses if address.user != shopper]
    insert(
        ProductAlert(
            product=chance.choice(sold_out),
            user=user,
            status=ProductAlert.ACTIVE,
            date_created=days_ago(chance, 1, 30),
        )
        for user in chance.sample(others, 12)
    )


def _user(chance: Random, person: company.Person, **rights: bool) -> User:
    return User.objects.create(
        username=person.username,
        first_name=person.first,
        last_name=person.last,
        email=person.email,
        password=_NO_PASSWORD,
        date_joined=days_ago(chance, 560, 880),
        **rights,
    )


def _place(chance: Random) -> list[str]:
    town = chance.choice(TRADE["towns"])
    street = f"{chance.choice(town['streets'])} {chance.randint(1, 60)}"
    return [street, town["postcode"], town["city"], town["country"]]


def _address(user: User, place: Sequence[str], is_default: bool) -> UserAddress:
    street, postcode, city, country = place
    return user.addresses.create(
        first_name=user.first_name,
        last_name=user.last_name,
        line1=street,
        line4=city,
        postcode=postcode,
        country_id=country,
        is_default_for_shipping=is_default,
        is_default_for_billing=is_default,
    )
