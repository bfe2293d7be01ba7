"""A long text as paragraphs. It stands in for a site's own wiki markup, and knows only the commonest."""

import html
import re

_HEADING = re.compile(r"(?:#{1,6} +(.+?)|(={1,6}) *(.+?) *={1,6}|h[1-6]\. +(.+))")
_BULLET = re.compile(r" *[*-] +(.+)")
_BOLD = re.compile(r"(\*\*|(?:&#x27;){3})(\S.*?)\1")


def paragraphs_of(text: str) -> list[str]:
    return [each.strip("\n") for each in re.split(r"\n\s*\n", text.replace("\r", "").strip()) if each.strip()]


def as_blocks(paragraph: str) -> str:
    """Return markup for one paragraph. Whatever it says stays text."""
    blocks: list[tuple[str, str]] = []
    for line in paragraph.split("\n"):
        if heading := _HEADING.fullmatch(line.strip()):
            blocks.append(("h2", _inline(heading[1] or heading[3] or heading[4])))
        else:
            bullet = _BULLET.fullmatch(line)
            tag, text = ("ul", f"<li>{_inline(bullet[1])}</li>") if bullet else ("p", _inline(line))
            earlier = f"{blocks.pop()[1]}\n" if blocks and blocks[-1][0] == tag else ""
            blocks.append((tag, earlier + text))
    return "".join(f"<{tag}>{text}</{tag}>" for tag, text in blocks)


def as_paragraphs(text: str) -> str:
    """Return markup for a whole text, to stand between `<p>` and `</p>`."""
    markup = f"</p>{''.join(map(as_blocks, paragraphs_of(text)))}<p>"
    return markup.removeprefix("</p><p>").removesuffix("</p><p>") if text.strip() else ""


def _inline(text: str) -> str:
    return _BOLD.sub(r"<strong>\2</strong>", html.escape(text).replace("\\", "&#92;").replace("`", "&#96;"))
