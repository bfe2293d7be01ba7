"""Changing every text inside a value, whatever its type."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

from pydantic import BaseModel

from foreclick.core.actions import Action

Item = TypeVar("Item")
Change = Callable[[str, str], str]


def map_texts(value: Item, change: Change, field: str = "") -> Item:
    """Apply `change(text, name of its field)` through dataclasses, records, actions and containers.

    Keys, element ids and a record's fixed choices stay. A part with no change is returned itself.
    """
    return cast(Item, _mapped(value, change, field))


def _mapped(value: Any, change: Change, field: str) -> Any:
    if isinstance(value, str):
        return value if not value or (text := change(value, field)) == value else text
    if isinstance(value, Action):
        new = _changes({k: v for k, v in value.arguments if not _is_element_id(k, v)}, change)
        return Action(value.name, tuple((k, new.get(k, v)) for k, v in value.arguments)) if new else value
    if isinstance(value, BaseModel):
        new = _changes({name: getattr(value, name) for name in _free_fields(type(value))}, change)
        return value.model_copy(update=new) if new else value
    if is_dataclass(value) and not isinstance(value, type):
        new = _changes({each.name: getattr(value, each.name) for each in fields(value) if each.init}, change)
        return replace(value, **new) if new else value
    if isinstance(value, Mapping):
        new = _changes(value, change)
        return {**value, **new} if new else value
    if hasattr(value, "_asdict"):
        new = _changes(value._asdict(), change)
        return value._replace(**new) if new else value
    if isinstance(value, tuple | list | set | frozenset):
        items = [_mapped(item, change, field) for item in value]
        return value if all(a is b for a, b in zip(items, value, strict=True)) else type(value)(items)
    return value


def _changes(parts: Mapping[Any, Any], change: Change) -> dict[Any, Any]:
    return {name: new for name, old in parts.items() if (new := _mapped(old, change, str(name))) is not old}


def _is_element_id(parameter: str, value: object) -> bool:
    return parameter.endswith("bid") and str(value).replace("-", "").replace("_", "").isalnum()


@cache
def _free_fields(record: type[BaseModel]) -> list[str]:
    return [
        name
        for name, field in record.model_fields.items()
        if Literal not in map(get_origin, (field.annotation, *get_args(field.annotation)))
    ]
