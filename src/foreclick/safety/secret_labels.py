"""What shows a value to be secret: its field's name or markup, the words before it in a goal, or a login."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from foreclick.core.cache import LINES, cached
from foreclick.core.text import split_camel_case
from foreclick.safety.detectors import looks_random

_PASSWORD = (
    r"pass[ _-]?(?:word|phrase|code)|passwd|pwd|passwort|kennwort|mot de passe|contrase[ñn]a|senha"
    r"|palavra-passe|wachtwoord|has[łl]o|heslo|l[öo]senord|passord|adgangskode|salasana|jelszó|parol[aă]"
    r"|şifre|mật khẩu|kata sandi|парол(?:ь|ем|я)|κωδικός πρόσβασης|كلمة (?:المرور|السر)|סיסמה|पासवर्ड"
)
_UNSPACED_PASSWORD = "密码|密碼|パスワード|暗証番号|비밀번호|รหัสผ่าน"
_CODE = (
    r"(?-i:PIN)(?:[ _-]?(?:code|number))?|cv[vc]2?|csc|t?otp(?:[ _-]?code)?"
    r"|(?:security|verification|authentication|authenticator|one[ _-]?time|2fa|mfa|sms|recovery|backup)"
    r"[ _-]?code|(?:card|cc)[ _-]?(?:number|num|no)|kartennummer|num[ée]ro de (?:carte|tarjeta)"
)
_KEY = r"(?:api|secret|private)[ _-]?key|(?:access|api|auth)[ _-]?token|client[ _-]?secret"
_LABEL = rf"(?:(?<![^\W_])(?:{_PASSWORD}|{_CODE}|{_KEY})(?![^\W\d_])|{_UNSPACED_PASSWORD})"

PASSWORD_LABEL = re.compile(rf"{_PASSWORD}|{_UNSPACED_PASSWORD}", re.IGNORECASE)
SECRET_LABEL = re.compile(_LABEL, re.IGNORECASE)

# "Password hint" and "Email for your password reset" ask for something else.
_ABOUT_A_SECRET = re.compile(
    r"(?<![a-z])(?:hint|search|filter|lifetime|length of|policy|question|template|postal|zip|name|label"
    r"|description|attempts|days|gift)(?![a-z])|^\W*(?:your )?(?:e-?mail|user)(?![\W_]*pass)",
    re.IGNORECASE,
)
_SECRET_AUTOCOMPLETE = frozenset({
    "current-password", "new-password", "one-time-code", "cc-number", "cc-csc", "cc-exp", "cc-exp-month",
    "cc-exp-year",
})  # fmt: skip
_TEXT_INPUTS = frozenset({"", "text", "tel", "number", "month"})

_QUOTED = (
    r"""\"[^"\n]{1,200}"|'[^\n]{1,200}?'(?!\w)|`[^`\n]{1,200}`|[“„«「\u2018][^\n]{1,200}?[”“»」\u2019]"""
)
_LINK = r"is|was|(?:to|should|must|will) be|being|[-\u2013]|to|as|ist|lautet|est|es|é"
_OWNER = r" (?:for|of|on|at) (?:\S{1,60} ){0,6}?\S{1,60}(?<![.;])(?= (?:is|to) )"
_BARE = r"\d{3,6}(?:[ -]\d{3,6}){1,4}(?!\w)|[^\s\u3000-\u9fff\uff0c]{1,200}"
_AFTER_LABEL = re.compile(
    rf"(?P<label>{_LABEL})"
    rf"(?:(?:{_OWNER})?(?P<link>['\"]?\s{{0,3}}[:=\uff1a是为はを]|,? (?:which )?(?:{_LINK}):?(?= ))\s{{0,3}}"
    r"| {1,3}\(?|(?<![ -~]))"
    rf"(?=(?P<quoted>{_QUOTED})|(?P<bare>{_BARE}))",
    re.IGNORECASE,
)
_BEFORE_LABEL = re.compile(
    rf"(?<!\S)(?:(?P<quoted>{_QUOTED})|(?P<bare>\S{{1,200}}))"
    rf" (?:as|in|into) (?:(?:the|my|your|a) )?(?:new )?{_LABEL}",
    re.IGNORECASE,
)
# "credentials ann / hunter22", "pw: hunter22"
_IN_SHORT = re.compile(
    r"\b(?:(?:credentials|and password):? (?:are )?[^\s:/]{1,60} ?[:/]|(?:pw|pass) ?[:=]) ?"
    rf"(?:(?P<quoted>{_QUOTED})|(?P<bare>[^\s/]\S{{0,200}}))",
    re.IGNORECASE,
)
_CHANGED = re.compile(
    rf"{_LABEL}(?: (?:for|of) \S{{1,60}})? from (?P<old>\S{{1,200}}) to (?P<new>\S{{1,200}})", re.I
)
# "the username and password ann and hunter22"
_PAIR = re.compile(
    rf"(?:user ?name|user|login|e-?mail) and (?P<label>{_LABEL}):? (?:are )?\S{{1,60}}(?: and|,) "
    rf"(?:(?P<quoted>{_QUOTED})|(?P<bare>\S{{1,200}}))",
    re.IGNORECASE,
)
_WITH = re.compile(r"\b(?:with|using|mit|avec|con) (?:\w{2,4} )?\Z", re.IGNORECASE)
_HANDS_OVER = re.compile(r"(?:with|using|use|and|enter|type|mit|avec|con|,) (?:\w{2,4} )?(?:new )?\Z", re.I)
_ENDS_CLAUSE = re.compile(r"[.,;!)]|\s*\Z|\s*\n| (?:and|then|to|on|at|in|into|for|und|et|y)\b")
_NO_VALUE = re.compile(
    r"a|an|the|my|your|their|his|her|its|it|this|that|and|or|then|to|for|of|from|in|into|on|at|as|with|is|if"
    r"|you|i|we|not|again|twice|below|above|here|there|too|given|provided|shown|saved|stored|sent|set|used"
    r"|fields?|box|input|form|page|link|button|manager|reset|change|recovery|policy|settings?|hint|rules?"
    r"|requirements?|strength|required|wrong|correct|incorrect|empty|blank|weak|strong|valid|invalid|expired"
    r"|which|when|found|kept|written|only|first|now|please|but|so|before|after|by|option|method|prompt"
    r"|something|anything|sign|log|login|sign-in|log-in|continue|protect(?:ed|ion)|reset-\w+|e-?mail",
    re.IGNORECASE,
)
_UNLIKE_A_WORD = re.compile(r"[^\w'\u2019]|[\d_]|[a-z][A-Z]")
_CARD = re.compile(r"(?<![\w.-])[2-6]\d{3}(?:[ -]?\d){9,15}(?!\w)")
_ABOUT_PAYING = re.compile(r"card|visa|amex|pay|karte|carte|tarjeta|cartão", re.IGNORECASE)

_SESSION_NAME = re.compile(r"sess|token|auth|secret|jwt|passw|(?<![a-z])sid|remember|api.?key", re.IGNORECASE)
_SECRET_FIELD = re.compile(
    r"(?:sess(?:ion)?(?:.?id|.?key)?|tokens?|auth|secret|jwt|passw(?:or)?d|(?<![a-z])sid|api.?key)$",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"(?<![\w.+/-])(?=[\w.+/-]*\d)[\w.+/-]{16,}")
_SETTING = re.compile(
    r"(?:/|https?://).*|true|false|null|undefined|deleted|[^@\s]+@[\w-]+\.[\w.-]+", re.DOTALL
)
_WORDS_OR_DATE = re.compile(
    r"[A-Za-z][a-z]{0,11}(?:[ /][A-Z][a-z_A-Z]{0,11}){0,2}|\d{4}-\d\d-\d\d[\dT:.Z +-]*"
)
_SHORTEST_LOGIN_VALUE, _SHORTEST_SESSION_VALUE, _LONGEST_LOGIN_VALUE = 8, 6, 4096


@cached(LINES)
def is_secret_name(name: str) -> bool:
    """Whether a field or parameter of this name holds a password, a card's number or code, or a key."""
    spaced = split_camel_case(name)
    is_labelled = SECRET_LABEL.search(spaced) or PASSWORD_LABEL.fullmatch(name) or name.lower() == "pin"
    is_compound = re.search(r"pass(?:word|wort|phrase|code)|kennwort|wachtwoord", name, re.IGNORECASE)
    return bool(is_labelled or is_compound) and not _ABOUT_A_SECRET.search(spaced)


def is_secret_input(attributes: Mapping[str, str], label: str = "") -> bool:
    """Whether an <input> holds a secret, by its attributes and its accessible name."""
    kind, purposes = attributes.get("type", "").lower(), attributes.get("autocomplete", "").lower().split()
    if kind == "password" or not _SECRET_AUTOCOMPLETE.isdisjoint(purposes):
        return True
    has_other_purpose = bool(set(purposes) - {"on", "off"})
    names = label, attributes.get("name", "")
    return kind in _TEXT_INPUTS and not has_other_purpose and any(map(is_secret_name, names))


def labelled_secrets(goal: str) -> Iterator[str]:
    """Yield the passwords, codes and card numbers that a sentence hands over."""
    if SECRET_LABEL.search(goal):
        pairs = {
            found.start("label"): [*_value_of(found, may_be_word=False)] for found in _PAIR.finditer(goal)
        }
        for found in _AFTER_LABEL.finditer(goal):
            if second := pairs.get(found.start("label")):
                yield from second
            elif found["label"].lower() != "csc" or _ABOUT_PAYING.search(goal):  # CSC 101 is a course.
                yield from _value_of(found, may_be_word=_is_handed_over(found))
        for found in _CHANGED.finditer(goal):
            values = (each.rstrip(".,;").strip("\"'") for each in found.group("old", "new"))
            yield from (each for each in values if not _NO_VALUE.fullmatch(each))
        for found in _BEFORE_LABEL.finditer(goal):
            yield from _value_of(found, may_be_word=False)
    for found in _IN_SHORT.finditer(goal):
        yield from _value_of(found, may_be_word=found[0].lower().startswith("credentials"))
    if _ABOUT_PAYING.search(goal):
        for found in _CARD.finditer(goal):
            groups = re.split("[ -]", found[0])  # The last group may be the expiry's month, or the code.
            numbers = ("".join(groups[:end]) for end in range(len(groups), 0, -1))
            yield from [number for number in numbers if _is_card_number(number)][-1:]


def login_secrets(login: Mapping[str, Any]) -> set[str]:
    """Return the secret values of a login in the form of Playwright's storage state.

    A remembered language, word, date or address is no secret, and masking it would hide the site.
    """
    items = [item for origin in login.get("origins", ()) for item in origin.get("localStorage", ())]
    found = {each for origin in login.get("origins", ()) for each in _database_secrets(origin)}
    for item in (*login.get("cookies", ()), *items):
        is_session = item.get("httpOnly") or _SESSION_NAME.search(item["name"])
        whole = {item["value"], unquote(item["value"].strip('"'))}
        is_plain = not is_session and any(map(_WORDS_OR_DATE.fullmatch, whole))
        if is_plain or any(map(_SETTING.fullmatch, whole)):
            whole = {each for each in whole if "?" in each}  # An address's query may still hold a token.
            found |= {token for each in whole for token in _TOKEN.findall(each.partition("?")[2])}
            continue
        shortest = _SHORTEST_SESSION_VALUE if is_session else _SHORTEST_LOGIN_VALUE
        tokens = {token for each in whole for token in _TOKEN.findall(each) if not _SETTING.fullmatch(token)}
        if not is_session:  # A basket's contents hold titles and slugs that the pages show too.
            whole, tokens = {each for each in whole if " " not in each}, set(filter(looks_random, tokens))
        found |= {each for each in whole | tokens if shortest <= len(each) <= _LONGEST_LOGIN_VALUE}
    return found


def _database_secrets(origin: Mapping[str, Any]) -> Iterator[str]:
    """Find the tokens in IndexedDB, which also holds what the pages show, such as names and messages."""
    stores = (store for database in origin.get("indexedDB", ()) for store in database["stores"])
    for store in stores:
        for record in store["records"]:
            key = record.get("key", record.get("keyEncoded"))
            name = key if isinstance(key, str) else store["name"]
            for field, text in _texts(record.get("value", record.get("valueEncoded")), name):
                if _SECRET_FIELD.search(field):
                    item = {"name": "secret", "value": text}
                    is_word = _WORDS_OR_DATE.fullmatch(text) and "passw" not in field.lower()
                    yield from () if is_word else login_secrets({"cookies": [item]})
                else:
                    tokens = _TOKEN.findall(text.partition("?")[2] if _SETTING.fullmatch(text) else text)
                    yield from (
                        each for each in tokens if len(each) <= _LONGEST_LOGIN_VALUE and looks_random(each)
                    )


def _texts(value: object, name: str) -> Iterator[tuple[str, str]]:
    """Give each text in a value, plain or as Playwright encodes it, with the name of its field."""
    match value:
        case str():
            yield name, value
        case ["o" | "m", *items]:
            for key, item in zip(items[::2], items[1::2], strict=False):
                yield from _texts(item, str(key))
        case list():
            for item in value:
                yield from _texts(item, name)
        case {"k": str(key), "v": item}:
            yield from _texts(item, key)
        case dict():
            for key, item in value.items():
                yield from _texts(item, name if key in ("a", "value") else key)


def _value_of(found: re.Match[str], may_be_word: bool) -> Iterator[str]:
    if found["quoted"]:
        yield found["quoted"][1:-1].strip()
        return
    value = found["bare"].rstrip(".,;:?)\"'")
    is_value = may_be_word or _UNLIKE_A_WORD.search(value.rstrip("!"))
    if is_value and any(map(str.isalnum, value)) and not _NO_VALUE.fullmatch(value.rstrip("!")):
        yield from {value, value.rstrip("!")}


def _is_handed_over(found: re.Match[str]) -> bool:
    """Whether even a plain word is the password here, as in "with the password swordfish."."""
    if not found["bare"] or not PASSWORD_LABEL.fullmatch(found["label"]):
        return False
    if (found["link"] or "").strip("'\" ") in (":", "="):
        return True
    goal, word = found.string, found["bare"].rstrip(".,;!)")
    before = goal[max(found.start() - 20, 0) : found.start()]
    is_participle = word.endswith(("ed", "ing"))  # "The password is needed for ..."
    if found["link"] and is_participle:
        return False
    if _WITH.search(before) and not (found["link"] or is_participle):
        return True
    is_introduced = found["link"] or _HANDS_OVER.search(before)
    return bool(is_introduced and _ENDS_CLAUSE.match(goal, found.start("bare") + len(word)))


def _is_card_number(digits: str) -> bool:
    """Luhn's check."""
    doubled = (sum(divmod(int(digit) * (1 + at % 2), 10)) for at, digit in enumerate(reversed(digits)))
    return len(digits) >= 13 and sum(doubled) % 10 == 0
