"""The made-up company that all the sites belong to, and its people."""

from random import Random
from typing import NamedTuple

COMPANY = "Northlight Outfitters"  # It sells outdoor gear from Helsinki, and makes an app called Trailhead.


class Person(NamedTuple):
    first: str
    last: str

    @property
    def name(self) -> str:
        return f"{self.first} {self.last}"

    @property
    def username(self) -> str:
        return f"{self.first[0]}{self.last}".lower()

    @property
    def email(self) -> str:
        return f"{self.first}.{self.last}@example.com".lower()


_FIRST = """
Aino Amara Anders Bianca Callum Dagny Diego Eero Elena Farid Freya Goran Hanna Hugo Imani Ines Jonas
Kaisa Kenji Leila Linus Maija Mateo Nadia Niko Olga Oskar Priya Rafael Ronja Samir Sofia Tomas Tuuli Viktor
Wen Yara Yusuf Zofia Zoran"""
_LAST = """Aalto Abara Berg Castillo Dahl Eriksen Farouk Gallo Haddad Heikkinen Ito Jansen Koskinen Kowalski
Laine Lindgren Mensah Moreau Nieminen Novak Okafor Petrov Quinn Rantanen Rossi Salo Sharma Tanaka Ueda Varga
Virtanen Weber Xu Yilmaz Zeller"""


def _people() -> list[Person]:
    everyone = [Person(first, last) for first in _FIRST.split() for last in _LAST.split()]
    Random(0).shuffle(everyone)
    return list({person.username: person for person in everyone}.values())


USER = Person("Robin", "Marsh")  # Whom every site has signed in.
STAFF, CUSTOMERS = _people()[:16], _people()[16:136]
