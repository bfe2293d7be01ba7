"""An OpenAPI document as one page, which needs no script and no network."""

import json
from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader

Schema = Mapping[str, Any]

_BOUNDS = {"maxLength": "characters", "maxItems": "items"}


def openapi_page(document: Schema) -> str:
    pages = Environment(loader=PackageLoader("foreclick.reports"), autoescape=True, trim_blocks=True)
    schemas = document["components"]["schemas"]

    def forms(content: Schema) -> dict[str, Schema]:
        """A body's schema, and those within it."""
        names = [_name(content["application/json"]["schema"])]
        for name in names:
            names += [inner for each in schemas[name]["properties"].values() if (inner := _name(each))]
        return {name: schemas[name] for name in names}

    pages.globals.update(
        forms=forms, kind=_kind, bound=_bound, as_json=lambda body: json.dumps(body, indent=2)
    )
    return pages.get_template("api.html").render(document=document)


def _name(schema: Schema) -> str:
    if inner := schema.get("items") or next(iter(schema.get("anyOf", ())), None):
        return _name(inner)
    return str(schema.get("$ref", "")).rpartition("/")[2]


def _kind(schema: Schema) -> str:
    if "anyOf" in schema:
        return " or ".join(map(_kind, schema["anyOf"]))
    return f"list of {_kind(schema['items'])}" if "items" in schema else _name(schema) or str(schema["type"])


def _bound(schema: Schema) -> str:
    return "".join(f"At most {int(schema[key]):,} {unit}." for key, unit in _BOUNDS.items() if key in schema)
