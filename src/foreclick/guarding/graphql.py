"""Telling a GraphQL query from a mutation, by the text of its document."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from foreclick.guarding.fields import BODY, Pairs, last_name

_TOKEN = re.compile(
    r'"""(?:\\"""|(?!""").)*+"""|"(?:\\.|[^"\\\n])*+"|#[^\n\r]*+|\w++|[^\s,\ufeff]', re.DOTALL
)
_DEFINITIONS = ("query", "mutation", "subscription", "fragment")
_OF_A_REQUEST = re.compile(r"(?:\d+\.)?(?:query|operationName|id|(?:variables|extensions)(?:\..*)?)|\(body\)")


class Operation(NamedTuple):
    """`fields` are those at its top level, such as "deleteIssue"."""

    kind: str
    fields: list[str]


def mutations_in(pairs: Pairs) -> list[str]:
    """Name what each mutation does. One that the request may not run counts too."""
    operations = (each for document in _documents(pairs) for each in operations_in(document) or ())
    return [name for each in operations if each.kind == "mutation" for name in each.fields or ["mutation"]]


def only_queries(body: Pairs) -> bool:
    """Whether a body holds GraphQL and nothing else, and each request in it has a text with no mutation."""
    read = [operations_in(each) for each in _documents(body)]
    requests = {name.partition(".")[0] if name[:1].isdigit() else "" for name, _ in body}
    is_whole = all(_OF_A_REQUEST.fullmatch(name) for name, _ in body) and len(read) >= len(requests) > 0
    return is_whole and all(read) and not mutations_in(body)


def operations_in(document: str) -> list[Operation] | None:
    """Return None for a text that is no GraphQL."""
    found: list[Operation] = []
    braces = brackets = 0
    is_open, last = False, ""
    for token in (each[0] for each in _TOKEN.finditer(document) if each[0][0] != "#"):
        if token == '"' or not (is_open or token in (*_DEFINITIONS, "{")):
            return None
        if not is_open:
            found.append(Operation("query" if token == "{" else token, []))
            is_open = True
        brackets += (token == "(") - (token == ")")
        if not brackets:
            braces += (token == "{") - (token == "}")
            is_open = not (token == "}" and braces == 0)
            if braces == 1 and token == ":":  # What came before it was an alias.
                del found[-1].fields[-1:]
            elif braces == 1 and token.isidentifier() and last != "@":
                found[-1].fields.append(token)
        last = token
    return None if is_open else found


def _documents(pairs: Pairs) -> Iterator[str]:
    return (value for name, value in pairs if last_name(name) in ("query", BODY) and "variables." not in name)
