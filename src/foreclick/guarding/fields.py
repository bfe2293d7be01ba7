"""What a held request carries, as names and values, and the same with its secrets masked."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from email.parser import BytesParser
from email.policy import HTTP
from itertools import islice, pairwise
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from foreclick.browser.network import PausedRequest
from foreclick.core.text import clip, encodable
from foreclick.safety.addresses import is_forgery_token
from foreclick.safety.controls import FormField
from foreclick.safety.detectors import looks_random
from foreclick.safety.masker import BULLET, Masker
from foreclick.safety.secret_cells import secret_columns, secret_spans

Pairs = list[tuple[str, str]]

BODY = "(body)"  # The name of a body that has no fields.
UNREAD = "(more)"  # The name of the note that says what was left out.
MAX_BODY_CHARS, MAX_FIELDS, MAX_VALUE_CHARS = 2_000_000, 2000, 10_000

_MASK = BULLET * 8  # The same for each, so that it gives no length away.
_NAME_CHARS = 200
_JSON = re.compile(r"\d{0,12}(?:/[\w/-]+,\d*)?(?=\s*[\[{])")  # Socket.IO puts a packet's type first.
_FORM = re.compile(r"[\w.%\[\]-]{1,80}=[^\s=]\S*")
_PARAMETER = re.compile(r"(?<=[?&;#])([^=&;#?]+)=([^&;#]*)")
_GRANTS = re.compile(
    r"reset|token|verif|confirm|activat|invit|magic|unsubscribe|auth|login|key", re.IGNORECASE
)
_TOKEN, _UUID = (
    re.compile(r"[\w.~=-]{12,500}", re.ASCII),
    re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"),
)
_LONGER_THAN_AN_ID = 28
_ACCOUNT = re.compile(r"(?<=://)[^/?#]*@")


def pairs_of(request: PausedRequest) -> Pairs:
    """List the body's fields, and then the query's. JSON's are named by their paths, such as "items.0.id"."""
    query = query_of(request.url)
    pairs = [*islice(_in_body(request.body[:MAX_BODY_CHARS], request.content_type), MAX_FIELDS + 1), *query]
    if len(pairs) > MAX_FIELDS or len(request.body) > MAX_BODY_CHARS:
        return [
            *pairs[:MAX_FIELDS],
            (UNREAD, f"The rest of its {len(request.body):,} characters was not read."),
        ]
    return pairs


def query_of(url: str) -> Pairs:
    return parse_qsl(urlsplit(url).query, keep_blank_values=True)


def last_name(path: str) -> str:
    return path.rpartition(".")[2]


def masked_fields(pairs: Pairs, masker: Masker, form: Sequence[FormField] = ()) -> dict[str, str]:
    """Join the values of each name. Those that the `form` had hidden come last."""
    hidden, secret = ({each.name for each in form if each.type == kind} for kind in ("hidden", "password"))
    values = defaultdict(list)
    for name, value in sorted(pairs, key=lambda each: each[0] in hidden):
        shown = _MASK if value and name in secret else _masked(name, value, masker)
        values[clip(masker.text(encodable(name)), _NAME_CHARS)].append(shown)
    return {name: clip(", ".join(each), MAX_VALUE_CHARS) for name, each in values.items()}


def learn_address(url: str, masker: Masker) -> None:
    """Learn the tokens in a path, such as that of a link which resets a password."""
    for before, step in pairwise(urlsplit(url).path.split("/")):
        is_token = _GRANTS.search(before) or (len(step) >= _LONGER_THAN_AN_ID and not _UUID.fullmatch(step))
        if is_token and _TOKEN.fullmatch(step) and looks_random(step):
            masker.add(step)


def masked_address(url: str, masker: Masker) -> str:
    learn_address(url, masker)

    def masked(found: re.Match[str]) -> str:
        is_secret = _is_secret(unquote_plus(found[1]), unquote_plus(found[2]), masker)
        return f"{found[1]}={_MASK}" if is_secret else found[0]

    return clip(masker.text(_PARAMETER.sub(masked, _ACCOUNT.sub("", url, 1))), MAX_VALUE_CHARS)


def _is_secret(name: str, value: str, masker: Masker) -> bool:
    own = re.split(r"[.\[]", name.rstrip("[]"))[-1]  # "user[password]" is as secret as "password".
    is_known = value.strip() in masker or is_forgery_token(own)
    return bool(value) and (is_known or bool(secret_columns({name: value, own: value})))


def _masked(name: str, value: str, masker: Masker) -> str:
    value = encodable(value[: 2 * MAX_VALUE_CHARS])  # More than is shown, so that no secret is cut in half.
    if _is_secret(name, value, masker):
        return _MASK
    for start, end in sorted(secret_spans(value), reverse=True):
        value = value[:start] + _MASK + value[end:]
    return masker.text(value)


def _in_body(body: str, content_type: str) -> Iterator[tuple[str, str]]:
    kind = content_type.lower()
    if kind.startswith("multipart/"):
        return _in_parts(body, content_type)
    if start := _JSON.match(body):  # Scripts send JSON under any type.
        try:
            return _in_json(json.loads(body[start.end() :], object_pairs_hook=tuple, parse_float=str))
        except (ValueError, RecursionError):
            pass
    if _FORM.fullmatch(body) or (kind.startswith("application/x-www-form-urlencoded") and "=" in body):
        return iter(parse_qsl(body, keep_blank_values=True))
    return iter([(BODY, body)] if body else [])


def _in_json(data: object) -> Iterator[tuple[str, str]]:
    """An object comes as a tuple of pairs, so a name that is given twice shows both values."""
    waiting: list[tuple[str, object]] = [("", data)]
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, tuple | list) and value:
            parts = list(islice(value if isinstance(value, tuple) else enumerate(value), MAX_FIELDS + 1))
            before = f"{path[-_NAME_CHARS:]}." if path else ""
            waiting += [(f"{before}{name}", part) for name, part in reversed(parts)]
        else:
            yield (
                path or BODY,
                value if isinstance(value, str) else "{}" if value == () else json.dumps(value),
            )


def _in_parts(body: str, content_type: str) -> Iterator[tuple[str, str]]:
    whole = BytesParser(policy=HTTP).parsebytes(
        encodable(f"Content-Type: {content_type}\r\n\r\n{body}").encode()
    )
    if not whole.is_multipart():
        yield BODY, body
    for part in whole.iter_parts():
        name, file = part.get_param("name", BODY, "content-disposition"), part.get_filename()
        content = part.get_payload(decode=True)
        text = content.decode(errors="replace") if isinstance(content, bytes) else ""
        if name == "operations" and file is None:  # A GraphQL request that has files.
            yield from _in_body(text, "")
        else:
            yield str(name), text if file is None else file and f"the file {file}"
