"""Which cells of a row, and which parts of a file, are secret by their name or their shape.

An app's data holds secrets that no page shows and nobody typed: hashes of passwords, tokens, keys and salts.
"""

import re
from collections.abc import Iterator

from foreclick.core.cache import LINES, cached
from foreclick.core.checks import Cell
from foreclick.core.tasks import Row
from foreclick.core.text import split_camel_case, words
from foreclick.safety.detectors import looks_random
from foreclick.safety.secret_labels import SECRET_LABEL, is_secret_name

_GLANCE = 100  # Characters, which are enough for a name or the start of a value.
# Names are matched as words with spaces between them, and by their end: "password changed at" is a date.
_FORM = (
    r"(?: ?(?:hash(?:ed)?|digest|crypt|enc(?:rypted)?|ciphertext|value|data|text|raw|plain|b64|hex|md5"
    r"|sha\d*|old|new|temp|tmp|confirm(?:ation)?|history|\d++))*"
)
_SECRET = re.compile(
    r"(?:pass ?(?:word|wd|phrase|code)s?|tokens?|secrets?|salt|credentials?|\b(?:pass|pwd?|psk|pepper|jwt)"
    r"|(?:api|access|secret|private|priv|auth|session|signing|encryption|master|app|activation|reset) ?keys?"
    r"|sess(?:ion)? ?(?:key|data)|(?:recovery|backup|scratch|reset|activation) ?codes?|\b[th]?otp(?: seed)?"
    rf"|\b(?:db|smtp|mail|ldap|user|admin|bind)pass|{SECRET_LABEL.pattern}){_FORM}\Z",
    re.IGNORECASE,
)
# Under these a value is secret only if it looks random, since a `key` may be "theme".
_MAYBE_SECRET = re.compile(
    r"key|hash|token|secret|salt|passw|sess|nonce|cookie|credential|remember|signature|verifier|[cx]srf"
    r"|\b(?:o?auth|authorization|sid|code|seed|rand(?:s|om)?|sequence|2fa|mfa|totp)\b"
)
_SECRET_TABLE = re.compile(r"(?:token|secret|session|credential|password|key|reset|remember me|nonce)s?\b")
_SECRET_FILE = re.compile(
    r"(?:\.(?:key|pem|p12|pfx)|(?:\A|/)(?:id_[a-z\d]+|sess_[^/]+|\.netrc|\.pgpass|\.ht\w*digest))\Z"
)
_PROSE_FILE = re.compile(r"\.(?:md|rst|html?|wiki|tid)\Z")
_NAMES_A_SETTING = re.compile(r"(?:name|key|option|setting|param(?:eter)?|property|var(?:iable)?|\bid|\bk)\Z")
_HOLDS_A_SETTING = re.compile(r"value|\b(?:val|v|data|content)\Z")
_NO_SECRET = re.compile(r"|\d\d?|true|false|yes|no|on|off|null|none|[tfyn]|\[\]|\{\}", re.IGNORECASE)
_TIME = re.compile(r"\d{4}-\d\d-\d\d[\dT:.Z +-]*|\d{10}(?:\d{3})?")
_RANDOM = re.compile(r"(?<![A-Za-z\d+])[A-Za-z\d+][\w+/=-]{15,}+")

_SHAPES = (
    re.compile(
        r"\$(?:2[abxy]?|[156PHSy]|apr1|argon2\w{1,2}|s?crypt|bcrypt|pbkdf2[\w-]*+)\$[\w$./+=,\\-]{16,}+"
    ),
    re.compile(
        r"(?<![\w$])(?:pbkdf2|scrypt|bcrypt|argon2|sha\d{1,3}(?=\$)|md5(?=\$))\w*+[$:][\w$:./+=,-]{20,}+"
    ),
    re.compile(r"\{(?:S?SHA\d*|S?MD5|CRYPT|PBKDF2[\w-]*+|PLAIN|[A-Z\d]{3,8}-CRYPT)\}[\w$./+=-]++"),
    re.compile(r"(?<=\bsess_)[\w,-]{20,}+"),
)
# A name and its value, as settings are written in JSON, YAML, INI, XML, PHP and PHP's serialised form.
_SETTING = re.compile(
    r"(?<![\w.-])([A-Za-z_][\w.-]{0,80}+)"
    r"(?:\\?[\"']?\]?[ \t]{0,40}+(?:=>|[:=])[ \t]{0,40}+|[\"'], ?(?=[\"'])|(?:\";|\|)s:\d{1,6}:"
    r"|>(?=[^<]{1,4096}+</))"
)
_VALUE = re.compile(
    r"(?<=>)(?P<element>[^<]{1,4096}+)</|\"(?P<double>(?:[^\"\\\n]|\\.)*+)\"|'(?P<single>(?:[^'\\\n]|\\.)*+)'"
    r"|\\\"(?P<escaped>[^\"\\\n]*+)|(?P<list>\[[^\[\]]*+\])|(?P<bare>[^\s{][^\r\n]{0,4096}+)"
)
_END_OF_BARE = re.compile(r"[,;&] ?[\"']?[\w.-]{1,80}[\"']?[:=]|[,;}\s]{1,20}\Z")


def secret_columns(row: Row, table: str = "", file: str = "") -> set[str]:
    """Name the cells that are secret as a whole. A short file's digest would confirm a guess at its text."""
    if file:
        return {"text", "digest"} & row.keys() if _is_secret_file(file, str(row.get("text") or "")) else set()
    settings = [cell for name, cell in row.items() if _NAMES_A_SETTING.search(_spaced(name))]
    names = [cell for cell in settings if isinstance(cell, str) and " " not in cell and len(cell) <= _GLANCE]
    is_secret_table = _SECRET_TABLE.search(_spaced(table))
    return {
        column
        for column, cell in row.items()
        if _is_secret(column, cell)
        or (_HOLDS_A_SETTING.search(_spaced(column)) and any(_is_secret(name, cell) for name in names))
        or (is_secret_table and _has_random_part(str(cell)))
    }


def secret_spans(text: str, file: str = "") -> Iterator[tuple[int, int]]:
    """Yield where a cell or a file has the hash of a password, or a setting with a secret's name."""
    for shape in _SHAPES:
        yield from (found.span() for found in shape.finditer(text))
    if file.lower().endswith((".csv", ".tsv")):  # The header is not among the lines that have changed.
        yield from (found.span() for found in _RANDOM.finditer(text) if looks_random(found[0]))
    position = 0
    while setting := _SETTING.search(text, position):
        name, position = setting[1], setting.end()
        if _may_be_secret(name, text[position : position + _GLANCE]) and (
            found := _VALUE.match(text, position)
        ):
            start, end = found.span(found.lastgroup or 0)
            if found["bare"] and (rest := _END_OF_BARE.search(text, start, end)):
                end = rest.start()
            if _is_secret(name, text[start:end]):
                yield start, (position := end)


def _may_be_secret(name: str, start_of_value: str) -> bool:
    """A quick test, which keeps a text that is full of settings from being read once for each."""
    return (
        _names_a_secret(name)
        or is_secret_name(name)
        or (_hints_at_secret(name) and _has_random_part(start_of_value))
    )


def _is_secret(name: str, cell: Cell) -> bool:
    if cell is None or _NO_SECRET.fullmatch(text := str(cell)):
        return False
    if _names_a_secret(name) or (is_secret_name(name) and not _TIME.fullmatch(text)):
        return True
    is_one_word = len(text.split(maxsplit=1)) == 1
    return is_one_word and _hints_at_secret(name) and _has_random_part(text)


def _is_secret_file(path: str, text: str) -> bool:
    """A wiki's page about passwords has sentences, and a file that holds one has none."""
    stem = path.rpartition("/")[2].lstrip(".").partition(".")[0]
    if _SECRET_FILE.search(path) or (_names_a_secret(stem) and not _PROSE_FILE.search(path)):
        return True
    return len(text.split(maxsplit=1)) == 1 and _is_secret(path, text.strip())


def _has_random_part(text: str) -> bool:
    return any(map(looks_random, _RANDOM.findall(text)))


@cached(LINES)
def _names_a_secret(name: str) -> bool:
    return bool(_SECRET.search(_spaced(name)))


@cached(LINES)
def _hints_at_secret(name: str) -> bool:
    return bool(_MAYBE_SECRET.search(_spaced(name)))


@cached(LINES)
def _spaced(name: str) -> str:
    return " ".join(words(split_camel_case(name)))
