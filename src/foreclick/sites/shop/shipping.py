from decimal import Decimal

from oscar.apps.shipping.methods import FixedPrice


def _method(code: str, name: str, description: str, charge: str) -> FixedPrice:
    method = FixedPrice(Decimal(charge), Decimal(charge))
    method.code, method.name, method.description = code, name, description
    return method


METHODS = (
    _method("standard", "Standard delivery", "To the door in 3 to 5 working days.", "5.90"),
    _method("express", "Express delivery", "To the door on the next working day.", "14.90"),
    _method("locker", "Parcel locker", "To the nearest locker in 2 to 4 working days.", "3.90"),
)
