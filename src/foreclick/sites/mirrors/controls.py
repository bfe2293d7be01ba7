"""The fields of a form in a tree."""

from foreclick.sites.mirrors.documents import Element, text_of, writable
from foreclick.sites.mirrors.templates import Values

BUTTONS = frozenset({"submit", "image", "button", "reset"})
TICKED = frozenset({"checkbox", "radio"})


def controls_of(form: Element) -> list[Element]:
    return [e for e in form.iter("input", "select", "textarea", "button") if e.get("disabled") is None]


def type_of(control: Element) -> str:
    usual = {"input": "text", "button": "submit"}
    return str(control.get("type", usual[control.tag]).lower() if control.tag in usual else control.tag)


def value_of(option: Element) -> str:
    return str(option.get("value", text_of(option)))


def values_in(form: Element) -> dict[str, str]:
    """What it would send as it stands, without a button. Of several values for a name, the last."""
    values: dict[str, str] = {}
    for control in controls_of(form):
        name, kind = control.get("name"), type_of(control)
        if not name or kind in BUTTONS or kind == "file":
            continue
        if kind == "select":
            options = list(control.iter("option"))
            default = options[: control.get("multiple") is None]
            chosen = [each for each in options if each.get("selected") is not None] or default
            values.update((name, value_of(each)) for each in chosen)
        elif kind == "textarea":
            values[name] = (control.text or "").removeprefix("\r").removeprefix("\n")
        elif kind not in TICKED or control.get("checked") is not None:
            values[name] = control.get("value", "on" if kind in TICKED else "")
    return values


def fill_in(holder: Element, values: Values) -> None:
    for control in controls_of(holder):
        if (value := values.get(control.get("name", ""))) is None:
            continue
        if (kind := type_of(control)) == "select":
            for option in control.iter("option"):
                _flag(option, "selected", value_of(option) == value)
        elif kind in TICKED:
            _flag(control, "checked", control.get("value", "on") == value)
        elif kind == "textarea":
            control.text = writable(value)
        elif kind not in BUTTONS:
            control.set("value", writable(value))


def _flag(element: Element, name: str, is_on: bool) -> None:
    element.attrib.pop(name, None)
    if is_on:
        element.set(name, name)
