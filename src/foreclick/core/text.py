"""Words, digests and clipping, the same wherever text is compared or shortened."""

import hashlib
import re
import unicodedata

_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese: a character is a word.
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+|[{_UNSPACED}]")
_TOKEN = re.compile(rf"{_WORD.pattern}|\S")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def split_camel_case(text: str) -> str:
    """Put a space before each capital that follows a small letter, as in "delete Note"."""
    return _HUMP.sub(" ", text)


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def count_tokens(text: str) -> int:
    """Words and punctuation marks: a measure of length that needs no tokenizer."""
    return len(_TOKEN.findall(text))


def digest(*parts: object) -> str:
    """A key that is the same in every process, and as good as a seeded shuffle when sorted by."""
    joined = "\0".join(map(str, parts))
    return hashlib.sha256(joined.encode(errors="surrogatepass")).hexdigest()[:24]


def legible(text: str) -> str:
    """One line, without icon-font glyphs, control characters or halves of emoji."""
    if not text.isprintable():
        text = "".join(" " if unicodedata.category(char) in ("Cc", "Co", "Cs") else char for char in text)
    return " ".join(text.split())


def encodable(text: str) -> str:
    """Half an emoji is valid in a page and in JSON, but not in UTF-8."""
    return text.encode(errors="replace").decode()


def clip(text: str, limit: int) -> str:
    """At most `limit` characters, ending on a whole word where there is one."""
    if len(text) <= limit:
        return text
    head = text[: limit - 1]
    return (head.rpartition(" ")[0] or head) + "…"
