"""What to put in a form's fields: markers wherever they fit, and other values where the source objects."""

import re
import secrets
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import Random

from foreclick.core.text import words
from foreclick.exploration.field_patterns import fits_pattern
from foreclick.exploration.values import FieldDescription, values_for
from foreclick.mirror.capture.forms import is_command
from foreclick.mirror.capture.offers import LINES
from foreclick.mirror.markers import MARKER, make_marker, markers_in, with_new_markers
from foreclick.safety.words import is_removing, is_search
from foreclick.sites.mirror.documents import Element, choices_of, type_of, value_of

_NO_CHOICE = ("", "-1", "0", "__None", "None")
_UNSPACED = re.compile(
    r"user ?name|\blogin|nick|slug|identifier|alias|handle|\btags?\b|\bkey\b|\bcode\b|local"
)
_AGAIN = re.compile(r"confirm|again|repeat|retype|verif")
_NOT_PROSE = re.compile(
    r"\b(?:id|ids|parent|date|due|time|hours|path|dir\w*|file|template|cc|bcc|to|captcha)\b"
)
_PARENT = re.compile(r"project|parent|queue|domain|workspace|board|forum|folder")
_MOST_EXTRAS = 8


def key_of(control: Element) -> str:
    """Return what a field is known by from one loading of its page to the next."""
    named = (control.get(each) for each in ("name", "id", "aria-label", "placeholder"))
    return str(next(filter(None, named), control.tag))


def kind_of(control: Element) -> str:
    return type_of(control) if control.tag in ("input", "select", "textarea") else "textarea"


def held_by(control: Element) -> str:
    if control.tag == "select":
        chosen = control.xpath(".//option[@selected]") or control.xpath("self::*[not(@multiple)]//option")
        return value_of(chosen[0]) if chosen else ""
    return str(control.get("value", "") if control.tag == "input" else control.text_content()).strip()


@dataclass
class ValueChooser:
    """Chooses the values for one kind of form, and learns from each refusal.

    A first submission fills what is needed. One that `is_thorough` fills and changes the rest too.
    """

    is_thorough: bool = False
    is_new: bool = True  # What the fields hold are only defaults.
    markers: Collection[str] = ()  # A text with one of these is ours to replace.
    replaces_any: bool = False
    confirms_with: str = ""  # A form that deletes may ask for the record's name.
    _refusals: dict[str, str] = field(default_factory=dict)
    _refused: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    _dropped: set[str] = field(default_factory=set)
    _fills_all: bool = False
    _last: dict[str, str] = field(default_factory=dict)
    _extras: set[str] = field(default_factory=set)
    _labels: dict[str, str] = field(default_factory=dict)

    def again(self, *, is_thorough: bool) -> "ValueChooser":
        """Return one that begins as this one ended."""
        refused = defaultdict(list, {name: list(each) for name, each in self._refused.items()})
        return replace(self, is_thorough=is_thorough, _refused=refused, _refusals=dict(self._refusals))

    def values(self, controls: Sequence[Element], labels: Mapping[Element, str]) -> dict[Element, str]:
        """Return the value for each field that gets one. `labels` has the fields that are shown."""
        values: dict[Element, str] = {}
        self._extras, password = set(), f"Aa1!{secrets.token_hex(8)}7"
        lines = [e for e in controls if e in labels and kind_of(e) in LINES and not is_search(labels[e])]
        # A record's name may be fixed, so that an edit has only blank fields to fill.
        has_text = any(kind_of(e) == "textarea" or self._is_ours(e) for e in controls if e in labels)
        for control in controls:
            key, kind, label = key_of(control), kind_of(control), labels.get(control, "")
            self._labels[key] = label
            is_needed = _is_required(control, label) or key in self._refusals or self._fills_all
            if key in self._dropped or control.get("readonly") is not None or kind == "file":
                continue
            if kind in ("select", "radio", "checkbox"):
                group = [each for each in controls if key_of(each) == key and kind_of(each) == kind]
                if control is group[0] and (control in labels or is_needed or kind == "radio"):
                    values |= self._choice(group, is_needed)
            elif control not in labels:
                continue
            elif kind == "password":
                values |= {control: password} if self.is_new or (is_needed and self.markers) else {}
            elif values and _AGAIN.search(f"{key} {label}".lower()):
                values[control] = list(values.values())[-1]
            elif text := self._text(control, label, is_needed, control in lines[:1], has_text):
                values[control] = text
        self._last = {key_of(control): value for control, value in values.items()}
        return values

    def give_way(self, refusals: Sequence[tuple[str, str]]) -> bool:
        """Take note of each field that was refused, if that is known, and why. False if nothing is left."""
        objections = {key: text for key, text in refusals if key}
        for text in (text for key, text in refusals if not key):
            said = set(words(text))
            quoted = (k for k, value in self._last.items() if markers_in(value) & markers_in(text))
            named = (k for k, label in self._labels.items() if _is_named(label, said) or _is_named(k, said))
            objections |= dict.fromkeys(list(quoted) or named, text)
        if self.is_thorough and not objections.keys() & self._extras:
            self.is_thorough = False
        elif objections:
            self._dropped |= objections.keys() & self._extras
            self._refuse(objections)
        elif not self._refusals:
            texts = (key for key, value in self._last.items() if len(markers_in(value)) > 1)
            self._refuse(dict.fromkeys(texts, " ".join(text for _, text in refusals)) or {"": ""})
        elif not self._fills_all:
            self._fills_all = True
        else:
            return False
        return True

    def _refuse(self, objections: Mapping[str, str]) -> None:
        self._refusals |= objections
        for key in objections.keys() & self._last.keys():
            self._refused[key].append(_shape(self._last[key]))

    def _is_extra(self, key: str) -> bool:
        if is_wanted := self.is_thorough and len(self._extras) < _MOST_EXTRAS:
            self._extras.add(key)
        return is_wanted

    def _choice(self, group: Sequence[Element], is_needed: bool) -> dict[Element, str]:
        """The choice after the present one is the least likely to hide the record."""
        key, kind, choices = key_of(group[0]), kind_of(group[0]), choices_of(group)
        ticked = (each.get("value", "on") for each in group if each.get("checked") is not None)
        now = held_by(group[0]) if kind == "select" else next(ticked, "")
        order = list(choices)
        at = order.index(now) + 1 if now in order else 0
        others = [
            value
            for value in (*order[at:], *order[:at])
            if value not in (now, *_NO_CHOICE, *self._refused[key]) and choices[value][:1].isalnum()
            if not (is_command(key, value, choices[value]) or is_removing(key))
        ]
        is_open = now in _NO_CHOICE and is_needed
        if kind == "checkbox":
            is_wanted = not now and (
                _is_required(group[0], "") or key in self._refusals or (is_needed and len(group) > 1)
            )
        else:
            is_single = group[0].get("multiple") is None
            is_single &= self.is_new or not _PARENT.search(key.lower())  # It would move the record elsewhere.
            is_wanted = is_open or key in self._refusals or bool(others and is_single and self._is_extra(key))
        if not (is_wanted and others):
            return {}
        return {next((each for each in group if each.get("value", "on") == others[0]), group[0]): others[0]}

    def _is_ours(self, control: Element) -> bool:
        return control.get("readonly") is None and not markers_in(held_by(control)).isdisjoint(self.markers)

    def _text(self, control: Element, label: str, is_needed: bool, is_first: bool, has_text: bool) -> str:
        key, kind, now = key_of(control), kind_of(control), held_by(control)
        if self.confirms_with and not now and kind == "text" and key not in self._refusals:
            return self.confirms_with
        described = FieldDescription(kind, label, dict(control.attrib))
        is_ours = self._is_ours(control) or (self.is_new and kind == "textarea")
        may_replace = self.replaces_any and "@" not in now and (kind == "textarea" or is_first)
        if now and not (is_ours or may_replace or key in self._refusals):
            return ""
        accepted = [with_new_markers(now)] * (not self.is_new)  # The source has taken that shape before.
        left = (e for e in (*accepted, *self._candidates(described, self._refusals.get(key, ""))) if e != now)
        value = next((each for each in left if _shape(each) not in self._refused[key]), "")
        is_prose = bool(markers_in(value)) and not any(map(_NOT_PROSE.search, described.names))
        is_main = is_prose and is_first and not (self.markers and has_text)
        if now or is_needed or kind == "textarea" or is_main:
            return value
        return value if is_prose and not is_search(label, key) and self._is_extra(key) else ""

    def _candidates(self, described: FieldDescription, refusal: str) -> list[str]:
        """Two words show what a site makes of a space, and a large number does not turn up by chance."""
        one, two = make_marker(chance := Random()), make_marker(chance)
        usual, attributes = values_for(described, refusal, one), described.attributes
        if usual[0].replace(".", "").isdecimal() and not refusal:
            most = attributes.get("max", "")
            telling = str(137 + 104 * self.is_thorough)
            is_bounded = (most.isdecimal() and int(most) < int(telling)) or len(usual[0]) > 2
            return (
                usual
                if is_bounded or not fits_pattern(attributes.get("pattern", ""), telling)
                else [telling, *usual]
            )
        pair, longest = f"{one.capitalize()} {two}", attributes.get("maxlength", "")
        is_worded = (
            re.fullmatch(r"[\w ,.]+", usual[0]) and one in usual[0].lower() and not usual[0].endswith("id")
        )
        has_room = not (longest.isdecimal() and int(longest) < len(pair)) and "minlength" not in attributes
        is_spaced = not any(map(_UNSPACED.search, described.names)) and not refusal
        fits = is_worded and has_room and is_spaced and fits_pattern(attributes.get("pattern", ""), pair)
        return (
            [pair, *usual]
            if fits
            else sorted(usual, key=lambda each: bool(refusal) and " " in each and each != usual[0])
        )


def _is_required(control: Element, label: str) -> bool:
    marks = control.xpath("@required | @aria-required[. = 'true'] | @class[contains(., 'required')]")
    return bool(marks) or "*" in label or "required" in label.lower()


def _is_named(label: str, said: Collection[str]) -> bool:
    own = [each for each in words(label.replace("_", " ")) if each != "required"]
    return bool(own) and all(each in said for each in own)


def _shape(value: str) -> str:
    return MARKER.sub(lambda found: "Z" if found[0].isupper() else "z", value)
