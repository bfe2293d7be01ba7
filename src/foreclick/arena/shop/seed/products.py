"""The shop's products, their stock, and a picture of each kind in each colour."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import product as combinations
from pathlib import Path
from random import Random
from typing import Any

from django.utils.text import slugify
from oscar.apps.catalogue import models as catalogue
from oscar.apps.partner.models import Partner, StockAlert, StockRecord
from PIL import Image, ImageColor, ImageDraw

from foreclick.arena.shop.seed.gear import GEAR, KINDS, Kind, days_ago, insert

_OF_A_KIND = 22
_LOW_STOCK = 5
_WEIGHT = "Weight (g)"
# As the dashboard saves it, so that saving an untouched form changes nothing. Hence the <p> tags too.
_NO_META = {"meta_description": ""}
_SCALE, _SMOOTHING = 6, 2


@dataclass(frozen=True)
class Ware:
    kind: Kind
    product: catalogue.Product
    stock: StockRecord


@dataclass(frozen=True)
class _Shelf:
    """Where the products of one kind belong."""

    kind: Kind
    category: catalogue.Category
    product_class: catalogue.ProductClass
    attributes: dict[str, catalogue.ProductAttribute]


def add_products(chance: Random) -> list[Ware]:
    suppliers = [Partner.objects.create(name=name) for name in GEAR["suppliers"]]
    names = list(combinations(GEAR["brands"], GEAR["models"]))
    plan = [(shelf, *name) for shelf in _shelves() for name in chance.sample(names, _OF_A_KIND)]
    chance.shuffle(plan)
    wares, rows = [], list[Any]()
    for number, (shelf, brand, model) in enumerate(plan, 1):
        facts = _facts(chance, shelf.kind, brand)
        product = _product(chance, number, f"{brand} {model} {shelf.kind.name}", shelf, facts)
        supplier = suppliers[GEAR["brands"].index(brand) % len(suppliers)]
        wares.append(ware := Ware(shelf.kind, product, _stock(chance, product, shelf.kind, supplier)))
        rows += [product, ware.stock, *_details(product, shelf, facts)]
        if ware.stock.is_below_threshold:
            noticed = days_ago(chance, 1, 30)
            rows.append(StockAlert(stockrecord=ware.stock, threshold=_LOW_STOCK, date_created=noticed))
    insert(rows)
    return wares


def _shelves() -> Iterator[_Shelf]:
    for name, description in GEAR["departments"].items():
        kinds = [kind for kind in KINDS if kind.department == name]
        department = catalogue.Category.add_root(name=name, description=f"<p>{description}</p>", **_NO_META)
        product_class = catalogue.ProductClass.objects.create(name=name)
        labels = dict.fromkeys(["Brand", "Colour", "Material", _WEIGHT, *(kind.measure for kind in kinds)])
        attributes = {label: _attribute(product_class, label) for label in labels}
        for kind in kinds:
            category = department.add_child(name=kind.category, **_NO_META)
            yield _Shelf(kind, category, product_class, attributes)


def _attribute(product_class: catalogue.ProductClass, name: str) -> catalogue.ProductAttribute:
    code = slugify(name).replace("-", "_")
    return product_class.attributes.create(
        name=name, code=code, type="integer" if name == _WEIGHT else "text"
    )


def _facts(chance: Random, kind: Kind, brand: str) -> dict[str, Any]:
    return {
        "Brand": brand,
        "Colour": chance.choice(list(GEAR["colours"])),
        "Material": chance.choice(kind.materials),
        _WEIGHT: chance.randint(*kind.grams),
        kind.measure: chance.choice(kind.sizes),
    }


def _product(chance: Random, number: int, title: str, shelf: _Shelf, facts: dict[str, Any]) -> Any:
    made = f"Made for {chance.choice(GEAR['uses'])}, in {facts['Colour'].lower()}."
    added = days_ago(chance, 560, 880)
    return catalogue.Product(
        id=number,
        title=title,
        slug=slugify(title),
        upc=f"6430{number:04}{chance.randrange(10_000):04}",
        description=f"<p>{made} {' '.join(chance.sample(shelf.kind.features, 2))}</p>",
        product_class=shelf.product_class,
        date_created=added,
        date_updated=added,
        **_NO_META,
    )


def _stock(chance: Random, product: catalogue.Product, kind: Kind, supplier: Partner) -> StockRecord:
    return StockRecord(
        id=product.id,
        product=product,
        partner=supplier,
        partner_sku=f"{kind.department[:3].upper()}-{product.id:04}",
        price=chance.randint(*kind.prices) + Decimal(chance.choice(("0.50", "0.90", "0.95"))),
        num_in_stock=0 if chance.random() < 0.07 else chance.randint(2, 80),
        num_allocated=0,
        low_stock_threshold=_LOW_STOCK,
    )


def _details(product: catalogue.Product, shelf: _Shelf, facts: dict[str, Any]) -> Iterator[Any]:
    yield catalogue.ProductCategory(product=product, category=shelf.category)
    yield catalogue.ProductImage(product=product, original=_picture_name(shelf.kind, facts["Colour"]))
    for name, value in facts.items():
        attribute = shelf.attributes[name]
        cell = {f"value_{attribute.type}": value}
        yield catalogue.ProductAttributeValue(product=product, attribute=attribute, **cell)


def _picture_name(kind: Kind, colour: str) -> str:
    return f"products/{slugify(kind.name)}-{colour.lower()}.jpg"


def draw_pictures(media: Path) -> None:
    (media / "products").mkdir()
    for kind in KINDS:
        for colour, code in GEAR["colours"].items():
            _picture(kind, code).save(media / _picture_name(kind, colour), quality=85)


def _picture(kind: Kind, colour: str) -> Image.Image:
    inks = {
        "main": colour,
        "shade": _mixed(colour, 0, 0.25),
        "light": _mixed(colour, 255, 0.65),
        "dark": "#2f3438",
        "flame": "#ffd966",
    }
    image = Image.new("RGB", (100 * _SCALE, 100 * _SCALE), "#f4f2ed")
    pen = ImageDraw.Draw(image)
    for tool, ink, *corners in map(str.split, kind.picture):
        points = [int(number) * _SCALE for corner in corners for number in corner.split(",")]
        if tool == "line":
            pen.line(points, inks[ink], width=3 * _SCALE, joint="curve")
        elif tool == "box":
            pen.rounded_rectangle(points, 4 * _SCALE, inks[ink])
        else:
            getattr(pen, tool)(points, inks[ink])
    return image.reduce(_SMOOTHING)


def _mixed(colour: str, grey: int, share: float) -> str:
    return "#" + bytes(round(part + (grey - part) * share) for part in ImageColor.getrgb(colour)).hex()
