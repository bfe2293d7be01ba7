"""A reply as a tree, and its links and forms. JSON and text get elements too, so one rule serves all."""

import json
import re
from collections.abc import Iterable, Iterator
from email.message import Message
from html import escape
from typing import Any, NamedTuple, TypeAlias

from lxml import etree, html

from foreclick.sites.mirror.addresses import address_of
from foreclick.sites.mirror.rules import Values

Element: TypeAlias = html.HtmlElement

HTML = "text/html; charset=utf-8"
_UNSHOWN = frozenset({"script", "style", "template", "noscript"})
_ID_KEYS = frozenset({"id", "pk", "slug", "uuid", "key"})
_CONTROLS = frozenset({"select", "textarea"})
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_OF_A_PAGE = re.compile(rb"<(?:!doctype|html|head|body|title|meta)\b", re.IGNORECASE)
BUTTONS = frozenset({"submit", "image", "button", "reset"})
TICKED = frozenset({"checkbox", "radio"})


class HttpReply(NamedTuple):
    status: int
    type: str = HTML
    body: bytes = b""
    location: str = ""

    @property
    def leads_to(self) -> str:
        """The address that it redirects to. Empty if there is none, or if that leaves the site."""
        return address_of(self.location) if self.location else ""

    @property
    def is_page(self) -> bool:
        return self.status == 200 and "html" in self.type

    @property
    def is_document(self) -> bool:
        return any(each in self.type for each in ("html", "json", "text/plain"))


def tree_of(reply: HttpReply) -> Element:
    if "html" in reply.type:
        header = Message()
        header["Content-Type"] = reply.type
        try:
            parser = html.HTMLParser(encoding=header.get_content_charset(), default_doctype=False)
            return html.document_fromstring(reply.body, parser)
        except (etree.LxmlError, LookupError):
            return html.document_fromstring("<body></body>")
    root, text = html.document_fromstring("<body></body>"), reply.body.decode(errors="replace")
    try:
        root[0].append(_element_for(json.loads(text)))
    except (ValueError, RecursionError):
        root[0].append(_leaf("pre", text))
    return root


def is_fragment(reply: HttpReply) -> bool:
    """Whether it is a piece of markup, which a script puts into a page."""
    return "html" in reply.type and bool(reply.body) and not _OF_A_PAGE.search(reply.body)


def reply_of(root: Element, like: HttpReply) -> HttpReply:
    if is_fragment(like):
        return like._replace(type=HTML, body="".join(map(_inner_markup, root)).encode())
    if "html" in like.type:
        return like._replace(type=HTML, body=html.tostring(root.getroottree(), encoding="unicode").encode())
    data = root.find("body/*")
    text = "" if data is None else (data.text or "") if data.tag == "pre" else json.dumps(_data_of(data))
    return like._replace(body=text.encode())


def markup_of(element: Element) -> str:
    return str(html.tostring(element, encoding="unicode", with_tail=False))


def _inner_markup(element: Element) -> str:
    return escape(element.text or "") + "".join(html.tostring(each, encoding="unicode") for each in element)


def element_from(markup: str) -> Element:
    wrapper = html.fragment_fromstring(writable(markup), create_parent="div")
    return wrapper[0] if len(wrapper) else wrapper


def writable(text: str) -> str:
    return _UNWRITABLE.sub("", text)


def children(element: Element) -> list[Element]:
    return [each for each in element if isinstance(each.tag, str) and each.tag not in _UNSHOWN]


class Chunk(NamedTuple):
    """A run of text, which lxml keeps at the start of an element or after its end."""

    holder: Element
    is_tail: bool

    @property
    def text(self) -> str:
        return (self.holder.tail if self.is_tail else self.holder.text) or ""

    def write(self, text: str) -> None:
        setattr(self.holder, "tail" if self.is_tail else "text", writable(text))


def own_chunks(element: Element) -> list[Chunk]:
    chunks = (Chunk(element, False), *(Chunk(each, True) for each in element))
    return [each for each in chunks if each.text.strip()]


def walk(element: Element) -> Iterator[Element]:
    """Yield the element and all within it, less scripts and what fields hold."""
    waiting = [element]
    while waiting:
        if (current := waiting.pop()).tag not in _CONTROLS:
            yield current
            waiting += reversed(children(current))


def texts_of(element: Element) -> list[str]:
    return [" ".join(chunk.text.split()) for each in walk(element) for chunk in own_chunks(each)]


def text_of(element: Element) -> str:
    return " ".join(element.text_content().split())


def links_in(element: Element, base: str) -> Iterator[tuple[str, Element]]:
    """Where its links and forms lead. A JSON object's `id` or `slug` serves as one."""
    for each in element.iter("a", "form", "json-object"):
        if each.tag == "json-object":
            yield from ((f"id:{key.text}", each) for key in each if key.get("class") in _ID_KEYS)
        elif (link := each.get("href") or each.get("action") or "#")[0] != "#" and (
            to := address_of(link, base)
        ):
            yield to, each


def anchors_in(element: Element, base: str) -> Iterator[tuple[str, Element]]:
    """Only the links that a person can follow."""
    return ((to, each) for to, each in links_in(element, base) if each.tag == "a")


def select(start: Element, xpath: str) -> list[Element]:
    try:
        result = start.xpath(xpath)
    except etree.XPathError:
        return []
    return [each for each in result if etree.iselement(each)] if isinstance(result, list) else []


def action_of(form: Element, page: str) -> str:
    return address_of(form.get("action") or page, page)


def controls_of(form: Element) -> list[Element]:
    return [e for e in form.iter("input", "select", "textarea", "button") if e.get("disabled") is None]


def type_of(control: Element) -> str:
    usual = {"input": "text", "button": "submit"}
    return str(control.get("type", usual[control.tag]).lower() if control.tag in usual else control.tag)


def value_of(option: Element) -> str:
    return str(option.get("value", text_of(option)))


def choices_of(controls: Iterable[Element]) -> dict[str, str]:
    """Return the label of each value that some selects, radio buttons or checkboxes offer."""
    choices: dict[str, str] = {}
    for control in controls:
        choices |= {value_of(each): text_of(each) for each in control.iter("option")}
        if type_of(control) in TICKED:
            labels = _labels_of(control)
            value = control.get("value", "on")
            choices[value] = "".join(map(text_of, labels[:1])).strip(" «»") or value
    return choices


def _labels_of(control: Element) -> list[Element]:
    """One that names it stands near it, and a page may have thousands of others."""
    around = list(control.iterancestors("label"))
    for holder in control.iterancestors() if control.get("id") and not around else ():
        if named := [each for each in holder.iter("label") if each.get("for") == control.get("id")]:
            return named
    return around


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


def _leaf(tag: str, text: str) -> Element:
    leaf = html.Element(tag)
    leaf.text = writable(text)
    return leaf


def _element_for(data: Any) -> Element:
    if not isinstance(data, dict | list):
        return _leaf("json-string", data) if isinstance(data, str) else _leaf("json-value", json.dumps(data))
    holder = html.Element("json-object" if isinstance(data, dict) else "json-array")
    for key, item in data.items() if isinstance(data, dict) else ((None, each) for each in data):
        holder.append(child := _element_for(item))
        if key is not None:
            child.set("class", writable(key))
    return holder


def _data_of(element: Element) -> Any:
    if element.tag == "json-object":
        return {each.get("class", ""): _data_of(each) for each in element}
    if element.tag == "json-array":
        return list(map(_data_of, element))
    try:
        return json.loads(element.text or "") if element.tag == "json-value" else element.text or ""
    except ValueError:
        return element.text or None


def _flag(element: Element, name: str, is_on: bool) -> None:
    element.attrib.pop(name, None)
    if is_on:
        element.set(name, name)
